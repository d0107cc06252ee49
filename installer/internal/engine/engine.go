// Package engine takes a request through the parts of a run:
//
//	source → observe → decide → check → apply
//
// It holds no rule of its own. It calls each part in turn, and hands on what the part returns.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/user"
	"slices"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/check"
	"github.com/davit/davit/installer/internal/engine/observe"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/parallel"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/render"
)

// Target is an installation: a bundle in one namespace of one cluster.
type Target struct {
	Bundle       *bundle.Bundle
	Client       *kube.Client
	Installation record.Installation
	// Scope is "" for both halves.
	Scope record.Scope
}

// Store is the record of the scope.
func (t Target) Store() *record.Store {
	if t.Scope == record.ClusterScope {
		return record.NewStore(t.Client, t.Installation.ClusterHalf())
	}
	return record.NewStore(t.Client, t.Installation)
}

// Plan makes a plan, and runs the checks on it. It writes nothing.
func (t Target) Plan(ctx context.Context, req plan.Request) (*plan.Plan, error) {
	ctx, warnings := kube.Noting(ctx)
	p, err := t.plan(ctx, req)
	if err != nil {
		return nil, err
	}
	return p.WithFindings(ServerWarnings(warnings)), nil
}

// ServerWarnings makes findings of the server's warnings.
func ServerWarnings(warnings *kube.Warnings) []plan.Finding {
	var found []plan.Finding
	for _, w := range warnings.All() {
		found = append(found, plan.Warning(code.ServerSays, w.Object, "%s", w.Text))
	}
	return found
}

func (t Target) plan(ctx context.Context, req plan.Request) (*plan.Plan, error) {
	in := plan.Input{Request: req}
	source, err := t.begin(ctx, &in)
	if err != nil {
		return nil, err
	}
	if err := t.checkBundle(in.History); err != nil {
		return nil, err
	}
	model, err := modelRevision(in.Request, in.Snapshot)
	switch {
	case err != nil:
		return nil, err
	case model == nil && req.Command != plan.Install:
		return plan.Nothing(req, in.Snapshot), nil
	case req.Command == plan.Rollback:
		if model, source, err = t.loadRollback(ctx, model); err != nil {
			return nil, err
		}
	}
	if source, err = t.aim(ctx, &in, source, model); err != nil {
		return nil, err
	}
	if err := t.observe(ctx, &in, source, model); err != nil {
		return nil, err
	}
	p, err := t.decide(ctx, in)
	if err != nil {
		return nil, err
	}
	return t.check(ctx, p, source)
}

// begin reads the API and the record. An install knows its version already, and parses it meanwhile.
func (t Target) begin(ctx context.Context, in *plan.Input) (source *render.Source, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	compile := func() error { return nil }
	if in.Request.Command == plan.Install {
		version, err := t.Bundle.Find(in.Request.Version)
		if err != nil {
			return nil, err
		}
		in.Request.Version = version.Name
		compile = func() (err error) {
			if source, err = render.Compile(version); err != nil {
				cancel()
			}
			return err
		}
	}
	err = parallel.All(compile, func() (err error) {
		in.Snapshot, err = observe.Installation(ctx, t.Client, t.Installation, t.Scope)
		in.Bundle, in.Now = t.Bundle.Name, t.Client.Now().UTC()
		return err
	})
	return source, err
}

// checkBundle refuses an installation whose name another application has taken, all of which an upgrade would prune.
func (t Target) checkBundle(h *record.History) error {
	latest := h.Latest()
	if latest == nil || cmp.Or(latest.Bundle, t.Installation.Name) == t.Bundle.Name {
		return nil
	}
	return fmt.Errorf("%s in namespace %s is an installation of %s, and this is %s; choose another --name",
		t.Installation.Name, t.Installation.Namespace, cmp.Or(latest.Bundle, t.Installation.Name), t.Bundle.Name)
}

// aim sets the run's goal, and returns the source as the run is to use it.
func (t Target) aim(ctx context.Context, in *plan.Input, source *render.Source, model *record.Revision) (*render.Source, error) {
	hasChart := source != nil && source.Chart != nil
	if !hasChart {
		in.Request.Settings.Integers = nil // only a chart tells them from floats
	}
	in.Goal = plan.NewGoal(in.Request, in.History, model).ForScope(in.Request, in.Snapshot)
	if approved := in.Request.Approval; approved != nil {
		in.Now, in.Goal.Once = approved.Now, approved.Once
	}
	if !hasChart {
		return source, nil
	}
	return source.WithLookup(t.lookup(ctx, in.API)), t.aimAtChart(ctx, in, source, model)
}

