package record

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file reads formats 1 and 2. It turns them into the current one as they are read, so that no other code knows them.

// earlierHead holds the fields of a head that the current format lacks.
type earlierHead struct {
	// Done lists Jobs as "NAMESPACE/NAME", and hooks as "EVENT NAMESPACE/NAME", followed by " KIND" unless they are Jobs.
	Done []string `json:"done"`
}

func (h earlierHead) runs() []Run {
	var runs []Run
	for _, key := range h.Done {
		words := strings.Fields(key)
		run, kind := Run{}, object.Job
		if len(words) > 1 {
			run.Event, words = object.HookEvent(words[0]), words[1:]
		}
		if len(words) > 1 {
			kind = object.Pod
		}
		if len(words) > 0 {
			namespace, name, _ := strings.Cut(words[0], "/")
			run.Object = object.NewID(kind, namespace, name)
			runs = append(runs, run)
		}
	}
	return runs
}

// storedContent is a revision's body in any format. A run that resumes a revision rewrites its head and
// not its body, so the head's number does not say which.
type storedContent struct {
	Content
	Once object.Object `json:"once"`
}

func (c storedContent) migrated() *Content {
	content := c.Content
	content.Generated = generated.FromOnce(c.Once).Under(content.Generated)
	if content.Settings.Origins.IsZero() {
		content.Settings = content.Settings.OfUnknownOrigin()
	}
	// Format 2 lists the note for the other half among the objects.
	content.Entries = slices.DeleteFunc(content.Entries, func(e Entry) bool {
		return e.Manifest.Str("metadata", "labels", roleLabel) == string(roleNote)
	})
	return &content
}

// storedNote is a note in any format.
type storedNote struct {
	Note
	Once object.Object `json:"once"`
}

func (n storedNote) migrated() *Note {
	note := n.Note
	note.Generated = generated.FromOnce(n.Once).Under(note.Generated)
	return &note
}

// IsOfEarlierFormat reports whether a revision was recorded in format 1 or 2, and so says less than a later one.
func (s Summary) IsOfEarlierFormat() bool { return s.Namespace == "" }

// MayHaveMigrated is Migrates. The earlier formats do not say whose the hooks were, so in an installation of a chart they count as the chart's.
func (s Summary) MayHaveMigrated(ofChart bool) bool {
	ranUpgradeHook := slices.ContainsFunc(s.Ran, func(run Run) bool { return run.Event == object.PreUpgrade || run.Event == object.PostUpgrade })
	return s.Migrates || s.IsOfEarlierFormat() && !ofChart && ranUpgradeHook
}

// versionBefore stands in for the CameFrom of an earlier format, as far as the history goes back.
func (h *History) versionBefore(last *Revision) string {
	for _, r := range slices.Backward(h.Listed()) {
		if r.Status == Complete && r.Version != last.Version && last.Action != Uninstall {
			return r.Version
		}
	}
	return ""
}
