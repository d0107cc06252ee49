package object

import (
	"slices"
	"strconv"
	"strings"
)

// Annotations that make an object a hook.
const (
	// HookAnnotation lists the events at which the object is created.
	HookAnnotation = "davit/hook"
	// HookWeightAnnotation orders the hooks of one event, the lowest first.
	HookWeightAnnotation = "davit/hook-weight"
	// HookWhenAnnotation, with the value WhenReady, puts a post hook after the wait.
	HookWhenAnnotation = "davit/hook-when"
	WhenReady          = "ready"
	// ChartHookAnnotation is a hook's turn among those of its chart. Rendering sets it, and it makes
	// Helm's annotations count: in a plain manifest they never have. It is part of the stored format.
	ChartHookAnnotation = "davit/chart-hook"
)

// HookEvent is a moment at which hooks run.
type HookEvent string

// The hook events.
const (
	PreInstall   HookEvent = "pre-install"
	PostInstall  HookEvent = "post-install"
	PreUpgrade   HookEvent = "pre-upgrade"
	PostUpgrade  HookEvent = "post-upgrade"
	PreUninstall HookEvent = "pre-uninstall"
	PrePurge     HookEvent = "pre-purge"
	Test         HookEvent = "test"

	// Only a chart has these.
	PreRollback  HookEvent = "pre-rollback"
	PostRollback HookEvent = "post-rollback"
	PreDelete    HookEvent = "pre-delete"
	PostDelete   HookEvent = "post-delete"
)

// OwnEvents are the events that HookAnnotation takes.
var OwnEvents = []HookEvent{PreInstall, PostInstall, PreUpgrade, PostUpgrade, PreUninstall, PrePurge, Test}

var helmEvents = []HookEvent{PreInstall, PostInstall, PreUpgrade, PostUpgrade, PreRollback, PostRollback, PreDelete, PostDelete, Test}

// Hooks is the events at which the object is created.
func (o Object) Hooks() []HookEvent {
	if o.IsChartHook() {
		return o.helmEvents()
	}
	var events []HookEvent
	for _, word := range strings.Fields(strings.ReplaceAll(o.Annotation(HookAnnotation), ",", " ")) {
		events = append(events, HookEvent(word))
	}
	return events
}

// IsChartHook reports whether the object is a hook that a chart has rendered.
func (o Object) IsChartHook() bool { return o.Annotation(ChartHookAnnotation) != "" }

// IsHelmHook reports whether Helm would run the object as a hook.
func (o Object) IsHelmHook() bool {
	events := o.helmEvents()
	return len(events) > 0 && !slices.ContainsFunc(events, func(e HookEvent) bool { return !slices.Contains(helmEvents, e) })
}

func (o Object) helmEvents() []HookEvent {
	var events []HookEvent
	for _, word := range o.HelmHooks() {
		events = append(events, HookEvent(strings.TrimSuffix(word, "-success"))) // the old name of test
	}
	return events
}

// HookTurn orders the hooks of one event. Those of one turn run in parallel.
func (o Object) HookTurn() int {
	annotation := HookWeightAnnotation
	if o.IsChartHook() {
		annotation = ChartHookAnnotation
	}
	turn, _ := strconv.Atoi(o.Annotation(annotation))
	return turn
}

// HelmHookWeight is 0 for a weight that is no number, as in Helm.
func (o Object) HelmHookWeight() int {
	weight, _ := strconv.Atoi(o.Annotation(HelmHookAnnotation + "-weight"))
	return weight
}

// HookOutcome is a word of Helm's delete policies.
type HookOutcome string

// The outcomes.
const (
	HookSucceeded HookOutcome = "hook-succeeded"
	HookFailed    HookOutcome = "hook-failed"
)

// DeletedAfter reports whether a chart's hook asks to be deleted after an outcome. What holds data is spared.
func (o Object) DeletedAfter(outcome HookOutcome) bool {
	policies := strings.Fields(strings.ToLower(strings.ReplaceAll(o.Annotation(HelmHookAnnotation+"-delete-policy"), ",", " ")))
	return o.IsChartHook() && !o.Traits().HoldsData && slices.Contains(policies, string(outcome))
}

// HasFailed reports whether a Job or a Pod has ended in failure.
func (o Object) HasFailed() bool { return o.Holds("Failed") || o.Str("status", "phase") == "Failed" }

// IsHook reports whether the object is created for an event.
func (o Object) IsHook() bool { return len(o.Hooks()) > 0 }

// IsPre reports whether the event comes before the objects are written.
func (e HookEvent) IsPre() bool { return e == PreInstall || e == PreUpgrade || e == PreRollback }

// HasFormOf reports whether two states of an object are for the same of Helm's events, or both for none.
// A chart may render an object once for each event, and once more as an ordinary one.
func (o Object) HasFormOf(other Object) bool { return slices.Equal(o.HelmHooks(), other.HelmHooks()) }

// IsOfInstallAlone reports whether a hook has an event of the install, and none of an upgrade.
func (o Object) IsOfInstallAlone() bool {
	events := o.Hooks()
	isOfInstall := slices.Contains(events, PreInstall) || slices.Contains(events, PostInstall)
	return isOfInstall && !slices.Contains(events, PreUpgrade) && !slices.Contains(events, PostUpgrade)
}
