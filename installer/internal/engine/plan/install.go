package plan

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/render"
)

// Install plans an installation or an upgrade.
func (t Target) Install(ctx context.Context, req Request) (*Plan, error) {
	version, err := t.Bundle.Find(req.Version)
	if err != nil {
		return nil, err
	}
	var source *render.Source
	p, err := t.begin(ctx, req, func() (err error) { source, err = render.Compile(version); return err })
	if err != nil {
		return nil, err
	}
	action := record.Install
	if p.From != "" {
		action = record.Upgrade
	}
	p.start(action, version.Name, req.settings(p.History.Latest()))
	return p, p.fromBundle(ctx, source)
}

// Rollback plans an upgrade to the version and settings of an earlier revision: for 0, the
// last completed one before the latest.
func (t Target) Rollback(ctx context.Context, req Request, number int) (*Plan, error) {
	req.Upgrade, req.AllowDowngrade = true, true
	p, err := t.begin(ctx, req, func() error { return nil })
	if err != nil {
		return nil, err
	}
	to, err := p.History.RollbackTarget(number)
	if err != nil {
		return nil, fmt.Errorf("cannot roll back %s in namespace %s: %w", t.Bundle.Name, t.Store.Namespace, err)
	}
	if err := t.Store.LoadContent(ctx, to); err != nil {
		return nil, err
	}
	p.start(record.Rollback, to.Version, to.Settings)
	p.Revision.Restores = to.Number
	version, err := t.Bundle.Find(to.Version)
	if err != nil {
		return p, p.fromRecord(ctx, to)
	}
	source, err := render.Compile(version)
	if err != nil {
		return nil, err
	}
	return p, p.fromBundle(ctx, source)
}

// Status plans the latest revision again from the record, which shows what is missing and what is edited.
// It returns a plan without a Revision if nothing is installed.
func (t Target) Status(ctx context.Context) (*Plan, error) {
	p, err := t.begin(ctx, Request{NoHooks: true, Policy: merge.Keep}, func() error { return nil })
	if err != nil || p.History.Active() == nil {
		return p, err
	}
	shown := p.History.Active()
	if shown.Action == record.Uninstall {
		shown = p.History.Current()[0]
	}
	p.start(record.Upgrade, shown.Version, shown.Settings)
	return p, p.fromRecord(ctx, shown)
}

func (p *Plan) renderRequest(given settings.Settings) render.Request {
	cluster := &render.Cluster{Version: p.API.Version, Namespaced: map[object.Type]bool{}}
	for t, resources := range p.API.Kinds {
		cluster.Namespaced[t] = resources[0].Namespaced
		for _, r := range resources {
			cluster.APIVersions = append(cluster.APIVersions, r.GVK.GroupVersion().String(), r.GVK.GroupVersion().String()+"/"+t.Kind)
		}
	}
	return render.Request{Namespace: p.Store.Namespace, Settings: given, Once: p.Revision.Once, Cluster: cluster}
}

func (p *Plan) fromBundle(ctx context.Context, source *render.Source) error {
	p.Version = source.Version
	release, err := source.Render(p.renderRequest(p.Revision.Settings))
	if err != nil {
		return err
	}
	for _, patch := range release.Unmatched {
		if p.Request.gives(patch) {
			return fmt.Errorf("the patch for %s matches no object of version %s", patch.ID(), p.Version.Name)
		}
		p.warn(patch.ID(), "a remembered patch names it, but version %s has no such object; --reset-values forgets all patches", p.Version.Name)
	}
	p.addSteps(release.Objects())
	if err := cmp.Or(p.Request.checkRefs(p.Steps), p.readLive(ctx)); err != nil {
		return err
	}
	if release, err = p.spareLiveValues(source, release); err != nil {
		return err
	}
	p.Revision.Once, p.Notes, p.Images = release.Once, release.Notes, release.Images
	p.renderOldValues(source)
	p.checkPullSecret(ctx)
	return p.finish(ctx)
}

// renderOldValues shows which fields the operator's new settings change.
func (p *Plan) renderOldValues(source *render.Source) {
	installed := p.History.Installed()
	if installed == nil || installed.Settings.Equal(p.Revision.Settings) {
		return
	}
	req := p.renderRequest(installed.Settings)
	req.Lenient = true
	old, err := source.Render(req)
	if err != nil {
		p.oldValuesRefused = true
		return
	}
	p.oldValues = map[object.ID]object.Object{}
	for _, o := range old.Objects() {
		p.oldValues[o.ID()] = o
	}
}

func (p *Plan) fromRecord(ctx context.Context, r *record.Revision) error {
	var objects []object.Object
	for _, e := range held(r.Content).Entries {
		objects = append(objects, e.Manifest)
	}
	p.addSteps(objects)
	if err := p.readLive(ctx); err != nil {
		return err
	}
	return p.finish(ctx)
}

// finish turns the steps that were read into a plan.
func (p *Plan) finish(ctx context.Context) error {
	if p.Namespace.Live.Terminating() {
		return fmt.Errorf("%s is being deleted; run this again when it is gone", p.Namespace.ID)
	}
	if err := p.settleOwnership(ctx); err != nil {
		return err
	}
	hooks := p.setHooksAside()
	if err := p.decideAll(ctx); err != nil {
		return err
	}
	p.fillRevision(hooks)
	if p.Changes() && (p.Request.Upgrade || p.Revision.Action == record.Install || p.Revision.Adoption != nil) {
		p.addHooks(ctx, hooks)
	}
	p.sortSteps()
	for _, s := range p.Steps {
		p.warnAbout(s)
	}
	return nil
}

func (p *Plan) warnAbout(s *Step) {
	if s.Change.Warning != "" {
		p.warn(s.ID, "is replaced, because %s changes: %s", s.Change.Field, s.Change.Warning)
	}
	if p.oldValuesRefused && len(s.Result.Kept) > 0 {
		p.warn(s.ID, "keeps its edits even where your new values differ, because this version cannot render the old ones to compare")
	}
	if s.Verb == Deleted && s.Live != nil {
		var paths []string
		for _, edit := range merge.Edits(s.Recorded.Base(), s.Live, s.Recorded.Editors) {
			if edit.Editor != "" {
				paths = append(paths, edit.Path)
			}
		}
		if len(paths) > 0 {
			p.warn(s.ID, "is no longer in the bundle, and is deleted with your edits of %s", strings.Join(paths, ", "))
		}
	}
}
