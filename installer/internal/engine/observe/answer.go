package observe

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// Answer asks the cluster the questions of a plan, and returns their answers along with the known ones.
func Answer(ctx context.Context, client *kube.Client, in record.Installation, known plan.Answers, questions []plan.Question) (plan.Answers, error) {
	a := &answerer{client: client, installation: in, answers: known.Clone()}
	questions = distinct(questions)
	if err := parallel.Each(len(questions), kube.InFlight/4, func(i int) error { return a.answer(ctx, questions[i]) }); err != nil {
		return known, err
	}
	return a.answers, context.Cause(ctx)
}

// distinct drops the questions that several objects have asked. A dry run is only ever asked by one.
func distinct(questions []plan.Question) []plan.Question {
	var kept []plan.Question
	asked := map[plan.Question]bool{}
	for _, q := range questions {
		if _, isDryRun := q.(plan.DryRun); !isDryRun {
			if asked[q] {
				continue
			}
			asked[q] = true
		}
		kept = append(kept, q)
	}
	return kept
}

type answerer struct {
	client       *kube.Client
	installation record.Installation

	mu      sync.Mutex
	answers plan.Answers
}

func note[K comparable, V any](a *answerer, answers map[K]V, key K, answer V) {
	a.mu.Lock()
	defer a.mu.Unlock()
	answers[key] = answer
}

func (a *answerer) answer(ctx context.Context, question plan.Question) error {
	switch q := question.(type) {
	case plan.DryRun:
		id := object.NewID(q.Ref.GVK.GroupKind(), q.Ref.Namespace, q.Ref.Name)
		note(a, a.answers.DryRuns, id, plan.DryRunAnswer{Manifest: q.Manifest, Result: a.dryRun(ctx, q)})
	case plan.OtherRecord:
		note(a, a.answers.OtherRecords, q.Installation, a.otherRecord(ctx, q.Installation))
	case plan.HelmRelease:
		stored, err := q.Release.Read(ctx, a.client)
		note(a, a.answers.HelmReleases, q.Release, plan.HelmAnswer{Stored: stored, Problem: problem(err)})
	case plan.Contents:
		contents, err := a.contents(ctx, q.Collection)
		if err != nil {
			return fmt.Errorf("counting what goes with %s: %w", q.Of, err)
		}
		note(a, a.answers.Contents, q.Of, contents)
	case plan.RunningPods:
		pods, err := a.runningPods(ctx, q.Namespace)
		note(a, a.answers.Pods, q.Namespace, pods)
		return err
	case plan.ClusterWebhooks:
		a.answers.Webhooks = new(a.webhooks(ctx))
	case plan.Neighbours:
		neighbours, err := a.neighbours(ctx)
		a.answers.Neighbours = &neighbours
		return err
	case plan.EarlierRevisions:
		revisions, err := record.NewStore(a.client, a.installation).All(ctx)
		a.answers.EarlierRevisions = &revisions
		return err
	default:
		return fmt.Errorf("the cluster cannot answer %T", q)
	}
	return nil
}

func problem(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// dryRun creates a twin of the object under a generated name, since the object's own is taken.
func (a *answerer) dryRun(ctx context.Context, q plan.DryRun) object.Object {
	prefix := strings.TrimRight(fmt.Sprintf("%.40s", q.Ref.Name), ".") + "-"
	twin := q.Manifest.With(nil, "metadata", "name").With(prefix, "metadata", "generateName")
	served, err := a.client.Create(ctx, q.Ref, twin, kube.WriteOptions{DryRun: true, Lenient: true})
	if err != nil {
		return nil
	}
	return served.With(q.Ref.Name, "metadata", "name").With(q.Manifest.Get("metadata", "generateName"), "metadata", "generateName")
}

func (a *answerer) otherRecord(ctx context.Context, other record.Installation) plan.RecordAnswer {
	history, err := record.NewStore(a.client, other).Load(ctx)
	if err != nil {
		return plan.RecordAnswer{Problem: err.Error()}
	}
	return plan.RecordAnswer{History: history}
}

// neighbours looks in our own namespace alone if it must. Whoever may not look into others may not delete a CRD either.
func (a *answerer) neighbours(ctx context.Context) ([]record.Installation, error) {
	store := record.NewStore(a.client, a.installation)
	others, err := store.Others(ctx, "")
	if kube.Code(err) == http.StatusForbidden {
		return store.Others(ctx, a.installation.Namespace)
	}
	return others, err
}

func (a *answerer) contents(ctx context.Context, collection kube.Ref) (plan.ContentsAnswer, error) {
	var found plan.ContentsAnswer
	err := a.client.Pages(ctx, collection, kube.ListOptions{MetadataOnly: true}, func(page []object.Object, _ bool) error {
		for _, o := range page {
			found.Items = append(found.Items, plan.ItemOf(o))
		}
		return nil
	})
	switch {
	case kube.ConversionFailed(err):
		found.ConversionDown = true
	case kube.Code(err) == http.StatusForbidden:
		found.Denied = err.Error()
	case kube.Code(err) != http.StatusNotFound:
		return found, err
	}
	return found, nil
}

func (a *answerer) runningPods(ctx context.Context, namespace string) (plan.PodsAnswer, error) {
	var found plan.PodsAnswer
	err := a.client.Pages(ctx, kube.Pods.In(namespace), kube.ListOptions{}, func(page []object.Object, _ bool) error {
		for _, pod := range page {
			if !pod.Terminating() && !pod.PodFinished() {
				found.Pods = append(found.Pods, plan.PodUse{Makers: pod.Makers(), Needs: pod.PodNeeds()})
			}
		}
		return nil
	})
	if found.Denied = kube.Code(err) == http.StatusForbidden; found.Denied {
		return found, nil
	}
	return found, err
}

// webhooks finds none for a user who may not list them. That user's application can register none either.
func (a *answerer) webhooks(ctx context.Context) []object.Webhook {
	resources := []kube.Resource{kube.MutatingWebhooks, kube.ValidatingWebhooks}
	lists := make([][]object.Object, len(resources))
	_ = parallel.Each(len(resources), len(resources), func(i int) error {
		lists[i], _ = a.client.List(ctx, resources[i].In(""), kube.ListOptions{})
		return nil
	})
	var found []object.Webhook
	for _, configuration := range slices.Concat(lists...) {
		found = append(found, configuration.Webhooks()...)
	}
	return found
}
