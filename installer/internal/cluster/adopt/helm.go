package adopt

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/chart"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/values"
)

// Release names a Helm release.
type Release struct{ Namespace, Name string }

// ReleaseOf is the Helm release that an object names, or the zero Release.
func ReleaseOf(o object.Object) Release {
	return Release{o.Annotation("meta.helm.sh/release-namespace"), o.Annotation("meta.helm.sh/release-name")}
}

// Storage is where Helm keeps a release's records.
type Storage struct {
	Release, Namespace string
	// Kind is Secret or ConfigMap.
	Kind string
}

// Retire says how to make Helm forget the release without deleting its objects.
func (s Storage) Retire() string {
	return fmt.Sprintf("Helm still lists release '%s'. Do not run 'helm uninstall', which would delete the objects. "+
		"Its %ss are needed until the adoption has completed; then retire it with: kubectl delete %s -n %s -l owner=helm,name=%[1]s",
		s.Release, s.Kind, strings.ToLower(s.Kind), s.Namespace)
}

// Stored is what Helm has stored of a release. It is zero if there is no such release.
type Stored struct {
	Storage Storage
	// Manifests are those of any upgrade that has failed, then those that are deployed. Hooks and CRDs are among them.
	Manifests []object.Object
	// Values are those that the operator gave the deployed revision.
	Values object.Object
	// Defaults is what the chart renders without those values, if there are any and it can.
	Defaults []object.Object
	// Chart, Revision and Deployed are those of the deployed revision.
	Chart    struct{ Name, Version string }
	Revision int
	Deployed time.Time
}

// Moment is what Helm told the chart when it rendered the deployed revision.
func (s *Stored) Moment() *settings.Moment {
	return &settings.Moment{IsInstall: s.Revision == 1, Revision: s.Revision, Now: s.Deployed.UTC()}
}

// Settings are the release's values. Helm does not record which numbers came from --set, and only
// a large one shows it: a float is printed with an exponent.
func (s *Stored) Settings() settings.Settings {
	integers := values.IntegersWhere(s.Values, func(number int64) bool {
		asFloat := fmt.Sprint(float64(number))
		return strings.Contains(asFloat, "e") && !bytes.Contains(object.JSON(s.Manifests), []byte(asFloat))
	})
	return settings.Settings{Values: s.Values, Integers: integers}
}

// helmRecord is the part of Helm's record of one revision that adoption needs.
type helmRecord struct {
	Namespace string
	Manifest  string
	Hooks     []struct{ Manifest string }
	Config    object.Object
	Chart     json.RawMessage
	Info      struct {
		LastDeployed string `json:"last_deployed"`
	}

	holder object.Object
}

// Read finds the release's records: in Secrets or ConfigMaps, in its own namespace or, as Flux has it, in another.
func (r Release) Read(ctx context.Context, client *kube.Client) (Stored, error) {
	for _, namespace := range []string{r.Namespace, ""} {
		for _, resource := range []kube.Resource{kube.Secrets, kube.ConfigMaps} {
			records, err := r.list(ctx, client, resource.In(namespace))
			isUsualPlace := namespace != "" && resource == kube.Secrets
			if err != nil && (isUsualPlace || kube.Code(err) != http.StatusForbidden) {
				return Stored{}, err
			}
			if len(records) > 0 {
				return r.summarise(ctx, records)
			}
		}
	}
	return Stored{}, nil
}

// list returns the records that still matter, the newest first: the deployed one, and any after it.
func (r Release) list(ctx context.Context, client *kube.Client, collection kube.Ref) ([]helmRecord, error) {
	holders, err := client.List(ctx, collection, kube.ListOptions{Labels: "owner=helm,status!=superseded,name=" + r.Name})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(holders, func(a, b object.Object) int { return revisionOf(b) - revisionOf(a) })
	var records []helmRecord
	for _, holder := range holders {
		record, err := decode(holder)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", holder.ID(), err)
		}
		if record.Namespace != r.Namespace {
			continue // a namesake
		}
		if records = append(records, record); holder.Labels()["status"] == "deployed" {
			break
		}
	}
	return records, nil
}

func revisionOf(holder object.Object) int {
	number, _ := strconv.Atoi(holder.Labels()["version"])
	return number
}

