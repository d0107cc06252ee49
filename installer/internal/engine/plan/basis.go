package plan

import (
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// basis is an Input with the indexes that deciding one object needs. A plan keeps it, so that an
// object that has moved on can be decided again from the same facts.
type basis struct {
	Input
	// entries holds what each of the current revisions lists, by revision.
	entries map[int]map[object.ID]*record.Entry
	// partnersEntries is the same for the other half's record.
	partnersEntries map[int]map[object.ID]*record.Entry
	// otherHalf lists the bundle's objects that the scope leaves out.
	otherHalf []object.ID
	// tracked holds the objects that the bundle holds or the record lists.
	tracked map[object.ID]bool
	// wanted holds those that the bundle holds.
	wanted map[object.ID]bool
	// definitions are the bundle's CRDs, by the kind that each defines.
	definitions map[object.Type]object.Object
	// sources is what the objects that the run takes over came from. It is nil if there are none.
	sources *adopt.Sources
}

func newBasis(in Input) basis {
	b := basis{
		Input: in, entries: map[int]map[object.ID]*record.Entry{}, tracked: map[object.ID]bool{}, wanted: map[object.ID]bool{},
		definitions: definitionsAmong(in.Desired.Objects),
	}
	b.narrowToScope()
	for _, o := range b.Desired.Objects {
		b.tracked[o.ID()], b.wanted[o.ID()] = true, true
	}
	for _, r := range in.History.Current() {
		b.entries[r.Number] = r.ByID()
		for id := range b.entries[r.Number] {
			b.tracked[id] = true
		}
	}
	b.partnersEntries = map[int]map[object.ID]*record.Entry{}
	for _, r := range b.partnersRevisions() {
		b.partnersEntries[r.Number] = r.ByID()
		maps.DeleteFunc(b.partnersEntries[r.Number], func(id object.ID, _ *record.Entry) bool { return !b.sharesWithPartner(id) })
		for id := range b.partnersEntries[r.Number] {
			b.tracked[id] = true
		}
	}
	return b
}

// subjects lists the bundle's objects, those that only the record lists, and the target namespace.
func (b *basis) subjects() []Subject {
	var all []Subject
	listed := map[object.ID]bool{}
	for _, manifest := range b.Desired.Objects {
		all = append(all, b.subjectOf(manifest))
		listed[manifest.ID()] = true
	}
	bundleHoldsHome := listed[b.homeID()]
	addDropped := func(r *record.Revision, counts func(object.ID) bool) {
		for _, e := range r.Entries {
			if id := e.Manifest.ID(); !listed[id] && counts(id) {
				dropped := Subject{ID: id, Journal: b.History.Replacements[id]}
				dropped.Resource, dropped.Served = b.API.Nearest(e.Manifest.GVK())
				all, listed[id] = append(all, dropped), true
			}
		}
	}
	for _, r := range slices.Backward(b.History.Current()) {
		addDropped(r, b.Covers)
	}
	for _, r := range b.partnersRevisions() {
		addDropped(r, b.sharesWithPartner)
	}
	if !bundleHoldsHome {
		all = append(all, b.implicitHome())
	}
	return all
}

func (b *basis) subjectOf(manifest object.Object) Subject {
	s := Subject{ID: manifest.ID(), Manifest: manifest, Journal: b.History.Replacements[manifest.ID()]}
	if s.Resource, s.Served = b.API.Find(manifest.GVK()); !s.Served {
		s.Resource = b.plannedResource(manifest)
		s.Provided = s.Resource.Plural == "" && slices.Contains(b.Desired.Provides, s.ID.Type())
	}
	return s
}

func (b *basis) ours(live object.Object) bool { return live.Mark().Install == b.Installation.String() }

// entryOf is what an object came from: the last completed revision, unless its mark names a later one.
func (b *basis) entryOf(id object.ID, live object.Object) *record.Entry {
	if e := b.partnersEntry(id, live); e != nil && b.byPartner(live) {
		return e
	}
	if e := b.entries[live.Mark().Revision][id]; e != nil && b.ours(live) {
		return e
	}
	for _, r := range b.History.Current() {
		if e := b.entries[r.Number][id]; e != nil {
			return e
		}
	}
	return b.partnersEntry(id, nil)
}

// serverMinor is the 34 of Kubernetes 1.34.
func (b *basis) serverMinor() uint64 { return b.API.Number().Minor() }
