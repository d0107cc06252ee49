// Package op holds the operations that a plan consists of. Each has a file with its data, the rights that it needs,
// what it destroys and how it is done. They are the only code that changes an application's objects.
//
// An operation is never changed, and may be run again after it has failed. What changes during a run is in an Env.
package op

import (
	"context"
	"fmt"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
)

// Operation is one piece of a run's work. It ends as done or as failed.
type Operation interface {
	fmt.Stringer
	// Changes lists the steps whose outcome is not known until the operation is done.
	Changes() []*decide.Step
	// Rights covers every request that Run may send. own is where the run's record is.
	Rights(own record.Installation) []Right
	// Losses is all that it destroys.
	Losses() []finding.Loss
	Run(context.Context, *Env) error
}

// harmless is part of an operation that destroys nothing.
type harmless struct{}

// Losses is nil.
func (harmless) Losses() []finding.Loss { return nil }

// aside is part of an operation that no object's outcome depends on, such as a wait.
type aside struct{ harmless }

// Changes is nil.
func (aside) Changes() []*decide.Step { return nil }

// describe is the String of an operation.
func describe(name string, steps ...*decide.Step) string {
	for _, s := range steps {
		name += fmt.Sprintf(" %s (%s)", s.Name, s.Verb())
	}
	return name
}

// about names the object that an error concerns.
func about(s *decide.Step, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.ID, err)
}
