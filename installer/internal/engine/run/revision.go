package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/parallel"
)

// openRevision is the run's revision as it is stored.
type openRevision struct {
	// open is set from the revision's first write to its last.
	open bool

	// mu guards stored, in which the workers of a wave note their Jobs.
	mu     sync.Mutex
	stored record.Revision
}

func (r *run) now() time.Time { return r.client.Now().UTC().Truncate(time.Second) }

// openRevision records what the run is about to do, before it does any of it.
func (r *run) openRevision(ctx context.Context) (err error) {
	revision := *r.plan.Revision
	if !r.plan.Resumes {
		revision.Started = r.now()
	}
	revision.User, revision.Reason = r.plan.User, cmp.Or(r.plan.MessageMask().Hide(r.plan.Request.Reason), revision.Reason)
	if !r.plan.Resumes || r.plan.Amends {
		revision, err = r.store.Amend(ctx, revision)
		if r.plan.Request.Purge && kube.ExceedsQuota(err) {
			return nil // it would be erased with the rest, and a purge that is cut off needs none to go on
		}
		if err != nil {
			return err
		}
	}
	r.revision.stored, r.revision.open = revision, true
	for _, surplus := range r.plan.Surplus() {
		_ = r.store.Drop(ctx, surplus) // the next revision tries again
	}
	return nil
}

func (r *run) closeRevision(ctx context.Context) error {
	if err := r.trackSparedObjects(ctx); err != nil {
		return err
	}
	var parts record.Parts
	err := parallel.All(func() error { return r.conclude(ctx, record.Complete, "") }, func() error {
		parts, _ = r.store.Parts(ctx) // without them, none is trimmed
		return nil
	})
	if err != nil {
		return err
	}
	r.revision.open = false
	// What is left over does no harm, and the next revision trims it.
	_ = r.store.Trim(ctx, r.plan.History, r.revision.stored, parts)
	return nil
}

// trackSparedObjects lists in the revision what was to be deleted, and was left in place after all.
func (r *run) trackSparedObjects(ctx context.Context) (err error) {
	var spared []record.Entry
	for i := range r.tasks {
		if t := &r.tasks[i]; t.planned.Verb == plan.Deleted {
			if e, tracked := t.step.LeftEntry(); tracked {
				spared = append(spared, e)
			}
		}
	}
	if len(spared) == 0 {
		return nil
	}
	amended, content := r.revision.stored, *r.plan.Revision.Content
	content.Entries = slices.Concat(content.Entries, spared)
	amended.Content = &content
	if amended, err = r.store.Amend(ctx, amended); err == nil {
		r.revision.stored = amended
	}
	return err
}

func (r *run) conclude(ctx context.Context, status record.Status, cause string) error {
	return r.updateRevision(ctx, func(s *record.Summary) { s.Status, s.Finished, s.Error = status, r.now(), cause })
}

// maxCause bounds the characters of an error in the record.
const maxCause = 2000

// causeToRecord is an error as 'history' may show it to anyone.
func (r *run) causeToRecord(err error) string {
	text := r.plan.MessageMask().Hide(err.Error())
	if r.ShowSecrets {
		text, _, _ = strings.Cut(text, "\n") // the logs that follow were not masked
	}
	return fmt.Sprintf("%.*s", maxCause, text)
}

func (r *run) updateRevision(ctx context.Context, change func(*record.Summary)) error {
	r.revision.mu.Lock()
	defer r.revision.mu.Unlock()
	if !r.revision.open {
		return nil
	}
	updated := r.revision.stored
	change(&updated.Summary)
	updated, err := r.store.Save(ctx, updated)
	if err == nil {
		r.revision.stored = updated
	}
	return err
}

func (r *run) eraseRecord(ctx context.Context) error {
	if r.plan.ErasesPartner() {
		if err := record.NewStore(r.client, r.plan.Partner.Installation).Erase(ctx, r.plan.Partner.History, nil); err != nil {
			return err
		}
	}
	var own *record.Revision
	if r.revision.open {
		own, r.revision.open = &r.revision.stored, false
	}
	err := r.store.Erase(ctx, r.plan.History, own)
	// The record goes with its namespace, and so may the role that let us see it.
	if home := r.plan.Step(r.plan.Home().ID); home != nil && home.Verb == plan.Deleted && kube.DeniedByRBAC(err) {
		return nil
	}
	return err
}

// noteDone records that a Job has run.
func (r *run) noteDone(ctx context.Context, s *plan.Step) error {
	return r.updateRevision(ctx, func(summary *record.Summary) {
		if !slices.Contains(summary.Done, s.DoneKey()) {
			summary.Done = append(slices.Clip(summary.Done), s.DoneKey())
		}
	})
}

// forgetDone takes back the note of a Job that has failed, so that it runs again even if it is deleted.
// The failed revision records that.
func (r *run) forgetDone(s *plan.Step) {
	r.revision.mu.Lock()
	defer r.revision.mu.Unlock()
	r.revision.stored.Done = slices.DeleteFunc(slices.Clone(r.revision.stored.Done), func(key string) bool { return key == s.DoneKey() })
}
