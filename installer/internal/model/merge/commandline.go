package merge

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
)

func (at place) commandLine() bool { return commandLines[at.field] }

func isFlag(word string) bool { return strings.HasPrefix(word, "-") }

// mayTakeValue reports whether the word after this one may be its value.
func mayTakeValue(word string) bool {
	return isFlag(word) && word != "--" && !strings.Contains(word, "=")
}

// wordsAlone learns from all versions of a command line which words stand alone: a flag that is ever
// followed by no value is a switch, and a word that ever follows no flag, or a switch, is an argument.
func wordsAlone(versions ...any) map[string]bool {
	alone := map[string]bool{}
	each := func(visit func(before, word, after string)) {
		for _, v := range versions {
			words := slices.Concat([]string{""}, object.Object{"": v}.Strings(""), []string{"-"})
			for i := 1; i < len(words)-1; i++ {
				visit(words[i-1], words[i], words[i+1])
			}
		}
	}
	each(func(_, word, after string) { alone[word] = alone[word] || isFlag(word) && isFlag(after) })
	each(func(before, word, _ string) {
		followsNoFlag := !mayTakeValue(before) || alone[before]
		alone[word] = alone[word] || !isFlag(word) && followsNoFlag
	})
	return alone
}

// items is a list's elements. On a command line, a flag and its value are one item.
func (at place) items(v any) []any {
	list := object.AsList(v)
	if !at.commandLine() {
		return list
	}
	// A word that stands alone elsewhere in this very list is accounted for, and may also be a value.
	accounted := wordsAlone(v)
	var items []any
	for i := 0; i < len(list); i++ {
		word, _ := list[i].(string)
		if mayTakeValue(word) && !at.alone[word] && i+1 < len(list) {
			if value, ok := list[i+1].(string); ok && !isFlag(value) && accounted[value] || ok && !at.alone[value] {
				items = append(items, []any{word, value})
				i++
				continue
			}
		}
		items = append(items, list[i])
	}
	return items
}

func (at place) appendItem(list []any, item any) []any {
	if words := object.AsList(item); at.commandLine() && len(words) == 2 && flagName(item) != "" {
		return append(list, words...)
	}
	return append(list, item)
}

// flagName is "--port" for "--port=80" and for the item "--port", "80".
func flagName(item any) string {
	if words := object.AsList(item); len(words) > 0 {
		item = words[0]
	}
	word, _ := item.(string)
	if !isFlag(word) {
		return ""
	}
	name, _, _ := strings.Cut(word, "=")
	return name
}
