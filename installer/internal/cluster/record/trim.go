package record

import (
	"context"
	"slices"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// Parts are the Secrets that hold the bodies of large blobs, without their data.
type Parts []object.Object

// Parts lists them.
func (s *Store) Parts(ctx context.Context) (Parts, error) {
	return s.list(ctx, "="+string(rolePart), true)
}

// Trim deletes what is no longer needed once the latest revision is complete: the revisions that
// are too many, and those of the parts that they, or a killed run, have left without a head.
func (s *Store) Trim(ctx context.Context, h *History, latest Revision, parts Parts) error {
	all := h.with(&latest)
	surplus := Surplus(all, Expendable(all, func(*Revision) bool { return false }), latest.HistoryMax)
	var old []blob
	needed := map[string]bool{}
	for _, r := range all {
		if slices.Contains(surplus, r) {
			old = append(old, r.stored)
			continue
		}
		for i := range r.stored.Parts {
			needed[r.stored.partName(i)] = true
		}
	}
	if err := s.removeAll(ctx, old); err != nil {
		return err
	}
	return s.deleteParts(ctx, parts, needed, latest.Finished)
}

// Drop deletes one revision with its parts.
func (s *Store) Drop(ctx context.Context, r *Revision) error {
	if err := s.remove(ctx, r.stored); err != nil {
		return err
	}
	parts := make([]blob, r.stored.Parts)
	for i := range parts {
		parts[i].name = r.stored.partName(i)
	}
	return s.removeAll(ctx, parts)
}

// Erase deletes the whole record, the oldest first, so that what a killed run leaves still reads true.
// latest is the revision as this run has stored it, or nil if it has stored none.
func (s *Store) Erase(ctx context.Context, h *History, latest *Revision) error {
	started := s.client.Now()
	for _, r := range h.with(latest) {
		if err := s.remove(ctx, r.stored); err != nil {
			return err
		}
	}
	parts, err := s.Parts(ctx)
	if err != nil {
		return err
	}
	return s.deleteParts(ctx, parts, nil, started)
}

// with is the revisions, of which latest is the last. It may be nil, or one that is there already.
func (h *History) with(latest *Revision) []*Revision {
	if latest == nil {
		return h.Revisions
	}
	earlier := slices.DeleteFunc(slices.Clone(h.Revisions), func(r *Revision) bool { return r.Number == latest.Number })
	return append(earlier, latest)
}

func (s *Store) removeAll(ctx context.Context, blobs []blob) error {
	return parallel.Each(len(blobs), kube.InFlight, func(i int) error { return s.remove(ctx, blobs[i]) })
}

// clockSlack covers the whole seconds of a timestamp, and the error in our reading of the server's clock.
const clockSlack = 2 * time.Second

// deleteParts spares the parts that are younger than our own work, since a later run may be writing them.
func (s *Store) deleteParts(ctx context.Context, parts Parts, needed map[string]bool, workEnded time.Time) error {
	var unneeded []blob
	for _, part := range parts {
		created, _ := time.Parse(time.RFC3339, part.Str("metadata", "creationTimestamp"))
		if !needed[part.Name()] && !created.After(workEnded.Add(clockSlack)) {
			unneeded = append(unneeded, blob{name: part.Name()}.storedAs(part))
		}
	}
	return s.removeAll(ctx, unneeded)
}
