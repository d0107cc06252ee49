package finding

import (
	"fmt"
	"slices"

	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// LossKind is the sort of thing that is lost.
type LossKind int

// The kinds of loss.
const (
	// OverwrittenEdit is an edit that an object no longer has after its write.
	OverwrittenEdit LossKind = iota
	// DeletedEdit is an edit that goes with its object.
	DeletedEdit
	// ScaledAwayClaim is a claim that a StatefulSet deletes with the pod that it scales away.
	ScaledAwayClaim
	// LostObject is an object that holds data.
	LostObject
	// LostCustomResources is a CRD with its objects.
	LostCustomResources
	// LostNamespace is a namespace with its claims and all else that is in it.
	LostNamespace
	// LostGeneratedValues is the passwords and certificates that the record holds.
	LostGeneratedValues
)

// Loss is something of the operator's that an operation would destroy.
type Loss struct {
	Kind   LossKind
	Object object.ID
	// Namesake is set if an object in another namespace has the same kind and name.
	Namesake bool
	// Asked is set if the operator has asked for the loss, by a flag, a value or a mark. Any other stops the run.
	Asked bool
	// Path, Value and Lines describe an edit, as in the audit. For a claim, Path is its name.
	Path  string
	Value any
	Lines []string
	// Count is how many objects or values go, and Counted is the kind of a CRD's objects.
	Count   int
	Counted string
	// Others is how many of those objects are not the bundle's own, which are deleted first.
	Others int
}

// IsEdit reports whether the loss is one of an edit, and not of data.
func (l Loss) IsEdit() bool { return l.Kind == OverwrittenEdit || l.Kind == DeletedEdit }

// String says what is lost, without any value.
func (l Loss) String() string {
	subject := l.Object.String()
	if l.Namesake {
		subject += " of namespace " + l.Object.Namespace
	}
	switch l.Kind {
	case LostObject:
		return subject
	case ScaledAwayClaim:
		return fmt.Sprintf("the claim '%s' of %s", l.Path, subject)
	case LostCustomResources:
		return fmt.Sprintf("%s, with %s", l.Object, english.Count(l.Count, l.Counted+" object"))
	case LostNamespace:
		return fmt.Sprintf("%s, with %s and all else that is in it", l.Object, english.Count(l.Count, "claim"))
	case LostGeneratedValues:
		return english.Count(l.Count, "generated value") + ", such as passwords"
	default:
		return fmt.Sprintf("the edit of %s in %s", l.Path, subject)
	}
}

// FirstNewLoss finds a loss that goes beyond those that were shown.
func FirstNewLoss(losses, shown []Loss) (Loss, bool) {
	for _, l := range losses {
		// Editing a workload is how a hook, or a person, drains it before it is deleted.
		drained := l.Kind == DeletedEdit && l.Object.Traits().Removal == stage.RemoveWorkloads
		if !drained && !slices.ContainsFunc(shown, l.Within) {
			return l, true
		}
	}
	return Loss{}, false
}

// Within reports whether a loss is no more than one that was shown. It goes by an edit's place and not by its value, which a busy controller may change all the time.
func (l Loss) Within(shown Loss) bool {
	samePlace := l.Kind == shown.Kind && l.Object == shown.Object && l.Path == shown.Path
	noMoreLines := shown.Lines == nil || len(l.Lines) <= len(shown.Lines)
	return samePlace && noMoreLines && l.Count <= shown.Count && l.Others <= shown.Others
}
