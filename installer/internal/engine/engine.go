// Package engine takes a request through the phases of a run:
//
//	desire → observe → plan → check → run
//
// It holds no rule of its own. It calls each phase in turn, and hands on what that returns.
package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/check"
	"github.com/davit/davit/installer/internal/engine/desire"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/observe"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/engine/run"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/render"
)

// Target is an installation: a bundle in one namespace of one cluster.
type Target struct {
	Bundle *bundle.Bundle
	observe.Observer
}

// Plan makes a plan, and runs the checks on it. It writes nothing.
func (t Target) Plan(ctx context.Context, req request.Request) (*Planned, error) {
	ctx, warnings := kube.Noting(ctx)
	source, s, err := t.begin(ctx, &req)
	if err != nil {
		return nil, err
	}
	p, err := makePlan(ctx, t.Observer, t.Bundle, source, req, s)
	if err != nil {
		return nil, withoutSecrets(err, s)
	}
	// A cluster half that has left no note matters only to a run that writes, or that has found no other record.
	var half *snapshot.Partner
	err = parallel.All(func() error { return t.check(ctx, p) }, func() (err error) {
		if p.Plan.Changes || s.History.Latest() == nil {
			half, err = t.UnannouncedHalf(ctx, s)
		}
		return err
	})
	if err == nil && half != nil {
		s.Partner = half
		if p, err = makePlan(ctx, t.Observer, t.Bundle, source, req, s); err == nil {
			err = t.check(ctx, p)
		}
	}
	if err != nil {
		return nil, err
	}
	p.earlierSecrets = t.KeptSecrets(ctx, s.History)
	p.Plan = p.Plan.WithFindings(slices.Concat(p.checked, ServerWarnings(warnings)))
	return p, nil
}

// ServerWarnings makes findings of the server's warnings.
func ServerWarnings(warnings *kube.Warnings) []finding.Finding {
	var found []finding.Finding
	for _, w := range warnings.All() {
		found = append(found, finding.Warning(code.ServerSays, w.Object, "%s", w.Text))
	}
	return found
}

// begin reads the API and the record. An install knows its version already, and parses it meanwhile.
func (t Target) begin(ctx context.Context, req *request.Request) (source *render.Source, s snapshot.Snapshot, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err = parallel.All(func() (err error) {
		if req.Command != request.Install {
			return nil
		}
		if source, err = desire.Compile(t.Bundle, req.Version); err != nil {
			cancel()
			return err
		}
		req.Version = source.Version.Name
		return nil
	}, func() (err error) {
		s, err = t.Begin(ctx)
		return err
	})
	return source, s, err
}

// cluster is all that making a plan reads.
type cluster interface {
	desire.Cluster
	Objects(context.Context, []snapshot.Read) (snapshot.Objects, error)
	Answer(context.Context, []snapshot.Question) (snapshot.Answers, error)
}

func makePlan(ctx context.Context, c cluster, b *bundle.Bundle, source *render.Source, req request.Request, s snapshot.Snapshot) (*Planned, error) {
	p := &Planned{Input: plan.Input{Request: req, Snapshot: s}, Plan: &plan.Plan{}}
	desirer, err := desire.New(ctx, c, b, source, req, s)
	if errors.Is(err, desire.ErrNothingThere) {
		return p, nil
	}
	if err != nil {
		return nil, err
	}
	if desirer.Source != nil {
		p.version = desirer.Source.Version
	}
	err = planGoal(ctx, c, desirer, p)
	if errors.Is(err, plan.ErrIsUpgrade) {
		desirer.BecomeUpgrade()
		err = planGoal(ctx, c, desirer, p)
	}
	return p, err
}

// planGoal answers the questions of a plan until it is made.
func planGoal(ctx context.Context, c cluster, desirer *desire.Desirer, p *Planned) error {
	p.Goal = desirer.Goal
	if err := observeDesired(ctx, c, desirer, &p.Input); err != nil {
		return err
	}
	p.Goal = desirer.Goal // rendering may have shown that a component is no new one
	questions := plan.Foreseen(p.Input)
	for {
		var err error
		if p.Answers, err = answer(ctx, c, desirer, p.Input, questions); err != nil {
			return err
		}
		var made *plan.Plan
		made, questions, err = plan.Make(p.Input)
		if err != nil || len(questions) == 0 {
			p.Plan = made
			return err
		}
	}
}

// observeDesired works out the objects, and reads them. What is rendered may then depend on what was read.
func observeDesired(ctx context.Context, c cluster, desirer *desire.Desirer, in *plan.Input) (err error) {
	if in.Desired, err = desirer.Draft(ctx); err != nil {
		return err
	}
	if in.Objects, err = c.Objects(ctx, plan.Reads(*in)); err != nil {
		return err
	}
	drafted := object.ByID(in.Desired.Objects)
	if in.Desired, err = desirer.Finish(ctx, in.Desired, in.Objects); err != nil {
		return err
	}
	// An object may have taken over the random name that Helm gave it, and Helm's release may have more.
	if len(in.Desired.Inherited) == 0 && !slices.ContainsFunc(in.Desired.Objects, func(o object.Object) bool { return drafted[o.ID()] == nil }) {
		return nil
	}
	more, err := c.Objects(ctx, slices.DeleteFunc(plan.Reads(*in), func(r snapshot.Read) bool {
		_, isRead := in.Objects[r.ID]
		return isRead
	}))
	maps.Copy(in.Objects, more)
	return err
}

// answer has the bundle answer the questions about its other versions, and the cluster the rest.
func answer(ctx context.Context, c cluster, desirer *desire.Desirer, in plan.Input, questions []snapshot.Question) (snapshot.Answers, error) {
	answers := in.Answers
	var left []snapshot.Question
	for _, question := range questions {
		switch q := question.(type) {
		case snapshot.EarlierVersions:
			versions, err := desirer.EarlierVersions(ctx, q.Only, in.Desired.Generated)
			if err != nil {
				return nil, err
			}
			answers = answers.With(q, versions)
		default:
			left = append(left, q)
		}
	}
	more, err := c.Answer(ctx, left)
	return answers.Under(more), err
}

func (t Target) check(ctx context.Context, p *Planned) error {
	return parallel.All(func() (err error) {
		p.checked, err = check.Run(p.validating(ctx), t.Client, p.Input, p.Plan, p.version)
		return err
	}, func() error {
		if p.Plan.Changes && p.Request.Command != request.Status {
			p.user = t.Client.User(ctx, p.API)
		}
		return nil
	})
}

// Run applies a plan that nothing blocks.
func (t Target) Run(ctx context.Context, p *Planned, opts run.Options) error {
	return run.Run(p.validating(ctx), t.Client, t.Job(p), opts)
}

// Job is a plan as a run takes it.
func (t Target) Job(p *Planned) *run.Job {
	return &run.Job{
		Plan: p.Plan, Record: t.Store().Labelled(p.Goal.Settings.Metadata), Answers: p.Answers, Approval: p.Request.Approval,
		User: p.user, Reason: p.Request.Reason, Mask: p.Mask(), MessageMask: p.MessageMask(),
	}
}
