package installer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/check"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/bundle"
)

// Step is one version on the way of an upgrade, with the options to plan it with.
type Step struct {
	Options
	// Postpones is set if the version refuses values or patches that were given. It goes by the remembered ones, and leaves those to a later step.
	Postpones bool
}

// Steps lists the versions that an upgrade has to go through, because of upgradeFrom. Plan and apply each in turn. The last is the one
// that the options ask for. The first is the installed version if that is a required stop, which has to have finished.
// It is an error if a step is sure to fail, because of the cluster's version or of the settings.
func (in *Installation) Steps(ctx context.Context, opts Options) ([]Step, error) {
	versions, err := in.versionsOnTheWay(ctx, opts)
	if err != nil {
		return nil, err
	}
	if len(versions) == 1 {
		return []Step{{Options: opts}}, nil
	}
	var steps []Step
	for i, version := range versions {
		own, isLast := opts, i == len(versions)-1
		own.Version, own.Wait = version, true
		choices := []Options{own}
		if !isLast {
			own.Regenerate = nil
			choices = withFewerSettings(own)
		}
		step, err := in.firstThatFits(ctx, choices)
		if err != nil {
			return nil, fmt.Errorf("the step to %s: %w", version, err)
		}
		if i > 0 {
			step.FromVersion = "" // the first has adopted it
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// withFewerSettings lists the options as they are, then without their patches, and then without their values too.
func withFewerSettings(opts Options) []Options {
	noPatches := opts
	noPatches.Patches, noPatches.PatchFiles = nil, nil
	neither := noPatches
	neither.Values, neither.ValueFiles, neither.ValuesFromFile, neither.ResetValues = nil, nil, false, false
	if opts.ResetValues {
		return []Options{opts, neither} // the remembered patches must not go before the new ones come
	}
	return []Options{opts, noPatches, neither}
}

// firstThatFits plans a version straight from what is installed. Only what the steps before it cannot change counts against it.
func (in *Installation) firstThatFits(ctx context.Context, choices []Options) (Step, error) {
	var refusals []error
	for i, opts := range choices {
		p, err := in.Plan(ctx, opts)
		if errors.Is(err, settings.ErrUnfit) {
			refusals = append(refusals, err)
			continue
		}
		var certain Plan
		if err == nil {
			certain.Findings = slices.DeleteFunc(slices.Clone(p.Findings), func(f Finding) bool { return f.Code != code.KubeVersion })
		}
		return Step{Options: opts, Postpones: i > 0}, certain.problems()
	}
	return Step{}, refusals[0]
}

func (in *Installation) versionsOnTheWay(ctx context.Context, opts Options) ([]string, error) {
	to, err := in.target.Bundle.Find(opts.Version)
	if err != nil {
		return nil, err
	}
	h, err := in.historyOfData(ctx)
	if err != nil {
		return nil, err
	}
	reached := in.versionReached(ctx, h, opts)
	var path []*bundle.Version
	// What an adoption has found need not have a version.
	if from, err := semver.NewVersion(reached); err == nil {
		path = in.target.Bundle.Path(from, to)
	}
	if path == nil {
		return []string{to.Name}, nil // the plan says why, if it cannot be reached
	}
	var versions []string
	// The namespace half can run only at the cluster half's version.
	canRerun := in.target.Bundle.Has(reached) && (in.target.Scope != record.NamespaceScope || h.ClusterVersion() == reached)
	if check.IsAtRequiredStop(h, path[0]) && canRerun {
		versions = append(versions, reached)
	}
	for _, v := range path {
		versions = append(versions, v.Name)
	}
	return versions, nil
}

// versionReached is the one that is installed, that an uninstall may have left data of, or that a take-over finds. It may be "".
func (in *Installation) versionReached(ctx context.Context, h *record.History, opts Options) string {
	last := h.Completed()
	if h.Installed() == nil && (opts.TakeOwnership || h.Latest() != nil && h.Latest().Adoption != nil) {
		if p, err := in.Plan(ctx, opts); err == nil && p.From != "" {
			return p.From
		}
	}
	if last == nil {
		return ""
	}
	return last.Version
}

// historyOfData is the record that says how far the application has come. That is the namespace's, unless only the cluster half has run.
func (in *Installation) historyOfData(ctx context.Context) (*record.History, error) {
	h, err := record.NewStore(in.target.Client, in.target.Installation).Load(ctx)
	if err == nil && h.Completed() == nil && in.target.Scope == record.ClusterScope {
		return in.target.Store().Load(ctx)
	}
	return h, err
}
