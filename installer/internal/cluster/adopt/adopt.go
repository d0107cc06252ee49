// Package adopt finds out what another tool last applied, so that edits made since then can be told apart.
package adopt

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/document"
)

// Release names a Helm release.
type Release struct{ Namespace, Name string }

// Retire says how to make Helm forget the release without deleting its objects.
func (r Release) Retire() string {
	return fmt.Sprintf("Helm still lists release '%s'. Do not run 'helm uninstall', which would delete the objects. "+
		"Its Secrets are needed until the adoption has completed; then retire it with: kubectl delete secret -n %s -l owner=helm,name=%s", r.Name, r.Namespace, r.Name)
}

// Sources holds the manifests that live objects may have come from.
type Sources struct {
	// manifests holds several for an object if a Helm upgrade has failed part of the way, the newest first.
	manifests map[object.ID][]object.Object
}

// ReleaseOf is the Helm release that an object names, or the zero Release.
func ReleaseOf(o object.Object) Release {
	return Release{o.Annotation("meta.helm.sh/release-namespace"), o.Annotation("meta.helm.sh/release-name")}
}

// Objects lists the objects that the sources hold, less hooks. A namespace that a manifest leaves out is "".
func (s *Sources) Objects() []object.ID {
	ids := slices.SortedFunc(maps.Keys(s.manifests), object.ID.Compare)
	return slices.DeleteFunc(ids, func(id object.ID) bool { return len(s.manifests[id][0].Hooks()) > 0 })
}

// Find reads the Helm releases that the live objects name. given are manifests that the
// operator vouches for, and win over any other.
func Find(ctx context.Context, client *kube.Client, live, given []object.Object) (*Sources, error) {
	s := &Sources{manifests: map[object.ID][]object.Object{}}
	var releases []Release
	for _, o := range live {
		r := ReleaseOf(o)
		if r.Name == "" || r.Namespace == "" || slices.Contains(releases, r) {
			continue
		}
		releases = append(releases, r)
		if err := s.read(ctx, client, r); err != nil && given == nil {
			return nil, fmt.Errorf("reading Helm release '%s': %w; name the installed version with --from-version", r.Name, err)
		}
	}
	for _, o := range given {
		s.manifests[o.ID()] = []object.Object{o}
	}
	return s, nil
}

// Base is the manifest that a live object came from, or nil if that is not known.
func (s *Sources) Base(live object.Object) object.Object {
	id := live.ID()
	candidates := s.manifests[id]
	if id.Namespace = ""; candidates == nil {
		candidates = s.manifests[id]
	}
	if applied, _ := object.Decode([]byte(live.Annotation(object.LastAppliedAnnotation))); candidates == nil && applied != nil {
		candidates = []object.Object{applied}
	}
	if candidates == nil {
		return nil
	}
	edits := func(base object.Object) int { return len(merge.Edits(base, live, nil)) }
	nearest := slices.MinFunc(candidates, func(a, b object.Object) int { return edits(a) - edits(b) })
	return nearest.With(live.Get("metadata", "namespace"), "metadata", "namespace")
}

// helmRelease is the part of Helm's record that holds manifests.
type helmRelease struct {
	Manifest string
	Chart    struct {
		Files []struct {
			Name string
			Data []byte
		}
	}
}

func (s *Sources) read(ctx context.Context, client *kube.Client, r Release) error {
	secrets, err := client.List(ctx, kube.Secrets.In(r.Namespace), kube.ListOptions{Labels: "owner=helm,status!=superseded,name=" + r.Name})
	slices.SortFunc(secrets, func(a, b object.Object) int {
		return cmp.Or(len(b.Name())-len(a.Name()), cmp.Compare(b.Name(), a.Name()))
	})
	for _, secret := range secrets {
		if err := s.add(secret); err != nil || secret.Labels()["status"] == "deployed" {
			return err
		}
	}
	return err
}

func (s *Sources) add(secret object.Object) error {
	// Helm encodes its record in base64, and the Secret does so again.
	var encoded io.Reader = strings.NewReader(secret.Str("data", "release"))
	plain, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, encoded)))
	if err != nil {
		return err
	}
	var release helmRelease
	if err := json.NewDecoder(plain).Decode(&release); err != nil {
		return err
	}
	texts := []string{release.Manifest}
	for _, file := range release.Chart.Files {
		if strings.HasPrefix(file.Name, "crds/") && bundle.IsManifest(file.Name) {
			texts = append(texts, string(file.Data))
		}
	}
	for _, text := range texts {
		manifests, err := document.Manifests(secret.Name(), text)
		if err != nil {
			return err
		}
		for _, m := range manifests {
			if m.Object.Traits().ClusterScoped {
				m.Object = m.Object.With(nil, "metadata", "namespace")
			}
			s.manifests[m.Object.ID()] = append(s.manifests[m.Object.ID()], m.Object)
		}
	}
	return nil
}
