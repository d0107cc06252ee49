package verify

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/davit/davit/installer"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file compares an upgraded installation with a fresh one.

const differencesShown = 5

// state maps each field of the live objects to its value.
type state map[object.Place]any

// installed installs the newest version, and reads what that has made.
func (t *trial) installed(ctx context.Context) (state, error) {
	if _, err := t.goTo(ctx, t.newest); err != nil {
		return nil, err
	}
	return t.read(ctx)
}

// read leaves out Jobs and hooks, which may be for one occasion, and what the cluster or a run writes by itself.
func (t *trial) read(ctx context.Context) (state, error) {
	opts := t.options(t.newest)
	opts.ShowSecrets, opts.NoHooks = true, true
	p, err := t.in.Plan(ctx, opts)
	if err != nil {
		return nil, err
	}
	fields := state{}
	for _, o := range p.Objects {
		live := object.Object(o.Live())
		if live == nil || live.IsHook() || live.Traits().RunsToCompletion {
			continue
		}
		for at, value := range live.With(nil, "status").Leaves() {
			if !at.IsAnnotation() || strings.HasPrefix(at.Path, "/metadata/") {
				fields[at] = value
			}
		}
	}
	return fields, nil
}

func (t *trial) compare(ctx context.Context, upgraded *installer.Plan) error {
	if t.noise == nil {
		return errors.New("there is no fresh install to compare with")
	}
	now, err := t.read(ctx)
	if err != nil {
		return err
	}
	differences := sets.New[string]()
	for _, o := range upgraded.Objects {
		// What pods have still used goes with the next run.
		if o.Verb == installer.LeftInPlace && !object.ID(o.ID).Traits().HoldsKeys && o.Kind != object.Namespace.Kind {
			differences.Insert(o.ID.String() + " is left over")
		}
	}
	// An object with a random name is another one in each install.
	hasRandomName := sets.New[object.Type]()
	for at := range t.fresh {
		if _, isThereAgain := t.noise[at]; at.Path == "/kind" && !isThereAgain {
			hasRandomName.Insert(at.Object.Type())
		}
	}
	for _, fields := range []state{t.fresh, now} {
		for at := range fields {
			kind := object.Place{Object: at.Object, Path: "/kind"}
			switch {
			case !object.Equal(t.fresh[at], t.noise[at]) || object.Equal(t.fresh[at], now[at]):
			case t.fresh[kind] == nil && hasRandomName.Has(at.Object.Type()):
			case t.fresh[kind] == nil:
				differences.Insert(at.Object.String() + " is only there after the upgrade")
			case now[kind] == nil:
				differences.Insert(at.Object.String() + " is missing")
			default:
				differences.Insert(fmt.Sprintf("%s has another %s", at.Object, at.Dotted()))
			}
		}
	}
	if len(differences) > 0 {
		return fmt.Errorf("it differs from a fresh install: %s", english.Some(sets.List(differences), differencesShown))
	}
	return nil
}
