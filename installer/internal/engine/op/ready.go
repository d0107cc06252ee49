package op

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
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// AwaitReady waits for objects to be ready. One that has failed for good ends the wait at once.
type AwaitReady struct {
	aside
	Steps []*decide.Step
	// FollowsNoWrite is set if the run has changed nothing that could repair a rollout.
	FollowsNoWrite bool
	// HeldHooks run only after the wait.
	HeldHooks []object.ID
}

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

func (o AwaitReady) String() string { return describe("await-ready", o.Steps...) }

// Rights implements Operation.
func (o AwaitReady) Rights(record.Installation) []Right { return waitRights(o.Steps...) }

// waitRights declares the reads of a wait, and of explaining why it failed.
func waitRights(steps ...*decide.Step) rights {
	r := readRights(steps)
	for _, s := range steps {
		logs := kube.Pods.In(s.ID.Namespace)
		logs.Plural += "/log"
		r.mayUse(kube.Pods.In(s.ID.Namespace), "list")
		r.mayUse(kube.Events.In(s.ID.Namespace), "list")
		r.mayUse(logs, "get")
		r.mayUse(kube.Claims.In(s.ID.Namespace), "get")
		r.mayUse(kube.Secrets.In(s.ID.Namespace), "get", "list")
	}
	return r
}

// Run implements Operation.
func (o AwaitReady) Run(ctx context.Context, env *Env) error {
	w := &readyWait{env: env, followsNoWrite: o.FollowsNoWrite, started: env.Client.Now(), heldHooks: o.HeldHooks, comments: newCommentary(env)}
	for _, s := range env.latest(o.Steps...) {
		w.laggards = append(w.laggards, laggard{step: s})
		if s.Kind == decide.Provided {
			ctx = declareAlso(ctx, waitRights(s)) // no plan could know where it is served
		}
	}
	err := env.Until(ctx, env.Timeout, func() (string, error) { return w.poll(ctx) })
	w.comments.passOnLog(ctx, w.hook)
	if err == nil || ctx.Err() != nil {
		return err
	}
	w.laggards = slices.DeleteFunc(w.laggards, func(l laggard) bool { return l.isSilent })
	if isTimeout(err) && len(w.laggards) == 0 {
		return nil
	}
	return w.explain(ctx, err)
}

// laggard is an object that is not ready.
type laggard struct {
	step   *decide.Step
	live   object.Object
	health health.Health
	// isSilent is set if it only lacks a first status, which may never come.
	isSilent bool
}

// readyWait is one wait for objects to be ready.
type readyWait struct {
	env            *Env
	followsNoWrite bool
	laggards       []laggard
	// recovered are the workloads that have got ready during the wait. A pod with no probe is so for a moment before it crashes.
	recovered []laggard
	heldHooks []object.ID
	comments  *commentary
	// hook is the one that is waited for, as it was last seen, or nil.
	hook object.Object
	// started is on the server's clock. Since quiet, only silent objects have been left; it is zero if none but those were ever seen.
	started, quiet time.Time
}

func (w *readyWait) poll(ctx context.Context) (awaited string, err error) {
	if err := w.look(ctx); err != nil {
		return "", err
	}
	for _, l := range w.laggards {
		if w.hasFailed(ctx, l) {
			w.laggards = []laggard{l}
			w.env.Revision.forgetRun(l.step.Run())
			return "", fmt.Errorf("%s: %s", l.step.ID, strings.TrimSuffix(string(l.health.State)+": "+l.health.Message, ": "))
		}
	}
	awaitsHook := slices.ContainsFunc(w.laggards, func(l laggard) bool { return l.step.Want == decide.Executed })
	if len(w.laggards) > 0 && !awaitsHook {
		if err := w.env.Session.GiveWay(); err != nil {
			return "", err
		}
	}
	// The controller may be among the objects that are not ready yet, so its time begins when they are.
	now := w.env.Client.Now()
	if slices.ContainsFunc(w.laggards, func(l laggard) bool { return !l.isSilent }) {
		w.quiet = now
	}
	w.laggards = slices.DeleteFunc(w.laggards, func(l laggard) bool {
		created, _ := time.Parse(time.RFC3339, l.live.Str("metadata", "creationTimestamp"))
		return l.isSilent && min(now.Sub(w.quiet), now.Sub(created)) > firstReport
	})
	if len(w.laggards) == 0 {
		return "", nil
	}
	awaited = describeLaggards(w.laggards) + w.comments.on(ctx, w.laggards)
	if len(w.heldHooks) > 0 && now.Sub(w.started) > heldHookPatience {
		awaited += "\n  " + w.heldHookNote()
	}
	return awaited, nil
}

