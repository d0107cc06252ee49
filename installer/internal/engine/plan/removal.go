package plan

import (
	"context"
	"net/http"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// decideRemoval decides on an object that the record lists and the bundle does not.
func (p *Plan) decideRemoval(s *Step) {
	uninstall := p.Revision.Action == record.Uninstall
	s.Verb, s.Quiet = LeftInPlace, s.Recorded.Left && !uninstall
	switch {
	case s.Unread != nil && kube.Code(s.Unread) == http.StatusForbidden && !object.TraitsOf(s.ID.Type()).HoldsData:
		s.Verb = Deleted // for the permissions check to report
	case s.Unread != nil, !s.Served && p.API.Down[s.ID.Group]:
		// Not known to be gone, so it stays tracked.
	case s.Live == nil && s.Journal == nil, s.Live.Terminating() && !p.Request.Purge:
		s.Verb, s.Quiet = UpToDate, true
	case s.Live != nil && !p.ours(s.Live):
		s.Foreign = true
	case s.Live == nil, p.Request.Purge, !p.stays(s):
		s.Verb, s.Quiet = Deleted, false
	}
}

// stays reports whether deleting an object would lose something that is not the bundle's.
func (p *Plan) stays(s *Step) bool {
	if s.ID == p.Namespace.ID {
		return true // it holds the record
	}
	if keep := s.Live.Annotation(object.KeepAnnotation); keep == "true" || keep == "false" {
		return keep == "true"
	}
	if t := s.ID.Type(); t != object.Secret && t != object.ConfigMap || s.Live["type"] == "kubernetes.io/service-account-token" {
		return object.TraitsOf(t).HoldsData
	}
	m := s.Recorded.Manifest
	own := object.Keys(m.Map("data"), m.Map("stringData"), m.Map("binaryData"))
	return slices.ContainsFunc(object.Keys(s.Live.Map("data"), s.Live.Map("binaryData")), func(key string) bool { return !slices.Contains(own, key) })
}

// spareAliases drops the removal of an object that the bundle still holds under another group.
func (p *Plan) spareAliases() {
	wanted := map[string]bool{}
	for _, s := range p.Steps {
		if s.Manifest != nil && s.Live != nil {
			wanted[s.Live.UID()] = true
		}
	}
	p.Steps = slices.DeleteFunc(p.Steps, func(s *Step) bool { return s.Manifest == nil && wanted[s.Live.UID()] })
}

// Uninstall plans the removal of an installation. It returns a plan without a Revision if there is no record.
func (t Target) Uninstall(ctx context.Context, req Request) (*Plan, error) {
	p, err := t.begin(ctx, req, func() error { return nil })
	if err != nil || p.History.Latest() == nil {
		return p, err
	}
	p.start(record.Uninstall, p.History.Latest().Version, p.History.Latest().Settings)
	p.addSteps(nil)
	if err := p.readLive(ctx); err != nil {
		return nil, err
	}
	p.Namespace.frozen, p.Namespace.Unread = true, nil
	if err := p.decideAll(ctx); err != nil {
		return nil, err
	}
	if req.Purge {
		if err := p.weighPurge(ctx); err != nil {
			return nil, err
		}
	}
	p.fillRevision(nil)
	var hooks []*Step
	for _, s := range p.Steps {
		if slices.Contains(s.Recorded.Manifest.Hooks(), object.PreUninstall) && p.History.Active() != nil && !p.Namespace.Live.Terminating() {
			hooks = append(hooks, &Step{ID: s.ID, Manifest: s.Recorded.Manifest, Resource: s.Resource, Served: true, Live: s.Live})
			if !req.NoHooks {
				s.Verb, s.Quiet = Deleted, false
			}
		}
	}
	p.addHooks(ctx, hooks)
	p.sortSteps()
	return p, nil
}
