package health

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

const (
	maxPods   = 3
	maxEvents = 5
	logLines  = 20
)

// Explanation is why an object is not ready.
type Explanation struct {
	// Lines are the reasons, recent events and log lines of the object and its pods. A pod's are indented.
	Lines []string
	// Remedy is what to do, or "" if it may only take more time.
	Remedy string
	// Hopeless is set if its pods are refused, or the newest one crashes or cannot start.
	Hopeless bool
}

// Explainer finds out why objects are not ready.
type Explainer struct {
	Client *kube.Client
	// Mask hides the application's Secrets in what the cluster says. Unless ShowSecrets is set,
	// so are the others that a pod reads.
	Mask        object.Mask
	ShowSecrets bool

	// isBrief leaves out pods that are merely starting, and all but some lines of a log.
	isBrief       bool
	briefLogLines int
}

// Explain looks at an object's events and at its unready pods.
func (e Explainer) Explain(ctx context.Context, o object.Object) Explanation {
	pods := unreadyPods(ctx, e.Client, o)
	pods = pods[:min(len(pods), maxPods)]
	if e.isBrief && len(pods) > 1 {
		telling := max(0, slices.IndexFunc(pods, func(pod object.Object) bool { return !troubleOf(pod).isAny(starts) }))
		pods = pods[telling : telling+1]
	}
	e.Mask = e.MaskFor(ctx, pods...)

	var lines []string
	if failure := o.Condition("ReplicaFailure"); failure != nil {
		lines = append(lines, e.quote(failure.Str("message")))
	}
	events := e.warningEvents(ctx, o)
	if o.Type() != object.Pod {
		lines = append(lines, e.describeEvents(events, "")...)
	}
	for _, pod := range pods {
		lines = append(lines, e.explainPod(ctx, pod)...)
	}
	if o.Type() == object.Claim && o.Str("status", "phase") == "Pending" {
		return e.explainClaim(ctx, o)
	}
	if sidecars := e.sidecarsOf(ctx, o); len(sidecars) > 0 {
		line := fmt.Sprintf("%s has finished its work, and the sidecar %s keeps its pod running", o.ID(), strings.Join(sidecars, ", "))
		return Explanation{Lines: []string{line}, Remedy: fmt.Sprintf("turn off the injection of sidecars for its pods, with values or %s", option.Patches)}
	}
	lastCreateFailed := len(events) > 0 && events[len(events)-1]["reason"] == "FailedCreate"
	isRefused := o.Holds("ReplicaFailure") || len(pods) == 0 && lastCreateFailed
	keepsFailing := len(pods) > 0 && troubleOf(pods[0]).isAny(cannotStart, crashes) && !o.Traits().RunsToCompletion
	remedy := remedyFor(o, pods, isRefused)
	if remedy == "" && slices.ContainsFunc(lines, lacksVolume.MatchString) {
		remedy = "its pods cannot mount a volume: create what it names"
	}
	return Explanation{Lines: lines, Remedy: remedy, Hopeless: o.Holds("ReplicaFailure") || keepsFailing}
}

// holdsUp matches the reasons of the warnings that keep a pod from getting ready.
var holdsUp = regexp.MustCompile(`^(Failed|Unhealthy|NetworkNotReady)`)

var lacksVolume = regexp.MustCompile(`FailedMount: .* not found`)

// MaskFor is the mask for what some pods say.
func (e Explainer) MaskFor(ctx context.Context, pods ...object.Object) object.Mask {
	if e.ShowSecrets {
		return object.Mask{}
	}
	var refs []kube.Ref
	for _, pod := range pods {
		for _, id := range pod.PodInputs() {
			if id.Traits().HoldsSecrets {
				refs = append(refs, kube.Secrets.At(id.Namespace, id.Name))
			}
		}
	}
	mask := e.Mask
	for _, read := range e.Client.GetAll(ctx, refs) {
		mask = mask.With(read.Object)
	}
	return mask
}

