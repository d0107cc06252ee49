package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file says what the output of a run has to hide.

// Mask hides the generated values, those of the Secrets that a chart has looked up, and those of the application's own:
// as they are, as they will be, and as any kept revision had them.
func (p *Planned) Mask() object.Mask { return p.currentMask().WithLater(p.earlierSecrets) }

// currentMask reads no earlier revision.
func (p *Planned) currentMask() object.Mask {
	return object.Mask{}.WithLater(func() []string {
		objects := slices.Clone(p.Desired.Objects)
		for _, seen := range p.Objects {
			objects = append(objects, seen.Live)
		}
		for _, s := range p.Plan.Steps {
			objects = append(objects, s.Result.Base)
		}
		return slices.Concat(object.SecretValues(objects...), p.Desired.Generated.Secrets(), p.Desired.SecretsLookedUp, secretsOf(p.History.Current()))
	})
}

// MessageMask is for our own messages and a version's notes, in which the names of the objects have to stay.
func (p *Planned) MessageMask() object.Mask { return p.currentMask().Sparing(p.Names()) }

// CopyMask is for the fields of other objects than Secrets.
func (p *Planned) CopyMask() object.Mask {
	return p.Mask().Sparing(append(p.Names(), imageref.Names(p.Desired.Images)...))
}

// Names lists the words that a mask has to spare.
func (p *Planned) Names() []string {
	names := []string{p.Target().String(), p.Goal.Version, p.Plan.From, "true false"}
	for _, s := range p.Plan.Steps {
		names = append(names, s.ID.LongRef())
	}
	return names
}

func secretsOf(revisions []*record.Revision) []string {
	var values []string
	for _, r := range revisions {
		values = append(values, r.SecretValues()...)
	}
	return values
}

// KeptSecrets returns a function that lists the secrets of all revisions. It reads their contents when it is first called, which few runs do.
func (t Target) KeptSecrets(ctx context.Context, h *record.History) func() []string {
	const patience = 10 * time.Second
	return sync.OnceValue(func() []string {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
		defer cancel()
		var values []string
		for _, r := range h.Revisions {
			// A revision that a later run has removed is no longer kept.
			if loaded, err := t.Store().WithContent(ctx, r); err == nil {
				values = append(values, loaded.SecretValues()...)
			}
		}
		return values
	})
}

// withoutSecrets hides the recorded ones in the error of a template, which may quote what it has looked up.
func withoutSecrets(err error, s snapshot.Snapshot) error {
	names := []string{s.Target().String(), "true false"}
	for _, r := range s.History.Current() {
		for _, e := range r.Entries {
			names = append(names, e.Manifest.ID().LongRef())
		}
	}
	return english.Reworded(err, object.Mask{}.WithValues(secretsOf(s.History.Current())...).Sparing(names).Hide(err.Error()))
}
