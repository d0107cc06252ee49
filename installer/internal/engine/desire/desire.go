// Package desire works out what an installation is to hold, from the request, the record and the source.
// It is the only part of the engine that renders.
package desire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/render"
	"github.com/davit/davit/installer/internal/source/renderer"
)

// Desired is what the installation is to hold. It has no objects for an uninstall.
type Desired struct {
	Objects []object.Object
	// FromRecord is set if the objects are those of a stored revision, and were not rendered.
	FromRecord bool
	// Generated is the goal's, with the values that this run has generated.
	Generated generated.Store
	// Note is, in the cluster scope, what the namespace half is told.
	Note   *record.Note
	Notes  string
	Images []imageref.Ref
	// Provides are the kinds that the application registers when it runs.
	Provides []object.Type
	// UnmatchedPatches name no object.
	UnmatchedPatches []object.Object
	// Replacements are the generated texts that change on purpose since the last completed run: made anew, or rotated by hand.
	Replacements []generated.Replacement
	// ReadsCluster is set if a chart has looked up something that exists.
	ReadsCluster bool
	// SecretsLookedUp are the values of the Secrets among that, which the chart may have copied anywhere.
	SecretsLookedUp []string
	// Untouched are the objects that a chart leaves out only because of that. They are listed as they were recorded.
	Untouched map[object.ID]bool
	// OldValues is the objects as the last run's settings render them. It is nil if the settings
	// are the same or, with OldValuesRefused, if this version cannot render the old ones.
	OldValues        map[object.ID]object.Object
	OldValuesRefused bool
	// InstalledValues is the same for the installed revision's settings, if an unfinished run has changed those.
	InstalledValues map[object.ID]object.Object
	// CopiedDefaults are the operator's values that merely repeat a default, of this version or an earlier one.
	CopiedDefaults object.Object
	// Findings are about the settings.
	Findings []finding.Finding
	// ValuesOf holds the values of each part, over its defaults.
	ValuesOf map[string]object.Object
	// Chart is nil unless the version has one.
	Chart *record.Chart
	// HelmsRender is what the chart made for the release that is taken over, without the site's changes. It may be nil.
	// Inherited are that release's objects which are no longer wanted.
	HelmsRender []object.Object
	Inherited   []record.Entry
	// Components are those that are switched on, and ComponentOf has that of each object that is not of the main part.
	Components  []record.Component
	ComponentOf map[object.ID]string
	// FormerComponents and Brought are as in a revision.
	FormerComponents []string
	Brought          map[string][]string
	// Found is, for a rollback to the state that an adoption found, what the record is to say of each object.
	Found map[object.ID]*record.Entry

	// missing are the objects that a chart has looked up and not found, and the collections that it has listed.
	missing sets.Set[object.ID]
	// outdated are the certificates that were made for other names, or with another key, than the version asks for.
	outdated []generated.Key
}

// RunsOwn reports whether a component is on, and is not someone else's.
func (d Desired) RunsOwn(component string) bool {
	return slices.ContainsFunc(d.Components, func(c record.Component) bool { return c.Name == component && !c.IsProvided })
}

// MayRenderOtherwise reports whether a chart has looked for something that an earlier step of an upgrade may yet create.
func (d Desired) MayRenderOtherwise() bool { return len(d.missing) > 0 }

// Cluster is what has to be read before the objects are known.
type Cluster interface {
	Lookup(context.Context, kube.Ref) ([]object.Object, error)
	Revision(context.Context, record.Installation, *record.Revision) (*record.Revision, error)
	HelmRelease(_ context.Context, _ adopt.Release, alsoRetired bool) (adopt.Stored, error)
}

// Desirer works out one run's objects.
type Desirer struct {
	Goal Goal
	// Source is nil if the objects come from the record.
	Source *render.Source

	bundle   *bundle.Bundle
	request  request.Request
	snapshot snapshot.Snapshot
	cluster  Cluster
	// model is the revision that a rollback restores, that status shows or that an uninstall ends. It is nil for an install.
	model *record.Revision
	// lookup is what a chart reads the cluster with.
	lookup renderer.Lookup
	// provided and former are as in a render's request.
	provided, former map[string]bool
	// helmsRender is as in Desired.
	helmsRender []object.Object
	// withheld names each object that stays out because Helm's release lacks it.
	withheld []finding.Finding
	// ownGroups are API groups that the installation provides, if the version would drop something for finding them.
	ownGroups map[string]bool
}

// ErrNothingThere means that there is no installation for a status or an uninstall to act on.
var ErrNothingThere = errors.New("nothing is installed")