func (e Explainer) quote(text string) string { return english.OneLine(e.Mask.Hide(text)) }

func (e Explainer) explainPod(ctx context.Context, pod object.Object) []string {
	t := troubleOf(pod)
	t.detail = e.quote(t.detail)
	events := e.warningEvents(ctx, pod)
	if e.isBrief {
		events = slices.DeleteFunc(events, func(event object.Object) bool { return !holdsUp.MatchString(event.Str("reason")) })
	}
	lines := append([]string{fmt.Sprintf("%s: %s", pod.ID(), t)}, e.describeEvents(events, "  ")...)
	switch isStarting := t.isAny(starts); {
	case e.isBrief && isStarting && len(lines) == 1:
		return nil
	case e.isBrief && !isStarting:
		lines = lines[:1] // its events say the same
	}
	if t.reason == "Unschedulable" {
		lines = append(lines, e.explainClaims(ctx, pod)...)
	}
	if t.container == "" || e.isBrief && !t.isAny(crashes) {
		return lines
	}
	if log, err := e.Client.Logs(ctx, pod, kube.LogOptions{Container: t.container, Lines: logLines}); err == nil {
		all := slices.Collect(strings.Lines(e.Mask.Hide(log)))
		if e.isBrief {
			all = all[max(0, len(all)-e.briefLogLines):]
		}
		for _, line := range all {
			lines = append(lines, "  log: "+strings.TrimRight(line, "\r\n"))
		}
	}
	return lines
}

// warningEvents lists an object's latest, the oldest first.
func (e Explainer) warningEvents(ctx context.Context, o object.Object) []object.Object {
	return e.events(ctx, o, "type=Warning,")
}

func (e Explainer) events(ctx context.Context, o object.Object, fields string) []object.Object {
	all, _ := e.Client.List(ctx, kube.Events.In(o.Namespace()), kube.ListOptions{Fields: fields + "involvedObject.uid=" + o.UID()})
	slices.SortStableFunc(all, func(a, b object.Object) int { return cmp.Compare(EventTime(a), EventTime(b)) })
	return all[max(0, len(all)-maxEvents):]
}

// EventTime is when an event last occurred.
func EventTime(event object.Object) string {
	return cmp.Or(event.Str("lastTimestamp"), event.Str("eventTime"))
}

func (e Explainer) describeEvents(events []object.Object, indent string) []string {
	var lines []string
	for _, event := range events {
		lines = append(lines, fmt.Sprintf("%sevent: %s: %.400s", indent, event.Str("reason"), e.quote(event.Str("message"))))
	}
	return lines
}

// remedyFor says what may help where more time will not. pods are the unready ones, the newest first.
func remedyFor(o object.Object, pods []object.Object, isRefused bool) string {
	var newest trouble
	if len(pods) > 0 {
		newest = troubleOf(pods[0])
	}
	correct := fmt.Sprintf("correct that in the cluster, or with values, %s or another version", option.Patches)
	var remedy string
	switch {
	case isRefused:
		remedy = "its pods are refused: " + correct
	case newest.isAny(crashes):
		remedy = "its pods fail: find the cause in the log, and " + correct
	case newest.isAny(cannotStart):
		remedy = "its pods cannot start: " + correct
	case newest.isAny(cannotPull):
		remedy = fmt.Sprintf("its image cannot be pulled: check the name, %s and %s", option.Registry, option.PullSecret)
	case newest.reason == "Unschedulable":
		remedy = "no node takes its pods: make room, bind their claims, or ask for less"
	case o.Holds("Stalled"):
		remedy = "its controller has given up: " + correct
	case o.Get("spec", "suspend") == true:
		remedy = "it is suspended: set spec.suspend to false"
	}
	if hold := o.Hold(); hold != "" && len(pods) > 0 {
		remedy = strings.TrimPrefix(fmt.Sprintf("%s; it %s, so a new template needs this too: %s", remedy, hold, Release(o)), "; ")
	}
	return remedy
}
