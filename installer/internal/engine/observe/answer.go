package observe

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// Answer asks the cluster the questions of a plan.
func (o Observer) Answer(ctx context.Context, questions []snapshot.Question) (snapshot.Answers, error) {
	answers := snapshot.Answers{}
	// Several objects may have asked the same.
	questions = slices.DeleteFunc(slices.Clone(questions), func(q snapshot.Question) bool {
		_, isRepeated := answers[q.Key()]
		answers[q.Key()] = nil
		return isRepeated
	})
	found := make([]any, len(questions))
	err := parallel.Each(len(questions), kube.InFlight/4, func(i int) (err error) {
		found[i], err = o.answer(ctx, questions[i])
		return err
	})
	for i, q := range questions {
		answers[q.Key()] = found[i]
	}
	return answers, cmp.Or(err, context.Cause(ctx))
}

func (o Observer) answer(ctx context.Context, question snapshot.Question) (any, error) {
	switch q := question.(type) {
	case snapshot.DryRun:
		return snapshot.DryRunAnswer{Manifest: q.Manifest, Result: o.dryRun(ctx, q)}, nil
	case snapshot.Trial:
		return o.failingWebhook(ctx, q), nil
	case snapshot.OtherRecord:
		history, err := record.NewStore(o.Client, q.Installation).Load(ctx)
		if err != nil {
			history = nil
		}
		return snapshot.RecordAnswer{History: history, Problem: problem(err)}, nil
	case snapshot.HelmRelease:
		stored, err := o.HelmRelease(ctx, q.Release, false)
		return snapshot.HelmAnswer{Stored: stored, Problem: problem(err)}, nil
	case snapshot.Contents:
		return o.contents(ctx, q)
	case snapshot.RunningPods:
		return o.runningPods(ctx, q.Namespace)
	case snapshot.Claims:
		return o.claims(ctx, q.Namespace)
	case snapshot.Growth:
		return o.growth(ctx, q)
	case snapshot.DataOwners:
		return o.dataOwners(ctx, q.Namespace)
	case snapshot.ClusterWebhooks:
		return o.webhooks(ctx), nil
	case snapshot.Neighbours:
		return o.neighbours(ctx)
	case snapshot.EarlierRevisions:
		return o.Store().All(ctx)
	default:
		return nil, fmt.Errorf("the cluster cannot answer %T", q)
	}
}

func problem(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// dryRun creates a twin of the object under a generated name, since the object's own is taken.
func (o Observer) dryRun(ctx context.Context, q snapshot.DryRun) object.Object {
	prefix := strings.TrimRight(fmt.Sprintf("%.40s", q.Ref.Name), ".") + "-"
	twin := q.Manifest.With(nil, "metadata", "name").With(prefix, "metadata", "generateName")
	served, err := o.Client.Create(ctx, q.Ref, twin, kube.WriteOptions{DryRun: true, Lenient: true})
	if err != nil {
		return nil
	}
	return served.With(q.Ref.Name, "metadata", "name").With(q.Manifest.Get("metadata", "generateName"), "metadata", "generateName")
}

func (o Observer) failingWebhook(ctx context.Context, q snapshot.Trial) string {
	ctx, _ = kube.Probing(ctx)
	ref, opts := q.Collection.At(q.Collection.Namespace, q.Object.Name()), kube.WriteOptions{DryRun: true, Lenient: true, Discard: true}
	var err error
	switch q.Operation {
	case "CREATE":
		_, err = o.Client.Create(ctx, ref, q.Object, opts)
	case "UPDATE":
		_, err = o.Client.Patch(ctx, ref, types.MergePatchType, object.Object{}, opts)
	default:
		err = o.Client.Delete(ctx, ref, kube.DeleteOptions{DryRun: true})
	}
	if name, hasFailed := kube.FailedWebhook(err); hasFailed {
		return name
	}
	return ""
}

// neighbours looks in our own namespace alone if it must. Whoever may not look into others may not delete a CRD either.
func (o Observer) neighbours(ctx context.Context) ([]record.Installation, error) {
	others, err := o.Store().Others(ctx, "")
	if kube.Code(err) == http.StatusForbidden {
		return o.Store().Others(ctx, o.Store().Namespace)
	}
	return others, err
}

func (o Observer) contents(ctx context.Context, q snapshot.Contents) (snapshot.ContentsAnswer, error) {
	var found snapshot.ContentsAnswer
	err := o.Client.Pages(ctx, q.Collection, kube.ListOptions{MetadataOnly: true}, func(page []object.Object, _ bool) error {
		for _, item := range page {
			found.Items = append(found.Items, snapshot.ItemOf(item))
		}
		return nil
	})
	switch {
	case err == nil || kube.Code(err) == http.StatusNotFound:
	case kube.ConversionFailed(err):
		found.ConversionDown = true
	case kube.Code(err) == http.StatusForbidden:
		found.Denied = err.Error()
	default:
		return found, fmt.Errorf("counting what goes with %s: %w", q.Of, err)
	}
	return found, nil
}

func (o Observer) runningPods(ctx context.Context, namespace string) (snapshot.PodsAnswer, error) {
	var found snapshot.PodsAnswer
	err := o.Client.Pages(ctx, kube.Pods.In(namespace), kube.ListOptions{}, func(page []object.Object, _ bool) error {
		for _, pod := range page {
			if !pod.Terminating() && !pod.PodFinished() {
				found.Pods = append(found.Pods, snapshot.PodUse{Makers: pod.Makers(), Needs: pod.PodNeeds()})
			}
		}
		return nil
	})
	if kube.Code(err) == http.StatusForbidden {
		return snapshot.PodsAnswer{Denied: true}, nil
	}
	return found, err
}

// webhooks finds none for a user who may not list them. That user's application can register none either.
func (o Observer) webhooks(ctx context.Context) []object.Webhook {
	resources := []kube.Resource{kube.MutatingWebhooks, kube.ValidatingWebhooks}
	lists := make([][]object.Object, len(resources))
	_ = parallel.Each(len(resources), len(resources), func(i int) error {
		lists[i], _ = o.Client.List(ctx, resources[i].In(""), kube.ListOptions{})
		return nil
	})
	var found []object.Webhook
	for _, configuration := range slices.Concat(lists...) {
		found = append(found, configuration.Webhooks()...)
	}
	return found
}
