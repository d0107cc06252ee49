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

// Stored is what Helm has stored of a release. It is zero if there is no such release.
type Stored struct {
	Release Release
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
	// Archive is the chart as Helm has stored it.
	Archive json.RawMessage
	// WasDeployed is false if the first install has failed. That revision then stands in for the deployed one, and Succeeded
	// lists its hooks that have run to their end, as KIND/NAME.
	WasDeployed bool
	Succeeded   []string
	// HasFailedUpgrade is set if one has followed the deployed revision.
	HasFailedUpgrade bool
	// rendered is the revision that the manifests were rendered for, and when. A rollback copies those of an earlier one.
	rendered settings.RunInfo
}

// RunInfo is what Helm told the chart when it rendered the deployed revision's manifests.
func (s *Stored) RunInfo() *settings.RunInfo { return new(s.rendered) }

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
	Hooks     []struct {
		Kind, Name, Manifest string
		LastRun              struct{ Phase string } `json:"last_run"`
	}
	Config object.Object
	Chart  json.RawMessage
	Info   struct {
		LastDeployed string `json:"last_deployed"`
		Description  string
	}

	holder object.Object
}

// Read finds the release's records: in Secrets or ConfigMaps, in its own namespace or, as Flux has it, in another.
// With alsoRetired, it finds those that a take-over has retired too.
func (r Release) Read(ctx context.Context, client *kube.Client, alsoRetired bool) (Stored, error) {
	owners := helmsOwn
	if alsoRetired {
		owners += "," + retired
	}
	for _, namespace := range []string{r.Namespace, ""} {
		for _, resource := range []kube.Resource{kube.Secrets, kube.ConfigMaps} {
			records, err := r.list(ctx, client, resource.In(namespace), owners)
			isUsualPlace := namespace != "" && resource == kube.Secrets
			if err != nil && (isUsualPlace || kube.Code(err) != http.StatusForbidden) {
				return Stored{}, err
			}
			if len(records) > 0 {
				return r.summarise(ctx, client, records)
			}
		}
	}
	return Stored{}, nil
}

// list returns the records that still matter, the newest first: the deployed one, and any after it.
func (r Release) list(ctx context.Context, client *kube.Client, collection kube.Ref, owners string) ([]helmRecord, error) {
	holders, err := client.List(ctx, collection, kube.ListOptions{Labels: "owner in (" + owners + "),status notin (superseded,uninstalled),name=" + r.Name})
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
		records = append(records, record)
		if holder.Labels()["status"] == "deployed" {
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
	record.holder = holder
	err = decodeInto(holder, &record)
	return record, err
}

func decodeInto(holder object.Object, record any) error {
	// Helm encodes its record in base64, and a Secret does so again.
	encoded := base64.NewDecoder(base64.StdEncoding, strings.NewReader(holder.Str("data", "release")))
	if holder.Traits().HoldsSecrets {
		encoded = base64.NewDecoder(base64.StdEncoding, encoded)
	}
	data, err := io.ReadAll(encoded)
	if err != nil {
		return err
	}
	var plain io.Reader = bytes.NewReader(data)
	if !json.Valid(data) {
		if plain, err = gzip.NewReader(plain); err != nil {
			return err
		}
	}
	return json.NewDecoder(plain).Decode(record)
}

func (r Release) summarise(ctx context.Context, client *kube.Client, records []helmRecord) (Stored, error) {
	deployed := records[len(records)-1]
	wasDeployed := deployed.holder.Labels()["status"] == "deployed" || revisionOf(deployed.holder) > 1
	if deployed.holder.Labels()["status"] != "deployed" {
		deployed = records[0]
	}
	stored := Stored{Storage: Storage{Release: r.Name, Namespace: deployed.holder.Namespace(), Kind: deployed.holder.Str("kind")}, Values: deployed.Config}
	var described struct{ Metadata json.RawMessage }
	_ = cmp.Or(json.Unmarshal(deployed.Chart, &described), json.Unmarshal(described.Metadata, &stored.Chart)) // a record may lack its chart
	stored.Revision = revisionOf(deployed.holder)
	stored.Deployed, _ = time.Parse(time.RFC3339Nano, deployed.Info.LastDeployed)
	stored.Release, stored.Archive, stored.rendered = r, deployed.Chart, deployed.runInfo(ctx, client)
	stored.WasDeployed, stored.HasFailedUpgrade = wasDeployed, len(records) > 1 || deployed.holder.Labels()["status"] != "deployed"
	for _, hook := range deployed.Hooks {
		if hook.LastRun.Phase == "Succeeded" {
			stored.Succeeded = append(stored.Succeeded, hook.Kind+"/"+hook.Name)
		}
	}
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

// runInfo follows rollbacks to the revision whose manifests they have copied, as far as its record is kept.
func (h helmRecord) runInfo(ctx context.Context, client *kube.Client) settings.RunInfo {
	number, original := revisionOf(h.holder), 0
	if _, err := fmt.Sscanf(h.Info.Description, "Rollback to %d", &original); err == nil && original < number {
		storage := Storage{Namespace: h.holder.Namespace(), Kind: h.holder.Str("kind")}
		name := strings.TrimSuffix(h.holder.Name(), strconv.Itoa(number)) + strconv.Itoa(original)
		holder, _ := client.Get(ctx, storage.Collection().At(storage.Namespace, name))
		if record, err := decode(holder); err == nil {
			return record.runInfo(ctx, client)
		}
		number = original
	}
	deployed, _ := time.Parse(time.RFC3339Nano, h.Info.LastDeployed)
	return settings.RunInfo{IsInstall: number == 1, Revision: number, Now: deployed.UTC()}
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
