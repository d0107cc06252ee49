package plan

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/audit"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// This file keeps generated values from changing unasked, and notes those that are replaced.

// auditGeneratedValues stops a run that would put a new value in place of a live one.
func auditGeneratedValues(d *draft) {
	isExempt := d.Request.Command != request.Install || d.Request.Approval != nil || d.Request.Skips(finding.LossCheck)
	if isExempt || len(d.Desired.Generated.Values) == 0 || !d.Changes {
		return
	}
	in := audit.Values{Earlier: d.Goal.Generated, Store: d.Desired.Generated, Asked: d.Desired.Replacements, IsOtherSource: d.isOtherSource()}
	for _, s := range d.Steps {
		onlyLosesEdits := s.Writes() && s.Merge.Discards() && isAsRecorded(s)
		if s.Want != decide.Executed && !onlyLosesEdits {
			in.Changes = append(in.Changes, audit.Change{Live: s.Live, After: s.After()})
		}
	}
	for _, lost := range audit.Displacements(in) {
		field := lost.At.Dotted()
		f := finding.Stop(code.ValueNotRecovered, lost.At.Object, "would get a newly generated value in %s, in place of one that is live", field)
		if lost.Reader != (object.ID{}) {
			f.Cause = fmt.Sprintf("has a newly generated value in %s, which %s would read in place of the one that its data knows", field, lost.Reader)
		}
		f.Check = finding.LossCheck
		d.Findings = append(d.Findings, f.WithRemedy("give the live one with %s, if the version has a value for it; or pass %s to take a new one",
			option.Values, option.Regenerate.Is(generated.Ref(lost.At))))
	}
}

// isAsRecorded reports whether an object's manifest is the one that the record has had all along.
func isAsRecorded(s *Step) bool { return s.Entry != nil && object.Equal(s.Entry.Manifest, s.Manifest) }

// isOtherSource reports whether the run renders other templates than the last one did.
func (d *draft) isOtherSource() bool {
	latest := d.History.Latest()
	return latest == nil || d.From != d.Goal.Version || !latest.IsOf(d.Goal.Version, d.Goal.Source)
}

// replacedValues lists the keys in which a step puts something else in place of a generated value.
func replacedValues(s *Step, search *generated.Search) []record.DiscardedEdit {
	if !s.Writes() || s.IsDropped() || !s.ID.Traits().HoldsKeys {
		return nil
	}
	var replaced []record.DiscardedEdit
	after := generated.Fields(s.After())
	for _, key := range object.Keys(s.Live.Map("data")) {
		at, text := object.Place{Object: s.ID, Path: "/data/" + key}, s.Live.Str("data", key)
		staying := sets.New(search.TextsIn(at, after[at])...)
		if !staying.HasAll(search.TextsIn(at, text)...) {
			replaced = append(replaced, record.DiscardedEdit{Object: s.ID, Path: audit.KeyPath(key), Value: text})
		}
	}
	return replaced
}
