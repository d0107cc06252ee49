// Package lint finds the faults of a bundle, and what its upgrades will do, without a cluster.
package lint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/render"
	"github.com/davit/davit/installer/internal/source/values"
)

// Level is how much a finding matters.
type Level string

// The levels. Only an Error stops a bundle from being packed.
const (
	Error   Level = "error"
	Warning Level = "warning"
	Note    Level = "note"
)

// Finding is one thing to tell the vendor.
type Finding struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
}

func (f Finding) String() string {
	return fmt.Sprintf("%s:%d: %s: %s", f.File, f.Line, f.Level, f.Message)
}

// Options adjust a lint.
type Options struct {
	// Values are laid over each version's defaults. Their numbers are as valueflags.Flags reads them.
	Values object.Object
	// Details reports each way in which a CRD narrows, in place of one finding for the CRD.
	Details bool
	// KubeVersion and APIVersions describe the cluster, in place of a current one with the stable built-in kinds.
	KubeVersion string
	APIVersions []string
}

// linter collects the findings of one bundle.
type linter struct {
	ctx        context.Context
	bundle     *bundle.Bundle
	settings   settings.Settings
	details    bool
	cluster    *render.Cluster
	findings   []Finding
	isReported map[Finding]bool
	// source is the version in hand, and lines holds those of its files that findings have pointed into.
	source    *render.Source
	lines     map[string][]string
	documents map[string]map[spelling]int
}

// Run lints every version. Faults of the bundle are findings; the error is for values that cannot be used.
func Run(ctx context.Context, fsys fs.FS, opts Options) ([]Finding, error) {
	given, err := values.AsSettings(opts.Values)
	if err != nil {
		return nil, fmt.Errorf("the values must be expressible in JSON: %w", err)
	}
	l := &linter{ctx: ctx, settings: given, details: opts.Details, findings: []Finding{}, isReported: map[Finding]bool{}}
	assumed, err := render.AssumedCluster(opts.KubeVersion, opts.APIVersions)
	if err != nil {
		return nil, err
	}
	if assumed != nil {
		l.cluster = currentCluster()
		l.cluster.Version, l.cluster.APIVersions = assumed.Version, append(l.cluster.APIVersions, opts.APIVersions...)
	}
	l.checkBundle(fsys)
	return l.findings, context.Cause(ctx)
}

func (l *linter) checkBundle(fsys fs.FS) {
	var err error
	if l.bundle, err = bundle.Load(fsys); err != nil {
		l.fail(bundle.MetadataFile, err)
		return
	}
	for _, name := range l.bundle.Misplaced() {
		l.add(Warning, document.Position{File: name}, "the file is left out, because it is in no version's folder")
	}
	var previous *release
	var older []*release
	for _, v := range l.bundle.Versions {
		l.lines, l.documents = map[string][]string{}, map[string]map[spelling]int{}
		current, err := l.render(v, previous)
		if err != nil {
			l.fail(v.Dir, err)
		} else if current != nil {
			l.checkVersion(current)
			l.checkOtherRenders(current)
			l.checkPairs(older, current)
			older = append(older, current)
		}
		previous = current
	}
}

// Count is the number of findings of a level.
func Count(findings []Finding, level Level) int {
	return len(slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Level != level }))
}

// release is a version as it renders.
type release struct {
	*render.Release
	source  *render.Source
	request render.Request
	// unlikeNext are the manifests for which the next version's cannot stand in, in an upgrade to a later one.
	unlikeNext []document.Manifest
}

// render returns nil, and no error, for a chart that cannot be rendered until the operator gives a value.
func (l *linter) render(v *bundle.Version, previous *release) (*release, error) {
	source, err := render.Compile(v)
	if err != nil {
		return nil, err
	}
	l.source = source
	r := &release{source: source, request: render.Request{Namespace: l.bundle.Namespace, Settings: l.settings, Cluster: l.cluster}}
	if previous != nil {
		r.request.Generated = previous.Generated
	}
	if source.HasChart() {
		if err := l.renderChart(r); err != nil || r.Release == nil {
			return nil, err
		}
	} else if r.Release, err = source.Render(l.ctx, r.request); err != nil {
		return nil, l.blameValues(r, err)
	}
	r.request.Generated = r.Generated
	l.locate(r)
	return r, nil
}

// locate points each manifest of a template at its line there.
func (l *linter) locate(r *release) {
	for i, m := range r.Manifests {
		if bundle.IsTemplate(m.File) || r.isFromChart(m) {
			r.Manifests[i].Position = l.inTemplate(m)
		}
	}
}

var brokenKey = regexp.MustCompile(`break the schema: ([^:]+):`)

