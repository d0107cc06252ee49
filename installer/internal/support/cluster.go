package support

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

const (
	// podsEach bounds the pods of one workload, of which the unready ones come first.
	podsEach = 3
	logLines = 500
)

// AddCluster adds the objects that are not ready, the pods of every workload and hook with their logs, and the events of all those.
func (r *Report) AddCluster(ctx context.Context) {
	var live []object.Object
	for _, seen := range r.plan.Objects {
		if seen.Live != nil && !seen.Live.Traits().HoldsKeys {
			live = append(live, seen.Live)
		}
	}
	pods := make([][]object.Object, len(live))
	_ = parallel.Each(len(live), kube.InFlight/4, func(i int) error {
		if health.Of(live[i]).State != health.Ready {
			r.addObject(live[i])
		}
		pods[i] = r.addPods(ctx, live[i])
		return nil
	})
	r.mask = health.Explainer{Client: r.client, Mask: r.mask}.MaskFor(ctx, slices.Concat(append(pods, live)...)...)
	r.addEvents(ctx, live)
}

func (r *Report) addObject(o object.Object) {
	shown := o.With(nil, "metadata", "managedFields").WithAnnotation(object.LastAppliedAnnotation, "")
	r.AddYAML(path.Join("objects", o.Namespace(), o.ID().Kind, o.Name()+".yaml"), shown)
}

func (r *Report) addPods(ctx context.Context, workload object.Object) []object.Object {
	all, err := health.PodsOf(ctx, r.client, workload)
	if err != nil {
		r.AddProblem("the pods of "+workload.ID().String(), err)
	}
	isReady := func(pod object.Object) bool { return pod.Holds("Ready") }
	pods := slices.DeleteFunc(slices.Clone(all), isReady)
	pods = append(pods, slices.DeleteFunc(all, func(pod object.Object) bool { return !isReady(pod) })...)
	pods = pods[:min(len(pods), podsEach)]
	for _, pod := range pods {
		if !isReady(pod) {
			r.addObject(pod)
		}
		for _, status := range slices.Concat(pod.Maps("status", "initContainerStatuses"), pod.Maps("status", "containerStatuses")) {
			r.addLog(ctx, pod, kube.LogOptions{Container: status.Str("name"), Lines: logLines}, ".log")
			if status.Int("restartCount") > 0 {
				r.addLog(ctx, pod, kube.LogOptions{Container: status.Str("name"), Lines: logLines, Previous: true}, ".previous.log")
			}
		}
	}
	return pods
}

func (r *Report) addLog(ctx context.Context, pod object.Object, opts kube.LogOptions, suffix string) {
	name := path.Join("logs", pod.Namespace(), pod.Name(), opts.Container+suffix)
	if log, err := r.client.Logs(ctx, pod, opts); err != nil {
		r.AddProblem(name, err)
	} else {
		r.AddText(name, log)
	}
}

// addEvents goes by names, which begin with a workload's own for its ReplicaSets, Jobs and pods, also those that are gone.
func (r *Report) addEvents(ctx context.Context, objects []object.Object) {
	names := map[string][]string{}
	for _, o := range objects {
		if o.Namespace() != "" {
			names[o.Namespace()] = append(names[o.Namespace()], o.Name())
		}
	}
	var lines []string
	for namespace, ours := range names {
		events, err := r.client.List(ctx, kube.Events.In(namespace), kube.ListOptions{})
		if err != nil {
			r.AddProblem("the events of namespace "+namespace, err)
		}
		for _, event := range events {
			about := event.Map("involvedObject")
			if slices.ContainsFunc(ours, func(name string) bool { return strings.Contains(about.Str("name"), name) }) {
				lines = append(lines, fmt.Sprintf("%s %s %s/%s/%s %s: %s\n", health.EventTime(event), event.Str("type"),
					about.Str("kind"), namespace, about.Str("name"), event.Str("reason"), event.Str("message")))
			}
		}
	}
	slices.Sort(lines)
	r.AddText("events.txt", strings.Join(lines, ""))
}
