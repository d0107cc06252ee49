package chart

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file makes the templates say where they are, so that a call which draws a value knows its site and its loops.
// What it adds writes nothing, and moves no line.

// The functions that it calls.
const (
	enterFile   = "davitEnter"
	leaveFile   = "davitLeave"
	enterHelper = "davitPush"
	leaveHelper = "davitPop"
	enterLoop   = "davitLoop"
	nextElement = "davitElement"
	leaveLoop   = "davitDone"
	passAction  = "davitAt"
)

// action is one pair of braces in a template.
type action struct {
	start, end            int
	words                 string
	trimsLeft, trimsRight bool
}

func (a action) keyword() string {
	end := strings.IndexFunc(a.words+" ", func(r rune) bool { return !unicode.IsLetter(r) })
	return a.words[:end]
}

// actionsOf stops at one that is never closed, which the parser will refuse.
func actionsOf(text string) []action {
	var all []action
	for done := 0; strings.Contains(text[done:], "{{"); {
		a := action{start: done + strings.Index(text[done:], "{{")}
		length := lengthOfAction(text[a.start+2:])
		if length < 0 {
			break
		}
		inner := text[a.start+2 : a.start+2+length]
		a.end, done = a.start+length+4, a.start+length+4
		a.trimsLeft = len(inner) > 1 && inner[0] == '-' && unicode.IsSpace(rune(inner[1]))
		a.trimsRight = len(inner) > 1 && inner[len(inner)-1] == '-' && unicode.IsSpace(rune(inner[len(inner)-2]))
		a.words = strings.Trim(inner, "- \t\r\n")
		if !strings.HasPrefix(a.words, "/*") {
			all = append(all, a)
		}
	}
	return all
}

// lengthOfAction passes over the braces in quotes and comments. It is -1 if there are no others.
func lengthOfAction(text string) int {
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case strings.HasPrefix(rest, "}}"):
			return i
		case strings.HasPrefix(rest, "/*"):
			i += max(strings.Index(rest, "*/"), 0)
		case strings.IndexByte("\"'`", rest[0]) >= 0:
			for i++; i < len(text) && text[i] != rest[0]; i++ {
				if text[i] == '\\' && rest[0] != '`' {
					i++
				}
			}
		}
	}
	return -1
}

var (
	drawingFunction = regexp.MustCompile(`\b(?:` + strings.Join(slices.Sorted(maps.Keys(families)), "|") + `)\b`)
	// helperUse gives the name of a helper, unless that is computed.
	helperUse   = regexp.MustCompile(`\b(?:include|template)\s+(?:"([^"]*)"|[($.])`)
	helperName  = regexp.MustCompile(`^(?:define|block)\s+"([^"]*)"`)
	keyVariable = regexp.MustCompile(`^range\s+(\$\w+)\s*,`)
	// countedList gives the list of a loop that only counts as far as that is long.
	countedList = regexp.MustCompile(`\buntil\s+\((?:int\s+\()?\s*len\s+([$.][\w.]*)\s*\)+$`)
)

// drawers are the names of the helpers that may draw a value. A computed name is "".
type drawers map[string]bool

// drawersIn is nil if none of the templates draws.
func drawersIn(texts []string) drawers {
	mentions := func(text string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Keys(families)), func(name string) bool { return strings.Contains(text, name) })
	}
	if !slices.ContainsFunc(texts, mentions) {
		return nil
	}
	users, pending := map[string][]string{}, []string{""}
	for _, text := range texts {
		helper := "" // what follows a helper's end counts as part of it, which only costs a little time
		for _, a := range actionsOf(text) {
			if name := helperName.FindStringSubmatch(a.words); name != nil {
				helper = name[1]
			}
			for _, use := range helperUse.FindAllStringSubmatch(a.words, -1) {
				users[use[1]] = append(users[use[1]], helper)
			}
			if drawingFunction.MatchString(a.words) {
				pending = append(pending, helper)
			}
		}
	}
	found := drawers{}
	for i := 0; i < len(pending); i++ {
		if name := pending[i]; !found[name] {
			found[name], pending = true, append(pending, users[name]...)
		}
	}
	return found
}

func (d drawers) mayDraw(a action) bool {
	usesDrawer := slices.ContainsFunc(helperUse.FindAllStringSubmatch(a.words, -1), func(use []string) bool { return d[use[1]] })
	return usesDrawer || drawingFunction.MatchString(a.words)
}

// insertion is an action that is added at an offset.
type insertion struct {
	at   int
	text string
}

// before and after take over the trimming of the action that they stand beside.
func before(a action, words string) insertion {
	if a.trimsLeft {
		words = "- " + words
	}
	return insertion{a.start, "{{" + words + "}}"}
}

func after(a action, words string) insertion {
	if a.trimsRight {
		words += " -"
	}
	return insertion{a.end, "{{" + words + "}}"}
}

