// Package support gathers what a vendor needs to see of an installation, and writes it as one masked archive.
package support

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/values"
	"github.com/davit/davit/installer/internal/ui/flagnames"
)

// Report is the files of an archive. They are masked when it is written, since any of them may show more to hide.
type Report struct {
	client *kube.Client
	plan   *engine.Planned
	mask   object.Mask
	// credentials are to be hidden too.
	credentials []string

	mu sync.Mutex
	// files holds a text, or a value that is written as YAML.
	files    map[string]any
	problems []string
}

// NewReport begins a report on the installation that a plan of its status shows.
func NewReport(client *kube.Client, p *engine.Planned) *Report {
	r := &Report{client: client, plan: p, files: map[string]any{}}
	r.MaskPlan(p)
	return r
}

// MaskPlan hides the secrets that a plan has read or rendered, and all in its objects that is named like one.
func (r *Report) MaskPlan(p *engine.Planned) {
	r.mask = r.mask.Join(p.Mask()).WithValues(object.Credentials(p.Goal.Settings.Values)...)
	for _, o := range p.Desired.Objects {
		r.maskCredentialsIn(o)
	}
	for _, seen := range p.Objects {
		r.maskCredentialsIn(seen.Live)
	}
}

// MaskRevisions does the same for what revisions have installed.
func (r *Report) MaskRevisions(revisions []*record.Revision) {
	for _, revision := range revisions {
		r.credentials = slices.Concat(r.credentials, revision.SecretValues(), object.Credentials(revision.Settings.Values))
		for _, e := range revision.Entries {
			r.maskCredentialsIn(e.Manifest)
		}
	}
}

func (r *Report) maskCredentialsIn(o object.Object) {
	if !o.ID().IsCRD() {
		r.credentials = append(r.credentials, object.Credentials(o)...)
	}
}

// AddText adds a file.
func (r *Report) AddText(name, text string) { r.add(name, text) }

// AddYAML adds a value that has a form in JSON.
func (r *Report) AddYAML(name string, v any) {
	v, err := values.Stored(v)
	if err != nil {
		r.AddProblem(name, err)
		return
	}
	r.add(name, v)
}

func (r *Report) add(name string, content any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files[name] = content
}

// AddProblem notes why a file is missing.
func (r *Report) AddProblem(name string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.problems = append(r.problems, fmt.Sprintf("%s: %v\n", name, err))
}

// Write writes the archive, whose files are in one folder.
func (r *Report) Write(out io.Writer) error {
	if slices.Sort(r.problems); len(r.problems) > 0 {
		r.AddText("problems.txt", strings.Join(r.problems, ""))
	}
	for _, content := range r.files {
		r.credentials = append(r.credentials, object.Credentials(content)...)
	}
	mask := r.mask.WithValues(r.credentials...).Sparing(r.plan.Names())
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(r.files)) {
		text := english.Printable(flagnames.In(masked(r.files[name], mask)))
		header := &tar.Header{Name: path.Join(r.plan.Target().Name+"-report", name), Mode: 0o600, Size: int64(len(text)), ModTime: time.Now().Truncate(time.Second)}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := io.WriteString(archive, text); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

// masked hides values before YAML can fold or quote them, and again after, for those that are numbers or keys.
func masked(content any, mask object.Mask) string {
	if text, isText := content.(string); isText {
		return mask.Hide(text)
	}
	return mask.Hide(document.YAML(mask.HideIn(content)))
}
