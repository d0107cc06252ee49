package plan

import (
	"cmp"

	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/object"
)

// spareWhatIsRequired keeps each dropped object without which a pod template that stays could not start a pod.
func spareWhatIsRequired(d *draft) {
	dropped := d.StepsWhere(func(s *Step) bool {
		return s.IsDropped() && s.Live != nil && !s.ID.IsNamespace() && s.Removal.Retention != decide.RetainNothing
	})
	if len(dropped) == 0 {
		return
	}
	requiredBy := map[object.ID]object.ID{}
	note := func(workload object.Object) {
		for _, id := range workload.PodRequirements() {
			requiredBy[id] = cmp.Or(requiredBy[id], workload.ID())
		}
	}
	for _, s := range d.Steps {
		isWanted := !s.IsDropped() && !s.Manifest.IsHook()
		if isWanted || s.IsDropped() && s.Reason == decide.Retained {
			note(s.After())
		}
	}
	for _, hook := range d.hooks {
		if !hook.Manifest.IsOfInstallAlone() {
			note(hook.Manifest)
		}
	}
	for _, s := range dropped {
		isToGo := s.Action == decide.Delete || s.Reason == decide.InUse
		s.Removal.RequiredBy = requiredBy[s.ID]
		if isToGo && s.Removal.RequiredBy != (object.ID{}) {
			d.decide(s)
		}
	}
}
