package engine

import (
	"maps"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/render"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file warns of values that no longer do what the operator gave them for. It names keys, and never a value.

const (
	// maxKeys is how many keys a warning names.
	maxKeys = 20
	// maxTrials bounds the renders that look for the one unused key among used ones.
	maxTrials = 8
)

// reviewValues also returns the values that merely repeat a default, for the record.
func reviewValues(in plan.Input, source *render.Source, desired plan.Desired) (found []plan.Finding, copied object.Object) {
	given := in.Goal.Settings.Values
	if len(given) == 0 {
		return nil, nil
	}
	if keys := unusedKeys(in, source, desired); len(keys) > 0 {
		f := plan.Warning(code.UnknownValue, object.ID{}, "version %s does not know the value %s, which has no effect", in.Goal.Version, english.Some(keys, maxKeys))
		f.Remedy = "see 'values' for what it takes; --set KEY=null removes a remembered key"
		found = append(found, f)
	}
	copied, outdated := copiedDefaults(in, source)
	if len(outdated) > 0 {
		f := plan.Warning(code.OldDefault, object.ID{}, "your value of %s is an older version's default, and holds back the default of %s",
			english.Some(outdated, maxKeys), in.Goal.Version)
		f.Remedy = "unless you mean it, take it out of your files, and pass those with --reset-values"
		found = append(found, f)
	}
	return found, copied
}

// unusedKeys lists the keys that the version does not name, and without which it renders the same.
// A template may pass a whole mapping on without naming its keys.
func unusedKeys(in plan.Input, source *render.Source, desired plan.Desired) []string {
	rendered := byID(desired.Objects)
	changeNothing := func(keys ...values.Key) bool {
		s := in.Goal.Settings
		for _, key := range keys {
			s.Values = s.Values.With(nil, key...)
		}
		without := renderLeniently(in, source, s, desired.Once)
		return maps.EqualFunc(rendered, without, func(a, b object.Object) bool { return object.Equal(a, b) })
	}
	unnamed := source.UnnamedKeys(in.Goal.Settings.Values)
	if len(unnamed) > 0 && !changeNothing(unnamed...) {
		unnamed = slices.DeleteFunc(unnamed[:min(len(unnamed), maxTrials)], func(key values.Key) bool { return !changeNothing(key) })
	}
	var names []string
	for _, key := range unnamed {
		names = append(names, key.String())
	}
	return names
}

// copiedDefaults finds the values that repeat a default, and those among them whose default has changed since.
func copiedDefaults(in plan.Input, source *render.Source) (copied object.Object, outdated []string) {
	var remembered object.Object
	if latest := in.History.Latest(); latest != nil {
		remembered = latest.CopiedDefaults
	}
	var older []object.Object
	if in.Goal.From != in.Goal.Version {
		older = source.OlderDefaults()
	}
	copied, defaults := object.Object{}, source.Defaults()
	for _, key := range values.Leaves(in.Goal.Settings.Values) {
		value, current := in.Goal.Settings.Values.Get(key...), defaults.Get(key...)
		repeats := func(defaults object.Object) bool { return object.Equal(defaults.Get(key...), value) }
		wasDefault := object.Equal(remembered[key.String()], value) || slices.ContainsFunc(older, repeats)
		if value == nil || !wasDefault && !repeats(defaults) {
			continue
		}
		copied[key.String()] = value
		if current != nil && !repeats(defaults) {
			outdated = append(outdated, key.String())
		}
	}
	return copied, outdated
}
