package templates

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"
	"unicode"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// This file stops the mistakes by which a template would exhaust memory or the stack.

// maxItems bounds the lists that a template can conjure from a number.
const maxItems = 1_000_000

var errTooDeep = fmt.Errorf("templates nest deeper than the limit of %d", document.MaxDepth)

// parseInto counts nested blocks first, since the parser recurses into them without a limit.
func parseInto(t *template.Template, text string) error {
	depth, line := 0, 1
	for action := range strings.SplitSeq(text, "{{") {
		words := strings.TrimLeft(action, "- \t\n")
		switch words[:max(0, strings.IndexFunc(words, func(r rune) bool { return !unicode.IsLetter(r) }))] {
		case "if", "range", "with", "block", "define":
			depth++
		case "end":
			depth--
		}
		if depth > document.MaxDepth {
			return fmt.Errorf("template: %s:%d: %w", t.Name(), line, errTooDeep)
		}
		line += strings.Count(action, "\n")
	}
	_, err := t.Parse(text)
	return err
}

// countTemplateCalls turns {{template "x" .}} into {{include "x" .}}, which has a depth limit.
func countTemplateCalls(set *template.Template) {
	var walk func(list *parse.ListNode)
	walk = func(list *parse.ListNode) {
		for i := 0; list != nil && i < len(list.Nodes); i++ {
			var branch parse.BranchNode
			switch n := list.Nodes[i].(type) {
			case *parse.IfNode:
				branch = n.BranchNode
			case *parse.RangeNode:
				branch = n.BranchNode
			case *parse.WithNode:
				branch = n.BranchNode
			case *parse.TemplateNode:
				list.Nodes[i] = includeNode(n)
			}
			walk(branch.List)
			walk(branch.ElseList)
		}
	}
	for _, t := range set.Templates() {
		if t.Tree != nil {
			walk(t.Root)
		}
	}
}

func includeNode(n *parse.TemplateNode) parse.Node {
	var argument parse.Node = &parse.NilNode{NodeType: parse.NodeNil, Pos: n.Pos}
	if n.Pipe != nil {
		argument = n.Pipe
	}
	name := &parse.StringNode{NodeType: parse.NodeString, Pos: n.Pos, Quoted: strconv.Quote(n.Name), Text: n.Name}
	call := &parse.CommandNode{NodeType: parse.NodeCommand, Pos: n.Pos, Args: []parse.Node{parse.NewIdentifier("include").SetPos(n.Pos), name, argument}}
	pipe := &parse.PipeNode{NodeType: parse.NodePipe, Pos: n.Pos, Cmds: []*parse.CommandNode{call}}
	return &parse.ActionNode{NodeType: parse.NodeAction, Pos: n.Pos, Pipe: pipe}
}

// limitedText collects a template's output.
type limitedText struct {
	text strings.Builder
	// held is shared with the calls around this one.
	held *int
}

var errTooLarge = fmt.Errorf("the output exceeds the limit of %d MiB", document.MaxBytes>>20)

func (l *limitedText) Write(p []byte) (int, error) {
	if string(p) == "<no value>" {
		return len(p), nil // an unset value prints as nothing, as in Helm
	}
	if *l.held+len(p) > document.MaxBytes {
		return 0, errTooLarge
	}
	*l.held += len(p)
	return l.text.Write(p)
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

// refuseCycles wraps the functions that write into a mapping. One that came to hold itself could never be printed or copied.
func refuseCycles(funcs template.FuncMap) {
	for _, name := range []string{"set", "merge", "mustMerge", "mergeOverwrite", "mustMergeOverwrite"} {
		inner := reflect.ValueOf(funcs[name])
		funcs[name] = reflect.MakeFunc(inner.Type(), func(args []reflect.Value) []reflect.Value {
			written := args[len(args)-1].Interface()
			if name == "set" {
				written = added(args[0].Interface().(map[string]any)[args[1].String()], written)
			}
			out := call(inner, args)
			if object.NestsPast(written, document.MaxDepth) {
				panic(fmt.Errorf("%s: the mapping would hold itself, or nest deeper than the limit of %d", name, document.MaxDepth))
			}
			return out
		}).Interface()
	}
}

// added is what a value holds that the one it replaces did not, so that a list grown in a loop is not walked on each turn.
func added(before, after any) any {
	old, list := object.AsList(before), object.AsList(after)
	if len(old) == 0 || len(list) < len(old) {
		return after
	}
	sameMapping := func(a, b any) bool {
		x, y := reflect.ValueOf(a), reflect.ValueOf(b)
		return x.Kind() == reflect.Map && y.Kind() == reflect.Map && x.Pointer() == y.Pointer()
	}
	switch extra := len(list) - len(old); {
	case slices.EqualFunc(old, list[:len(old)], sameMapping):
		return list[len(old):]
	case slices.EqualFunc(old, list[extra:], sameMapping):
		return list[:extra]
	}
	return after
}
