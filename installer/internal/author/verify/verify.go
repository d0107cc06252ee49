// Package verify tries a bundle's upgrades on a real cluster.
package verify

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/render"
	"github.com/davit/davit/installer/internal/source/values"
)

// Step is one thing that is tried for each version.
type Step string

// Steps lists them in order.
var Steps = []Step{install, upgrade, test, compare, rerun, rollback, purge}

const (
	install  Step = "install"
	upgrade  Step = "upgrade"
	test     Step = "test"
	compare  Step = "compare"
	rerun    Step = "rerun"
	rollback Step = "rollback"
	purge    Step = "purge"
)

// Outcome is how a step has gone.
type Outcome string

const (
	passed Outcome = "ok"
	failed Outcome = "FAILED"
	// skipped follows a failure.
	skipped Outcome = "skipped"
	// needless is for a step that has nothing to do: a version has no tests, or its vendor knows no way back.
	needless Outcome = "-"
)

// Row is what has come of one way to the newest version. From is "" for a fresh install.
type Row struct {
	From, To string
	// HasAllOn is set if the newest version's optional components are on from the start.
	HasAllOn bool
	Outcomes map[Step]Outcome
	Failures map[Step]error
}

// Options adjust a verification.
type Options struct {
	Bundle   *bundle.Bundle
	Settings installer.Settings
	Timeout  time.Duration
	// Progress is told what is tried next.
	Progress func(string)
}

// trial is an installation in namespaces of its own, which is installed and purged again and again.
type trial struct {
	Options
	in     *installer.Installation
	newest *bundle.Version
	// fresh is what an install of the newest version makes, less all that differs from one such to the next.
	fresh, noise state
}

var errNeedless = errors.New("nothing to do")

// Run returns a row for a fresh install, and one for each version that may upgrade to the newest. With optional components, it has each twice.
func Run(ctx context.Context, b *installer.Bundle, config *rest.Config, opts Options) ([]Row, error) {
	t := &trial{Options: opts, newest: opts.Bundle.Versions[len(opts.Bundle.Versions)-1]}
	namespace := t.chooseNamespaces()
	var err error
	if t.in, err = b.Connect(config, installer.ConnectOptions{Name: b.Name(), Namespace: namespace}); err != nil {
		return nil, err
	}
	origins := slices.DeleteFunc(slices.Clone(opts.Bundle.Versions), func(v *bundle.Version) bool { return !t.newest.UpgradesFrom(v.Number) })
	for _, v := range append(slices.Clone(origins), t.newest) {
		if err := t.checkClusterIsFree(ctx, v); err != nil {
			return nil, err
		}
	}
	allOn := t.withAllOn()
	if allOn != nil {
		if err := allOn.checkClusterIsFree(ctx, t.newest); err != nil {
			return nil, err
		}
	}
	rows := t.tryAll(ctx, origins)
	if allOn != nil {
		for _, row := range allOn.tryAll(ctx, origins) {
			row.HasAllOn = true
			rows = append(rows, row)
		}
	}
	return rows, context.Cause(ctx)
}

func (t *trial) tryAll(ctx context.Context, origins []*bundle.Version) []Row {
	rows := []Row{t.tryFresh(ctx, len(origins) > 0)}
	for _, from := range origins {
		rows = append(rows, t.tryUpgrade(ctx, from))
	}
	return rows
}

// withAllOn is the trial with the optional components that the values say nothing of, or nil if there are none.
func (t *trial) withAllOn() *trial {
	allOn := *t
	for _, c := range t.newest.Components {
		if !c.Enabled && object.Object(t.Settings.Values).Get(product.Key, c.Name, "enabled") == nil {
			allOn.Settings.Values = render.SwitchedOn(allOn.Settings.Values, t.newest, c.Name)
		}
	}
	if object.Equal(allOn.Settings.Values, t.Settings.Values) {
		return nil
	}
	return &allOn
}

// chooseNamespaces moves each component that has a namespace of its own too.
func (t *trial) chooseNamespaces() string {
	if t.Bundle.FixedNamespace {
		return t.Bundle.Namespace
	}
	suffix := "-verify-" + strings.ToLower(rand.Text()[:6])
	given := values.Overlay(t.Settings.Values, nil)
	for _, v := range t.Bundle.Versions {
		for _, c := range v.Components {
			if c.Namespace != "" && c.Namespace != t.Bundle.Namespace {
				given = given.With(fmt.Sprintf("%.45s%s", c.Namespace, suffix), product.Key, c.Name, "namespace")
			}
		}
	}
	t.Settings.Values = given
	return fmt.Sprintf("%.45s%s", t.Bundle.Namespace, suffix)
}

