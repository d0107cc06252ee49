package origin

import (
	"slices"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
)

// Base is what a live object would be if no one had edited it.
type Base struct {
	// Manifest is nil if that is not known.
	Manifest object.Object
	// Editors is who was known to have edited the object.
	Editors map[string]string
	// IsForeign is set if Manifest is what another tool last applied, and so may hold the operator's own settings.
	IsForeign bool
}

func baseIn(e *record.Entry) Base {
	return Base{Manifest: e.Base(), Editors: e.Editors, IsForeign: e.IsForeign}
}

// RecordedBase finds the base of a live object in the records. found is false if they do not say.
func (l *Ledger) RecordedBase(q *snapshot.Inquiry, p Provenance, manifest, live object.Object) (base Base, found bool) {
	id := manifest.ID()
	switch {
	case p.Owner == Cluster:
		return Base{Manifest: bare(manifest)}, true
	case p.IsInherited(live):
		return Base{Manifest: live.With(p.Entry.Manifest["metadata"], "metadata")}, true
	case p.Agreement == OlderThanRecord:
		return restoredBase(q, id, live)
	case p.Owner == HelmHook && !l.IsListedHook(live):
		return Base{}, false
	case p.Owner == HelmHook:
		return Base{Manifest: p.Entry.Base().WithAnnotation(object.ChartHookAnnotation, "")}, true
	case p.Entry != nil && (!p.IsUnaccounted() || l.IsCopy(live)):
		return baseIn(p.Entry), true
	case id.IsNamespace():
		return Base{Manifest: object.BareNamespace(id.Name)}, true // ours, from a run that ended before it had a record
	case p.Owner == Us:
		return l.baseInAnotherGroup(id, live)
	}
	return Base{}, false
}

// IsInherited reports whether a purge of another installation has handed us a CRD that we have not written since.
// Our record then says what we wanted of it, and not what it came from.
func (p Provenance) IsInherited(live object.Object) bool {
	return p.Owner == Us && p.Entry != nil && live.ID().IsCRD() && live.Mark().Revision == 0
}

// IsCopy reports whether an object was restored into this namespace along with the record.
func (l *Ledger) IsCopy(live object.Object) bool {
	return l.original != "" && live.Mark().Install == l.original
}

// bare is an object that has only its name.
func bare(o object.Object) object.Object {
	named := object.Object{"apiVersion": o["apiVersion"], "kind": o["kind"]}.With(o.Name(), "metadata", "name")
	return named.With(o.Get("metadata", "namespace"), "metadata", "namespace")
}

// restoredBase is for an object that has come back from an older backup.
func restoredBase(q *snapshot.Inquiry, id object.ID, live object.Object) (Base, bool) {
	marked := live.Mark().Revision
	for _, r := range slices.Backward(q.EarlierRevisions()) {
		e := r.ByID()[id]
		if e != nil && (r.Number == marked || e.Written == marked) {
			return baseIn(e), true
		}
	}
	return Base{}, false
}

// baseInAnotherGroup is for an object that is reached through two groups, as Ingress once was,
// or that was listed with a namespace before its kind was known to have none.
func (l *Ledger) baseInAnotherGroup(id object.ID, live object.Object) (Base, bool) {
	for listed, forms := range l.own.entries[live.Mark().Revision] {
		samePlace := listed.Namespace == id.Namespace || id.Namespace == "" && listed.Group == id.Group
		if listed.Kind == id.Kind && listed.Name == id.Name && samePlace {
			return baseIn(forms[0]), true
		}
	}
	return Base{}, false
}
