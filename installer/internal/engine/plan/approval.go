package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file holds a run to a plan that was saved earlier. Its types are part of the plan file's format.

// Approval is what a saved plan writes, and all that it takes to decide the same again.
type Approval struct {
	// Digest is that of the saved plan. The revision that applies it notes it.
	Digest string `json:"-"`
	// Base is the latest revision when it was made, or 0.
	Base       int           `json:"baseRevision"`
	BaseStatus record.Status `json:"baseStatus,omitempty"`
	Now        time.Time     `json:"now"`
	Once       object.Object `json:"generated,omitempty"`
	// Settings is a digest of those that were given and those that were remembered.
	Settings string `json:"settings,omitempty"`
	// Held and Renewed are as in [Desired].
	Held    []HeldKeys  `json:"held,omitempty"`
	Renewed []object.ID `json:"renewed,omitempty"`
	// Spared is the configuration that stays for its pods, even if those have gone since.
	Spared []object.ID     `json:"spared,omitempty"`
	Writes []ApprovedWrite `json:"operations"`
}

// HeldKeys are keys of an object whose live values stay.
type HeldKeys struct {
	Object object.ID `json:"object"`
	Keys   []string  `json:"keys"`
}

// ApprovedWrite sums up a step that writes.
type ApprovedWrite struct {
	Object object.ID        `json:"object"`
	Hook   object.HookEvent `json:"hook,omitempty"`
	Verb   Verb             `json:"verb"`
	// Manifest and Change are digests. Change leaves out the count of pods, and is "" if the object could not be compared.
	Manifest string `json:"manifest"`
	Change   string `json:"change,omitempty"`
	// Count is the count that the write sets, if it does. OnlyCount is set if it changes nothing else.
	Count     *int64 `json:"count,omitempty"`
	OnlyCount bool   `json:"onlyCount,omitempty"`
	// Losses holds a digest of each, but for a count.
	Losses []string `json:"losses,omitempty"`
}

// Approval sums up the plan.
func (p *Plan) Approval() Approval {
	a := Approval{Settings: object.Digest(p.Goal.Settings), Now: p.Now, Once: p.Desired.Once, Renewed: slices.SortedFunc(maps.Keys(p.Desired.Renewed), object.ID.Compare), Writes: []ApprovedWrite{}}
	if latest := p.History.Latest(); latest != nil {
		a.Base, a.BaseStatus = latest.Number, latest.Status
	}
	for _, id := range slices.SortedFunc(maps.Keys(p.Desired.HeldKeys), object.ID.Compare) {
		a.Held = append(a.Held, HeldKeys{id, p.Desired.HeldKeys[id]})
	}
	for i := range p.Steps {
		if s := &p.Steps[i]; s.Writes() {
			a.Writes = append(a.Writes, s.sumUp())
		} else if s.InUse {
			a.Spared = append(a.Spared, s.ID)
		}
	}
	return a
}

const countPath = "/spec/replicas"

func (s *Step) sumUp() ApprovedWrite {
	w := ApprovedWrite{Object: s.ID, Hook: s.Hook, Verb: s.Verb, Manifest: object.Digest(s.Manifest)}
	for _, l := range s.Losses {
		if l.Path != "spec.replicas" {
			w.Losses = append(w.Losses, object.Digest(l.Kind, l.Path, l.Value))
		}
	}
	readAsItIsWritten := s.Unread == nil && (s.Live == nil || s.Live.GVK() == s.Resource.GVK)
	if s.Runs() || !readAsItIsWritten {
		return w
	}
	var changes map[string][2]any
	switch s.Verb {
	case Updated, Adopted:
		changes = changedLeaves(s.Result.Live, s.Result.Merged)
	case Replaced:
		changes = changedLeaves(s.Result.New, s.Result.Intent) // the edits that the successor is created with
	default:
	}
	if count, isSet := changes[countPath][1].(int64); isSet && s.Verb != Replaced {
		w.Count, w.OnlyCount = &count, len(changes) == 1
	}
	delete(changes, countPath)
	w.Change = object.Digest(s.Verb, changes, w.Losses)
	return w
}