// checkClusterIsFree refuses a cluster in which an install would meet, or a purge delete, anything that is there already.
func (t *trial) checkClusterIsFree(ctx context.Context, v *bundle.Version) error {
	p, err := t.in.Plan(ctx, t.options(v))
	if err != nil {
		return nil //nolint:nilerr // its row says so
	}
	for _, c := range p.Components {
		if c.Provided && v == t.newest {
			t.Progress(fmt.Sprintf("Component %s is someone else's here, so your copy of it is not tried", c.Name))
		}
	}
	var existing []string
	for _, o := range p.Objects {
		if o.Live() != nil && o.Kind != object.Namespace.Kind {
			existing = append(existing, o.ID.String())
		}
	}
	const most = 3
	if len(existing) > 0 || p.From != "" {
		return fmt.Errorf("the cluster has objects of %s already: %s; verify it on a cluster of its own", t.Bundle.Name, english.Some(existing, most))
	}
	return nil
}

func (t *trial) options(v *bundle.Version) installer.Options {
	return installer.Options{Version: v.Name, Settings: t.Settings, Upgrade: true, Wait: true, Timeout: t.Timeout}
}

func (t *trial) apply(ctx context.Context, p *installer.Plan, err error) error {
	if err == nil {
		_, err = t.in.Apply(ctx, p)
	}
	return err
}

func (t *trial) goTo(ctx context.Context, v *bundle.Version) (*installer.Plan, error) {
	p, err := t.in.Plan(ctx, t.options(v))
	return p, t.apply(ctx, p, err)
}

// take records a step's outcome. One that the others build on makes them be skipped if it fails.
func (r *Row) take(step Step, do func() error) {
	if r.Outcomes == nil {
		r.Outcomes, r.Failures = map[Step]Outcome{}, map[Step]error{}
	}
	if step != purge && (r.Failures[install] != nil || r.Failures[upgrade] != nil) {
		r.Outcomes[step] = skipped
		return
	}
	switch err := do(); {
	case errors.Is(err, errNeedless):
		r.Outcomes[step] = needless
	case err != nil:
		r.Outcomes[step], r.Failures[step] = failed, err
	default:
		r.Outcomes[step] = passed
	}
}

// tryFresh installs twice if there will be something to compare, which shows what is left to chance.
func (t *trial) tryFresh(ctx context.Context, willCompare bool) Row {
	t.Progress("Installing " + t.newest.Name)
	row, nothing := Row{To: t.newest.Name}, func() error { return errNeedless }
	row.take(install, func() (err error) {
		t.fresh, err = t.installed(ctx)
		if err != nil || !willCompare {
			return err
		}
		if err := t.purge(ctx); err != nil {
			return err
		}
		t.noise, err = t.installed(ctx)
		return err
	})
	row.take(upgrade, nothing)
	row.take(test, func() error { return t.test(ctx) })
	row.take(compare, nothing)
	row.take(rerun, func() error { return t.rerun(ctx) })
	row.take(rollback, nothing)
	row.take(purge, func() error { return t.purge(ctx) })
	return row
}

func (t *trial) tryUpgrade(ctx context.Context, from *bundle.Version) Row {
	t.Progress(fmt.Sprintf("Upgrading from %s to %s", from.Name, t.newest.Name))
	row := Row{From: from.Name, To: t.newest.Name}
	var first, upgraded *installer.Plan
	row.take(install, func() (err error) {
		first, err = t.goTo(ctx, from)
		return err
	})
	row.take(upgrade, func() (err error) {
		upgraded, err = t.goTo(ctx, t.newest)
		return err
	})
	row.take(test, func() error { return t.test(ctx) })
	row.take(compare, func() error { return t.compare(ctx, upgraded) })
	row.take(rerun, func() error { return t.rerun(ctx) })
	row.take(rollback, func() error {
		if slices.ContainsFunc(t.Bundle.Versions, func(v *bundle.Version) bool { return v.Irreversible && from.Number.LessThan(v.Number) }) {
			return errNeedless
		}
		p, err := t.in.PlanRollback(ctx, first.Revision, installer.Options{Wait: true, Timeout: t.Timeout})
		return t.apply(ctx, p, err)
	})
	row.take(purge, func() error { return t.purge(ctx) })
	return row
}

func (t *trial) test(ctx context.Context) error {
	p, err := t.in.PlanTest(ctx, installer.Options{Timeout: t.Timeout})
	if err == nil && !p.Changes {
		return errNeedless
	}
	return t.apply(ctx, p, err)
}

func (t *trial) rerun(ctx context.Context) error {
	p, err := t.in.Plan(ctx, t.options(t.newest))
	if err != nil || !p.Changes {
		return err
	}
	var changing []string
	for _, o := range p.Objects {
		if o.Changes() && o.Hook == "" {
			changing = append(changing, fmt.Sprintf("%s %s", o.ID, o.Verb))
		}
	}
	return fmt.Errorf("an unchanged rerun would write: %s", cmp.Or(english.Some(changing, differencesShown), "a new revision"))
}

// purge goes on after an interrupt, so that nothing is left behind.
func (t *trial) purge(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	p, err := t.in.PlanUninstall(ctx, installer.Options{Purge: true, Timeout: t.Timeout})
	return t.apply(ctx, p, err)
}
