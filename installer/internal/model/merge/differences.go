package merge

import (
	"github.com/davit/davit/installer/internal/model/object"
)

// differences lists the places where an edited value differs from the bundle's.
func differences(at place, bundle, edited any) []Edit {
	if object.Equal(bundle, edited) {
		return nil
	}
	if allLists(bundle, edited) {
		at = at.reading(bundle, edited)
	}
	var found []Edit
	divisible := bundle != nil && edited != nil || at.container()
	switch {
	case divisible && allMaps(bundle, edited):
		b, e := object.AsMap(bundle), object.AsMap(edited)
		for _, key := range object.Keys(b, e) {
			child := at.child(key)
			if b[key] != nil || !child.isDefault(e[key], e) {
				found = append(found, differences(child, b[key], e[key])...)
			}
		}
	case divisible && allLists(bundle, edited) && at.keys() != nil:
		b, e := object.AsList(bundle), object.AsList(edited)
		inBundle := at.align(b, e, true)
		for j, item := range e {
			found = append(found, differences(at.element(item), itemAt(b, inBundle[j]), item)...)
		}
		for _, i := range unmatched(inBundle, len(b)) {
			found = append(found, Edit{Path: at.element(b[i]).path, Bundle: b[i]})
		}
	default:
		found = []Edit{{Path: at.path, Bundle: bundle, Live: edited, Image: namesImage(at.path)}}
	}
	return found
}
