package run

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// patience is how long a wait goes on before it is worth mentioning.
const patience = 400 * time.Millisecond

// timeout is the error of a wait that has run out.
type timeout struct {
	after   time.Duration
	awaited string
	// futile is set if more time would not help.
	futile bool
}

func timedOut(after time.Duration, awaited string) error {
	return &timeout{after: after, awaited: awaited}
}

func (t *timeout) Error() string {
	text := fmt.Sprintf("timed out after %s waiting for %s", t.after, t.awaited)
	if t.futile {
		return text
	}
	return text + "; --timeout allows longer"
}

func isTimeout(err error) bool {
	_, is := errors.AsType[*timeout](err)
	return is
}

// orElse adds to a timeout what to do if the awaited thing will never happen. Any other error stays as it is.
func orElse(err error, format string, args ...any) error {
	if !isTimeout(err) {
		return err
	}
	return fmt.Errorf("%w\n  %s", err, fmt.Sprintf(format, args...))
}

// until polls until there is nothing left to wait for. poll says what is.
func (r *run) until(ctx context.Context, timeout time.Duration, poll func() (awaited string, err error)) error {
	started, told := time.Now(), ""
	for attempt := 0; ; attempt++ {
		awaited, err := poll()
		waited := time.Since(started)
		switch {
		case err != nil || awaited == "":
			return err
		case waited >= timeout:
			return timedOut(timeout, awaited)
		case waited >= patience && awaited != told:
			told = awaited
			r.Report(Event{Code: code.Waiting, Detail: awaited})
		}
		if err := kube.Sleep(ctx, min(kube.Backoff(attempt/2), time.Second, timeout-waited)); err != nil {
			return err
		}
	}
}

// awaitGone waits until the object that was read no longer exists.
func (r *run) awaitGone(ctx context.Context, s *plan.Step, timeout time.Duration) error {
	if s.Live == nil {
		return nil
	}
	err := r.until(ctx, timeout, func() (string, error) {
		live, err := r.client.Get(ctx, s.Ref())
		if err != nil || live.UID() != s.Live.UID() {
			return "", err
		}
		if finalizers := live.Strings("metadata", "finalizers"); len(finalizers) > 0 {
			return fmt.Sprintf("%s to be deleted (finalizers: %s)", s.ID, strings.Join(finalizers, ", ")), nil
		}
		return s.ID.String() + " to be deleted", nil
	})
	return orElse(err, "%s", finalizerRemedy(s.ID))
}

func finalizerRemedy(id object.ID) string {
	return "if no controller is going to clear its finalizers: kubectl patch " + id.ForKubectl() + ` --type merge -p '{"metadata":{"finalizers":null}}'`
}