// New works out a run's goal. source is the version that an install asks for, and nil for any other command.
func New(ctx context.Context, cluster Cluster, b *bundle.Bundle, source *render.Source, req request.Request, s snapshot.Snapshot) (*Desirer, error) {
	d := &Desirer{Source: source, bundle: b, request: req, snapshot: s, cluster: cluster}
	if err := checkBundle(b, req, s); err != nil {
		return nil, err
	}
	if err := d.loadModel(ctx); err != nil {
		return nil, err
	}
	if !d.hasChart() {
		d.request.Settings.Integers = nil // only a chart tells them from floats
	}
	d.Goal = newGoal(d.request, s, d.model)
	d.Goal.Bundle = b.Name
	if latest := s.History.Latest(); latest != nil && b.IsAbsent() {
		d.Goal.Bundle = cmp.Or(latest.Bundle, b.Name)
	}
	if err := d.identifySource(); err != nil {
		return nil, err
	}
	if source != nil {
		var err error
		d.former = d.formerComponents()
		if d.provided, err = d.findProvided(); err != nil {
			return nil, err
		}
	}
	if d.hasChart() {
		if err := d.completeGoalForCharts(ctx); err != nil {
			return nil, err
		}
		d.lookup = d.newLookup(ctx)
	}
	d.Goal = d.Goal.withIrreversible(b, s.History)
	return d, nil
}

// identifySource costs a pass over the version's files. Plain manifests that are installed whole tell by themselves whether they have changed.
func (d *Desirer) identifySource() (err error) {
	isSplit := d.snapshot.Scope != "" || d.snapshot.Partner != nil
	if d.hasChart() || d.Source != nil && isSplit {
		d.Goal.Source, err = d.Source.Digest()
	}
	return err
}

// BecomeUpgrade gives the goal run info of its own, in place of that of the revision which it repeats.
func (d *Desirer) BecomeUpgrade() {
	d.Goal = d.Goal.withNewRunInfo(d.snapshot).withComponentRunInfos(d.snapshot.History)
}

func (d *Desirer) hasChart() bool { return d.Source != nil && d.Source.HasChart() }

// checkBundle refuses an installation whose name another application has taken, all of which an upgrade would prune.
func checkBundle(b *bundle.Bundle, req request.Request, s snapshot.Snapshot) error {
	latest, target := s.History.Latest(), s.Target()
	if latest == nil || b.IsAbsent() || cmp.Or(latest.Bundle, target.Name) == b.Name || req.TakeOwnership && req.Command == request.Install {
		return nil
	}
	return fmt.Errorf("%s in namespace %s is an installation of %s, and this is %s; if the application was renamed, run 'install %s %s'; else choose another %s",
		target.Name, target.Namespace, cmp.Or(latest.Bundle, target.Name), b.Name, option.Upgrade, option.TakeOwnership, option.Name)
}

// Draft is the objects as far as they are known before the live ones are read.
func (d *Desirer) Draft(ctx context.Context) (Desired, error) {
	switch {
	case d.request.Command == request.Uninstall:
		return Desired{Generated: d.Goal.Generated}, nil
	case d.request.Command == request.Rollback:
		return d.draftRollback(ctx)
	case d.Source == nil:
		desired := fromRecord(d.model)
		if desired.Chart == nil && d.request.Command == request.Eject {
			desired.Chart = d.chartInBundle()
		}
		desired.Objects, desired.Generated = append(desired.Objects, d.objectsOfClusterHalf()...), d.Goal.Generated
		return desired, nil
	}
	desired, err := d.render(ctx)
	for _, changesGoal := range []func(Desired) bool{d.findMovedComponents, d.findDepartedValues, d.findWithheldObjects} {
		if err == nil && changesGoal(desired) {
			desired, err = d.render(ctx)
		}
	}
	if err != nil {
		return desired, err
	}
	d.ownGroups = d.groupsThatSwitchOff(ctx, desired)
	if d.ownGroups != nil {
		return d.render(ctx)
	}
	return desired, nil
}

func (d *Desirer) render(ctx context.Context) (Desired, error) {
	if d.hasChart() {
		return d.draftChart(ctx)
	}
	return d.rendering().run(ctx)
}

// Finish adds to a draft what follows from the live objects, and from the previous settings.
func (d *Desirer) Finish(ctx context.Context, draft Desired, live snapshot.Objects) (Desired, error) {
	desired, err := d.finishGenerated(ctx, draft, live)
	if err != nil {
		return desired, err
	}
	if d.Source != nil {
		desired.Findings = slices.Concat(desired.Findings, d.withheld, d.unmovedNamespaces(desired))
		desired = d.withPastHooks(d.withUntouched(ctx, d.settled(ctx, d.compareValues(ctx, desired)), live))
		desired.HelmsRender, desired.Inherited = d.helmsRender, d.droppedFromReleases(desired)
		for _, name := range object.Keys(d.Goal.Settings.Values.Map(product.Key)) {
			if d.bundle.HasComponent(name) || d.former[name] {
				desired.FormerComponents = append(desired.FormerComponents, name)
			}
		}
	}
	desired = d.withFinalStore(desired, live)
	desired.Brought = d.broughtKinds(desired)
	desired.Findings = append(desired.Findings, d.certificateWarnings(desired, live)...)
	return d.withNote(ctx, desired), context.Cause(ctx)
}

func (d *Desirer) unmovedNamespaces(desired Desired) []finding.Finding {
	own := d.bundle.Namespace
	if own == d.snapshot.Target().Namespace {
		return nil
	}
	var found []finding.Finding
	for _, o := range desired.Objects {
		if mention := render.Mention(o, own, desired.Objects); mention != "" {
			f := finding.Warning(code.NamespaceNotMoved, o.ID(), "still names namespace %s, in %s", own, mention)
			found = append(found, f.WithRemedy("if it means this installation, correct it with values or %s", option.Patches))
		}
	}
	return found
}
