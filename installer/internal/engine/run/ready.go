package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/health"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file waits for objects to be ready.

// The most objects that a wait names while it goes on, and explains when it has failed.
const (
	maxNamed     = 3
	maxExplained = 5
)

const (
	// firstReport is how long a custom resource's controller has to write its first status.
	firstReport = 10 * time.Second
	// secondChance is how long a rollout that had failed before a run which changes nothing has to recover.
	secondChance = 15 * time.Second
)

// laggard is an object that is not ready.
type laggard struct {
	task   *task
	live   object.Object
	health health.Health
	// silent is set if it only lacks a first status, which may never come.
	silent bool
}

// readyWait is one wait for objects to be ready.
type readyWait struct {
	*run
	laggards []laggard
	// started is on the server's clock. Since quiet, only silent objects have been left; it is zero if none but those were ever seen.
	started, quiet time.Time
}

// awaitReady waits for objects to be ready. One that has failed for good ends the wait at once.
func (r *run) awaitReady(ctx context.Context, tasks []*task) error {
	w := &readyWait{run: r, started: r.client.Now()}
	for _, t := range tasks {
		w.laggards = append(w.laggards, laggard{task: t})
	}
	err := r.until(ctx, r.Timeout, func() (string, error) { return w.poll(ctx) })
	if err == nil || ctx.Err() != nil {
		return err
	}
	w.laggards = slices.DeleteFunc(w.laggards, func(l laggard) bool { return l.silent })
	if isTimeout(err) && len(w.laggards) == 0 {
		return nil
	}
	return w.explain(ctx, err)
}

func (w *readyWait) poll(ctx context.Context) (awaited string, err error) {
	if err := w.look(ctx); err != nil {
		return "", err
	}
	for _, l := range w.laggards {
		if w.hasFailed(ctx, l) {
			w.laggards = []laggard{l}
			w.forgetDone(&l.task.step)
			return "", fmt.Errorf("%s: %s", l.task.step.ID, strings.TrimSuffix(string(l.health.State)+": "+l.health.Message, ": "))
		}
	}
	// The controller may be among the objects that are not ready yet, so its time begins when they are.
	if slices.ContainsFunc(w.laggards, func(l laggard) bool { return !l.silent }) {
		w.quiet = w.client.Now()
	}
	w.laggards = slices.DeleteFunc(w.laggards, func(l laggard) bool {
		created, _ := time.Parse(time.RFC3339, l.live.Str("metadata", "creationTimestamp"))
		now := w.client.Now()
		return l.silent && min(now.Sub(w.quiet), now.Sub(created)) > firstReport
	})
	return describeLaggards(w.laggards), nil
}

// look reads the laggards again, and drops those that are ready.
func (w *readyWait) look(ctx context.Context) error {
	refs := make([]kube.Ref, len(w.laggards))
	for i, l := range w.laggards {
		if refs[i] = l.task.step.Ref(); l.task.step.Provided {
			ctx = declareAlso(ctx, w.plan.RightsFor(plan.AwaitReady, &l.task.step))
		}
	}
	var left []laggard
	for i, read := range w.client.GetAll(ctx, refs) {
		if read.Err != nil && !w.plan.OwnWebhookDown(read.Err) {
			return read.Err
		}
		l := laggard{task: w.laggards[i].task, live: read.Object, health: health.Of(read.Object)}
		s := &l.task.step
		if s.Runs() {
			l.health = health.OfHook(l.live)
		}
		if l.silent = l.health.State == health.Ready && health.Silent(l.live) && w.plan.ReportsStatus(s); l.silent {
			l.health = health.Health{State: health.Progressing, Message: "no status yet"}
		}
		deletedItself := l.health.State == health.Missing && s.ID.Traits().RunsToCompletion && s.Hook == ""
		switch {
		case l.health.State != health.Ready && !deletedItself:
			left = append(left, l)
		case l.health.Message != "":
			w.Report(Event{Code: code.RolloutHeld, Object: s.ID, Detail: l.health.Message + "\n  to roll it: " + health.Release(l.live)})
		}
	}
	w.laggards = left
	return nil
}

// hasFailed reports whether more waiting cannot make an object ready.
func (w *readyWait) hasFailed(ctx context.Context, l laggard) bool {
	s := &l.task.step
	if s.ID.Traits().RunsToCompletion || s.Runs() {
		return l.health.State != health.Progressing
	}
	if s.ID.Traits().RunsAsHook {
		return l.live.HasFailed()
	}
	passed := health.PassedDeadline(l.live)
	if passed.IsZero() {
		return false
	}
	// A deadline that passed before this run says nothing of what the run has repaired, so it is given anew.
	grace := time.Duration(l.live.Int("spec", "progressDeadlineSeconds")) * time.Second
	if !slices.ContainsFunc(w.plan.Steps, func(s plan.Step) bool { return s.Writes() }) {
		grace = min(grace, secondChance)
	}
	isOurs := passed.After(w.started) || w.client.Now().Sub(w.started) > grace
	return isOurs && health.Hopeless(ctx, w.client, l.live)
}

// explain adds to an error what is wrong with the laggards, and what may help.
func (w *readyWait) explain(ctx context.Context, err error) error {
	explainer := health.Explainer{Client: w.client, Mask: w.plan.Mask(), ShowSecrets: w.ShowSecrets}
	var lines []string
	hasRemedy := false
	for _, l := range w.laggards[:min(len(w.laggards), maxExplained)] {
		why := health.Explanation{Remedy: "someone has deleted it: run this again"}
		if l.live != nil {
			why = explainer.Explain(ctx, l.live)
		} else if l.health.State != health.Missing || !isTimeout(err) {
			continue
		}
		if lines = append(lines, why.Lines...); why.Remedy != "" {
			lines, hasRemedy = append(lines, fmt.Sprintf("to go on with %s, %s", l.task.step.ID, why.Remedy)), true
		}
	}
	if ranOut, is := errors.AsType[*timeout](err); is {
		ranOut.futile = hasRemedy
	}
	return fmt.Errorf("%w%s", err, strings.Join(append([]string{""}, lines...), "\n  "))
}

func describeLaggards(laggards []laggard) string {
	var reasons []string
	for _, l := range laggards[:min(len(laggards), maxNamed)] {
		reasons = append(reasons, fmt.Sprintf("%s (%s)", l.task.step.ID, cmp.Or(l.health.Message, string(l.health.State))))
	}
	if len(laggards) > maxNamed {
		reasons = append(reasons, fmt.Sprintf("%d more", len(laggards)-maxNamed))
	}
	return strings.Join(reasons, ", ")
}
