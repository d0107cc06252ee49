package check

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/fit"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file asks whether the run's pods can be scheduled.

func (c checker) scheduling(ctx context.Context) []finding.Finding {
	const question = "whether the pods can be scheduled"
	starting := c.StepsWhere(c.startsPods)
	if len(starting) == 0 {
		return nil
	}
	var nodes []*corev1.Node
	err := c.client.Pages(ctx, kube.Nodes.In(""), kube.ListOptions{PageSize: nodesPerPage}, func(items []object.Object, _ bool) error {
		for _, item := range items {
			nodes = append(nodes, typed[corev1.Node](object.Object{"spec": item["spec"]}.With(item.Name(), "metadata", "name").
				With(item.Get("metadata", "labels"), "metadata", "labels").With(item.Get("status", "allocatable"), "status", "allocatable")))
		}
		return nil
	})
	if err == nil && len(nodes) == 0 {
		err = errors.New("the cluster has no nodes")
	}
	if err != nil {
		return append(unknown(question, err), c.stuckRollouts(ctx, starting, nil)...)
	}
	workloads := c.workloadsOf(ctx, starting)
	site := fit.NewSite(workloads, c.outgoing())
	meanwhile, lingering := c.siteDuringWaits(workloads)
	for _, node := range nodes {
		site.AddNode(node)
		if len(lingering) > 0 {
			meanwhile.AddNode(node)
		}
	}
	var found []finding.Finding
	if site.NeedsPods() {
		if err := c.addPods(ctx, site, meanwhile); err != nil {
			found = unknown("how much room other pods leave", err)
		}
	}
	misfits := site.Misfits()
	for _, m := range misfits {
		found = append(found, misfit(m.ID, "%s", m.Cause).WithRemedy("%s", c.remedyFor(m)))
	}
	if len(misfits) == 0 && len(lingering) > 0 {
		for _, m := range meanwhile.Misfits() {
			f := misfit(m.ID, "%s; %s goes only after the run has waited for the new pods", m.Cause, english.Some(lingering, namesShown))
			found = append(found, f.WithRemedy("make room, or scale that down first"))
		}
	}
	return append(found, c.stuckRollouts(ctx, starting, site)...)
}

// siteDuringWaits is for the workloads that the run waits for, beside the lingering ones that it prunes afterwards.
func (c checker) siteDuringWaits(workloads []fit.Workload) (site *fit.Site, lingering []string) {
	outgoing := slices.DeleteFunc(c.outgoing(), func(o fit.Outgoing) bool {
		s := c.Step(o.ID)
		lingers := s != nil && s.IsDropped() && s.Stage > stage.ReadyHooks
		if lingers {
			lingering = append(lingering, o.ID.String())
		}
		return lingers
	})
	awaited := sets.New[object.ID]()
	for _, wave := range c.Waves {
		for _, operation := range wave.Operations {
			if wait, isWait := operation.(op.AwaitReady); isWait && len(lingering) > 0 {
				for _, s := range wait.Steps {
					awaited.Insert(s.ID)
				}
			}
		}
	}
	return fit.NewSite(slices.DeleteFunc(slices.Clone(workloads), func(w fit.Workload) bool { return !awaited.Has(w.ID) }), outgoing), lingering
}

// nodesPerPage is small, since a node's status lists its images.
const nodesPerPage = 250

// typed leaves out whatever does not convert, which only makes a pod easier to place.
func typed[T any](o object.Object) *T {
	var converted T
	_ = json.Unmarshal(object.JSON(o), &converted)
	return &converted
}

func (c checker) addPods(ctx context.Context, sites ...*fit.Site) error {
	running := kube.ListOptions{Fields: "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"}
	return c.client.Pages(ctx, kube.Pods.In(""), running, func(items []object.Object, _ bool) error {
		for _, item := range items {
			pod := typed[corev1.Pod](item.With(nil, "status").With(nil, "metadata", "managedFields"))
			for _, site := range sites {
				site.AddPod(pod)
			}
		}
		return nil
	})
}

func (c checker) workloadsOf(ctx context.Context, steps []*plan.Step) []fit.Workload {
	classes, err := c.afterRun(ctx, object.PriorityClass)
	var all []fit.Workload
	for _, s := range steps {
		merged := s.Result.Merged
		w := fit.Workload{
			ID: s.ID, Pod: typed[corev1.Pod](merged.SamplePod()), Count: 1, IsDaemon: s.ID.Type() == object.DaemonSet,
			Lasts: s.ID.Traits().Replicated && !merged.IsHook(), Surges: surges(s), Platforms: c.platformsOf(merged),
		}
		if s.ID.Traits().Replicated {
			w.Count = merged.WantedPods()
		}
		w.Priority = priorityOf(w.Pod, classes, err == nil)
		if isScheduledByDefault := w.Pod.Spec.NodeName == "" && cmp.Or(w.Pod.Spec.SchedulerName, corev1.DefaultSchedulerName) == corev1.DefaultSchedulerName; isScheduledByDefault {
			all = append(all, w)
		}
	}
	return all
}

