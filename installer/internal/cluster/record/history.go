package record

import (
	"errors"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// History is an installation's record as it was read.
type History struct {
	// Revisions is sorted, oldest first.
	Revisions []*Revision
	// Replacements are those that a run began and did not finish.
	Replacements map[object.ID]*Replacement

	// Note is nil unless the cluster half has left one.
	Note *Note

	fingerprint string
}

// ErrNotInstalled is matched by the error of a request that needs an installation, where there is none.
var ErrNotInstalled = errors.New("not installed")

// Latest is the newest revision, finished or not, or nil.
func (h *History) Latest() *Revision {
	if len(h.Revisions) == 0 {
		return nil
	}
	return h.Revisions[len(h.Revisions)-1]
}

// Current is the last completed revision, if any, and the unfinished ones after it.
// Whatever is in the cluster came from one of these.
func (h *History) Current() []*Revision {
	for i, r := range slices.Backward(h.Revisions) {
		if r.Status == Complete {
			return h.Revisions[i:]
		}
	}
	return h.Revisions
}

// Completed is the last completed revision, or nil.
func (h *History) Completed() *Revision {
	if current := h.Current(); len(current) > 0 && current[0].Status == Complete {
		return current[0]
	}
	return nil
}

// Installed is the last completed revision, or nil if there is none or it was an uninstall.
func (h *History) Installed() *Revision {
	if r := h.Completed(); r != nil && r.Action != Uninstall {
		return r
	}
	return nil
}

// InstalledVersion is that of Installed, or "".
func (h *History) InstalledVersion() string {
	if r := h.Installed(); r != nil {
		return r.Version
	}
	return ""
}

// Active is the newest revision, or nil if there is none or it is a completed uninstall.
func (h *History) Active() *Revision {
	if r := h.Latest(); r != nil && (r.Action != Uninstall || r.Status != Complete) {
		return r
	}
	return nil
}

// CameFrom is that of the last completed revision, unless that one has waited.
func (h *History) CameFrom() string {
	switch r := h.Completed(); {
	case r == nil || r.Waits && r.Action != Uninstall:
		return ""
	case r.IsOfEarlierFormat():
		return h.versionBefore(r)
	default:
		return r.CameFrom
	}
}

// Listed is the revisions as the operator sees them: with the state that an adoption found before that adoption.
func (h *History) Listed() []*Revision {
	var all []*Revision
	for _, r := range h.Revisions {
		if r.Found != nil {
			all = append(all, &Revision{stored: r.stored, Summary: Summary{
				Number: r.Found.Number, Version: r.Found.Version, Action: Found, Status: Complete, Started: r.Started, Finished: r.Started,
			}})
		}
		all = append(all, r)
	}
	return all
}

// RollbackTarget is the revision of that number. For 0 it is the last completed one before the
// latest or, if that is an unfinished rollback, the one that it set out to restore.
func (h *History) RollbackTarget(number int) (*Revision, error) {
	latest := h.Latest()
	if latest == nil {
		return nil, fmt.Errorf("it is %w", ErrNotInstalled)
	}
	if number == 0 && latest.Status != Complete {
		number = latest.Restores
	}
	for _, r := range slices.Backward(h.Listed()) {
		usable := r.Status == Complete && r.Action != Uninstall
		if r.Number == number && !usable {
			return nil, fmt.Errorf("revision %d is no completed install or upgrade; see 'history'", number)
		}
		isDefault := number == 0 && r != latest && usable
		if r.Number == number || isDefault {
			return r, nil
		}
	}
	if number == 0 {
		return nil, errors.New("there is no earlier completed revision")
	}
	return nil, fmt.Errorf("there is no revision %d; see 'history'", number)
}

// Lists reports whether any of the current revisions lists an object.
func (h *History) Lists(id object.ID) bool {
	return slices.ContainsFunc(h.Current(), func(r *Revision) bool {
		return slices.ContainsFunc(r.Entries, func(e Entry) bool { return e.Manifest.ID() == id })
	})
}
