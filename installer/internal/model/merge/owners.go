package merge

import (
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// owner is a field manager with the part of its managedFields entry below some place.
type owner struct {
	manager string
	// creator marks a manager that sent the whole object, so that owning a field proves nothing.
	creator bool
	fields  object.Object
}

// owners is what managedFields says of one place. It is a hint: backups and many
// other things rewrite or erase it.
type owners struct {
	tracked bool
	all     []owner
}

func ownersOf(live object.Object) owners {
	var o owners
	for _, entry := range live.Maps("metadata", "managedFields") {
		manager, fields := entry.Str("manager"), entry.Map("fieldsV1")
		if len(fields) == 0 || entry["subresource"] == "status" {
			continue
		}
		// Our mark is written once. Whoever else owns it has restored the object from a copy.
		restored := fields.Get("f:metadata", "f:annotations", "f:"+object.InstallAnnotation) != nil
		o.all = append(o.all, owner{manager, restored || slices.Contains(creators, manager), fields})
		o.tracked = true
	}
	return o
}

// descend follows each owner one level down. An owner with no finer entries owns all below.
func (o owners) descend(find func(fields object.Object) object.Object) owners {
	below := owners{tracked: o.tracked}
	for _, w := range o.all {
		if len(w.fields) > 0 {
			w.fields = find(w.fields)
		}
		if w.fields != nil {
			below.all = append(below.all, w)
		}
	}
	return below
}

func (o owners) child(key string) owners {
	return o.descend(func(fields object.Object) object.Object { return fields.Map("f:" + key) })
}

// onlyOurs reports whether the value is as our own write left it.
func (o owners) onlyOurs() bool {
	return len(o.all) > 0 && !slices.ContainsFunc(o.all, func(w owner) bool { return w.manager != object.Manager })
}

// unowned reports whether the value came from the server or a webhook.
func (o owners) unowned() bool { return o.tracked && len(o.all) == 0 }

// editor is the manager most likely to have made an edit here, and whether that is certain.
func (o owners) editor() (manager string, certain bool) {
	for _, w := range o.all {
		if w.manager == object.Manager || w.manager == object.MergedManager {
			continue
		}
		if !w.creator {
			return w.manager, true
		}
		manager = w.manager
	}
	return manager, false
}