func (w *readyWait) heldHookNote() string {
	var names []string
	for _, id := range w.heldHooks {
		names = append(names, id.String())
	}
	return fmt.Sprintf("the post hook %s runs only after this wait; if the pods need it first, leave out %s", english.Some(names, maxNamed), option.Wait)
}

// look reads the laggards again, and drops those that are ready.
func (w *readyWait) look(ctx context.Context) error {
	w.laggards, w.recovered = append(w.laggards, w.recovered...), nil
	refs := make([]kube.Ref, len(w.laggards))
	for i, l := range w.laggards {
		refs[i] = l.step.Ref()
	}
	var left []laggard
	for i, read := range w.env.Client.GetAll(ctx, refs) {
		if read.Err != nil && !w.env.Webhooks.IsDown(read.Err) {
			return read.Err
		}
		l := w.judge(w.laggards[i].step, read.Object)
		if l.step.Want == decide.Executed {
			w.hook = l.live
		}
		hasDeletedItself := l.health.State == health.Missing && l.step.ID.Traits().RunsToCompletion && l.step.Want != decide.Executed
		switch {
		case l.health.State != health.Ready && !hasDeletedItself:
			left = append(left, l)
		case l.health.Message != "":
			w.env.Report(Event{Code: code.RolloutHeld, Object: l.step.ID, Detail: l.health.Message + "\n  to roll it: " + health.Release(l.live)})
		case w.laggards[i].live != nil && l.live.KeepsPodsRunning():
			w.recovered = append(w.recovered, l)
		}
	}
	w.laggards = left
	return nil
}

func (w *readyWait) judge(s *decide.Step, live object.Object) laggard {
	l := laggard{step: s, live: live, health: health.Of(live)}
	if s.Want == decide.Executed {
		l.health = health.OfHook(live)
	}
	l.isSilent = l.health.State == health.Ready && health.Silent(live) && w.env.Decider.Inventory.ReportsStatus(s.Subject)
	if l.isSilent {
		l.health = health.Health{State: health.Progressing, Message: "no status yet"}
	}
	return l
}

// hasFailed reports whether more waiting cannot make an object ready.
func (w *readyWait) hasFailed(ctx context.Context, l laggard) bool {
	if l.step.ID.Traits().RunsToCompletion || l.step.Want == decide.Executed {
		return l.health.State != health.Progressing
	}
	if l.step.ID.Traits().RunsAsHook {
		return l.live.HasFailed()
	}
	passed := health.PassedDeadline(l.live)
	if passed.IsZero() {
		return false
	}
	// A deadline that passed before this run says nothing of what the run has repaired, so it is given anew.
	grace := time.Duration(l.live.Int("spec", "progressDeadlineSeconds")) * time.Second
	if w.followsNoWrite {
		grace = min(grace, secondChance)
	}
	isOurs := passed.After(w.started) || w.env.Client.Now().Sub(w.started) > grace
	return isOurs && health.Hopeless(ctx, w.env.Client, l.live)
}

// explain adds to an error what is wrong with the laggards, and what may help.
func (w *readyWait) explain(ctx context.Context, err error) error {
	explainer := w.env.explainer()
	var lines []string
	hasRemedy := false
	for _, l := range w.comments.worstFirst(w.laggards)[:min(len(w.laggards), maxExplained)] {
		why := health.Explanation{Remedy: "someone has deleted it: run this again"}
		if l.live != nil {
			why = explainer.Explain(ctx, l.live)
		} else if l.health.State != health.Missing || !isTimeout(err) {
			continue
		}
		lines = append(lines, why.Lines...)
		if why.Remedy != "" {
			lines, hasRemedy = append(lines, fmt.Sprintf("to go on with %s, %s", l.step.ID, why.Remedy)), true
		}
	}
	if len(w.heldHooks) > 0 && isTimeout(err) {
		lines = append(lines, w.heldHookNote())
	}
	if ranOut, is := errors.AsType[*TimeoutError](err); is {
		ranOut.Futile = hasRemedy
	}
	return fmt.Errorf("%w%s", err, strings.Join(append([]string{""}, lines...), "\n  "))
}

func describeLaggards(laggards []laggard) string {
	var reasons []string
	for _, l := range laggards[:min(len(laggards), maxNamed)] {
		reasons = append(reasons, fmt.Sprintf("%s (%s)", l.step.ID, cmp.Or(l.health.Message, string(l.health.State))))
	}
	if len(laggards) > maxNamed {
		reasons = append(reasons, fmt.Sprintf("%d more", len(laggards)-maxNamed))
	}
	return strings.Join(reasons, ", ")
}
