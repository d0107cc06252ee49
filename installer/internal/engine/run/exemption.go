package run

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file breaks the circle in which the application's webhook is down, and so refuses its own repair.
// The webhook is told to pass over the record, or its own namespace, for no longer than that takes.

// refusalsBeforeExemption gives a webhook that is only starting, or whose configuration has just been repaired, a moment.
const refusalsBeforeExemption = 3

// exemptions are the configurations in which the run has exempted the record. They outlast a plan that is made anew.
type exemptions struct {
	mu sync.Mutex
	in []object.ID
}

// exemptRecord lasts until the run ends, since the Lease has to be renewed all the while.
func (r *run) exemptRecord(ctx context.Context, hook object.Webhook) error {
	r.exempted.mu.Lock()
	defer r.exempted.mu.Unlock()
	if !slices.Contains(r.exempted.in, hook.Configuration) {
		r.exempted.in = append(r.exempted.in, hook.Configuration)
		r.reportExemption(hook, "the record of this run")
	}
	return r.reconfigure(ctx, hook.Configuration, func(live object.Object) object.Object { return object.ExemptRecord().AddTo(live, hook.Name()) })
}

func (r *run) reportExemption(hook object.Webhook, what string) {
	detail := fmt.Sprintf("its webhook %s is down, so %s is exempt from it for now", hook.Name(), what)
	r.Report(Event{Code: code.WebhookExemption, Object: hook.Configuration, Detail: detail})
}

func (r *run) endExemptions(ctx context.Context) {
	for _, configuration := range r.exempted.in {
		r.endExemption(ctx, configuration, object.ExemptRecord())
	}
}

// endExemption is done after an interrupt too.
func (r *run) endExemption(ctx context.Context, configuration object.ID, exemption object.Exemption) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if err := r.reconfigure(ctx, configuration, exemption.RemoveFrom); err != nil {
		r.Report(Event{Code: code.WebhookExemption, Object: configuration, Detail: fmt.Sprintf("may still hold an exemption (%v); the next upgrade removes it", err)})
	}
}

// reconfigure changes the webhooks of a configuration as it is now.
func (r *run) reconfigure(ctx context.Context, id object.ID, change func(object.Object) object.Object) error {
	resource := kube.ValidatingWebhooks
	if id.Type() == object.MutatingWebhooks {
		resource = kube.MutatingWebhooks
	}
	ref := resource.At("", id.Name)
	ctx = declare(ctx, plan.ExemptionRights(ref))
	for attempt := 1; ; attempt++ {
		live, err := r.client.Get(ctx, ref)
		changed := change(live)
		if err != nil || object.Equal(changed["webhooks"], live["webhooks"]) {
			return err
		}
		if _, err = r.client.SetIfUnchanged(ctx, resource, live, changed["webhooks"], "webhooks"); kube.Code(err) != http.StatusConflict || attempt == maxRaces {
			return err
		}
	}
}

// reviveBackends gets the repair of each webhook's backend past the webhooks that it serves.
func (r *run) reviveBackends(ctx context.Context) error {
	done := map[object.ID]bool{}
	hooks := r.plan.OwnWebhooks()
	for _, hook := range hooks {
		if done[hook.Service()] || !r.plan.IsInForce(hook) {
			continue
		}
		done[hook.Service()] = true
		served := slices.DeleteFunc(slices.Clone(hooks), func(other object.Webhook) bool { return other.Service() != hook.Service() })
		if err := r.revive(ctx, served, r.plan.Backend(hook)); err != nil {
			return err
		}
	}
	return nil
}

// revival is the repair of the backend of some webhooks.
type revival struct {
	*run
	hooks []object.Webhook
	// writes are those on the backend that were put off, in order.
	writes []plan.Operation
	// starting are its workloads that may need new pods.
	starting []*task
	// exempted are the webhooks that have stood in the way.
	exempted []object.Webhook
}

func (r *run) revive(ctx context.Context, hooks []object.Webhook, backend []int) error {
	v := &revival{run: r, hooks: hooks, writes: r.webhooks.takeWrites(backend)}
	for _, i := range backend {
		s := &r.plan.Steps[i]
		isDown := s.Result.Merged.KeepsPodsRunning() && !s.Live.HasReadyPods()
		mayRecover := s.Live.Holds("ReplicaFailure") || r.plan.Repairs(hooks[0])
		if slices.ContainsFunc(hooks, guardsPods) && (s.ChangesPods() || isDown && mayRecover) {
			v.starting = append(v.starting, &r.tasks[i])
			ctx = declareAlso(ctx, slices.Concat(plan.ProbeRights(s), r.plan.RightsFor(plan.AwaitReady, s)))
		}
	}
	defer v.end(ctx)
	for _, op := range v.writes {
		if err := v.getPast(ctx, func() error { return r.withRoom(ctx, op) }); err != nil {
			return err
		}
		if op.Completes {
			r.out.done(op.Steps[0])
		}
	}
	for _, t := range v.starting {
		if err := v.getPast(ctx, func() error { return r.tryPod(ctx, t.step.Result.Merged) }); err != nil {
			return err
		}
	}
	if len(v.exempted) == 0 {
		return nil
	}
	// Its controller creates the pods, so the exemption has to last until they are there.
	return r.awaitReady(ctx, v.starting)
}