// changedLeaves maps the path of each plain value that differs to what it was and what it will be.
func changedLeaves(from, to object.Object) map[string][2]any {
	pairs := map[string][2]any{}
	for at, value := range from.Leaves() {
		pairs[at.Path] = [2]any{value, nil}
	}
	for at, value := range to.Leaves() {
		pairs[at.Path] = [2]any{pairs[at.Path][0], value}
	}
	maps.DeleteFunc(pairs, func(_ string, pair [2]any) bool { return object.Equal(pair[0], pair[1]) })
	return pairs
}

// isUnderWay reports whether the latest revision is an earlier run of the saved plan.
func (p *Plan) isUnderWay() bool {
	latest := p.History.Latest()
	return latest != nil && latest.Plan == p.Request.Approval.Digest
}

// Departure says how a step differs from the saved plan, or is "". It is "" too if the run has no such plan.
func (p *Plan) Departure(s *Step) string {
	approval := p.Request.Approval
	if approval == nil {
		return ""
	}
	i := slices.IndexFunc(approval.Writes, func(w ApprovedWrite) bool { return w.Object == s.ID && w.Hook == s.Hook })
	wasReached := p.ours(s.Live) && s.Live.Mark().Revision >= approval.firstRevision() || s.Journal != nil
	switch {
	case i < 0 && s.Writes():
		return fmt.Sprintf("would be %s, which the plan does not do", s.Verb)
	case i < 0:
		return ""
	case !s.Writes():
		isGone := s.Live == nil || s.Live.Terminating()
		if isDone := wasReached || isGone || s.Hook != ""; isDone || s.InUse || isNamespace(s.ID) || approval.Writes[i].OnlyCount {
			return ""
		}
		return fmt.Sprintf("was to be %s, and would now be left as it is", approval.Writes[i].Verb)
	}
	approved, now := approval.Writes[i], s.sumUp()
	losesMore := slices.ContainsFunc(now.Losses, func(loss string) bool { return !slices.Contains(approved.Losses, loss) })
	setsOtherCount := now.Count != nil && (approved.Count == nil || *now.Count != *approved.Count)
	switch {
	case now.Manifest != approved.Manifest:
		return "renders differently than when the plan was made"
	case !losesMore && (approved.Change == "" || s.Hook != "" || wasReached):
		return ""
	case losesMore || now.Change != approved.Change || setsOtherCount:
		return fmt.Sprintf("has changed since the plan was made, and would be %s in another way", s.Verb)
	}
	return ""
}

// firstRevision is the lowest that a run of the plan writes.
func (a *Approval) firstRevision() int {
	if a.BaseStatus == record.Complete {
		return a.Base + 1
	}
	return a.Base
}

// approvalFindings stops a run that would write anything else than its saved plan.
func (p *Plan) approvalFindings() []Finding {
	approval := p.Request.Approval
	if approval == nil {
		return nil
	}
	const remedy = "make a new plan with 'diff --save-plan', and review it"
	var found []Finding
	var latest record.Summary
	if r := p.History.Latest(); r != nil {
		latest = r.Summary
	}
	switch isApplied := p.isUnderWay() && latest.Status == record.Complete; {
	case isApplied && (!p.Changes || p.onlyTidies):
		return nil
	case isApplied:
		found = append(found, Finding{Code: code.PlanMismatch, Cause: fmt.Sprintf("the plan has been applied, as revision %d", latest.Number), Remedy: remedy})
	case !p.isUnderWay() && (latest.Number != approval.Base || latest.Status != approval.BaseStatus):
		cause := fmt.Sprintf("another run has changed the installation: it is at revision %d, and the plan was made at revision %d", latest.Number, approval.Base)
		found = append(found, Finding{Code: code.PlanMismatch, Cause: cause, Remedy: remedy})
	case object.Digest(p.Goal.Settings) != approval.Settings:
		found = append(found, Finding{Code: code.PlanMismatch, Cause: "a run of the other half has changed the remembered settings", Remedy: remedy})
	}
	for i := range p.Steps {
		if departure := p.Departure(&p.Steps[i]); departure != "" {
			found = append(found, Finding{Code: code.PlanMismatch, Object: p.Steps[i].ID, Cause: departure, Remedy: remedy})
		}
	}
	return found
}
