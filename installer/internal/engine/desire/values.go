package desire

import (
	"context"
	"maps"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/values"
)

// This file compares the run's values with earlier ones, and warns of those that no longer do what the operator gave
// them for. It names keys, and never a value.

// maxTrials bounds the renders that look for the one unused key among used ones.
const maxTrials = 8

func (d *Desirer) compareValues(ctx context.Context, desired Desired) Desired {
	r := d.rendering().with(desired.Generated)
	if len(r.Values) > 0 {
		desired.Findings = append(desired.Findings, unusedValues(ctx, r, desired)...)
		copied, outdated := d.copiedDefaults()
		desired.CopiedDefaults, desired.Findings = copied, append(desired.Findings, outdated...)
	}
	// Rendering the previous settings shows which fields the operator's new ones change.
	latest, installed := d.snapshot.History.Latest(), d.snapshot.History.Installed()
	if latest != nil && !latest.Settings.Equal(d.Goal.Settings) {
		desired.OldValues = r.withSettings(latest.Settings).try(ctx)
		desired.OldValuesRefused = desired.OldValues == nil
	}
	if installed != nil && !installed.Settings.Equal(latest.Settings) {
		desired.InstalledValues = r.withSettings(installed.Settings).try(ctx)
	}
	return desired
}

// unusedValues warns of the keys that the version does not name, and without which it renders the same.
// A template may pass a whole mapping on without naming its keys.
func unusedValues(ctx context.Context, r rendering, desired Desired) []finding.Finding {
	rendered := object.ByID(desired.Objects)
	changeNothing := func(keys ...values.Key) bool {
		without := r
		for _, key := range keys {
			without.Values = without.Values.With(nil, key...)
		}
		return maps.EqualFunc(rendered, without.try(ctx), func(a, b object.Object) bool { return object.Equal(a, b) })
	}
	unnamed := r.source.UnnamedKeys(r.Values)
	if len(unnamed) > 0 && !changeNothing(unnamed...) {
		unnamed = slices.DeleteFunc(unnamed[:min(len(unnamed), maxTrials)], func(key values.Key) bool { return !changeNothing(key) })
	}
	if len(unnamed) == 0 {
		return nil
	}
	var names []string
	for _, key := range unnamed {
		names = append(names, key.String())
	}
	f := finding.Warning(code.UnknownValue, object.ID{}, "version %s does not know the value %s, which has no effect", r.source.Version.Name, english.Some(names, finding.MaxKeys))
	return []finding.Finding{f.WithRemedy("see 'values' for what it takes; %s removes a remembered key", option.Values.Is("KEY=null"))}
}

// copiedDefaults finds the values that repeat a default, and warns of those among them whose default has changed since.
func (d *Desirer) copiedDefaults() (object.Object, []finding.Finding) {
	var remembered object.Object
	if latest := d.snapshot.History.Latest(); latest != nil {
		remembered = latest.CopiedDefaults
	}
	var older []object.Object
	if d.Goal.From != d.Goal.Version {
		older = d.Source.OlderDefaults()
	}
	var outdated []string
	copied, given, defaults := object.Object{}, d.Goal.Settings.Values, d.Source.Defaults()
	for _, key := range values.Leaves(given) {
		value := given.Get(key...)
		repeats := func(defaults object.Object) bool { return object.Equal(defaults.Get(key...), value) }
		wasDefault := object.Equal(remembered[key.String()], value) || slices.ContainsFunc(older, repeats)
		if value == nil || !wasDefault && !repeats(defaults) {
			continue
		}
		copied[key.String()] = value
		if defaults.Get(key...) != nil && !repeats(defaults) {
			outdated = append(outdated, key.String())
		}
	}
	if len(outdated) == 0 {
		return copied, nil
	}
	f := finding.Warning(code.OldDefault, object.ID{}, "your value of %s is an older version's default, and holds back the default of %s",
		english.Some(outdated, finding.MaxKeys), d.Goal.Version)
	return copied, []finding.Finding{f.WithRemedy("unless you mean it, take it out of your files, and pass those with %s", option.ResetValues)}
}
