package plan

import (
	"fmt"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/model/object"
)

// Finding is a reason to stop, or to warn. Code reads its Code; Cause and Remedy are for people.
type Finding struct {
	Code code.Finding
	// Check is the name that --skip-check takes, or "" if the finding cannot be skipped.
	Check string
	// Object is zero if the finding concerns no one object.
	Object        object.ID
	Cause, Remedy string
	Warning       bool
}

// Warning makes a finding that does not stop the run.
func Warning(c code.Finding, id object.ID, format string, args ...any) Finding {
	return Finding{Code: c, Object: id, Cause: fmt.Sprintf(format, args...), Warning: true}
}

// OwnershipCheck is the check that, when it is skipped, lets a run adopt any object.
const OwnershipCheck = "ownership"