func decode(holder object.Object) (record helmRecord, err error) {
	// Helm encodes its record in base64, and a Secret does so again.
	encoded := base64.NewDecoder(base64.StdEncoding, strings.NewReader(holder.Str("data", "release")))
	if holder.Traits().HoldsSecrets {
		encoded = base64.NewDecoder(base64.StdEncoding, encoded)
	}
	data, err := io.ReadAll(encoded)
	if err != nil {
		return record, err
	}
	var plain io.Reader = bytes.NewReader(data)
	if !json.Valid(data) {
		if plain, err = gzip.NewReader(plain); err != nil {
			return record, err
		}
	}
	record.holder = holder
	return record, json.NewDecoder(plain).Decode(&record)
}

func (r Release) summarise(ctx context.Context, records []helmRecord) (Stored, error) {
	deployed := records[len(records)-1]
	stored := Stored{Storage: Storage{Release: r.Name, Namespace: deployed.holder.Namespace(), Kind: deployed.holder.Str("kind")}, Values: deployed.Config}
	var described struct{ Metadata json.RawMessage }
	_ = cmp.Or(json.Unmarshal(deployed.Chart, &described), json.Unmarshal(described.Metadata, &stored.Chart)) // a record may lack its chart
	stored.Revision = revisionOf(deployed.holder)
	stored.Deployed, _ = time.Parse(time.RFC3339Nano, deployed.Info.LastDeployed)
	for _, record := range records {
		manifests, err := chart.Manifests(record.holder.Name(), record.text())
		if err != nil {
			return stored, err
		}
		stored.Manifests = append(stored.Manifests, r.placed(manifests)...)
	}
	if len(stored.Values) > 0 {
		// A chart that cannot be rendered here leaves its objects without a base.
		defaults, _ := chart.StoredDefaults(ctx, deployed.Chart, r.Name, r.Namespace)
		definitions, _ := chart.Manifests(deployed.holder.Name(), deployed.definitions())
		stored.Defaults = r.placed(slices.Concat(defaults, definitions))
	}
	return stored, nil
}

// text is all that the revision applied.
func (h helmRecord) text() string {
	texts := []string{h.Manifest, h.definitions()}
	for _, hook := range h.Hooks {
		texts = append(texts, hook.Manifest)
	}
	return strings.Join(texts, "\n---\n")
}

// definitions is the text of the chart's crds folder.
func (h helmRecord) definitions() string {
	var stored struct {
		Files []struct {
			Name string
			Data []byte
		}
	}
	_ = json.Unmarshal(h.Chart, &stored) // a record without a chart has no such folder
	var texts []string
	for _, file := range stored.Files {
		if strings.HasPrefix(file.Name, "crds/") && bundle.IsManifest(file.Name) {
			texts = append(texts, string(file.Data))
		}
	}
	return strings.Join(texts, "\n---\n")
}

// placed gives manifests the namespace that Helm put them in. The scope of a custom kind is not
// known here, so its objects are listed both ways.
func (r Release) placed(manifests []document.Manifest) []object.Object {
	var objects []object.Object
	for _, m := range manifests {
		traits := m.Object.Traits()
		if traits.ClusterScoped || traits.Custom {
			objects = append(objects, m.Object.With(nil, "metadata", "namespace"))
		}
		if !traits.ClusterScoped {
			objects = append(objects, m.Object.With(cmp.Or(m.Object.Namespace(), r.Namespace), "metadata", "namespace"))
		}
	}
	return objects
}

// ReleasesOf names the deployed releases of a chart in a namespace, as far as they can be read.
func ReleasesOf(ctx context.Context, client *kube.Client, namespace, chartName string) []string {
	holders, _ := client.List(ctx, kube.Secrets.In(namespace), kube.ListOptions{Labels: "owner=helm,status=deployed"})
	var names []string
	for _, holder := range holders {
		var described struct{ Metadata struct{ Name string } }
		record, err := decode(holder)
		if err == nil && json.Unmarshal(record.Chart, &described) == nil && described.Metadata.Name == chartName {
			names = append(names, holder.Labels()["name"])
		}
	}
	return names
}