// modelRevision is the revision that a rollback restores, that status shows or that an uninstall ends, or nil.
func modelRevision(req plan.Request, snapshot plan.Snapshot) (*record.Revision, error) {
	h := snapshot.History
	switch req.Command {
	case plan.Rollback:
		to, err := h.RollbackTarget(req.Revision)
		if err != nil {
			return nil, fmt.Errorf("cannot roll back %s in namespace %s: %w", snapshot.Installation.Name, snapshot.Installation.Namespace, err)
		}
		return to, nil
	case plan.Uninstall:
		return h.Latest(), nil
	case plan.Test:
		if h.Installed() == nil {
			return nil, fmt.Errorf("%s is not installed in namespace %s", snapshot.Installation.Name, snapshot.Installation.Namespace)
		}
		return h.Installed(), nil
	case plan.Status:
		if shown := h.Active(); shown == nil || shown.Action != record.Uninstall {
			return shown, nil
		}
		return h.Current()[0], nil
	default:
		return nil, nil
	}
}

// loadRollback reads the revision to restore. The source is nil if its objects are to come from the record.
func (t Target) loadRollback(ctx context.Context, to *record.Revision) (*record.Revision, *render.Source, error) {
	to, err := t.Store().WithContent(ctx, to)
	if err != nil || to.Action == record.Found || !t.Bundle.Has(to.Version) {
		return to, nil, err
	}
	source, err := compile(t.Bundle, to.Version)
	return to, source, err
}

// observe works out the objects, and reads them. What is rendered may then depend on what was read.
func (t Target) observe(ctx context.Context, in *plan.Input, source *render.Source, model *record.Revision) (err error) {
	if source != nil && source.Chart != nil {
		in.Desired, source, err = t.desireChart(ctx, *in, source)
	} else {
		in.Desired, err = desire(*in, source, model)
	}
	if err != nil {
		return err
	}
	if in.Objects, err = observe.Objects(ctx, t.Client, plan.Reads(*in)); err != nil {
		return err
	}
	if in.Desired, err = refine(*in, source); err != nil || in.Goal.Imported == nil && in.Desired.Note == nil {
		return err
	}
	// An object may have taken over the random name that Helm gave it, and the note is made last.
	unread := slices.DeleteFunc(plan.Reads(*in), func(r plan.Read) bool { _, read := in.Objects[r.ID]; return read })
	more, err := observe.Objects(ctx, t.Client, unread)
	maps.Copy(in.Objects, more)
	return err
}

// decide answers the plan's questions until it has none.
func (t Target) decide(ctx context.Context, in plan.Input) (*plan.Plan, error) {
	for {
		p, questions, err := plan.Decide(in)
		if err != nil || len(questions) == 0 {
			return p, err
		}
		if in.Answers, questions, err = answerFromBundle(t.Bundle, in, questions); err != nil {
			return nil, err
		}
		if in.Answers, err = observe.Answer(ctx, t.Client, in.Installation, in.Answers, questions); err != nil {
			return nil, err
		}
	}
}

func (t Target) check(ctx context.Context, p *plan.Plan, source *render.Source) (*plan.Plan, error) {
	needsUpgrade := slices.ContainsFunc(p.Findings, func(f plan.Finding) bool { return f.Code == code.NeedsUpgrade })
	if needsUpgrade || p.Request.Command == plan.Status {
		return p, nil
	}
	var version *bundle.Version
	if source != nil {
		version = source.Version
	}
	var found []plan.Finding
	var user string
	err := parallel.All(func() (err error) {
		found, err = check.Run(ctx, t.Client, p, version)
		return err
	}, func() error {
		if p.Changes {
			user = cmp.Or(t.Client.User(ctx, p.API), localUser())
		}
		return nil
	})
	checked := p.WithFindings(found)
	checked.User = user
	return checked, err
}

// localUser stands in for the user of a server that cannot say who that is.
func localUser() string {
	host, _ := os.Hostname()
	if account, err := user.Current(); err == nil {
		return account.Username + "@" + host
	}
	return host
}
