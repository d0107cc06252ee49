package adopt

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/document"
)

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

// Read returns the manifests of a release: those that are deployed, after those of any upgrade that has failed since.
func (r Release) Read(ctx context.Context, client *kube.Client) ([]object.Object, error) {
	secrets, err := client.List(ctx, kube.Secrets.In(r.Namespace), kube.ListOptions{Labels: "owner=helm,status!=superseded,name=" + r.Name})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(secrets, func(a, b object.Object) int {
		return cmp.Or(len(b.Name())-len(a.Name()), cmp.Compare(b.Name(), a.Name()))
	})
	var all []object.Object
	for _, secret := range secrets {
		manifests, err := manifestsIn(secret)
		all = append(all, manifests...)
		if err != nil || secret.Labels()["status"] == "deployed" {
			return all, err
		}
	}
	return all, nil
}

func manifestsIn(secret object.Object) ([]object.Object, error) {
	// Helm encodes its record in base64, and the Secret does so again.
	var encoded io.Reader = strings.NewReader(secret.Str("data", "release"))
	plain, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, encoded)))
	if err != nil {
		return nil, err
	}
	var release helmRelease
	if err := json.NewDecoder(plain).Decode(&release); err != nil {
		return nil, err
	}
	texts := []string{release.Manifest}
	for _, file := range release.Chart.Files {
		if strings.HasPrefix(file.Name, "crds/") && bundle.IsManifest(file.Name) {
			texts = append(texts, string(file.Data))
		}
	}
	var objects []object.Object
	for _, text := range texts {
		manifests, err := document.Manifests(secret.Name(), text)
		if err != nil {
			return nil, err
		}
		for _, m := range manifests {
			if m.Object.Traits().ClusterScoped {
				m.Object = m.Object.With(nil, "metadata", "namespace")
			}
			objects = append(objects, m.Object)
		}
	}
	return objects, nil
}