// instrumented is a template in which each action that may draw announces itself, as do the loops and the helpers around it.
// It also lists the switches of those actions.
func (d drawers) instrumented(text string) (instrumented string, switches []string) {
	if d == nil {
		return text, nil
	}
	var added []insertion
	var open []action
	lastDraw := -1
	for _, a := range actionsOf(text) {
		keyword := a.keyword()
		if d.mayDraw(a) {
			lastDraw = a.start
			if keyword != "else" {
				switches = append(switches, switchOf(a, open))
				added = append(added, before(a, fmt.Sprintf("%s %d %q", passAction, len(added), switchOf(a, open))))
			}
		}
		switch {
		case slices.Contains([]string{"if", "with", "range", "define", "block"}, keyword):
			open = append(open, a)
		case keyword == "end" && len(open) > 0:
			opening := open[len(open)-1]
			open = open[:len(open)-1]
			if lastDraw > opening.start {
				added = append(added, around(opening, a, text)...)
			}
		}
	}
	// Where two actions touch, what follows the first comes before what precedes the second.
	rank := func(i insertion) int {
		return slices.IndexFunc([]string{nextElement, enterHelper, leaveLoop, passAction, enterLoop, leaveHelper}, func(name string) bool { return strings.Contains(i.text, name) })
	}
	slices.SortStableFunc(added, func(a, b insertion) int { return cmp.Or(a.at-b.at, rank(a)-rank(b)) })
	return inserted(text, added), switches
}

// inserted takes insertions that are in order.
func inserted(text string, added []insertion) string {
	var out strings.Builder
	done := 0
	for _, i := range added {
		out.WriteString(text[done:i.at] + i.text)
		done = i.at
	}
	return out.String() + text[done:]
}

// switchOf identifies an action by its words and by the conditions around it, if a value is among those.
func switchOf(a action, open []action) string {
	var conditions []string
	for _, opening := range open {
		if strings.Contains(opening.words, ".Values.") && opening.keyword() != "range" {
			conditions = append(conditions, opening.words)
		}
	}
	if conditions == nil {
		return ""
	}
	return object.Digest(conditions, a.words)[:12]
}

func around(opening, end action, text string) []insertion {
	switch opening.keyword() {
	case "range":
		key := `""`
		if variable := keyVariable.FindStringSubmatch(opening.words); variable != nil {
			key = variable[1]
		}
		counted := "nil"
		if list := countedList.FindStringSubmatch(opening.words); list != nil && !readsElement(opening, text[opening.end:end.start]) {
			counted = list[1]
		}
		return []insertion{before(opening, enterLoop+" "+counted), after(opening, nextElement+" "+key+" ."), after(end, leaveLoop)}
	case "define":
		return []insertion{after(opening, fmt.Sprintf("%s %q %q", enterHelper, contentDigest(text), object.Digest(opening.words)[:8])), before(end, leaveHelper)}
	}
	return nil
}

// readsElement reports whether a loop's body uses its dot or its variables. A number may then name what is drawn for it.
func readsElement(loop action, body string) bool {
	declared, _, _ := strings.Cut(loop.words, "until")
	own := append(token.FindAllString(strings.NewReplacer(",", " ", ":=", " ").Replace(declared), -1)[1:], ".")
	return slices.ContainsFunc(actionsOf(body), func(a action) bool {
		return slices.ContainsFunc(token.FindAllString(a.words, -1), func(word string) bool { return slices.Contains(own, word) })
	})
}

// contentDigest identifies a template, whatever it is called.
func contentDigest(text string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(text, "\r\n", "\n")))
	return hex.EncodeToString(sum[:6])
}

// survey is what is known of all a chart's templates together.
type survey struct {
	drawers drawers
	// contents holds the digest of each, and that of the whole chart.
	contents sets.Set[string]
	whole    string
	switches sets.Set[string]
}

func (c *Chart) survey() survey {
	var texts []string
	s := survey{contents: sets.New[string](), switches: sets.New[string]()}
	each(c.loaded, func(one *helmchart.Chart) {
		for _, file := range one.Templates {
			texts = append(texts, string(file.Data))
			s.contents.Insert(contentDigest(string(file.Data)))
		}
	})
	s.drawers, s.whole = drawersIn(texts), object.Digest(sets.List(s.contents))[:12]
	s.contents.Insert(s.whole)
	for _, text := range texts {
		_, switches := s.drawers.instrumented(text)
		s.switches.Insert(slices.DeleteFunc(switches, func(digest string) bool { return digest == "" })...)
	}
	return s
}

// instrument also makes each template say when it begins and ends, also where another one includes it.
func (c *Chart) instrument(one *helmchart.Chart) {
	one.Templates = slices.Clone(one.Templates)
	for i, file := range one.Templates {
		name := path.Join(one.ChartFullPath(), file.Name)
		one.Templates[i] = c.instrumented.Value(name, func() *common.File {
			text, _ := c.surveyed().drawers.instrumented(string(file.Data))
			text = guarded(text)
			if !strings.HasPrefix(path.Base(name), "_") {
				text = fmt.Sprintf("{{%s %q %q}}%s{{%s}}", enterFile, name, contentDigest(string(file.Data)), text, leaveFile)
			}
			return &common.File{Name: file.Name, Data: []byte(text)}
		})
	}
}
