package plan

import (
	"context"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
)

// checkPullSecret warns if the Secret that the pods are to pull with is not there. It may be
// about to be, since its namespace may not exist before the first install.
func (p *Plan) checkPullSecret(ctx context.Context) {
	name := p.Request.Settings.PullSecret
	var namespaces []string
	for _, s := range p.Steps {
		if name != "" && s.Manifest.PodSpecPath() != nil && !slices.Contains(namespaces, s.ID.Namespace) {
			namespaces = append(namespaces, s.ID.Namespace)
		}
	}
	for _, namespace := range namespaces {
		id := object.NewID(object.Secret, namespace, name)
		if live, err := p.Client.Get(ctx, kube.Secrets.At(namespace, name)); live == nil && err == nil && p.byID[id] == nil {
			p.warn(id, "does not exist, so pods cannot pull with it; create it with: kubectl -n %s create secret docker-registry %s ...", namespace, name)
		}
	}
}
