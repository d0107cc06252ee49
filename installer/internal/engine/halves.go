package engine

import (
	"errors"
	"fmt"
	"maps"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/render"
)

// This file divides the generated values between the two halves of an installation.

// withNote keeps, in the cluster scope, the generated values that its objects depend on, and notes those
// for the other half that both depend on. Which they are shows when each is generated anew.
func withNote(in plan.Input, source *render.Source, desired plan.Desired) plan.Desired {
	if in.Scope != record.ClusterScope {
		return desired
	}
	note := record.Note{Version: in.Goal.Version, Follows: in.Partner.History.LastWhole().Number, Once: object.Object{}}
	for _, o := range desired.Objects {
		if in.Covers(o.ID()) {
			note.Objects = append(note.Objects, o.ID())
		}
	}
	reach := func(once object.Object) (outside, inside bool) {
		other := renderLeniently(in, source, in.Goal.Settings, once)
		for id, o := range byID(desired.Objects) {
			differs := !desired.Standing[id] && !object.Equal(o, other[id])
			outside, inside = outside || differs && in.Covers(id), inside || differs && !in.Covers(id)
		}
		return outside, inside
	}
	own := object.Object{}
	if reachesOutside, _ := reach(nil); reachesOutside {
		for key, value := range desired.Once {
			outside, inside := reach(desired.Once.With(nil, key))
			if outside {
				own[key] = value
			}
			if outside && inside {
				note.Once[key] = value
			}
		}
	}
	desired.Once, desired.Note, desired.Notes = own, in.Goal.Settings.AddTo(in.Target().NoteSecret(note)), ""
	return desired
}

// withValuesOfWholeRun lets the cluster half go on with the generated values of a run of both halves. They come from
// a record that the namespace's users can write, so they may fill the places of generated values, and add nothing.
func withValuesOfWholeRun(in plan.Input, source *render.Source) (plan.Input, error) {
	if in.Scope != record.ClusterScope {
		return in, nil
	}
	if len(in.Request.Regenerate) > 0 {
		return in, errors.New("--regenerate may concern both halves; run it without --scope")
	}
	whole := in.Partner.History.Latest()
	hasWrittenOutside := false
	for _, seen := range in.Objects {
		hasWrittenOutside = hasWrittenOutside || seen.Live.Mark().Install == in.Target().String() && seen.Live.Namespace() != in.Target().Namespace
	}
	if !hasWrittenOutside || !in.RanWholeLast() || whole == nil || len(whole.Once) == 0 {
		return in, nil
	}
	once := object.Object{}
	maps.Copy(once, in.Goal.Once)
	maps.Copy(once, whole.Once)
	desired, err := renderDesired(in, source, once)
	if err != nil {
		return in, err
	}
	if !maps.Equal(placesInScope(in, desired.Objects), placesInScope(in, in.Desired.Objects)) {
		return in, fmt.Errorf("the generated values in the record of namespace %s change more than generated values can; find out who has written it, and run without --scope once it is right", in.Target().Namespace)
	}
	in.Goal.Once, in.Desired = once, desired
	return in, nil
}

func placesInScope(in plan.Input, objects []object.Object) map[object.Place]bool {
	places := map[object.Place]bool{}
	for at := range leavesOf(objects) {
		if in.Covers(at.Object) {
			places[at] = true
		}
	}
	return places
}
