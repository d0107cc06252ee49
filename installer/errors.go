package installer

import (
	"errors"
	"fmt"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/lease"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/op"
)

// The errors that a host can tell apart with errors.Is.
var (
	// ErrBlocked is matched by the error of a plan that may not be applied.
	ErrBlocked = errors.New("nothing was changed")
	// ErrNotInstalled is matched where a call needs an installation, and there is none.
	ErrNotInstalled = record.ErrNotInstalled
	// ErrTimeout is matched by the error of a wait that has run out.
	ErrTimeout = op.ErrTimeout
	// ErrLeaseLost is matched by the error of a run that has stopped because another one may be writing.
	ErrLeaseLost = lease.ErrLost
	// ErrHookFailed is matched by the error of a hook or a test that has not succeeded.
	ErrHookFailed = op.ErrHookFailed
	// ErrUnreachable is matched if the API server does not answer.
	ErrUnreachable = kube.ErrUnreachable
)

// FailedHook names the hook or the test that an error of Apply is about, and its event.
func FailedHook(err error) (hook ID, event string, found bool) {
	failure, found := errors.AsType[*op.HookError](err)
	if !found {
		return ID{}, "", false
	}
	return ID(failure.Object), string(failure.Event), true
}

// leaseLostError is for a run that has met another one's work, whether by its Lease or by its record.
type leaseLostError struct{ error }

func (e leaseLostError) Unwrap() []error { return []error{e.error, ErrLeaseLost} }

func notInstalled(target record.Installation) error {
	return fmt.Errorf("%s is %w in namespace %s", target.Name, ErrNotInstalled, target.Namespace)
}
