package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/replace"
	"github.com/davit/davit/installer/internal/model/shape"
)

// Reread reads a step's object again and decides anew, after a write has found it changed.
func (p *Plan) Reread(ctx context.Context, s *Step) error {
	live, err := p.Client.Get(ctx, s.Ref())
	if err != nil {
		return err
	}
	s.Live, s.Unread = live, nil
	p.decide(ctx, s)
	return nil
}

func (p *Plan) ours(live object.Object) bool { return live.Mark().Install == p.Store.Install() }

// entry is what an object came from: the last completed revision, unless its mark names a later one.
func (p *Plan) entry(id object.ID, live object.Object) *record.Entry {
	if e := p.known[live.Mark().Revision][id]; e != nil && p.ours(live) {
		return e
	}
	for _, r := range p.History.Current() {
		if e := p.known[r.Number][id]; e != nil {
			return e
		}
	}
	return nil
}

// claimed reports whether the record gives us an object that has lost its mark. It also lists
// objects that we have never written: hooks that did not run, and what an unfinished revision did not reach.
func (p *Plan) claimed(id object.ID) bool {
	completed := p.History.Completed()
	return completed != nil && p.known[completed.Number][id] != nil && len(p.known[completed.Number][id].Manifest.Hooks()) == 0
}

// needsAdoption reports whether an object exists that the record does not account for.
func (p *Plan) needsAdoption(s *Step) bool {
	if s.Live == nil || s.Manifest == nil || s.frozen {
		return false
	}
	if p.ours(s.Live) {
		return p.entry(s.ID, s.Live) == nil
	}
	return s.Live.Mark().Install != "" || !p.claimed(s.ID)
}

func (p *Plan) decide(ctx context.Context, s *Step) {
	s.Recorded, s.oldServer = p.entry(s.ID, s.Live), p.API.Number().Minor() < 25
	s.Decision = Decision{Verb: Created, Result: merge.Result{Intent: s.Manifest, Merged: s.Manifest}}
	adopting := p.needsAdoption(s)
	switch {
	case s.Manifest == nil:
		p.decideRemoval(s)
	case s.frozen:
		s.Verb = UpToDate
	case adopting && !p.ours(s.Live) && !p.Request.TakeOwnership:
		s.Verb, s.Foreign = Adopted, true
	case s.Hook != "":
		if s.Live != nil && s.Live.Mark() != p.Mark() {
			s.Verb = Replaced
		}
	case s.Unread != nil && s.Recorded != nil:
		// It is read again when its turn comes; until then the manifests are all there is to go by.
		if s.Verb = Updated; object.Equal(s.Recorded.Manifest, s.Manifest) {
			s.Verb = UpToDate
		}
	case s.Interrupted():
		s.Verb, s.Result = Replaced, merge.Merge(p.input(s, s.Journal.Base, s.Journal.Object, s.Journal.Editors))
	case s.Live == nil || s.Live.Terminating():
		if p.hasRun(s) {
			s.Verb = UpToDate
		}
	case p.ahead(s):
		if s.Verb = LeftInPlace; object.Equal(s.Recorded.Manifest, s.Manifest) {
			s.Verb = UpToDate
		}
	default:
		p.decideUpdate(ctx, s, adopting)
	}
}

// hasRun reports whether a missing object is a Job that ran as it stands, and may have deleted itself.
func (p *Plan) hasRun(s *Step) bool {
	if s.ID.Type() != object.Job {
		return false
	}
	for _, r := range slices.Backward(p.History.Current()) {
		if e := p.known[r.Number][s.ID]; e != nil && (r.Status == record.Complete || slices.Contains(r.Done, s.DoneKey())) {
			return object.Equal(e.Manifest, s.Manifest)
		}
	}
	return false
}

// DoneKey is how a revision notes that the step's Job has run.
func (s *Step) DoneKey() string {
	return strings.TrimPrefix(string(s.Hook)+" "+s.ID.Namespace+"/"+s.ID.Name, " ")
}

