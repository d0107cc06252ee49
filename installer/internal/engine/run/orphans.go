package run

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// orphan is something that a workload has left behind when it was deleted around its pods.
type orphan struct {
	resource kube.Resource
	object.Object
}

// orphanTag is the value of object.OrphanLabel for what a workload has left behind.
func orphanTag(id object.ID) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(id.Ref()))) }

func (r *run) listDependents(ctx context.Context, s *plan.Step, selector string) ([]orphan, error) {
	var found []orphan
	for _, resource := range kube.DependentsOf(s.ID) {
		items, err := r.client.List(ctx, resource.In(s.ID.Namespace), kube.ListOptions{Labels: selector, MetadataOnly: true})
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			if !item.Terminating() {
				found = append(found, orphan{resource, item})
			}
		}
	}
	return found, nil
}

// orphans lists what the step's replacements, in this run or an earlier one, have tagged.
func (r *run) orphans(ctx context.Context, s *plan.Step) ([]orphan, error) {
	return r.listDependents(ctx, s, object.OrphanLabel+"="+orphanTag(s.ID))
}

// gatherOrphans tags what the old workload left, and labels it for its successor: a new
// StatefulSet or DaemonSet must adopt the pods. A new Deployment must not adopt the
// ReplicaSets, or it would stop their pods while a Service still needs them.
func (r *run) gatherOrphans(ctx context.Context, s *plan.Step) error {
	if !s.LeavesDependents() || s.Journal.Old.Selector() == nil {
		return nil
	}
	left, err := r.listDependents(ctx, s, s.Journal.Old.Selector().String()+",!"+object.OrphanLabel)
	if err != nil {
		return err
	}
	left = slices.DeleteFunc(left, func(o orphan) bool { return o.Controller() != nil })
	tagged, err := r.orphans(ctx, s)
	if err != nil {
		return err
	}
	all := append(left, tagged...)
	return parallel.Each(len(all), kube.InFlight, func(i int) error {
		labels := object.Object{}
		if s.ID.Traits().Overlaps {
			for key := range all[i].Labels() {
				labels[key] = nil
			}
		} else {
			for key, value := range s.Result.Intent.PodLabels() {
				labels[key] = value
			}
		}
		labels[object.OrphanLabel] = orphanTag(s.ID)
		return r.relabel(ctx, all[i], labels)
	})
}

func (r *run) relabel(ctx context.Context, o orphan, labels object.Object) error {
	_, err := r.client.Set(ctx, o.resource, o.Object, labels, "metadata", "labels")
	if kube.Code(err) == http.StatusNotFound {
		return nil
	}
	return err
}

func (r *run) untagOrphans(ctx context.Context, all []orphan) error {
	return parallel.Each(len(all), kube.InFlight, func(i int) error {
		return r.relabel(ctx, all[i], object.Object{object.OrphanLabel: nil})
	})
}

// deleteOrphans goes by the UID alone: what decides is the tag, and their controllers write to them all the time.
func (r *run) deleteOrphans(ctx context.Context, all []orphan) error {
	return parallel.Each(len(all), kube.InFlight, func(i int) error {
		return r.client.Delete(ctx, all[i].resource.Of(all[i].Object), kube.DeleteOptions{UID: all[i].UID()})
	})
}
