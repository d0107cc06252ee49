// Package plan decides what a run will do. It reads the cluster and never writes to it.
package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// Target is an installation: a bundle in one namespace of one cluster.
type Target struct {
	Bundle *bundle.Bundle
	Client *kube.Client
	Store  *record.Store
}

// Plan is everything that a run will do, and all that was read to decide it.
type Plan struct {
	Target
	Request Request
	API     *kube.API
	History *record.History
	// Revision is what the run records. It is the latest of History if the run resumes that one.
	Revision *record.Revision
	// Version is nil if the objects come from the record, not from the bundle.
	Version *bundle.Version
	// From is the version that is installed, or "".
	From string
	// Steps are in the order in which they are applied and printed.
	Steps []*Step
	// Namespace is the step of the target namespace. It is among Steps only if the bundle holds it.
	Namespace *Step
	Images    []imageref.Ref
	Notes     string
	// Hints are what the operator should do after the run.
	Hints    []string
	Findings []Finding
	// Losses is, for a purge, the data that goes with it.
	Losses []string

	// known holds the entries of the current revisions, by revision.
	known map[int]map[object.ID]*record.Entry
	byID  map[object.ID]*Step
	crds  map[object.Type]*Step
	// foreignCRDs define the bundle's custom resources that the bundle itself does not.
	foreignCRDs map[object.Type]object.Object
	// oldValues is this version as the installed revision's settings render it, unless it refuses them.
	oldValues        map[object.ID]object.Object
	oldValuesRefused bool
	sources          *adopt.Sources
}

// Finding is a reason to stop, or to warn.
type Finding struct {
	// Check is the name that --skip-check takes, or "" if the finding cannot be skipped.
	Check string
	// Object is zero if the finding concerns no one object.
	Object        object.ID
	Cause, Remedy string
	Warning       bool
}

func (p *Plan) warn(id object.ID, format string, args ...any) {
	p.Findings = append(p.Findings, Finding{Object: id, Cause: fmt.Sprintf(format, args...), Warning: true})
}

// Step finds the step of an object, or nil. Hooks that do not run have none.
func (p *Plan) Step(id object.ID) *Step { return p.byID[id] }

// Definition is the step of the bundle's CRD for a kind, or nil.
func (p *Plan) Definition(t object.Type) *Step { return p.crds[t] }

// NamespaceOf is the step of the namespace that a step's object is in, or nil.
func (p *Plan) NamespaceOf(s *Step) *Step {
	if s.ID.Namespace == p.Store.Namespace {
		return p.Namespace
	}
	return p.byID[object.NewID(object.Namespace, "", s.ID.Namespace)]
}

// Tracks reports whether the bundle holds an object, or the record lists it.
func (p *Plan) Tracks(id object.ID) bool {
	return p.byID[id] != nil || slices.ContainsFunc(p.History.Current(), func(r *record.Revision) bool { return p.known[r.Number][id] != nil })
}

// Mark is what the run's writes carry.
func (p *Plan) Mark() object.Mark {
	return object.Mark{Install: p.Store.Install(), Revision: p.Revision.Number}
}

// Resumes reports whether the run goes on with an unfinished revision.
func (p *Plan) Resumes() bool { return p.Revision == p.History.Latest() }

// Changes reports whether the run has anything to write, if only the record.
func (p *Plan) Changes() bool {
	latest := p.History.Latest()
	if slices.ContainsFunc(p.Steps, (*Step).Writes) || len(p.History.Replacements) > 0 || latest != nil && latest.Status != record.Complete {
		return true
	}
	if p.Revision.Action == record.Uninstall {
		return p.History.Active() != nil || p.Request.Purge && latest != nil
	}
	return p.History.Active() == nil || latest.Version != p.Revision.Version || !held(latest.Content).Same(held(p.Revision.Content))
}

// held leaves out what is only tracked, whose coming and going is no change.
func held(c *record.Content) *record.Content {
	entries := slices.DeleteFunc(slices.Clone(c.Entries), func(e record.Entry) bool { return e.Left })
	return &record.Content{Settings: c.Settings, Once: c.Once, Entries: entries}
}

// Blocked reports whether anything stops the run.
func (p *Plan) Blocked() bool {
	return slices.ContainsFunc(p.Findings, func(f Finding) bool { return !f.Warning }) ||
		slices.ContainsFunc(p.Steps, func(s *Step) bool { return len(s.Result.Conflicts) > 0 })
}

// RequireUpgrade blocks a plan that changes what exists without leave to, and reports whether it did.
func (p *Plan) RequireUpgrade() bool {
	if p.Request.Upgrade || p.Revision.Action == record.Uninstall {
		return false
	}
	altered := slices.DeleteFunc(slices.Clone(p.Steps), func(s *Step) bool {
		return !s.Writes() || s.Hook != "" || s.Foreign || s.Retry || s.Verb == Created || s.Verb == Adopted && !s.Result.Changed()
	})
	f := Finding{Remedy: "pass --upgrade; 'diff' shows what it would change"}
	switch {
	case p.From != "" && p.From != p.Revision.Version:
		f.Cause = fmt.Sprintf("version %s is installed in namespace %s, and this is %s", p.From, p.Store.Namespace, p.Revision.Version)
	case len(altered) == 1:
		f.Object, f.Cause = altered[0].ID, "exists, and would be "+string(altered[0].Verb)
	case len(altered) > 1:
		f.Cause = fmt.Sprintf("%s and %s that exist would change", altered[0].ID, english.Count(len(altered)-1, "more object"))
	default:
		return false
	}
	p.Findings = append(p.Findings, f)
	return true
}

// OwnWebhookDown reports whether err is a failure to call a webhook that this installation runs.
func (p *Plan) OwnWebhookDown(err error) bool {
	name, admission := kube.FailedWebhook(err)
	if !admission && !kube.ConversionFailed(err) {
		return false
	}
	return slices.ContainsFunc(p.Steps, func(s *Step) bool {
		if admission {
			return s.ID.Traits().Webhooks && slices.ContainsFunc(s.Webhooks(), func(hook string) bool { return hook == name })
		}
		kind := s.Manifest.Defines()
		return s.ID.Type() == object.CRD && s.Manifest != nil && strings.Contains(err.Error(), kind.Group+"/") && strings.Contains(err.Error(), "Kind="+kind.Kind)
	})
}
