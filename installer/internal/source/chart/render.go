package chart

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"helm.sh/helm/v4/pkg/engine"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/renderer"
)

const notesFile = "NOTES.txt"

// Render makes the chart's objects. A chart that generates values runs two or three times, however many they are:
// with scaffolds, to see where each value lands, and then with the values that belong there.
func (c *Chart) Render(ctx context.Context, in renderer.Input) (renderer.Output, error) {
	p, err := c.prepare(in)
	if err != nil {
		return renderer.Output{}, err
	}
	t, err := p.trace(ctx, in.Generated.SeedToUse(), in.Generated.Draws)
	if err != nil {
		return renderer.Output{}, err
	}
	if in.IsSketch {
		return renderer.Output{Manifests: arrange(p.definitions, t.result.manifests), Size: t.result.size}, nil
	}
	result, k := t.result, newKeeper(p, t)
	if err := k.drawTokens(ctx); err != nil {
		return renderer.Output{}, err
	}
	if len(k.kept) > 0 {
		if result, err = p.execute(ctx, answers{k.answer, k.change}); err != nil {
			return renderer.Output{}, err
		}
	}
	result, store := k.finish(result)
	manifests := arrange(p.definitions, result.manifests)
	return renderer.Output{Manifests: manifests, Size: result.size, Notes: result.notes, Generated: store, Outdated: k.outdated}, nil
}

// result is what one execution of the templates has written.
type result struct {
	manifests []document.Manifest
	notes     string
	size      int
}

// execute runs the templates once.
func (p *prepared) execute(ctx context.Context, a answers) (result, error) {
	type outcome struct {
		texts map[string]string
		err   error
	}
	limits := &limits{heapAtStart: heapSize()}
	done := make(chan outcome, 1)
	go func() {
		helm := engine.Engine{CustomTemplateFuncs: p.functions(a.functions(p.in.Component, limits))}
		texts, err := helm.RenderWithContext(ctx, p.tree, copyValues(p.scope))
		done <- outcome{texts, err}
	}()
	select {
	case o := <-done:
		if limits.exceeded != nil {
			return result{}, p.at.Errorf("%v", limits.exceeded)
		}
		if o.err != nil {
			return result{}, p.templateError(o.err)
		}
		return p.read(o.texts)
	case <-ctx.Done():
		limits.expired.Store(true)
		return result{}, context.Cause(ctx)
	case <-time.After(maxRenderTime):
		limits.expired.Store(true)
		return result{}, p.at.Errorf("the chart's templates ran past the limit of %s", maxRenderTime)
	}
}

// maxRenderTime ends a template that loops for ever. It allows for the making of large keys, and for lookups.
const maxRenderTime = time.Minute

func (p *prepared) functions(standIns template.FuncMap) template.FuncMap {
	funcs := renderer.Repeatable()
	maps.Copy(funcs, standIns)
	funcs["now"] = func() time.Time { return p.in.RunInfo.Now.Add(p.in.ClockAhead) }
	funcs["lookup"] = p.lookup
	if p.in.Lenient {
		maps.Copy(funcs, lenientFunctions())
	}
	if p.in.Missing != nil {
		funcs["required"] = p.notingRequired()
	}
	return funcs
}

// lenientFunctions let a chart render values that it would refuse, as far as that goes.
func lenientFunctions() template.FuncMap {
	return template.FuncMap{
		"required": func(_ string, value any) any { return cmp.Or(value, any("")) },
		"fail":     func(string) string { return "" },
	}
}

func (p *prepared) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	if p.in.Lookup == nil {
		return map[string]any{}, nil
	}
	found, err := p.in.Lookup(renderer.Query{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name})
	if name != "" && found != nil {
		p.lookedUp = append(p.lookedUp, found)
	}
	return copyValues(found), err
}

func (p *prepared) read(texts map[string]string) (result, error) {
	var r result
	for _, text := range texts {
		r.size += len(text)
	}
	if r.size > document.MaxBytes {
		return r, p.at.Errorf("%v", errTooLarge)
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(texts)), func(name string) bool { return strings.HasSuffix(name, notesFile) })
	found := make([][]document.Manifest, len(names))
	err := parallel.Each(len(names), runtime.GOMAXPROCS(0), func(i int) (err error) {
		found[i], err = p.manifests(names[i], texts[names[i]])
		return err
	})
	if err != nil {
		return r, err
	}
	r.manifests = slices.Concat(found...)
	r.notes = strings.TrimSpace(texts[path.Join(p.tree.Name(), "templates", notesFile)])
	return r, nil
}

// renderedFile is what one template has written.
type renderedFile struct{ name, text string }

// manifests is Manifests, which it calls once for each text.
func (c *Chart) manifests(file, text string) ([]document.Manifest, error) {
	return c.parsed.Get(renderedFile{file, text}, func() ([]document.Manifest, error) { return Manifests(file, text) })
}

// refusal is how Helm words the message of required and of fail.
var refusal = regexp.MustCompile(`(?s)^(?:execution|parse) error at \((.*?):(\d+)(?::\d+)?\): (.*)$`)

// tplText is the text that Helm quotes in an error of tpl. It is mostly a whole file of settings, with their passwords.
var tplText = regexp.MustCompile(`(error during tpl function execution|cannot parse template)(?: for)? "(?:[^"\\]|\\.)*"`)

func (p *prepared) templateError(err error) error {
	text := tplText.ReplaceAllString(guardWords.ReplaceAllString(strings.TrimSpace(err.Error()), "$1"), "$1")
	if parts := refusal.FindStringSubmatch(text); parts != nil {
		line, _ := strconv.Atoi(parts[2])
		return document.Position{File: parts[1], Line: line}.Errorf("%s", strings.TrimSpace(parts[3]))
	}
	if strings.Contains(text, "no template") && !p.hasHelpers() {
		text += "\nThe chart has no file such as _helpers.tpl. go:embed leaves those out, unless its pattern begins with all:"
	}
	return p.at.Errorf("%s", text)
}

func (p *prepared) hasHelpers() bool {
	for _, file := range p.tree.Templates {
		if strings.HasPrefix(path.Base(file.Name), "_") {
			return true
		}
	}
	return false
}

func objectsOf(manifests []document.Manifest) []object.Object {
	objects := make([]object.Object, len(manifests))
	for i, m := range manifests {
		objects[i] = m.Object
	}
	return objects
}
