package desire

import (
	"context"
	"fmt"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/render"
)

// This file is for the commands that go by a stored revision.

// loadModel finds the revision that a rollback restores, that status shows or that an uninstall ends.
func (d *Desirer) loadModel(ctx context.Context) (err error) {
	h, target := d.snapshot.History, d.snapshot.Target()
	switch d.request.Command {
	case request.Install:
		return nil
	case request.Rollback:
		return d.loadRollback(ctx)
	case request.Uninstall:
		d.model = h.Latest()
		if d.model == nil && d.snapshot.Scope == "" && d.snapshot.Partner != nil {
			d.model = d.snapshot.Partner.History.Latest() // only the cluster half has run
		}
	case request.Test:
		d.model = h.Installed()
		if d.model == nil {
			return fmt.Errorf("%s is %w in namespace %s", target.Name, record.ErrNotInstalled, target.Namespace)
		}
	case request.Eject:
		d.model = h.Active()
	case request.Status:
		d.model = h.Active()
		if d.model != nil && d.model.Action == record.Uninstall {
			d.model = h.Current()[0]
		}
	}
	if d.model == nil {
		return ErrNothingThere
	}
	return nil
}

// fromRecord is what a stored revision installs.
func fromRecord(r *record.Revision) Desired {
	desired := Desired{FromRecord: r.Action != record.Found, CopiedDefaults: r.CopiedDefaults, Chart: r.Chart, Found: map[object.ID]*record.Entry{}}
	desired.Components, desired.FormerComponents, desired.ComponentOf = r.Components, r.FormerComponents, map[object.ID]string{}
	for _, e := range r.Installs().Entries {
		if e.Component != "" {
			desired.ComponentOf[e.Manifest.ID()] = e.Component
		}
		if e.AsFound == nil {
			desired.Objects = append(desired.Objects, e.Manifest)
		} else {
			desired.Objects, desired.Found[e.Manifest.ID()] = append(desired.Objects, e.AsFound), &e
		}
	}
	return desired
}

// chartInBundle is for a revision of an earlier format, which has not noted its chart. It is nil if the bundle lacks that too.
func (d *Desirer) chartInBundle() *record.Chart {
	source, err := Compile(d.bundle, d.model.Version)
	if err != nil || source.Chart == nil {
		return nil
	}
	return &record.Chart{IsGuessed: true, Outline: source.Chart.Outline(), Values: render.Part{Source: source, Values: d.model.Settings.Values}.Config()}
}
