package templates

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"text/template"
	"time"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// maxRenderTime ends a template that loops without writing anything.
const maxRenderTime = 20 * time.Second

// scope is what "." holds in a template.
type scope = map[string]any

type releaseInfo struct{ Name, Namespace, Version string }

type capabilities struct {
	KubeVersion kubeVersion
	APIVersions apiVersions
}

type kubeVersion struct{ Version, GitVersion, Major, Minor string }

func (v kubeVersion) String() string { return v.Version }

type apiVersions []string

// Has takes "apps/v1" or "apps/v1/Deployment".
func (a apiVersions) Has(name string) bool {
	return slices.Contains(a, name) || slices.Contains(a, path.Dir(name)+anyKind)
}

// anyKind follows an API version whose kinds are not known.
const anyKind = "/*"

func capabilitiesOf(in renderer.Input) capabilities {
	c := in.Cluster
	if c == nil {
		c = &renderer.Cluster{Version: renderer.OfflineVersion, APIVersions: shape.BuiltInAPIVersions()}
	}
	major, rest, _ := strings.Cut(strings.TrimPrefix(c.Version, "v"), ".")
	minor, _, _ := strings.Cut(rest, ".")
	served := slices.Concat(c.APIVersions, in.Defined)
	for _, down := range c.Down {
		served = append(served, down, down+anyKind)
	}
	return capabilities{kubeVersion{c.Version, c.Version, major, minor}, slices.Compact(slices.Sorted(slices.Values(served)))}
}

// execution is one run of a version's templates.
type execution struct {
	source *Set
	in     renderer.Input
	set    *template.Template
	scope  scope
	// drawn holds the values that the function once has added.
	drawn    map[generated.Key]generated.Value
	outdated []generated.Key
	images   []string
	depth    int
	// size is the output of the files that are done.
	size int
	// held is the output of all the calls that are under way.
	held int
	// failure is the innermost error of nested calls, which would else be wrapped at every level.
	failure error
	expired atomic.Bool
}

func newExecution(s *Set, in renderer.Input, resolved object.Object) *execution {
	e := &execution{source: s, in: in, drawn: map[generated.Key]generated.Value{}}
	e.scope = scope{
		"Values":  resolved.Clone().Get(), // sprig's set and merge write into it
		"Release": releaseInfo{in.Name, in.Namespace, s.version.Name},
	}
	return e
}

// all renders every templated manifest, then the notes.
func (e *execution) all(ctx context.Context) (texts []string, notes string, err error) {
	names := e.source.files.Templated
	if e.source.files.Notes != "" {
		names = slices.Concat(names, []string{e.source.files.Notes})
	}
	if len(names) == 0 {
		return nil, "", nil
	}
	e.scope["Capabilities"] = capabilitiesOf(e.in)
	if e.set, err = e.source.parsed.Clone(); err != nil {
		return nil, "", err
	}
	e.set.Option("missingkey=zero").Funcs(e.functions())

	texts = make([]string, len(names))
	done := make(chan error, 1)
	go func() { done <- e.executeAll(names, texts) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		e.expired.Store(true)
		return nil, "", context.Cause(ctx)
	case <-time.After(maxRenderTime):
		e.expired.Store(true)
		return nil, "", document.Position{File: e.source.version.Dir}.Errorf("the templates ran past the limit of %s", maxRenderTime)
	}
	if n := len(e.source.files.Templated); n < len(names) {
		return texts[:n], strings.TrimSpace(texts[n]), err
	}
	return texts, "", err
}

func (e *execution) executeAll(names, texts []string) (err error) {
	for i, name := range names {
		if texts[i], err = e.execute(e.set.Lookup(name), e.scope); err != nil {
			return templateError(name, err)
		}
		e.size += len(texts[i])
		if e.size > document.MaxBytes {
			return e.source.version.TooLarge()
		}
	}
	return nil
}

func (e *execution) execute(t *template.Template, data any) (string, error) {
	if e.depth > document.MaxDepth {
		return "", errTooDeep
	}
	if e.expired.Load() {
		return "", context.DeadlineExceeded
	}
	e.depth++
	out := limitedText{held: &e.held}
	defer func() { e.depth, e.held = e.depth-1, e.held-out.text.Len() }()
	if err := t.Execute(&out, data); err != nil {
		e.failure = cmp.Or(e.failure, err)
		return "", e.failure
	}
	return out.text.String(), nil
}

var templateMessage = regexp.MustCompile(`(?s)^template: ([^:]+):(\d+):(?:\d+:)? (?:executing "[^"]*" at <.*?>: error calling \w+: |executing "[^"]*" )?(.*)$`)

func templateError(file string, err error) error {
	parts := templateMessage.FindStringSubmatch(err.Error())
	if parts == nil {
		return document.Position{File: file, Line: 1}.Errorf("%v", err)
	}
	line, _ := strconv.Atoi(parts[2])
	if parts[1] != file {
		parts[3] += " (while rendering " + file + ")"
	}
	return document.Position{File: parts[1], Line: line}.Errorf("%s", parts[3])
}
