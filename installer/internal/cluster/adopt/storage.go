package adopt

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// This file writes to Helm's records: it retires a release that has been taken over, and makes one for an installation that is handed back.

const (
	ownerLabel = "owner"
	helmsOwn   = "helm"
	// retired takes the place of helmsOwn, by which Helm finds its records.
	retired = "davit-retired"
	// ejectedLabel is the revision of ours that a record of Helm's was made from.
	ejectedLabel = "davit/ejected"
)

// Storage is where Helm keeps a release's records.
type Storage struct {
	Release, Namespace string
	// Kind is Secret or ConfigMap.
	Kind string
}

// Collection addresses the records.
func (s Storage) Collection() kube.Ref {
	if s.Kind == object.ConfigMap.Kind {
		return kube.ConfigMaps.In(s.Namespace)
	}
	return kube.Secrets.In(s.Namespace)
}

// holders lists the records of some owners, the oldest first.
func (s Storage) holders(ctx context.Context, client *kube.Client, owners ...string) ([]object.Object, error) {
	selector := fmt.Sprintf("name=%s,%s in (%s)", s.Release, ownerLabel, strings.Join(owners, ","))
	holders, err := client.List(ctx, s.Collection(), kube.ListOptions{Labels: selector})
	slices.SortFunc(holders, func(a, b object.Object) int { return revisionOf(a) - revisionOf(b) })
	return holders, err
}

// Retire hides a release from Helm, and destroys nothing. The newest record goes last, so that Helm never sees an older one as the release.
func (s Storage) Retire(ctx context.Context, client *kube.Client, of Release) error {
	holders, err := s.holders(ctx, client, helmsOwn)
	for _, holder := range holders {
		if record, unreadable := decode(holder); unreadable == nil && record.Namespace != of.Namespace {
			continue // a namesake
		}
		if _, err := client.Set(ctx, s.Collection().Resource, holder, retired, "metadata", "labels", ownerLabel); err != nil {
			return err
		}
	}
	return err
}

// DeleteRetired makes way for a later 'helm install' of the same name.
func (s Storage) DeleteRetired(ctx context.Context, client *kube.Client) error {
	holders, err := s.holders(ctx, client, retired)
	for _, holder := range holders {
		if err := client.Delete(ctx, s.Collection().Of(holder), kube.AsSeen(holder)); err != nil {
			return err
		}
	}
	return err
}

// Deployed is an installation as a release of Helm's.
type Deployed struct {
	Release
	// Chart has the chart's metadata and default values.
	Chart, Values object.Object
	// Manifests hold the hooks too.
	Manifests []object.Object
	// Revision is the lowest number that it may have, and From the revision of ours that it is made from.
	Revision, From int
	Time           time.Time
}

// maxSecret is the most that a Secret can hold.
const maxSecret = 1 << 20

// Secret is the record of the release, under a number.
func (d Deployed) Secret(number int) (object.Object, error) {
	files := map[string]string{}
	for i, o := range d.Manifests {
		files[fmt.Sprintf("%s/templates/%05d.yaml", d.Chart.Str("metadata", "name"), i)] = document.YAML(o.Get())
	}
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	for _, m := range manifests {
		fmt.Fprintf(&text, "---\n# Source: %s\n%s\n", m.Name, strings.TrimSuffix(m.Content, "\n"))
	}
	encoded := encode(object.JSON(map[string]any{
		"name": d.Name, "namespace": d.Namespace, "version": number, "chart": d.Chart, "config": d.Values, "manifest": text.String(), "hooks": hooks,
		"info": map[string]any{"status": "deployed", "first_deployed": d.Time, "last_deployed": d.Time, "description": "Handed over by davit"},
		// Helm 4 then patches as Helm 3 does, and meets no conflict with the operator's edits.
		"apply_method": "csa",
	}))
	if len(encoded) > maxSecret {
		return nil, fmt.Errorf("the release would take %d kB, and Helm keeps it in one Secret, which holds at most %d", len(encoded)>>10, maxSecret>>10)
	}
	labels := map[string]any{"name": d.Name, ownerLabel: helmsOwn, "status": "deployed", "version": strconv.Itoa(number), ejectedLabel: strconv.Itoa(d.From)}
	return object.Object{
		"apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1", "data": map[string]any{"release": object.Base64(encoded)},
		"metadata": map[string]any{"name": fmt.Sprintf("sh.helm.release.v1.%s.v%d", d.Name, number), "namespace": d.Namespace, "labels": labels},
	}, nil
}

func encode(record []byte) string {
	var out bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&out, gzip.BestCompression)
	_, _ = zipped.Write(record) // a buffer takes all
	_ = zipped.Close()
	return object.Base64(out.String())
}

// Write stores the release, unless that has been done. The records from before a take-over become its history.
func (d Deployed) Write(ctx context.Context, client *kube.Client) error {
	holders, err := Storage{Release: d.Name, Namespace: d.Namespace}.holders(ctx, client, helmsOwn, retired)
	if err != nil {
		return err
	}
	isOurs := func(holder object.Object) bool {
		return holder.Labels()[ejectedLabel] == strconv.Itoa(d.From) && holder.Labels()[ownerLabel] == helmsOwn
	}
	ours := slices.IndexFunc(holders, isOurs)
	if ours < 0 {
		number := d.Revision
		ours = len(holders)
		if ours > 0 {
			number = max(number, revisionOf(holders[ours-1])+1)
		}
		secret, err := d.Secret(number)
		if err != nil {
			return err
		}
		if _, err := client.Create(ctx, kube.Secrets.Of(secret), secret, kube.WriteOptions{Discard: true}); err != nil {
			return err
		}
	}
	for _, holder := range holders[:ours] {
		if err := supersede(ctx, client, holder); err != nil {
			return err
		}
	}
	return nil
}

func supersede(ctx context.Context, client *kube.Client, holder object.Object) error {
	patch := object.Object{}.With(helmsOwn, "metadata", "labels", ownerLabel)
	if holder.Labels()["status"] == "deployed" {
		var record map[string]any
		if err := decodeInto(holder, &record); err != nil {
			return fmt.Errorf("%s: %w", holder.ID(), err)
		}
		encoded := encode(object.JSON(object.Object(record).With("superseded", "info", "status")))
		patch = patch.With("superseded", "metadata", "labels", "status").With(object.Base64(encoded), "data", "release")
	}
	_, err := client.Patch(ctx, kube.Secrets.Of(holder), types.MergePatchType, patch, kube.WriteOptions{Discard: true})
	return err
}
