// Package finding holds what the phases of a run have to tell the operator: reasons to stop or to warn, and losses.
package finding

import (
	"fmt"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/model/object"
)

// Finding is a reason to stop, or to warn. Code reads its Code; Cause and Remedy are for people.
type Finding struct {
	Code code.Finding
	// Check is the name by which it can be skipped, or "" if it cannot.
	Check string
	// Object is zero if the finding concerns no one object.
	Object        object.ID
	Cause, Remedy string
	Warning       bool
	// NeedsNoAction marks a warning that is a mere detail of what the run does.
	NeedsNoAction bool
	// IsMisfit marks a warning that the application will not run as the cluster is now.
	IsMisfit bool
}

// Stop makes a finding that stops the run.
func Stop(c code.Finding, id object.ID, format string, args ...any) Finding {
	return Finding{Code: c, Object: id, Cause: fmt.Sprintf(format, args...)}
}

// Warning makes a finding that does not.
func Warning(c code.Finding, id object.ID, format string, args ...any) Finding {
	return Finding{Code: c, Object: id, Cause: fmt.Sprintf(format, args...), Warning: true}
}

// Notice makes a finding that only tells.
func Notice(c code.Finding, id object.ID, format string, args ...any) Finding {
	f := Warning(c, id, format, args...)
	f.NeedsNoAction = true
	return f
}

// WithRemedy adds what gets the operator further.
func (f Finding) WithRemedy(format string, args ...any) Finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

// Stops reports whether the finding stops the run.
func (f Finding) Stops() bool { return !f.Warning }

// OwnershipCheck is the check that, when it is skipped, lets a run adopt any object.
const OwnershipCheck = "ownership"

// LossCheck is the check that stops a run which would lose an edit or data.
const LossCheck = "loss"

// MaxKeys is how many keys a finding names before it counts the rest.
const MaxKeys = 20