// priorityOf takes a class that cannot be read for the highest.
func priorityOf(pod *corev1.Pod, classes []object.Object, areKnown bool) int32 {
	name := pod.Spec.PriorityClassName
	for _, class := range classes {
		if class.Name() == name || name == "" && class["globalDefault"] == true {
			return int32(class.Int("value"))
		}
	}
	if name != "" && !areKnown {
		return math.MaxInt32
	}
	return 0
}

// platformsOf is only of use if the nodes get the installer's own copies of the images.
func (c checker) platformsOf(workload object.Object) [][]string {
	mirror := c.Goal.Settings.Mirror()
	if mirror.Registry == "" {
		return nil
	}
	images := sets.New[string]()
	for _, container := range workload.Containers() {
		images.Insert(container.Str("image"))
	}
	var all [][]string
	for _, ref := range c.Desired.Images {
		platforms := c.Request.HeldImages[ref.String()]
		if len(platforms) > 0 && images.Has(mirror.Move(ref).String()) {
			all = append(all, platforms)
		}
	}
	return all
}

func (c checker) outgoing() []fit.Outgoing {
	var all []fit.Outgoing
	for _, s := range c.Steps {
		if s.Live != nil && s.Live.PodSpecPath() != nil && (s.Writes() || c.startsPods(s)) && s.Live.Selector() != nil {
			all = append(all, fit.Outgoing{ID: s.ID, Selector: s.Live.Selector()})
		}
	}
	return all
}

// surges reports whether a Deployment's rollout keeps all of its old pods until a new one is ready.
func surges(s *plan.Step) bool {
	strategy := s.Result.Merged.Map("spec", "strategy")
	if s.ID.Type() != object.Deployment || !s.ChangesPods() || !s.Live.HasReadyPods() || strategy.Str("type") == "Recreate" {
		return false
	}
	count := func(field string, roundUp bool) int {
		given := intstr.Parse(fmt.Sprint(cmp.Or(strategy.Get("rollingUpdate", field), any("25%"))))
		scaled, _ := intstr.GetScaledValueFromIntOrPercent(&given, int(s.Result.Merged.WantedPods()), roundUp)
		return scaled
	}
	return count("maxUnavailable", false) == 0 && count("maxSurge", true) > 0 && s.Result.Merged.WantedPods() >= s.Live.WantedPods()
}

var (
	placementKey = regexp.MustCompile(`(?i)(nodeSelector|tolerations)(\.|$)`)
	resourcesKey = regexp.MustCompile(`(?i)resources(Preset|\.requests\..*)?$`)
	replicasKey  = regexp.MustCompile(`(?i)replica(s|Count)$`)
	strategyKey  = regexp.MustCompile(`(?i)strategy(\.type|\.rollingUpdate\.maxUnavailable)?$`)
)

func (c checker) remedyFor(m fit.Misfit) string {
	s := c.Step(m.ID)
	switch {
	case s == nil:
		return "add nodes, or ask for less with " + valuesOrPatch
	case m.Kind == fit.Placement:
		return "provide such a node, or change where its pods may run with " + c.valuesNamedLike(s, placementKey)
	case m.Kind == fit.Resources:
		return "make room, or ask for less with " + c.valuesNamedLike(s, resourcesKey)
	case m.Kind == fit.Spread:
		return "add nodes, or ask for fewer pods with " + c.valuesNamedLike(s, replicasKey)
	}
	return "make room, or let an old pod go first with " + c.valuesNamedLike(s, strategyKey)
}

// stuckRollouts finds the new pods that would wait for a claim which the old ones keep. site is nil if the nodes are not known.
func (c checker) stuckRollouts(ctx context.Context, steps []*plan.Step, site *fit.Site) []finding.Finding {
	var found []finding.Finding
	for _, s := range steps {
		if !surges(s) {
			continue
		}
		for _, id := range s.Result.Merged.NamedClaims() {
			if !slices.Contains(s.Live.NamedClaims(), id) {
				continue
			}
			claim, _ := c.client.Get(ctx, kube.Claims.At(id.Namespace, id.Name))
			mayGoElsewhere := site != nil && site.Eligible(s.ID) > 1 && s.Result.Merged.PodTemplate().Get("spec", "affinity", "podAffinity") == nil
			if slices.Contains(claim.Strings("spec", "accessModes"), "ReadWriteOncePod") || claim.HasSingleWriter() && mayGoElsewhere && !c.isOfOneNode(ctx, claim) {
				f := misfit(s.ID, "its rolling update may never finish: %s is %s, and the old pod keeps it until the new one is ready", id, strings.Join(claim.Strings("spec", "accessModes"), ", "))
				found = append(found, f.WithRemedy("set its strategy to Recreate with %s", c.valuesNamedLike(s, strategyKey)))
			}
		}
	}
	return found
}

// isOfOneNode reports whether a claim's volume draws each pod to the same node, or needs no attaching.
func (c checker) isOfOneNode(ctx context.Context, claim object.Object) bool {
	name := claim.Str("spec", "volumeName")
	if name == "" {
		return false
	}
	volume, _ := c.client.Get(ctx, kube.Volumes.At("", name))
	spec := volume.Map("spec")
	return spec["local"] != nil || spec["hostPath"] != nil || spec["nfs"] != nil || bytes.Contains(object.JSON(spec["nodeAffinity"]), []byte("hostname"))
}
