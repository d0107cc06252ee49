package merge

import (
	"slices"

	"github.com/davit/davit/installer/internal/model/object"
)

// view is the evidence about one place in the live object.
type view struct {
	base, live, served any
	owners             owners
}

func (v view) child(key string) view {
	return view{object.AsMap(v.base)[key], object.AsMap(v.live)[key], object.AsMap(v.served)[key], v.owners.child(key)}
}

// isolator tells the operator's edits from all else that makes a live object differ from its base.
type isolator struct {
	in      Input
	editors map[string]string
	doubt   bool
	earlier editorIndex
	// isCustom is set for a custom resource, and hasController if a controller has written to it.
	isCustom, hasController bool
}

func newIsolator(in Input) *isolator {
	return &isolator{in: in, editors: map[string]string{}, earlier: indexEditors(in.Editors), isCustom: in.New.Traits().Custom, hasController: hasController(in.Live)}
}

// isolate returns the base with the operator's edits.
func (x *isolator) isolate(at place, v view) any {
	switch {
	case object.Equal(v.base, v.live), at.injected(), x.explained(at, v), x.isControllersSpelling(v):
		return v.base
	case v.base == nil && (at.addedByPlatform(x.in.Live) || at.path == helmsLabel && v.live == "Helm"):
		return nil
	case v.base == nil && allocatedFields[at.field]:
		if _, certain := v.owners.editor(); !certain && x.remembered(at) == "" {
			return nil
		}
	}
	divisible := v.live != nil || at.container()
	switch {
	case divisible && allMaps(v.base, v.live) && len(object.AsMap(v.base))+len(object.AsMap(v.live)) > 0:
		return x.isolateMap(at, v)
	case divisible && allLists(v.base, v.live) && len(object.AsList(v.base))+len(object.AsList(v.live)) > 0:
		return x.isolateList(at, v)
	}
	return x.judge(at, v)
}

// explained reports whether a dry run of the base gave the live value. It proves nothing
// about an allocation, which differs each time.
func (x *isolator) explained(at place, v view) bool {
	return x.in.Served != nil && object.Equal(v.served, v.live) && !allocatedFields[at.field]
}

func (x *isolator) isolateMap(at place, v view) any {
	base, live := object.AsMap(v.base), object.AsMap(v.live)
	out := map[string]any{}
	for _, key := range object.Keys(base, live) {
		value := base[key]
		if !object.Equal(value, live[key]) {
			if child := at.child(key); value != nil || !child.isDefault(live[key], live) {
				value = x.isolate(child, v.child(key))
			}
		}
		if value != nil {
			out[key] = value
		}
	}
	return at.collapse(out, len(out), v.base != nil && v.live != nil)
}

func (x *isolator) isolateList(at place, v view) any {
	at = at.reading(v.base, v.live, v.served)
	base, live, served := at.items(v.base), at.items(v.live), at.items(v.served)
	live = at.withoutPlatformElements(base, live)
	keyed := at.declaredKeys() != nil
	if !keyed && x.in.Base != nil && v.live != nil && x.onlyWeWrote(at, v) {
		return v.base
	}
	inBase, inServed := at.align(base, live, true), at.align(served, live, true)
	owners := v.owners.ofElements()
	out := []any{}
	for j, item := range live {
		if inBase[j] < 0 && attachedFields[at.field] {
			continue
		}
		element := view{itemAt(base, inBase[j]), item, itemAt(served, inServed[j]), owners.of(item)}
		var value any
		switch {
		case !at.commandLine():
			value = x.isolate(at.element(item), element)
		case object.Equal(element.base, item) || x.explained(at, element):
			value = element.base
		default:
			value = x.judge(at, element)
		}
		if value != nil {
			out = at.appendItem(out, x.identified(at, value, item))
		}
	}
	for _, i := range unmatched(inBase, len(base)) {
		editor, certain := v.owners.editor()
		x.note(at.element(base[i]), editor, certain && !keyed)
	}
	return at.collapse(out, len(out), v.base != nil && v.live != nil)
}

// identified gives back its key to an element that a webhook added and the operator then edited.
func (x *isolator) identified(list place, value, live any) any {
	for _, name := range list.shape.Keys {
		if element := object.AsMap(value); element != nil && element[name] == nil && list.shape.Elem().Field(name).Default == nil {
			value = element.With(object.AsMap(live)[name], name).Get()
		}
	}
	return value
}

// judge decides on a single value that differs from the base.
func (x *isolator) judge(at place, v view) any {
	editor, certain := v.owners.editor()
	count := at.field.name == "replicas"
	switch {
	case count && v.live == int64(0) && v.owners.unowned():
		certain = false // scaling to zero leaves the count without an owner
	case v.live == nil:
		certain = false // a removal leaves no trace, and old servers drop fields they do not know
	case v.base == nil && (v.owners.unowned() || slices.Contains(controllers, editor) && !count):
		return nil
	case x.onlyWeWrote(at, v) && (!count || !x.in.ScaleUntracked) && (x.in.Base != nil || v.base == nil):
		return v.base
	}
	x.note(at, editor, certain)
	return v.live
}

// onlyWeWrote reports whether a value is the bundle's, or what the server made of it. One of an earlier version
// that was kept along with an edit has no other owner either, and is known from the record.
func (x *isolator) onlyWeWrote(at place, v view) bool {
	editor, wasKept := x.in.Editors[at.path]
	return v.owners.onlyOurs() && (!wasKept || editor != "")
}

func (x *isolator) note(at place, editor string, certain bool) {
	if remembered := x.remembered(at); !certain && remembered != "" {
		editor, certain = remembered, true
	}
	x.doubt = x.doubt || !certain
	if editor != "" {
		x.editors[at.path] = editor
	}
}

// remembered is who made this edit, as recorded before a merge or a restore hid that.
func (x *isolator) remembered(at place) string { return x.earlier.near(at.path) }

// attribute names the editor of each edit.
func (x *isolator) attribute(edits []Edit) []Edit {
	editors := indexEditors(x.editors)
	for i := range edits {
		edits[i].Editor = editors.near(edits[i].Path)
	}
	return edits
}