func guardsPods(hook object.Webhook) bool { return hook.Guards("CREATE", "", kube.Pods.Plural) }

func (v *revival) end(ctx context.Context) {
	for _, hook := range v.exempted {
		v.endExemption(ctx, hook.Configuration, object.ExemptNamespace(hook.Service().Namespace))
	}
}

// admitHooks gets the pods of the hooks that come before a webhook's repair past that webhook.
func (v *revival) admitHooks(ctx context.Context, wave plan.Wave) error {
	for _, op := range wave.Operations {
		if op.Action != plan.RunHook || wave.Stage > stage.Workloads {
			continue
		}
		s := &v.plan.Steps[op.Steps[0]]
		v.hooks = slices.DeleteFunc(v.plan.OwnWebhooks(), func(hook object.Webhook) bool {
			return !guardsPods(hook) || hook.Service().Namespace != s.ID.Namespace || !v.plan.IsInForce(hook) || !v.plan.Repairs(hook)
		})
		if !s.Runs() || !s.Writes() || len(v.hooks) == 0 {
			continue
		}
		ctx := declare(ctx, plan.ProbeRights(s))
		if err := v.getPast(ctx, func() error { return v.tryPod(ctx, s.Manifest) }); err != nil {
			return err
		}
	}
	return nil
}

// getPast repeats a request while a webhook of ours fails it, and exempts the namespace from those that the backend serves.
func (v *revival) getPast(ctx context.Context, request func() error) error {
	var refusal error
	refusals := 0
	err := v.until(ctx, v.Timeout, func() (string, error) {
		if refusal = request(); !v.plan.OwnWebhookDown(refusal) {
			return "", refusal
		}
		hook, _ := v.plan.FailedWebhook(refusal)
		isBeingRepaired := slices.ContainsFunc(v.hooks, func(other object.Webhook) bool { return other.Service() == hook.Service() })
		if refusals++; refusals > refusalsBeforeExemption && isBeingRepaired {
			if err := v.exempt(ctx, hook); err != nil {
				return "", errors.Join(refusal, err)
			}
		}
		return "the application's own webhook " + hook.Name(), nil
	})
	return orElse(err, "%s", v.webhookRemedy(refusal))
}

func (v *revival) exempt(ctx context.Context, hook object.Webhook) error {
	namespace := hook.Service().Namespace
	if !slices.ContainsFunc(v.exempted, func(other object.Webhook) bool { return other.Name() == hook.Name() }) {
		v.exempted = append(v.exempted, hook)
		v.reportExemption(hook, "namespace "+namespace+", where it is being repaired,")
	}
	return v.reconfigure(ctx, hook.Configuration, func(live object.Object) object.Object {
		return object.ExemptNamespace(namespace).AddTo(live, hook.Name())
	})
}

// tryPod returns an error only if one of our webhooks fails a dry run of a workload's pod.
func (r *run) tryPod(ctx context.Context, workload object.Object) error {
	pod := workload.PodTemplate().With("v1", "apiVersion").With("Pod", "kind").With(workload.Name()+"-", "metadata", "generateName").With(nil, "metadata", "name")
	ctx, _ = kube.Probing(ctx)
	if _, err := r.client.Create(ctx, kube.Pods.In(workload.Namespace()), pod, kube.WriteOptions{DryRun: true, Discard: true}); r.plan.OwnWebhookDown(err) {
		return err
	}
	return nil
}

// takeWrites takes the writes of some steps out of those that are put off.
func (w *ownWebhooks) takeWrites(steps []int) []plan.Operation {
	var taken []plan.Operation
	for _, at := range slices.Sorted(maps.Keys(w.postponed)) {
		w.postponed[at] = slices.DeleteFunc(w.postponed[at], func(op plan.Operation) bool {
			isWanted := op.Action == plan.Write && !at.HandsOver() && slices.Contains(steps, op.Steps[0])
			if isWanted {
				taken = append(taken, op)
			}
			return isWanted
		})
		if len(w.postponed[at]) == 0 {
			delete(w.postponed, at)
		}
	}
	return taken
}
