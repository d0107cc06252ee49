package chart

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"text/template"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file follows an execution of the templates, as they announce their position.

// position is the files that are under way, the innermost last.
type position struct {
	files   []*fileRun
	expired *atomic.Bool
	// component tells apart the files of two that have one chart.
	component string
}

// fileRun is one execution of a file. One that another file includes, as for a checksum, makes the same calls there as by itself.
type fileRun struct {
	name   string
	counts map[callID]int
	// frames are the file, and the helpers that are under way in it.
	frames []frame
	loops  []element
	// elements counts those that the loops have gone through.
	elements int
	// switchedBy is the switch of the action that the file itself is at.
	switchedBy string
	// visits counts the calls that each site has made for each owner.
	visits map[string]int
}

type frame struct {
	content, helper string
	action          int
}

// element is the one that a loop is at.
type element struct {
	key, value any
	number     int
	// counted is the list whose items the loop only counts, if any. Each number then stands for its item.
	counted []any
}

func (e element) next(key, value any, number int) element {
	if i, isIndex := value.(int); isIndex && i < len(e.counted) {
		value = e.counted[i]
	}
	return element{key, value, number, e.counted}
}

func (p *position) file() *fileRun { return p.files[len(p.files)-1] }

func (p *position) functions() template.FuncMap {
	step := func(do func(*fileRun)) string {
		do(p.file())
		return ""
	}
	return template.FuncMap{
		enterFile: p.enter,
		leaveFile: func() string { return step(func(*fileRun) { p.files = p.files[:len(p.files)-1] }) },
		enterHelper: func(content, helper string) string {
			return step(func(f *fileRun) { f.frames = append(f.frames, frame{content: content, helper: helper}) })
		},
		leaveHelper: func() string { return step(func(f *fileRun) { f.frames = f.frames[:len(f.frames)-1] }) },
		passAction:  func(n int, switchedBy string) string { return step(func(f *fileRun) { f.pass(n, switchedBy) }) },
		enterLoop: func(counted any) string {
			list, _ := counted.([]any)
			return step(func(f *fileRun) { f.loops = append(f.loops, element{counted: list}) })
		},
		nextElement: func(key, value any) string {
			return step(func(f *fileRun) {
				f.elements++
				f.loops[len(f.loops)-1] = f.loops[len(f.loops)-1].next(key, value, f.elements)
			})
		},
		leaveLoop: func() string { return step(func(f *fileRun) { f.loops = f.loops[:len(f.loops)-1] }) },
	}
}

func (p *position) enter(file, content string) (string, error) {
	if p.expired.Load() {
		return "", errExpired
	}
	if p.component != "" {
		file = p.component + ":" + file
	}
	p.files = append(p.files, &fileRun{name: file, counts: map[callID]int{}, frames: []frame{{content: content}}, visits: map[string]int{}})
	return "", nil
}

func (f *fileRun) pass(action int, switchedBy string) {
	f.frames[len(f.frames)-1].action = action
	if len(f.frames) == 1 {
		f.switchedBy = switchedBy
	}
}

// origin is that of a call which is made now.
func (f *fileRun) origin(function string) generated.Origin {
	origin := generated.Origin{Switch: f.switchedBy}
	for _, at := range f.frames {
		if !slices.Contains(origin.Files, at.content) {
			origin.Files = append(origin.Files, at.content)
		}
	}
	// One chart may be a dependency twice, under two names.
	_, within, _ := strings.Cut(f.name[:strings.LastIndex(f.name, "/templates/")+1], "/")
	site, onlyCounts := fmt.Sprint(within, function, f.frames), false
	for _, e := range f.loops {
		switch names := e.names(); {
		case names != nil:
			for _, name := range names {
				origin.Owner = append(origin.Owner, object.Digest(name)[:12])
			}
		case reflect.ValueOf(e.value).Kind() == reflect.Map:
			site += fmt.Sprint(e.value)
		default:
			onlyCounts = true
		}
	}
	if !onlyCounts {
		site += fmt.Sprint(origin.Owner)
		// Two elements of the same names get the same site, which then tells nothing.
		whole := site
		for _, e := range f.loops {
			whole += fmt.Sprint(" ", e.number)
		}
		f.visits[whole]++
		origin.Site = object.Digest(site, f.visits[whole])[:16]
	}
	return origin
}

// namingKeys are the endings of the keys that say whom a mapping is about.
var namingKeys = []string{"name", "username", "user", "login", "id", "email", "key"}

// names are what an element is known by while its neighbours come and go and its settings change. They may be nil.
func (e element) names() []string {
	for _, candidate := range []any{e.key, e.value} {
		if text, _ := candidate.(string); text != "" {
			return []string{text}
		}
	}
	mapping, _ := e.value.(map[string]any)
	for _, fits := range []func(key, ending string) bool{strings.EqualFold, endsInWord} {
		var names []string
		for _, key := range object.Keys(mapping) {
			text, _ := mapping[key].(string)
			if text != "" && slices.ContainsFunc(namingKeys, func(ending string) bool { return fits(key, ending) }) {
				names = append(names, text)
			}
		}
		if names != nil {
			return names
		}
	}
	return nil
}

func endsInWord(key, word string) bool {
	words := wordsOf(key)
	return len(words) > 0 && words[len(words)-1] == word && word != "key" // a secretKey names no one
}

var word = regexp.MustCompile(`[A-Z]?[a-z0-9]+|[A-Z0-9]+`)

// wordsOf splits a name at its punctuation and its capitals.
func wordsOf(name string) []string {
	return strings.Fields(strings.ToLower(strings.Join(word.FindAllString(name, -1), " ")))
}
