package record

import (
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// This file is about a record that a backup tool has restored into another namespace, along with its objects.

// Original is the installation that the record was copied from. It is zero unless the last completed revision is a copy.
func (h *History) Original(in Installation) Installation {
	if r := h.Completed(); r != nil && r.isCopyIn(in.Namespace) {
		return Installation{Namespace: r.Namespace, Name: in.Name}
	}
	return Installation{}
}

func (s Summary) isCopyIn(namespace string) bool {
	return s.Namespace != "" && s.Namespace != namespace
}

// moved lists the copies of a revision's objects in place of the originals, which are another installation's.
func moved(entries []Entry, from, to string) []Entry {
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.Manifest.ID() == object.NewID(object.Namespace, "", from) })
	for i, e := range entries {
		if e.Manifest.Namespace() == from {
			entries[i].Manifest = e.Manifest.With(to, "metadata", "namespace")
		}
	}
	return entries
}
