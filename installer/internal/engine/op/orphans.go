package op

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// orphan is something that a workload leaves behind when it is deleted around its pods.
type orphan struct {
	resource kube.Resource
	object.Object
}

// orphanTag is the value of object.OrphanLabel for what a workload has left behind.
func orphanTag(id object.ID) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(id.Ref()))) }

func listDependents(ctx context.Context, client *kube.Client, s *decide.Step, selector string) ([]orphan, error) {
	var found []orphan
	for _, resource := range kube.DependentsOf(s.ID) {
		items, err := client.List(ctx, resource.In(s.ID.Namespace), kube.ListOptions{Labels: selector, MetadataOnly: true})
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

// orphansOf lists what the step's replacements, in this run or an earlier one, have tagged.
func orphansOf(ctx context.Context, client *kube.Client, s *decide.Step) ([]orphan, error) {
	return listDependents(ctx, client, s, object.OrphanLabel+"="+orphanTag(s.ID))
}

// tagDependents marks what a workload controls, just before it is deleted. Afterwards nothing but a name would tell its
// pods from those of another workload with the same selector, which may be being replaced at the same time.
func tagDependents(ctx context.Context, env *Env, s *decide.Step) error {
	if s.Live.Selector() == nil {
		return nil
	}
	selected, err := listDependents(ctx, env.Client, s, s.Live.Selector().String())
	if err != nil {
		return err
	}
	own := slices.DeleteFunc(selected, func(o orphan) bool { return o.Controller().Str("uid") != s.Live.UID() })
	if !s.ID.Traits().Overlaps || !env.Decider.Inventory.HasRivalFor(s.Live) {
		return relabel(ctx, env.Client, own, func(orphan) object.Object { return object.Object{object.OrphanLabel: orphanTag(s.ID)} })
	}
	// The other Deployment would adopt a ReplicaSet the moment it has no owner, and stop its pods. So these lose their
	// labels first. The ReplicaSet that their Deployment may then still make is not needed.
	setAside, err := orphansOf(ctx, env.Client, s)
	if err != nil || len(setAside) > 0 {
		return err
	}
	return relabel(ctx, env.Client, own, func(o orphan) object.Object { return labelsOfOrphan(s, o) })
}

// gatherOrphans labels what the old workload has left for its successor: a new StatefulSet or DaemonSet must adopt the
// pods. A new Deployment must not adopt the ReplicaSets, or it would stop their pods while a Service still needs them.
func gatherOrphans(ctx context.Context, client *kube.Client, s *decide.Step) error {
	if !s.LeavesDependents() || s.Journal.Old.Selector() == nil {
		return nil
	}
	// Some may have been made since the others were tagged.
	late, err := listDependents(ctx, client, s, s.Journal.Old.Selector().String()+",!"+object.OrphanLabel)
	if err != nil {
		return err
	}
	late = slices.DeleteFunc(late, func(o orphan) bool { return o.Controller() != nil || !isNamedAfter(o, s.ID) })
	tagged, err := orphansOf(ctx, client, s)
	if err != nil {
		return err
	}
	return relabel(ctx, client, append(late, tagged...), func(o orphan) object.Object { return labelsOfOrphan(s, o) })
}

func labelsOfOrphan(s *decide.Step, o orphan) object.Object {
	labels := object.Object{}
	if s.ID.Traits().Overlaps {
		for key := range o.Labels() {
			labels[key] = nil
		}
	} else {
		for key, value := range s.Result.Intent.PodLabels() {
			labels[key] = value
		}
	}
	labels[object.OrphanLabel] = orphanTag(s.ID)
	return labels
}

// isNamedAfter reports whether a controller has named an object after a workload: with one more word, a number or a hash.
func isNamedAfter(o orphan, workload object.ID) bool {
	prefix := cmp.Or(o.Str("metadata", "generateName"), o.Name()[:strings.LastIndex(o.Name(), "-")+1])
	return prefix == workload.Name+"-"
}

func relabel(ctx context.Context, client *kube.Client, all []orphan, labelsFor func(orphan) object.Object) error {
	return parallel.Each(len(all), kube.InFlight, func(i int) error {
		_, err := client.Set(ctx, all[i].resource, all[i].Object, labelsFor(all[i]), "metadata", "labels")
		if kube.Code(err) == http.StatusNotFound {
			return nil
		}
		return err
	})
}

func untagOrphans(ctx context.Context, client *kube.Client, all []orphan) error {
	return relabel(ctx, client, all, func(orphan) object.Object { return object.Object{object.OrphanLabel: nil} })
}

// deleteOrphans goes by the UID alone: what decides is the tag, and their controllers write to them all the time.
func deleteOrphans(ctx context.Context, client *kube.Client, all []orphan) error {
	return parallel.Each(len(all), kube.InFlight, func(i int) error {
		return client.Delete(ctx, all[i].resource.Of(all[i].Object), kube.DeleteOptions{UID: all[i].UID()})
	})
}

// splitByController tells real orphans from what was tagged for a deletion that then did not happen, or has been adopted.
func splitByController(all []orphan) (controlled, free []orphan) {
	for _, o := range all {
		if o.Controller() != nil {
			controlled = append(controlled, o)
		} else {
			free = append(free, o)
		}
	}
	return controlled, free
}
