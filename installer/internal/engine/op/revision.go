package op

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/parallel"
)

// Revision is the run's revision as it is stored. The zero value is one that is not open.
type Revision struct {
	// mu guards all, since the workers of a wave note their Jobs at once.
	mu     sync.Mutex
	isOpen bool
	stored record.Revision
}

// IsOpen reports whether the revision has had its first write, and not yet its last.
func (r *Revision) IsOpen() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.isOpen
}

// update changes the head of an open revision.
func (r *Revision) update(ctx context.Context, store *record.Store, change func(*record.Summary)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.isOpen {
		return nil
	}
	updated := r.stored
	change(&updated.Summary)
	updated, err := store.Save(ctx, updated)
	if err == nil {
		r.stored = updated
	}
	return ofRecord(err)
}

// noteRun records that a Job has run.
func noteRun(ctx context.Context, env *Env, s *decide.Step) error {
	return env.Revision.update(ctx, env.Store, func(summary *record.Summary) {
		if !slices.Contains(summary.Ran, s.Run()) {
			summary.Ran = append(slices.Clip(summary.Ran), s.Run())
		}
	})
}

// forgetRun takes back the note of a Job that has failed, so that it runs again even if it is deleted.
// The failed revision records that.
func (r *Revision) forgetRun(run record.Run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stored.Ran = slices.DeleteFunc(slices.Clone(r.stored.Ran), func(other record.Run) bool { return other == run })
}

func serverTime(env *Env) time.Time { return env.Client.Now().UTC().Truncate(time.Second) }

// OpenRevision records what the run is about to do, before it does any of it.
type OpenRevision struct {
	aside
	Revision *record.Revision
	Storage  Storage
	// IsOptional is set if the run can do without, because it ends by erasing the record.
	IsOptional bool
	// Surplus are the revisions that go as soon as this one is recorded, so that runs which keep failing do not pile them up.
	Surplus []*record.Revision
}

// Storage says how much of a revision the record holds already.
type Storage int

// The states. The last two are those of a revision that an earlier run did not finish.
const (
	NotStored Storage = iota
	Stored
	StoredInPart
)

func (OpenRevision) String() string { return "open-revision" }

// Rights implements Operation.
func (OpenRevision) Rights(own record.Installation) []Right {
	var r rights
	r.onRecord(own, "create")
	r.mayUse(kube.Secrets.In(own.Namespace), "delete")
	return r
}

// Run implements Operation.
func (o OpenRevision) Run(ctx context.Context, env *Env) (err error) {
	revision := *o.Revision
	revision.User, revision.Reason = env.User, cmp.Or(env.Reason, revision.Reason)
	if o.Storage == NotStored {
		revision.Started = serverTime(env)
	}
	if o.Storage != Stored {
		revision, err = env.Store.Amend(ctx, revision)
	}
	switch {
	case o.IsOptional && kube.ExceedsQuota(err):
		return nil
	case err != nil:
		return ofRecord(err)
	}
	env.Revision.stored, env.Revision.isOpen = revision, true
	for _, surplus := range o.Surplus {
		_ = env.Store.Drop(ctx, surplus) // the next revision tries again
	}
	return nil
}

// CloseRevision records that the run has done all that it set out to.
type CloseRevision struct {
	aside
	History *record.History
	// Deletions are the steps that were to delete their objects.
	Deletions []*decide.Step
}

func (CloseRevision) String() string { return "close-revision" }

// Rights implements Operation.
func (CloseRevision) Rights(own record.Installation) []Right {
	var r rights
	r.onRecord(own, "create", "patch", "delete", "list")
	return r
}

// Run implements Operation.
func (o CloseRevision) Run(ctx context.Context, env *Env) error {
	if err := o.trackSparedObjects(ctx, env); err != nil {
		return err
	}
	var parts record.Parts
	err := parallel.All(func() error {
		return env.Revision.update(ctx, env.Store, func(s *record.Summary) {
			s.Status, s.Finished, s.Error, s.Counts = record.Complete, serverTime(env), "", nil
		})
	}, func() error {
		parts, _ = env.Store.Parts(ctx) // without them, none is trimmed
		return nil
	})
	if err != nil {
		return err
	}
	env.Revision.isOpen = false
	// What is left over does no harm, and the next revision trims it.
	_ = env.Store.Trim(ctx, o.History, env.Revision.stored, parts)
	return nil
}

// trackSparedObjects lists in the revision what was to be deleted, and was left in place after all.
func (o CloseRevision) trackSparedObjects(ctx context.Context, env *Env) error {
	amended := env.Revision.stored
	content, listed := *amended.Content, amended.ByID()
	for _, s := range env.latest(o.Deletions...) {
		if e, isTracked := s.LeftEntry(); isTracked && listed[s.ID] == nil {
			content.Entries = append(slices.Clip(content.Entries), e)
		}
	}
	if len(content.Entries) == len(amended.Entries) {
		return nil
	}
	amended.Content = &content
	amended, err := env.Store.Amend(ctx, amended)
	if err == nil {
		env.Revision.stored = amended
	}
	return ofRecord(err)
}

// FailRevision records why a run has failed. No plan holds it: it follows whichever operation fails.
type FailRevision struct {
	aside
	// Cause is as 'history' may show it to anyone.
	Cause string
}

func (FailRevision) String() string { return "fail-revision" }

// Rights implements Operation.
func (FailRevision) Rights(own record.Installation) []Right {
	var r rights
	r.onRecord(own)
	return r
}

// maxCause bounds the characters of an error in the record.
const maxCause = 2000

// Run implements Operation.
func (o FailRevision) Run(ctx context.Context, env *Env) error {
	return env.Revision.update(ctx, env.Store, func(s *record.Summary) {
		s.Migrates = s.Migrates && env.HooksRan.Load()
		s.Status, s.Finished, s.Error = record.Failed, serverTime(env), fmt.Sprintf("%.*s", maxCause, o.Cause)
	})
}

// DropRevision deletes an old revision, to make room under a quota. No plan holds it: a plan lists those that may go.
type DropRevision struct {
	aside
	Revision *record.Revision
}

func (DropRevision) String() string { return "drop-revision" }

// Rights implements Operation.
func (DropRevision) Rights(own record.Installation) []Right {
	var r rights
	r.onRecord(own, "delete")
	return r
}

// Run implements Operation.
func (o DropRevision) Run(ctx context.Context, env *Env) error {
	return env.Store.Drop(ctx, o.Revision)
}
