package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/render"
)

// settleOwnership finds what is used but never written, and the bases of what is taken over.
func (p *Plan) settleOwnership(ctx context.Context) error {
	for _, r := range p.History.Current() {
		if r.Adoption != nil && r.Status != record.Complete {
			p.Request.TakeOwnership, p.Request.FromVersion = true, cmp.Or(p.Request.FromVersion, r.Adoption.FromVersion)
			if p.Revision.Action == record.Install {
				p.Revision.Action = r.Action
			}
		}
	}
	forced := slices.Contains(p.Request.SkipChecks, "ownership")
	p.Request.TakeOwnership = p.Request.TakeOwnership || forced
	var taken []object.Object
	for _, s := range p.withNamespace() {
		if s.Manifest == nil {
			continue
		}
		owner := s.Live.Mark().Install
		inUse := owner != "" && !p.ours(s.Live) && (!p.Request.TakeOwnership || p.active(ctx, owner))
		switch {
		case s.ID.Type() == object.Namespace:
			// A namespace is never adopted, so that our mark on one means that we created it.
			s.frozen = s.Unread != nil || s.Live != nil && !p.ours(s.Live)
			if s.Unread = nil; s == p.Namespace && p.byID[s.ID] != s && s.Live != nil && !s.frozen {
				s.Manifest = cmp.Or(p.entry(s.ID, s.Live), &record.Entry{Manifest: s.Manifest}).Manifest
			}
		case inUse && s.ID.Type() == object.CRD:
			s.frozen = true
			if len(crd.Passages(s.Manifest, s.Live, []string{crd.Storage(s.Manifest)})) > 0 {
				p.warn(s.ID, "belongs to installation %s, whose definition lacks parts of this version's; upgrade that one or, if it is uninstalled, pass --take-ownership", owner)
			}
		case inUse && p.Request.TakeOwnership && !forced:
			p.Findings = append(p.Findings, Finding{
				Check: "ownership", Object: s.ID, Cause: "belongs to installation " + owner + ", which is still installed",
				Remedy: "uninstall that one first, or leave the object out with a --patch that deletes it",
			})
		case p.needsAdoption(s):
			taken = append(taken, s.Live)
		}
	}
	if !p.Request.TakeOwnership {
		return nil
	}
	for _, s := range p.Steps {
		if release := adopt.ReleaseOf(s.Live); release.Name != "" && !s.frozen && !slices.Contains(p.Hints, release.Retire()) {
			p.Hints = append(p.Hints, release.Retire())
		}
	}
	if len(taken) == 0 {
		return nil
	}
	return p.findSources(ctx, taken)
}

// active reports whether another installation is installed, or may be.
func (p *Plan) active(ctx context.Context, install string) bool {
	history, err := p.Store.Other(install).Heads(ctx)
	return err != nil || history.Active() != nil
}

func (p *Plan) findSources(ctx context.Context, taken []object.Object) error {
	var given []object.Object
	if name := p.Request.FromVersion; name != "" {
		version, err := p.Bundle.Find(name)
		if err != nil {
			return fmt.Errorf("--from-version: %w", err)
		}
		source, err := render.Compile(version)
		if err != nil {
			return err
		}
		release, err := source.Render(p.renderRequest(p.Revision.Settings))
		if err != nil {
			return err
		}
		given, p.From = release.Objects(), cmp.Or(p.From, version.Name)
	}
	var err error
	if p.sources, err = adopt.Find(ctx, p.Client, taken, given); err != nil {
		return err
	}
	for _, id := range p.sources.Objects() {
		if id.Namespace = cmp.Or(id.Namespace, p.Store.Namespace); p.byID[id] == nil && p.byID[object.NewID(id.Type(), "", id.Name)] == nil {
			p.warn(id, "was part of the old installation and is not in this version, so it is neither adopted nor deleted; delete it if it is not needed")
		}
	}
	p.Revision.Adoption = &record.Adoption{FromVersion: p.Request.FromVersion}
	if p.Revision.Action == record.Install && slices.ContainsFunc(taken, func(o object.Object) bool { return o.PodSpecPath() != nil }) {
		p.Revision.Action = record.Upgrade // the application runs already, and its install hooks are past
	}
	return nil
}
