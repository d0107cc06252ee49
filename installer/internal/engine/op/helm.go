package op

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/object"
)

// RetireHelmRelease hides a release that has been taken over from Helm, which could else undo the run or delete the objects.
type RetireHelmRelease struct {
	aside
	Release adopt.Release
	Storage adopt.Storage
}

func (o RetireHelmRelease) String() string { return "retire-helm-release " + o.Release.Name }

// Rights implements Operation.
func (o RetireHelmRelease) Rights(record.Installation) []Right {
	var r rights
	r.need(o.Storage.Collection(), "list", "patch")
	return r
}

// Run implements Operation.
func (o RetireHelmRelease) Run(ctx context.Context, env *Env) error {
	if err := o.Storage.Retire(ctx, env.Client, o.Release); err != nil {
		return ofRecord(fmt.Errorf("retiring Helm release '%s': %w", o.Release.Name, err))
	}
	return nil
}

// WriteHelmRelease begins to hand an installation to Helm.
type WriteHelmRelease struct {
	aside
	adopt.Deployed
}

func (o WriteHelmRelease) String() string { return "write-helm-release" }

// Rights implements Operation.
func (o WriteHelmRelease) Rights(record.Installation) []Right {
	var r rights
	r.need(kube.Secrets.In(o.Namespace), "list", "create", "patch")
	return r
}

// Run implements Operation.
func (o WriteHelmRelease) Run(ctx context.Context, env *Env) error {
	if err := o.Write(ctx, env.Client); err != nil {
		return fmt.Errorf("writing Helm release '%s': %w", o.Name, err)
	}
	return nil
}

// Eject takes our marks off an object and, unless To is zero, gives it to a Helm release.
type Eject struct {
	harmless
	Step *decide.Step
	To   adopt.Release
	// Keeps is set if Helm is never to delete it.
	Keeps bool
}

func (o Eject) String() string { return describe("eject", o.Step) }

// Changes implements Operation.
func (o Eject) Changes() []*decide.Step { return []*decide.Step{o.Step} }

// Rights implements Operation.
func (o Eject) Rights(record.Installation) []Right {
	r := rightsOn(o.Step)
	r.need(o.Step.Ref(), "patch")
	return r
}

// Run implements Operation.
func (o Eject) Run(ctx context.Context, env *Env) error {
	live := o.Step.Live
	return about(o.Step, kube.RetryOnConflict(ctx, env.Timeout, func(isRetry bool) (err error) {
		if isRetry {
			live, err = env.Client.Get(ctx, o.Step.Ref())
		}
		if live == nil || err != nil {
			return err
		}
		patch := adopt.Unmarking(live)
		if o.To != (adopt.Release{}) {
			if patch, err = o.To.HandingOver(live); err != nil {
				return err
			}
		}
		if o.Keeps {
			patch = patch.WithAnnotation(object.HelmPolicyAnnotation, "keep")
		}
		_, err = env.Client.Patch(ctx, o.Step.Ref(), types.MergePatchType, patch, kube.WriteOptions{Manager: "helm", Lenient: true, Discard: true})
		return err
	}))
}

// EndRecord adds to a record a completed revision that holds nothing.
type EndRecord struct {
	aside
	Of       record.Installation
	Revision record.Revision
}

func (o EndRecord) String() string { return "end-record" }

// Rights implements Operation.
func (o EndRecord) Rights(record.Installation) []Right {
	var r rights
	r.onRecord(o.Of, "create")
	return r
}

// Run implements Operation.
func (o EndRecord) Run(ctx context.Context, env *Env) error {
	o.Revision.User, o.Revision.Reason = env.User, env.Reason
	o.Revision.Started = env.Client.Now().UTC()
	o.Revision.Finished = o.Revision.Started
	_, err := record.NewStore(env.Client, o.Of).Labelled(o.Revision.Settings.Metadata).Save(ctx, o.Revision)
	return ofRecord(err)
}
