package plan

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file holds what Jobs need beyond their row in the table of kinds.

// DoneKey is how a revision notes that the step's Job, or its hook's Pod, has run.
func (s *Step) DoneKey() string {
	key := strings.TrimPrefix(string(s.Hook)+" "+s.ID.Namespace+"/"+s.ID.Name, " ")
	if s.ID.Type() != object.Job {
		key += " " + s.ID.Kind
	}
	return key
}

// hasRun reports whether a missing object is a Job that ran as it stands, and may have deleted itself.
func (b *basis) hasRun(s *Step) bool {
	if !s.ID.Traits().RunsToCompletion {
		return false
	}
	for _, r := range slices.Backward(b.History.Current()) {
		ranInIt := r.Status == record.Complete || slices.Contains(r.Done, s.DoneKey())
		if e := b.entries[r.Number][s.ID]; e != nil && ranInIt {
			return object.Equal(e.Manifest, s.Manifest)
		}
	}
	return false
}

// isDueForRetry reports whether a live Pod has failed, or a Job has in a revision that is not complete.
func (b *basis) isDueForRetry(s *Step) bool {
	if !s.ID.Traits().RunsAsHook || !s.Live.HasFailed() || !b.ours(s.Live) {
		return false
	}
	if !s.ID.Traits().RunsToCompletion {
		return true
	}
	return slices.ContainsFunc(b.History.Current(), func(r *record.Revision) bool {
		return r.Number == s.Live.Mark().Revision && r.Status != record.Complete
	})
}

// hookCreation leaves out a hook's time to live: it must not delete itself before its outcome is recorded.
func hookCreation(s *Step) object.Object {
	return s.Manifest.With(nil, "spec", "ttlSecondsAfterFinished").WithAnnotation(object.EventAnnotation, string(s.Hook))
}

// OwedTimeToLive is the time to live that a hook's Job gets once its outcome is recorded, or nil.
func (s *Step) OwedTimeToLive() any {
	if !s.Runs() || s.Live.Get("spec", "ttlSecondsAfterFinished") != nil && !s.Writes() {
		return nil
	}
	return s.Manifest.Get("spec", "ttlSecondsAfterFinished")
}
