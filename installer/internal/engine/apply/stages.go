package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/parallel"
)

// stages is the order of a run.
func (r *run) stages(ctx context.Context) error {
	writes := func(stage plan.Stage) func(context.Context) error {
		return func(ctx context.Context) error { return r.each(ctx, r.in(stage), r.write) }
	}
	hooks := func(stage plan.Stage) func(context.Context) error {
		return func(ctx context.Context) error { return r.each(ctx, r.in(stage), r.runHook) }
	}
	for _, stage := range []func(context.Context) error{
		writes(plan.Foundations),
		r.migrateEarly,
		writes(plan.Configuration),
		writes(plan.Bindings),
		hooks(plan.PreHooks),
		writes(plan.Workloads),
		r.unstick,
		r.handOver,
		writes(plan.CustomResources),
		writes(plan.Extensions),
		r.catchUp,
		r.migrate,
		hooks(plan.PostHooks),
		r.awaitApplication,
		r.remove,
	} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) in(stage plan.Stage) []*plan.Step {
	return r.where(func(s *plan.Step) bool { return s.Stage == stage })
}

func (r *run) where(keep func(*plan.Step) bool) []*plan.Step {
	return slices.DeleteFunc(slices.Clone(r.Steps), func(s *plan.Step) bool { return !keep(s) })
}

// each does a step's work for many at once. A step that fails on our own webhook is put off.
func (r *run) each(ctx context.Context, steps []*plan.Step, work func(context.Context, *plan.Step) error) error {
	return parallel.Each(len(steps), kube.InFlight, func(i int) error {
		s := steps[i]
		err := work(ctx, s)
		switch {
		case r.OwnWebhookDown(err) && s.Manifest != nil && s.Hook == "":
			r.mu.Lock()
			defer r.mu.Unlock()
			r.postponed = append(r.postponed, s)
		case err != nil && s.Hook != "" && strings.Contains(err.Error(), s.ID.String()):
			return err
		case err != nil:
			return fmt.Errorf("%s: %w", s.ID, err)
		case s.Journal == nil && len(s.Retiring) == 0:
			r.out.done(s)
		}
		return nil
	})
}

// catchUp retries what was put off until our webhooks answer, then ends any replacement among it.
func (r *run) catchUp(ctx context.Context) error {
	if len(r.postponed) == 0 {
		return nil
	}
	if err := r.dropStaleWebhooks(ctx); err != nil {
		return err
	}
	err := r.until(ctx, func() (string, error) {
		steps := r.postponed
		r.postponed = nil
		slices.SortFunc(steps, func(a, b *plan.Step) int { return cmp.Or(int(a.Stage-b.Stage), a.ID.Compare(b.ID)) })
		for _, s := range steps {
			if err := r.each(ctx, []*plan.Step{s}, r.write); err != nil {
				return "", err
			}
		}
		if len(r.postponed) == 0 {
			return "", nil
		}
		return "the application's own webhook to answer for " + r.postponed[0].ID.String(), nil
	})
	if err != nil {
		return err
	}
	return r.handOver(ctx)
}

// dropStaleWebhooks prunes webhook configurations ahead of their turn, since nothing will serve them again.
func (r *run) dropStaleWebhooks(ctx context.Context) error {
	stale := r.where(func(s *plan.Step) bool { return s.ID.Traits().Webhooks && s.Verb == plan.Deleted })
	return parallel.Each(len(stale), kube.InFlight, func(i int) error { return r.delete(ctx, stale[i]) })
}

// despiteOwnWebhooks repeats a call that nothing can go on without, while our own webhook fails it.
// Webhook configurations pass no webhook, so those that the plan repairs or drops go first.
func (r *run) despiteOwnWebhooks(ctx context.Context, call func() error) error {
	repaired := false
	return r.until(ctx, func() (string, error) {
		refusal := call()
		if !r.OwnWebhookDown(refusal) {
			return "", refusal
		}
		if !repaired {
			repaired = true
			if err := r.dropStaleWebhooks(ctx); err != nil {
				return "", err
			}
			for _, s := range r.where(func(s *plan.Step) bool { return s.ID.Traits().Webhooks && s.Stage == plan.Configuration }) {
				if err := r.write(ctx, s); err != nil {
					return "", err
				}
			}
		}
		name, _ := kube.FailedWebhook(refusal)
		return strings.TrimSpace("the application's own webhook " + name), nil
	})
}