func (p *Plan) input(s *Step, base, live object.Object, editors map[string]string) merge.Input {
	var def object.Object
	if d := p.crds[s.ID.Type()]; d != nil {
		def = d.Manifest
	} else if d := p.foreignCRDs[s.ID.Type()]; d != nil {
		def = d
	}
	in := merge.Input{
		Base: base, New: s.Manifest, Live: live, OldValues: p.oldValues[s.ID], Served: s.served, Editors: editors,
		Shape: shape.Of(s.Manifest, def), Policy: p.Request.policy(s.ID), Reset: p.Request.resets(s.ID),
		ScaleUntracked: p.API.Number().Minor() < 22,
	}
	return holdGenerated(in, s.held)
}

func (p *Plan) decideUpdate(ctx context.Context, s *Step, adopting bool) {
	base, editors := p.base(s, adopting)
	live := s.Live
	s.base = base
	if s.ID.Type() == object.CRD {
		live = crd.WithoutInterim(live, base)
	}
	in := p.input(s, base, live, editors)
	if s.Result = merge.Merge(in); s.Result.Doubt && s.served == nil {
		if s.served = p.probe(ctx, s, base); s.served != nil {
			in.Served = s.served
			s.Result = merge.Merge(in)
		}
	}
	if s.ID.Type() == object.CRD {
		s.Retiring = crd.Retiring(s.Live, s.Result.Merged)
		if s.Live.Annotation(object.RetiringAnnotation) != "" {
			s.Result.Live = in.Shape.Normalize(s.Live)
		}
	}
	changed := s.Result.Changed()
	if changed {
		s.Change = replace.Of(s.Result.Live, s.Result.Merged, p.API.Number().Minor())
	}
	switch {
	case s.Change.Replaces():
		s.Verb = Replaced
	case s.ID.Type() == object.Job && s.Live.Holds("Failed") && p.ours(s.Live) && p.unfinished(s.Live.Mark().Revision):
		s.Verb, s.Retry = Replaced, true
	case adopting && !p.ours(s.Live):
		s.Verb = Adopted
	case changed || !p.ours(s.Live):
		s.Verb = Updated
	default:
		s.Verb = UpToDate
	}
}

func (p *Plan) unfinished(revision int) bool {
	return slices.ContainsFunc(p.History.Current(), func(r *record.Revision) bool { return r.Number == revision && r.Status != record.Complete })
}

// base is the manifest that the live object came from, or nil, and who was known to have edited it.
func (p *Plan) base(s *Step, adopting bool) (object.Object, map[string]string) {
	if p.inherited(s) {
		return s.Live.With(s.Recorded.Manifest["metadata"], "metadata"), nil
	}
	if !adopting && s.Recorded != nil {
		return s.Recorded.Base(), s.Recorded.Editors
	}
	if s.ID.Type() == object.Namespace {
		return bareNamespace(s.ID.Name), nil // ours, from a run that ended before it had a record
	}
	if p.ours(s.Live) {
		// An object may be reached through two groups, as Ingress once was.
		for id, e := range p.known[s.Live.Mark().Revision] {
			if id.Group = s.ID.Group; id == s.ID {
				return e.Manifest, e.Editors
			}
		}
	}
	if p.sources == nil {
		return nil, nil
	}
	return p.sources.Base(s.Live), nil
}

// unprobed kinds cannot be created under another name, or would be given allocations.
var unprobed = []object.Type{object.CRD, object.APIService, object.Service, object.Namespace}

// probe asks what the server makes of a manifest, defaults and webhooks included. Without an
// answer, what is in doubt counts as an edit, which loses nothing.
func (p *Plan) probe(ctx context.Context, s *Step, base object.Object) object.Object {
	if base == nil {
		base = s.Manifest
	}
	if slices.Contains(unprobed, s.ID.Type()) || base.GVK() != s.Resource.GVK {
		return nil
	}
	twin := base.With(nil, "metadata", "name").With(strings.TrimRight(fmt.Sprintf("%.40s", s.ID.Name), ".")+"-", "metadata", "generateName")
	served, err := p.Client.Create(ctx, s.Ref(), twin, kube.WriteOptions{DryRun: true, Lenient: true})
	if err != nil {
		return nil
	}
	return served.With(s.ID.Name, "metadata", "name").With(base.Get("metadata", "generateName"), "metadata", "generateName")
}
