// Package approval holds a run to a plan that was saved earlier. Its types are part of the plan file's format.
package approval

import (
	"maps"
	"slices"
	"time"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// Approval is what a saved plan writes, and all that it takes to decide the same again.
type Approval struct {
	// Digest is that of the saved plan. The revision that applies it notes it.
	Digest string `json:"-"`
	// Base is the latest revision when it was made, or 0.
	Base       int             `json:"baseRevision"`
	BaseStatus record.Status   `json:"baseStatus,omitempty"`
	Now        time.Time       `json:"now"`
	Generated  generated.Store `json:"store,omitzero"`
	// Settings is a digest of those that were given and those that were remembered.
	Settings string `json:"settings,omitempty"`
	// Held are, in a plan of format 1, the keys whose live values stay.
	Held []HeldKeys `json:"held,omitempty"`
	// Spared is the configuration that stays for its pods, even if those have gone since.
	Spared []object.ID `json:"spared,omitempty"`
	Writes []Write     `json:"operations"`
	// Exemptions are those that the run may add to the application's own webhooks. It is nil in a plan of format 1, which allows any.
	Exemptions []Exemption `json:"exemptions"`
}

// HeldKeys are keys of an object whose live values stay.
type HeldKeys struct {
	Object object.ID `json:"object"`
	Keys   []string  `json:"keys"`
}

// Exemption says what a webhook is told to pass over while it is down.
type Exemption struct {
	Configuration object.ID `json:"configuration"`
	Webhook       string    `json:"webhook"`
	Exempt        string    `json:"exempt"`
}

// Write sums up a step that writes.
type Write struct {
	Object object.ID        `json:"object"`
	Hook   object.HookEvent `json:"hook,omitempty"`
	Verb   decide.Verb      `json:"verb"`
	// Manifest and Change are digests. Change leaves out the count of pods, and is "" if the object could not be compared.
	Manifest string `json:"manifest"`
	Change   string `json:"change,omitempty"`
	// Count is the count that the write sets, if it does. OnlyCount is set if it changes nothing else.
	Count     *int64 `json:"count,omitempty"`
	OnlyCount bool   `json:"onlyCount,omitempty"`
	// Losses holds a digest of each, but for a count.
	Losses []string `json:"losses,omitempty"`
}

const countPath = "/spec/replicas"

// WriteOf sums up a step.
func WriteOf(s *decide.Step) Write {
	w := Write{Object: s.ID, Hook: s.Event, Verb: s.Verb(), Manifest: object.Digest(s.Manifest)}
	for _, l := range s.Losses {
		if l.Path != "spec.replicas" {
			w.Losses = append(w.Losses, object.Digest(l.Kind, l.Path, l.Value))
		}
	}
	readAsItIsWritten := s.Unread == nil && (s.Live == nil || s.Live.GVK() == s.Resource.GVK)
	if s.Want == decide.Executed || !readAsItIsWritten {
		return w
	}
	var changes map[string][2]any
	switch s.Action {
	case decide.Update, decide.Adopt:
		changes = changedLeaves(s.Result.Live, s.Result.Merged)
	case decide.Replace:
		changes = changedLeaves(s.Result.New, s.Result.Intent) // the edits that the successor is created with
	default:
	}
	count, setsCount := changes[countPath][1].(int64)
	if setsCount && s.Action != decide.Replace {
		w.Count, w.OnlyCount = &count, len(changes) == 1
	}
	delete(changes, countPath)
	w.Change = object.Digest(w.Verb, changes, w.Losses)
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

// Allows reports whether a run may add an exemption. A nil Approval allows any.
func (a *Approval) Allows(e Exemption) bool {
	return a == nil || a.Exemptions == nil || slices.Contains(a.Exemptions, e)
}

// HeldKeysOf lists the keys of an object whose live values stay. The Approval may be nil.
func (a *Approval) HeldKeysOf(id object.ID) []string {
	if a == nil {
		return nil
	}
	if i := slices.IndexFunc(a.Held, func(held HeldKeys) bool { return held.Object == id }); i >= 0 {
		return a.Held[i].Keys
	}
	return nil
}
