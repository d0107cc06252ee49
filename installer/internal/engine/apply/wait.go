package apply

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// patience is how long a wait goes on before it is worth mentioning.
const patience = 400 * time.Millisecond

// timeout is the error of a wait that ran out.
type timeout struct {
	after time.Duration
	what  string
}

func (t *timeout) Error() string {
	return fmt.Sprintf("timed out after %s waiting for %s; --timeout allows longer", t.after, t.what)
}

func (r *run) timedOut(what string) error { return &timeout{r.Timeout, what} }

// until polls until there is nothing left to wait for. poll says what is.
func (r *run) until(ctx context.Context, poll func() (awaited string, err error)) error {
	started, told := time.Now(), ""
	for attempt := 0; ; attempt++ {
		awaited, err := poll()
		waited := time.Since(started)
		switch {
		case err != nil || awaited == "":
			return err
		case waited >= r.Timeout:
			return r.timedOut(awaited)
		case waited >= patience && awaited != told:
			told = awaited
			r.Progress("Waiting for " + awaited)
		}
		if err := kube.Sleep(ctx, min(kube.Backoff(attempt/2), time.Second, r.Timeout-waited)); err != nil {
			return err
		}
	}
}

// awaitGone waits until the object that was read no longer exists.
func (r *run) awaitGone(ctx context.Context, s *plan.Step) error {
	if s.Live == nil {
		return nil
	}
	return r.until(ctx, func() (string, error) {
		live, err := r.Client.Get(ctx, s.Ref())
		if err != nil || live.UID() != s.Live.UID() {
			return "", err
		}
		if finalizers := live.Strings("metadata", "finalizers"); len(finalizers) > 0 {
			return fmt.Sprintf("%s to be deleted (finalizers: %s)", s.ID, strings.Join(finalizers, ", ")), nil
		}
		return s.ID.String() + " to be deleted", nil
	})
}

// awaitIdle waits for a Job that is doing something.
func (r *run) awaitIdle(ctx context.Context, s *plan.Step) error {
	return r.until(ctx, func() (string, error) {
		job, err := r.Client.Get(ctx, s.Ref())
		if err != nil || job == nil || job.JobFinished() || job.Terminating() || !health.Awaited(job) || health.CannotStart(ctx, r.Client, job) {
			return "", err
		}
		return s.ID.String() + " to finish before it is replaced", nil
	})
}

// awaitEstablished waits until a CRD's objects can be written. All its objects share one wait.
func (r *run) awaitEstablished(ctx context.Context, def *plan.Step) error {
	wait, _ := r.established.LoadOrStore(def, sync.OnceValue(func() error {
		return r.until(ctx, func() (string, error) {
			live, err := r.Client.Get(ctx, def.Ref())
			if names := live.Condition("NamesAccepted"); names["status"] == "False" {
				return "", fmt.Errorf("%s is not accepted: %s", def.ID, names.Str("message"))
			}
			if err != nil || live.Holds("Established") {
				return "", err
			}
			return def.ID.String() + " to be established", nil
		})
	}))
	return wait.(func() error)()
}

// awaitApplication is the wait that the operator asks for.
func (r *run) awaitApplication(ctx context.Context) error {
	if !r.Wait {
		return nil
	}
	return r.awaitReady(ctx, r.where(func(s *plan.Step) bool {
		return s.Manifest != nil && s.Hook == "" && s.Verb != plan.LeftInPlace && health.Awaited(s.Manifest)
	}))
}

// awaitReady waits for objects to be ready. A failed Job ends the wait at once.
func (r *run) awaitReady(ctx context.Context, steps []*plan.Step) error {
	var unready []object.Object
	err := r.until(ctx, func() (string, error) {
		refs := make([]kube.Ref, len(steps))
		for i, s := range steps {
			refs[i] = s.Ref()
		}
		var pending []*plan.Step
		var reasons []string
		unready = nil
		for i, read := range r.Client.GetAll(ctx, refs) {
			s, h := steps[i], health.Of(read.Object)
			switch isJob := s.ID.Type() == object.Job; {
			case read.Err != nil && !r.OwnWebhookDown(read.Err):
				return "", read.Err
			case h.State == health.Ready, isJob && h.State == health.Missing && s.Hook == "": // it has deleted itself
				continue
			case isJob && h.State != health.Progressing:
				unready = []object.Object{read.Object}
				r.forget(s)
				return "", fmt.Errorf("%s: %s", s.ID, strings.TrimSuffix(string(h.State)+": "+h.Message, ": "))
			}
			pending, unready = append(pending, s), append(unready, read.Object)
			reasons = append(reasons, fmt.Sprintf("%s (%s)", s.ID, cmp.Or(h.Message, string(h.State))))
		}
		if steps = pending; len(reasons) > 3 {
			reasons = append(reasons[:3], fmt.Sprintf("%d more", len(reasons)-3))
		}
		return strings.Join(reasons, ", "), nil
	})
	if err == nil || ctx.Err() != nil {
		return err
	}
	for _, o := range unready[:min(len(unready), 5)] {
		if o != nil {
			err = fmt.Errorf("%w%s", err, health.Explain(ctx, r.Client, o))
		}
	}
	return err
}