// blameValues points a schema's complaint at the default that causes it, and tells how to supply a value that has none.
func (l *linter) blameValues(r *release, err error) error {
	e, ok := errors.AsType[*document.Error](err)
	if !ok || e.File == r.source.Version.Dir { // a limit, which would take as long to reach again
		return err
	}
	at, key := e.Position, brokenKey.FindStringSubmatch(e.Message)
	if key == nil {
		lenient := r.request
		lenient.Lenient = true
		if _, otherFault := r.source.Render(l.ctx, lenient); otherFault != nil {
			return err
		}
	} else if file := r.source.Files.Values; file != "" {
		at = l.field(document.Manifest{Position: document.Position{File: file}}, key[1])
	}
	if key == nil || strings.Contains(e.Message, "missing propert") {
		return at.Errorf("%s (for a value that has no default, give an example with --set)", e.Message)
	}
	return at.Errorf("%s", e.Message)
}

func (l *linter) fail(file string, err error) {
	if e, ok := errors.AsType[*document.Error](err); ok {
		l.add(Error, e.Position, "%s", e.Message)
	} else {
		l.add(Error, document.Position{File: file}, "%v", err)
	}
}

var upgradingFrom = regexp.MustCompile(`^upgrading (from|to) \S+: `)

func (l *linter) add(level Level, at document.Position, format string, args ...any) {
	f := Finding{at.File, max(at.Line, 1), level, fmt.Sprintf(format, args...)}
	// Several renders show the same, and so do the upgrades from several versions.
	same := f
	same.Message = upgradingFrom.ReplaceAllString(f.Message, "")
	if !l.isReported[same] {
		l.findings, l.isReported[same] = append(l.findings, f), true
	}
}

func (l *linter) linesOf(file string) []string {
	if l.lines[file] == nil {
		l.lines[file] = strings.Split(l.textOf(file), "\n")
	}
	return l.lines[file]
}

func (l *linter) textOf(file string) string {
	for _, one := range l.source.Folders() {
		if inside, ok := strings.CutPrefix(file, one.Version.Chart+"/"); ok && one.Chart != nil {
			return one.Chart.FileText(path.Join(one.Chart.Name, inside))
		}
	}
	text, _ := l.bundle.ReadText(file)
	return text
}

// inTemplate finds a rendered object in its template: the document of its kind that spells out its name, else the first of its kind.
func (l *linter) inTemplate(m document.Manifest) document.Position {
	if l.documents[m.File] == nil {
		l.documents[m.File] = documentsIn(l.linesOf(m.File))
	}
	lines, kind := l.documents[m.File], m.Object.Str("kind")
	return document.Position{File: m.File, Line: cmp.Or(lines[spelling{kind, m.Object.Name()}], lines[spelling{kind: kind}])}
}

// spelling is a kind, with a name that follows it in its document or with none.
type spelling struct{ kind, name string }

var (
	spelledKind = regexp.MustCompile(`(?:^|, )kind: (\w+)`)
	spelledName = regexp.MustCompile(`name: ([\w.:-]+)`)
)

// documentsIn gives the line of the kind, where each spelling stands first.
func documentsIn(lines []string) map[spelling]int {
	first := map[spelling]int{}
	kind, at := "", 0
	for i, line := range lines {
		if line == "---" {
			kind = ""
		} else if parts := spelledKind.FindStringSubmatch(line); parts != nil {
			kind, at = parts[1], i+1
			first[spelling{kind: kind}] = cmp.Or(first[spelling{kind: kind}], at)
		}
		for _, parts := range spelledName.FindAllStringSubmatch(line, -1) {
			first[spelling{kind, parts[1]}] = cmp.Or(first[spelling{kind, parts[1]}], at)
		}
	}
	return first
}

// find is the line, in the document that starts at from, on which the words are found one after another.
// It is as far as they could be followed, since a template need not spell them out.
func (l *linter) find(from document.Position, words ...string) document.Position {
	lines := l.linesOf(from.File)
	from.Line = min(max(from.Line, 1), len(lines))
	for i := from.Line - 1; i < len(lines) && len(words) > 0 && (i < from.Line || lines[i] != "---"); i++ {
		for len(words) > 0 && strings.Contains(lines[i], words[0]) {
			from.Line, words = i+1, words[1:]
		}
	}
	return from
}

// field is where a dotted path stands in a manifest.
func (l *linter) field(m document.Manifest, path string) document.Position {
	var words []string
	value := m.Object
	for step := range strings.SplitSeq(path, ".") {
		key, index, _ := strings.Cut(strings.TrimSuffix(step, "]"), "[")
		words = append(words, key+":")
		i, err := strconv.Atoi(index)
		if err != nil || i >= len(value.Maps(key)) {
			value = value.Map(key)
			continue
		}
		value = value.Maps(key)[i]
		if i > 0 && value.Str("name") != "" {
			words = append(words, "name: "+value.Str("name"))
		}
	}
	return l.find(m.Position, words...)
}
