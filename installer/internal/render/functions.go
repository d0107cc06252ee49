package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"

	"github.com/davit/davit/installer/internal/document"
	"github.com/davit/davit/installer/internal/imageref"
	"github.com/davit/davit/installer/internal/object"
	"github.com/davit/davit/installer/internal/values"
)

// maxItems bounds the lists that a template can conjure from a number.
const maxItems = 1_000_000

func (e *execution) functions() template.FuncMap {
	funcs := sprig.TxtFuncMap()
	// A bundle renders alike on every machine, and learns nothing about the one it runs on.
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(funcs, name)
	}
	acceptStoredCA(funcs)
	maps.Copy(funcs, template.FuncMap{
		"now":      func() time.Time { return time.Now().Add(e.req.ClockAhead) },
		"include":  e.include,
		"tpl":      e.tpl,
		"once":     e.storeOnce,
		"image":    e.image,
		"required": e.required,
		"fail":     func(message string) (any, error) { return e.required(message, "") },
		// sprig gives these in a random order.
		"keys": func(all ...map[string]any) (keys []string) {
			for _, m := range all {
				keys = append(keys, object.Keys(m)...)
			}
			return keys
		},
		"values": func(m map[string]any) (sorted []any) {
			for _, key := range object.Keys(m) {
				sorted = append(sorted, m[key])
			}
			return sorted
		},
		"toYaml":   toYAML,
		"fromYaml": fromYAML,
	})
	boundSizes(funcs)
	boundResults(funcs)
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
	t, err := set.Option("missingkey=zero").New("tpl").Parse(text)
	if err != nil {
		return "", err
	}
	countTemplateCalls(t)
	return e.execute(t, data)
}

func (e *execution) storeOnce(key string, value any) (any, error) {
	if _, stored := e.once[key]; !stored {
		plain, err := values.Stored(value)
		if err != nil {
			return nil, err
		}
		if text, ok := value.(string); ok && text != plain {
			return nil, fmt.Errorf("the value of %q is not text; encode it with b64enc", key)
		}
		e.once[key], e.fresh = plain, append(e.fresh, key)
	}
	return object.MapLeaves(e.once[key], func(v any) any { return v }), nil
}

func (e *execution) image(text string) (string, error) {
	ref, err := imageref.Parse(text)
	if err != nil {
		return "", err
	}
	e.images = append(e.images, text)
	if e.req.Registry == "" {
		return text, nil
	}
	return e.req.Registry.Move(ref).String(), nil
}

func (e *execution) required(message string, value any) (any, error) {
	if (value == nil || value == "") && !e.req.Lenient {
		return nil, errors.New(message)
	}
	return value, nil
}

func toYAML(v any) (string, error) {
	plain, err := values.Stored(v)
	return strings.TrimSuffix(document.YAML(plain), "\n"), err
}

func fromYAML(text string) (any, error) {
	m, err := document.Mapping("fromYaml", []byte(text))
	return m.Get(), err
}

// boundSizes wraps the functions whose result is as large as a number says.
func boundSizes(funcs template.FuncMap) {
	span := func(from, to, step int64) int64 { return (to - from) / cmp.Or(step, 1) }
	first := func(a []reflect.Value) (int64, int64) { return a[0].Int(), maxItems }
	indented := func(a []reflect.Value) (int64, int64) {
		return min(a[0].Int(), math.MaxInt32) * int64(1+strings.Count(a[1].String(), "\n")), document.MaxBytes
	}
	sizes := map[string]func(args []reflect.Value) (size, limit int64){
		"until": first, "randAlphaNum": first, "randAlpha": first, "randAscii": first, "randNumeric": first, "randBytes": first,
		"indent": indented, "nindent": indented,
		"untilStep": func(a []reflect.Value) (int64, int64) { return span(a[0].Int(), a[1].Int(), a[2].Int()), maxItems },
		"repeat": func(a []reflect.Value) (int64, int64) {
			return min(a[0].Int(), math.MaxInt32) * int64(a[1].Len()), document.MaxBytes
		},
		"replace": func(a []reflect.Value) (int64, int64) {
			return int64(strings.Count(a[2].String(), a[0].String())) * int64(a[1].Len()), document.MaxBytes
		},
		"seq": func(a []reflect.Value) (int64, int64) {
			numbers := append([]int{1}, a[0].Interface().([]int)...)
			return span(int64(slices.Min(numbers)), int64(slices.Max(numbers)), 1), maxItems
		},
	}
	for name, sizeOf := range sizes {
		inner := reflect.ValueOf(funcs[name])
		funcs[name] = reflect.MakeFunc(inner.Type(), func(args []reflect.Value) []reflect.Value {
			if size, limit := sizeOf(args); max(size, -size) > limit {
				panic(fmt.Errorf("%s: the result's size exceeds the limit of %d", name, limit)) // text/template reports it as an error
			}
			return call(inner, args)
		}).Interface()
	}
}

func call(function reflect.Value, args []reflect.Value) []reflect.Value {
	if function.Type().IsVariadic() {
		return function.CallSlice(args)
	}
	return function.Call(args)
}

// boundResults stops a template that doubles a text or a list in a loop without ever writing it.
func boundResults(funcs template.FuncMap) {
	maps.Copy(funcs, template.FuncMap{"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln})
	limits := map[reflect.Kind]int{reflect.String: document.MaxBytes, reflect.Slice: maxItems}
	for name, function := range funcs {
		inner := reflect.ValueOf(function)
		funcs[name] = reflect.MakeFunc(inner.Type(), func(args []reflect.Value) []reflect.Value {
			out := call(inner, args)
			if result := reflect.ValueOf(out[0].Interface()); limits[result.Kind()] > 0 && result.Len() > limits[result.Kind()] {
				panic(fmt.Errorf("%s: the result's size exceeds the limit of %d", name, limits[result.Kind()]))
			}
			return out
		}).Interface()
	}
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
