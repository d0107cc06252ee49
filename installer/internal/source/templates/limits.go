package templates

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"text/template"
	"text/template/parse"
	"unicode"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// This file stops the mistakes by which a template would exhaust memory or the stack.

const maxItems = 1_000_000

var (
	errTooDeep  = fmt.Errorf("templates nest deeper than the limit of %d", document.MaxDepth)
	errTooLarge = fmt.Errorf("the output exceeds the limit of %d MiB", document.MaxBytes>>20)
	errTooMany  = fmt.Errorf("the list exceeds the limit of %d items", maxItems)
	errCycle    = fmt.Errorf("the mapping would hold itself, or nest deeper than the limit of %d", document.MaxDepth)
)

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

// limited holds a function to the limits. It panics, which text/template reports as the call's error.
func limited(name string, function any, expired *atomic.Bool) any {
	inner := reflect.ValueOf(function)
	call := inner.Call
	if inner.Type().IsVariadic() {
		call = inner.CallSlice
	}
	refuseIf := func(past bool, err error) {
		if past {
			panic(fmt.Errorf("%s: %w", name, err))
		}
	}
	return reflect.MakeFunc(inner.Type(), func(args []reflect.Value) []reflect.Value {
		refuseIf(expired.Load(), context.DeadlineExceeded)
		items, bytes := sizeAskedFor(name, args)
		refuseIf(math.Abs(items) > maxItems, errTooMany)
		refuseIf(bytes > document.MaxBytes, errTooLarge)
		written := writtenIntoMapping(name, args) // before the call replaces what was there
		out := call(args)
		result := reflect.ValueOf(out[0].Interface())
		refuseIf(result.Kind() == reflect.Slice && result.Len() > maxItems, errTooMany)
		refuseIf(result.Kind() == reflect.String && result.Len() > document.MaxBytes, errTooLarge)
		refuseIf(object.NestsPast(written, document.MaxDepth), errCycle)
		return out
	}).Interface()
}

// sizeAskedFor foretells a result that is as large as a number says, and might not fit in memory to be measured.
func sizeAskedFor(name string, args []reflect.Value) (items, bytes float64) {
	number := func(i int) float64 { return float64(args[i].Int()) }
	switch name {
	case "until":
		items = number(0)
	case "untilStep":
		items = math.Trunc((number(1) - number(0)) / cmp.Or(number(2), 1))
	case "seq":
		numbers := append([]int{1}, args[0].Interface().([]int)...)
		items = float64(slices.Max(numbers)) - float64(slices.Min(numbers))
	case "repeat":
		bytes = number(0) * float64(args[1].Len())
	case "indent", "nindent":
		bytes = number(0) * float64(1+strings.Count(args[1].String(), "\n"))
	case "randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes":
		bytes = number(0)
	}
	return items, bytes
}

// writtenIntoMapping is what a call puts into an existing mapping, which is the only way for one to come to hold itself.
func writtenIntoMapping(name string, args []reflect.Value) any {
	switch name {
	case "set":
		return added(args[0].Interface().(map[string]any)[args[1].String()], args[2].Interface())
	case "merge", "mustMerge", "mergeOverwrite", "mustMergeOverwrite":
		return args[1].Interface()
	}
	return nil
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
