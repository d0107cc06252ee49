package chart

import (
	"errors"
	"fmt"
	"regexp"
	"runtime/metrics"
	"slices"
	"strings"
	"sync/atomic"
	"text/template"

	"github.com/davit/davit/installer/internal/source/document"
)

// This file ends templates that would use up the memory or the stack. Nothing can interrupt a template, and Helm's engine
// does not show its output before it is done, so each loop and each helper asks whether it may go on.

// The functions that guarded templates call.
const (
	mayGoOn    = "davitTick"
	guardedTpl = "davitTpl"
	enterTpl   = "davitDeeper"
	leaveTpl   = "davitShallower"
)

const (
	// maxHeapGrowth allows for output of the largest size, and for the garbage of making it.
	maxHeapGrowth = 12 * document.MaxBytes
	maxTplDepth   = 100
	maxCount      = 10_000_000
)

var (
	errExpired  = errors.New("the time is up")
	errTooLarge = fmt.Errorf("the chart's output exceeds the limit of %d MiB", document.MaxBytes>>20)
	errTooDeep  = fmt.Errorf("tpl is nested more than %d deep; a value or a template passes itself to it", maxTplDepth)
)

// limits are those of one execution.
type limits struct {
	expired atomic.Bool
	// exceeded is the limit that has ended the execution, whose error Helm buries in those of all the calls around it.
	exceeded     error
	heapAtStart  uint64
	ticks, depth int
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func (l *limits) check(isWithin bool, limit error) error {
	switch {
	case l.expired.Load():
		return errExpired
	case !isWithin:
		l.exceeded = limit
		return limit
	}
	return nil
}

func (l *limits) functions() template.FuncMap {
	const ticksBetweenLooks = 16
	until := sprigFunctions()["until"].(func(int) []int)
	return template.FuncMap{
		mayGoOn: func() (string, error) {
			l.ticks++
			return "", l.check(l.ticks%ticksBetweenLooks != 0 || heapSize() < l.heapAtStart+maxHeapGrowth, errTooLarge)
		},
		guardedTpl: func(text string) string {
			if !strings.Contains(text, "tpl") && !strings.Contains(text, "range") {
				return text
			}
			return "{{" + enterTpl + "}}" + guarded(text) + "{{" + leaveTpl + "}}"
		},
		enterTpl: func() (string, error) {
			l.depth++
			return "", l.check(l.depth <= maxTplDepth, errTooDeep)
		},
		leaveTpl: func() string {
			l.depth--
			return ""
		},
		"until": func(count int) ([]int, error) {
			if err := l.check(max(count, -count) <= maxCount, errTooLarge); err != nil {
				return nil, err
			}
			return until(count), nil
		},
		"repeat": func(count int, text string) (string, error) {
			if err := l.check(count <= document.MaxBytes/max(len(text), 1), errTooLarge); err != nil {
				return "", err
			}
			return strings.Repeat(text, count), nil
		},
	}
}

// guarded is a template that asks in each loop and helper, and that has each text which it passes to tpl guarded too.
func guarded(text string) string {
	var added []insertion
	for _, a := range actionsOf(text) {
		added = append(added, tplGuards(text, a)...)
		if keyword := a.keyword(); keyword == "range" || keyword == "define" {
			added = append(added, after(a, mayGoOn))
		}
	}
	slices.SortStableFunc(added, func(a, b insertion) int { return a.at - b.at })
	return inserted(text, added)
}

var token = regexp.MustCompile("(?s)\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|'(?:[^'\\\\]|\\\\.)*'|[()|]|[^\\s()|\"`']+")

// tplGuards wraps the first argument of each call of tpl in an action.
func tplGuards(text string, a action) []insertion {
	inner := text[a.start+len("{{") : a.end-len("}}")]
	if !strings.Contains(inner, "tpl") {
		return nil
	}
	var added []insertion
	tokens, offset := token.FindAllStringIndex(inner, -1), a.start+len("{{")
	word := func(i int) string { return inner[tokens[i][0]:tokens[i][1]] }
	for i := 0; i+1 < len(tokens); i++ {
		if word(i) != "tpl" || strings.Contains(")|-", word(i+1)) {
			continue
		}
		depth := 0
		for last := i + 1; last < len(tokens); last++ {
			depth += map[string]int{"(": 1, ")": -1}[word(last)]
			hasField := last+1 < len(tokens) && tokens[last+1][0] == tokens[last][1] && word(last + 1)[0] == '.'
			if depth == 0 && !hasField {
				added = append(added, insertion{offset + tokens[i][1], " (" + guardedTpl + " "}, insertion{offset + tokens[last][1], ") "})
				break
			}
		}
	}
	return added
}

// guardWords matches what guarded has added, where an error quotes it.
var guardWords = regexp.MustCompile(`\(` + guardedTpl + ` ([^()]*)\)`)
