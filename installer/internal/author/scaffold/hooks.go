package scaffold

import (
	"slices"
	"strconv"
	"strings"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/chart"
	"github.com/davit/davit/installer/internal/source/document"
)

// This file makes Helm's hooks ours.

// helmEvents are Helm's hook events that have an equivalent.
var helmEvents = map[string]object.HookEvent{
	"pre-install": object.PreInstall, "post-install": object.PostInstall,
	"pre-upgrade": object.PreUpgrade, "post-upgrade": object.PostUpgrade,
	"pre-delete": object.PreUninstall, "test": object.Test, "test-success": object.Test,
}

const (
	helmWeight       = object.HelmHookAnnotation + "-weight"
	helmDeletePolicy = object.HelmHookAnnotation + "-delete-policy"
)

// convertHook returns the object as davit wants it, or nil if it is to be dropped.
func (a *addition) convertHook(m document.Manifest) object.Object {
	o := m.Object
	if o.HelmKeeps() {
		o = o.WithAnnotation(object.KeepAnnotation, "true")
	}
	if len(o.HelmHooks()) == 0 {
		return o
	}
	var events []object.HookEvent
	var lost []string
	for _, event := range o.HelmHooks() {
		if ours, ok := helmEvents[event]; ok {
			events = append(events, ours)
		} else {
			lost = append(lost, event)
		}
	}
	o = o.WithAnnotation(object.HelmHookAnnotation, "").WithAnnotation(helmWeight, "").WithAnnotation(helmDeletePolicy, "")
	switch {
	case len(events) == 0:
		a.warn(m, "is a Helm hook (%s) that has no equivalent, and is dropped", strings.Join(lost, ", "))
		return nil
	case o.Traits().HoldsOthers && !slices.Equal(events, []object.HookEvent{object.Test}):
		return o // CRDs and namespaces are in place before any hook runs, and must be kept up to date
	case len(lost) > 0:
		a.warn(m, "will not run at %s, which has no equivalent", strings.Join(lost, ", "))
	}
	if o.Traits().Binding && strings.Contains(m.Object.Annotation(helmDeletePolicy), string(object.HookSucceeded)) {
		a.warn(m, "was deleted by Helm after its hooks, and now grants its role for as long as the application is installed")
	}
	if o.Traits().RunsAsHook && slices.Contains(events, object.PreUninstall) {
		a.warn(m, "will run at every uninstall; if it destroys data, change %s to %s", object.PreUninstall, object.PrePurge)
	}
	return withWeight(withEvents(o, events), m.Object.HelmHookWeight())
}

// withEvents adds events to a hook. Helm runs post hooks after the wait.
func withEvents(o object.Object, events []object.HookEvent) object.Object {
	var words []string
	for _, event := range slices.Concat(o.Hooks(), events) {
		if !slices.Contains(words, string(event)) {
			words = append(words, string(event))
		}
		if event == object.PostInstall || event == object.PostUpgrade {
			o = o.WithAnnotation(object.HookWhenAnnotation, object.WhenReady)
		}
	}
	return o.WithAnnotation(object.HookAnnotation, strings.Join(words, ","))
}

func withWeight(o object.Object, weight int) object.Object {
	if weight == 0 {
		return o.WithAnnotation(object.HookWeightAnnotation, "")
	}
	return o.WithAnnotation(object.HookWeightAnnotation, strconv.Itoa(weight))
}

func (c *conversion) wasHelmHook() bool { return len(c.Object.HelmHooks()) > 0 }

// joinNamesakes leaves one object of each name. A chart may have a hook once for each event, or as a
// stand-in for an ordinary object, but a version may not.
func (a *addition) joinNamesakes(all []*conversion) error {
	kept := map[object.ID]*conversion{}
	for _, c := range all {
		if c.result == nil {
			continue
		}
		id := c.result.ID()
		first := kept[id]
		switch {
		case first == nil:
			kept[id] = c
		case !first.wasHelmHook() && !c.wasHelmHook(), c.result.PodSpecPath() != nil && !areOneHook(first, c):
			return c.Errorf("duplicate object: %s is also defined at %s", id, first.Position)
		case !c.wasHelmHook():
			a.warn(first.Manifest, "is there both as a Helm hook and at %s; only that one is kept", c.Position)
			kept[id], first.result = c, nil
		case !first.wasHelmHook():
			a.warn(c.Manifest, "is there both as a Helm hook and at %s; only that one is kept", first.Position)
			c.result = nil
		default:
			a.warn(c.Manifest, "is also a Helm hook at %s; only that one is kept, for the events of both", first.Position)
			if len(first.result.Hooks()) > 0 {
				a.joinHooks(first, c)
			}
			c.result = nil
		}
	}
	return nil
}

// joinHooks gives the first hook the events of the second. A hook has one weight for all its events.
func (a *addition) joinHooks(first, second *conversion) {
	first.result = withEvents(first.result, second.result.Hooks())
	kept, other := first.result.HookTurn(), second.result.HookTurn()
	switch {
	case kept == other:
	case first.result.Traits().RunsAsHook:
		a.warn(second.Manifest, "had the weight %d, and now runs in the turn of weight %d; check its order among the other hooks", other, kept)
	default:
		// An account or a Secret must be there before the first hook that needs it, at either event.
		first.result = withWeight(first.result, min(kept, other))
	}
}

// areOneHook reports whether two hooks do the same work.
func areOneHook(a, b *conversion) bool {
	return a.wasHelmHook() && b.wasHelmHook() && object.Equal(a.Object["spec"], b.Object["spec"])
}

// breakTies keeps Helm's order where weights do not give it. Helm runs the hooks of one weight by name
// and kind, and davit runs them together, so if there are any such, each hook gets a weight of its own.
func breakTies(all []*conversion) {
	type turn struct {
		event  object.HookEvent
		weight int
	}
	var hooks []object.Object
	byID := map[object.ID]*conversion{}
	taken, anyTie := map[turn]bool{}, false
	for _, c := range all {
		if !c.wasHelmHook() || len(c.result.Hooks()) == 0 {
			continue
		}
		// Joining may have lowered the weight.
		hook := c.Object.WithAnnotation(helmWeight, strconv.Itoa(c.result.HookTurn()))
		hooks, byID[hook.ID()] = append(hooks, hook), c
		for _, event := range c.result.Hooks() {
			at := turn{event, c.result.HookTurn()}
			anyTie = anyTie || taken[at]
			taken[at] = true
		}
	}
	if !anyTie {
		return
	}
	chart.SortHooks(hooks)
	for i, hook := range hooks {
		c := byID[hook.ID()]
		c.result = withWeight(c.result, i+1)
	}
}
