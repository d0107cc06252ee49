package engine

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/desire"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/model/stage"
	"github.com/davit/davit/installer/internal/source/render"
)

// This file plans a case's commands, and lets the lines of its section "live" take a plan as carried out.

func (s *scene) request(command string) (request.Request, record.Scope) {
	var req request.Request
	flags := pflag.NewFlagSet(command, pflag.ContinueOnError)
	flags.BoolVar(&req.Upgrade, "upgrade", false, "")
	flags.BoolVar(&req.NoHooks, "no-hooks", false, "")
	flags.BoolVar(&req.RunDeleteHooks, "run-delete-hooks", false, "")
	flags.BoolVar(&req.TakeOwnership, "take-ownership", false, "")
	flags.StringVar(&req.FromVersion, "from-version", "", "")
	flags.StringArrayVar(&req.Reset, "reset", nil, "")
	flags.StringArrayVar(&req.Regenerate, "regenerate", nil, "")
	flags.BoolVar(&req.Purge, "purge", false, "")
	flags.BoolVar(&req.Wait, "wait", false, "")
	flags.BoolVar(&req.Restart, "restart", false, "")
	flags.BoolVar(&req.NoRestart, "no-restart", false, "")
	flags.BoolVar(&req.RollbackOnFailure, "rollback-on-failure", false, "")
	drops := flags.StringArray("on-drop", nil, "")
	overwrite, isSaved := flags.Bool("overwrite", false, ""), flags.Bool("plan", false, "")
	scope, values := flags.String("scope", "", ""), flags.StringToString("set", nil, "")
	s.check(flags.Parse(strings.Fields(command)))
	if *overwrite {
		req.Policy = merge.Overwrite
	}
	if *isSaved {
		req.Approval = s.saved
	}
	req.OnDropFor = map[string]request.Drop{}
	for _, given := range *drops {
		if name, choice, isNamed := strings.Cut(given, "="); isNamed {
			req.OnDropFor[name] = request.Drop(choice)
		} else {
			req.OnDrop = request.Drop(given)
		}
	}
	for key, value := range *values {
		req.Settings.Values = req.Settings.Values.With(s.mapping("v: " + value)["v"], strings.Split(key, ".")...)
	}
	req.Settings.Origins.Set = req.Settings.Values
	switch flags.Arg(0) {
	case "install":
		req.Command, req.Version = request.Install, flags.Arg(1)
	case "rollback":
		req.Command, req.Upgrade = request.Rollback, true
	case "uninstall":
		req.Command = request.Uninstall
	case "test":
		req.Command = request.Test
	default:
		s.t.Fatalf("unknown command %q", command)
	}
	return req, record.Scope(*scope)
}

// snapshot is what a run of a scope begins with.
func (s *scene) snapshot(scope record.Scope) snapshot.Snapshot {
	begun := snapshot.Snapshot{Installation: shop, Scope: scope, API: s.api(), History: s.history, Now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	switch {
	case scope == record.ClusterScope:
		begun.Installation, begun.History = shop.ClusterHalf(), s.clusterHalf
		begun.Partner = &snapshot.Partner{Installation: shop, History: s.history}
	case scope == "" && s.clusterHalf.Latest() != nil:
		begun.Partner = &snapshot.Partner{Installation: shop.ClusterHalf(), History: s.clusterHalf}
	}
	return begun
}

func (s *scene) tryPlan(command string) (*Planned, error) {
	req, scope := s.request(command)
	var source *render.Source
	if req.Command == request.Install {
		var err error
		source, err = desire.Compile(s.bundle, req.Version)
		s.check(err)
		req.Version = source.Version.Name
	}
	return makePlan(s.t.Context(), s, s.bundle, source, req, s.snapshot(scope))
}

func (s *scene) plan(command string) *Planned {
	p, err := s.tryPlan(command)
	s.check(err)
	return p
}

func (s *scene) decideAgain(p *Planned, step *plan.Step, live object.Object) decide.Step {
	answers := p.Answers
	for {
		again, questions := p.Plan.Decider.DecideAgain(step.Step, live, answers)
		if len(questions) == 0 {
			return again
		}
		more, err := s.Answer(s.t.Context(), questions)
		s.check(err)
		answers = answers.Under(more)
	}
}

func (s *scene) stageNamed(name string) stage.Stage {
	for at := stage.HomeNamespace; at.String() != ""; at++ {
		if at.String() == name {
			return at
		}
	}
	s.t.Fatalf("there is no stage %q", name)
	return 0
}

// carryOut sets the scene as the operations before a stage leave it, if all of them succeed.
func (s *scene) carryOut(p *Planned, end stage.Stage) {
	if p.Plan.Blocked() {
		s.t.Fatalf("a plan that the case builds on is blocked:\n%s", describePlan(p))
	}
	revision := *p.Plan.Revision
	for _, wave := range slices.DeleteFunc(slices.Clone(p.Plan.Waves), func(w plan.Wave) bool { return w.Stage >= end }) {
		for _, operation := range wave.Operations {
			switch o := operation.(type) {
			case op.OpenRevision:
				p.History.Revisions = append(slices.DeleteFunc(p.History.Revisions, func(r *record.Revision) bool { return r.Number == revision.Number }), &revision)
			case op.CloseRevision:
				revision.Status, revision.Counts = record.Complete, nil
			case op.WriteNote:
				s.history.Note = o.Note
			case op.RunHook:
				s.write(p, o.Step)
				revision.Ran = append(revision.Ran, o.Step.Run())
			case op.DropHook:
				delete(s.live, o.Step.ID)
			case op.Write, op.Remove, op.CreateNamespace:
				s.write(p, o.Changes()[0])
			}
		}
	}
}

func (s *scene) write(p *Planned, step *decide.Step) {
	switch step.Action {
	case decide.Keep:
	case decide.Delete:
		delete(s.live, step.ID)
	case decide.Create, decide.Replace:
		s.store(p.Plan.Decider.Creation(step))
	default:
		s.live[step.ID] = shape.Of(step.Manifest, nil).Normalize(step.Result.Merged.WithMark(p.Plan.Decider.Mark)).With(step.Live.UID(), "metadata", "uid")
	}
}
