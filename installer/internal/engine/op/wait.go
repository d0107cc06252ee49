package op

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// patience is how long a wait goes on before it is worth mentioning.
const patience = 400 * time.Millisecond

// ErrTimeout is matched by the error of a wait that has run out.
var ErrTimeout = errors.New("timed out")

// TimeoutError is the error of a wait that has run out.
type TimeoutError struct {
	After time.Duration
	// Awaited says in words what the wait was for.
	Awaited string
	// Futile is set if more time would not help.
	Futile bool
}

func (t *TimeoutError) Error() string {
	text := fmt.Sprintf("%s after %s waiting for %s", ErrTimeout, t.After, t.Awaited)
	if t.Futile {
		return text
	}
	return fmt.Sprintf("%s; %s allows longer", text, option.Timeout)
}

func (t *TimeoutError) Unwrap() error { return ErrTimeout }

func isTimeout(err error) bool { return errors.Is(err, ErrTimeout) }

// OrElse adds to a timeout what to do if the awaited thing will never happen. Any other error stays as it is.
func OrElse(err error, format string, args ...any) error {
	if !isTimeout(err) {
		return err
	}
	return fmt.Errorf("%w\n  %s", err, fmt.Sprintf(format, args...))
}

// Until polls until there is nothing left to wait for. poll says what is, and in any further lines why.
func (e *Env) Until(ctx context.Context, timeout time.Duration, poll func() (awaited string, err error)) error {
	started, told := time.Now(), new("")
	defer e.waits.post(told, "", e.Report)
	for attempt := 0; ; attempt++ {
		awaited, err := poll()
		waited := time.Since(started)
		switch {
		case err != nil || awaited == "":
			return err
		case waited >= timeout:
			awaited, _, _ = strings.Cut(awaited, "\n")
			return &TimeoutError{After: timeout, Awaited: awaited}
		case waited >= patience:
			e.waits.post(told, awaited, e.Report)
		}
		if err := kube.Sleep(ctx, min(kube.Backoff(attempt/2), time.Second, timeout-waited)); err != nil {
			return err
		}
	}
}

// awaitGone waits until the object that was read no longer exists.
func awaitGone(ctx context.Context, env *Env, s *decide.Step, timeout time.Duration) error {
	if s.Live == nil {
		return nil
	}
	err := env.Until(ctx, timeout, func() (string, error) {
		live, err := env.Client.Get(ctx, s.Ref())
		if err != nil || live.UID() != s.Live.UID() {
			return "", err
		}
		if finalizers := live.Strings("metadata", "finalizers"); len(finalizers) > 0 {
			return fmt.Sprintf("%s to be deleted (finalizers: %s)", s.ID, strings.Join(finalizers, ", ")), nil
		}
		return s.ID.String() + " to be deleted", nil
	})
	return OrElse(err, "%s", finalizerRemedy(s.ID))
}

func finalizerRemedy(id object.ID) string {
	return "if no controller is going to clear its finalizers: kubectl patch " + id.ForKubectl() + ` --type merge -p '{"metadata":{"finalizers":null}}'`
}

// awaitObserved returns the step's object once its controller has seen its latest change, or nil if it is gone.
func awaitObserved(ctx context.Context, env *Env, s *decide.Step) (live object.Object, err error) {
	err = env.Until(ctx, env.Timeout, func() (_ string, err error) {
		live, err = env.Client.Get(ctx, s.Ref())
		if err != nil || live.Int("status", "observedGeneration") >= live.Int("metadata", "generation") {
			return "", err
		}
		return s.ID.String() + " to be seen by its controller", nil
	})
	return live, OrElse(err, "check that the cluster's controller manager runs")
}
