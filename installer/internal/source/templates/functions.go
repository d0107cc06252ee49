package templates

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"

	"github.com/davit/davit/installer/internal/model/certs"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/renderer"
	"github.com/davit/davit/installer/internal/source/values"
)

func (e *execution) functions() template.FuncMap {
	funcs := sprig.TxtFuncMap()
	// A bundle renders alike on every machine, and learns nothing about the one it runs on.
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(funcs, name)
	}
	acceptStoredCA(funcs)
	maps.Copy(funcs, renderer.Repeatable())
	maps.Copy(funcs, template.FuncMap{
		"now":      func() time.Time { return e.in.Now.Add(e.in.ClockAhead) },
		"include":  e.include,
		"tpl":      e.tpl,
		"once":     e.storeOnce,
		"image":    e.image,
		"required": e.required,
		"fail":     e.fail,
		"toYaml":   toYAML,
		"fromYaml": fromYAML,
		// These are built in, and are named here so that the limits reach them.
		"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
	})
	for name, function := range funcs {
		funcs[name] = limited(name, function, &e.expired)
	}
	return funcs
}

func (e *execution) include(name string, data any) (string, error) {
	t := e.set.Lookup(name)
	if t == nil {
		return "", fmt.Errorf("no template is named %q; define it in templates/*.tpl", name)
	}
	return e.execute(t, data)
}

func (e *execution) tpl(text string, data any) (string, error) {
	set, err := e.set.Clone()
	if err != nil {
		return "", err
	}
	t, out := set.Option("missingkey=zero").New("tpl"), ""
	if err = parseInto(t, text); err == nil {
		countTemplateCalls(t)
		out, err = e.execute(t, data)
	}
	// The text is no file, so its fault is shown where tpl is called.
	if err == nil {
		return out, nil
	}
	if parts := templateMessage.FindStringSubmatch(err.Error()); parts != nil && parts[1] == t.Name() {
		e.failure, err = nil, errors.New(parts[3])
	}
	return "", err
}

func (e *execution) storeOnce(name string, value any) (any, error) {
	key := generated.Key(name)
	if drawn, isDrawn := e.drawn[key]; isDrawn {
		return object.Copy(drawn.Data), nil
	}
	plain, err := values.Stored(value)
	offered, stored := generated.Value{Family: generated.Named, Data: plain}, e.in.Generated.Values[key]
	if stored.Data != nil {
		was, asked := stored.Certificate(), offered.Certificate()
		if was != nil && asked != nil && !was.IsCA && !stored.ByHand && !slices.Equal(certs.Names(was), certs.Names(asked)) {
			e.outdated = append(e.outdated, key)
		}
		return object.Copy(stored.Data), nil
	}
	if text, ok := value.(string); ok && text != plain {
		return nil, fmt.Errorf("the value of %q is not text; encode it with b64enc", key)
	}
	e.drawn[key] = offered
	return object.Copy(plain), err
}

func (e *execution) image(text string) (string, error) {
	ref, err := imageref.Parse(text)
	if err != nil {
		return "", err
	}
	e.images = append(e.images, text)
	if e.in.Mirror.Registry == "" {
		return text, nil
	}
	return e.in.Mirror.Move(ref).String(), nil
}

func (e *execution) required(message string, value any) (any, error) {
	isEmpty := value == nil || value == ""
	if isEmpty && e.in.Missing != nil {
		e.in.Missing.AddRequired(message, e.source.sources(e.in))
	}
	if isEmpty && !e.in.Lenient {
		return nil, errors.New(message)
	}
	return value, nil
}

// fail may be for any reason, so it is no missing value.
func (e *execution) fail(message string) (string, error) {
	if e.in.Lenient {
		return "", nil
	}
	return "", errors.New(message)
}

func toYAML(v any) (string, error) {
	plain, err := values.Stored(v)
	return strings.TrimSuffix(document.YAML(plain), "\n"), err
}

func fromYAML(text string) (any, error) {
	m, err := document.InlineMapping("fromYaml", text)
	return m.Get(), err
}

// acceptStoredCA lets a CA that once has stored, and so made a mapping, sign certificates.
func acceptStoredCA(funcs template.FuncMap) {
	sign := reflect.ValueOf(funcs["genSignedCert"])
	funcs["genSignedCert"] = func(name string, ips, hosts []any, days int, ca any) (any, error) {
		typed := reflect.New(sign.Type().In(4))
		if err := json.Unmarshal(object.JSON(ca), typed.Interface()); err != nil {
			return nil, fmt.Errorf("the last argument is not a CA: %w", err)
		}
		out := sign.Call([]reflect.Value{reflect.ValueOf(name), reflect.ValueOf(ips), reflect.ValueOf(hosts), reflect.ValueOf(days), typed.Elem()})
		err, _ := out[1].Interface().(error)
		return out[0].Interface(), err
	}
}
