package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/values"
)

// Request is what the operator asks for.
type Request struct {
	// Version is "" for the bundle's default.
	Version string
	// Settings are laid over the remembered ones.
	Settings      settings.Settings
	ResetValues   bool
	ResetRegistry bool
	// Policy settles conflicts, and Policies does so for objects named as KIND/NAME.
	Policy   merge.Policy
	Policies map[string]merge.Policy
	// ResetAll and Reset discard the edits of every object, or of those named as KIND/NAME.
	ResetAll bool
	Reset    []string
	// Upgrade allows changes to what exists.
	Upgrade        bool
	AllowDowngrade bool
	NoHooks        bool
	TakeOwnership  bool
	FromVersion    string
	SkipChecks     []string
	// Purge makes an uninstall delete what it would leave in place.
	Purge bool
}

func (r Request) policy(id object.ID) merge.Policy {
	for ref, policy := range r.Policies {
		if id.Is(ref) {
			return policy
		}
	}
	return r.Policy
}

func (r Request) resets(id object.ID) bool { return r.ResetAll || slices.ContainsFunc(r.Reset, id.Is) }

// checkRefs refuses a KIND/NAME that names nothing, which is a typing mistake.
func (r Request) checkRefs(steps []*Step) error {
	for _, ref := range slices.Concat(r.Reset, slices.Sorted(maps.Keys(r.Policies))) {
		if !slices.ContainsFunc(steps, func(s *Step) bool { return s.ID.Is(ref) }) {
			namesake := slices.IndexFunc(steps, func(s *Step) bool { return s.ID.Name == ref[strings.Index(ref, "/")+1:] })
			return fmt.Errorf("this version has no object %q; name one as KIND/NAME, such as %s", ref, steps[max(namesake, 0)].ID.Ref())
		}
	}
	return nil
}

// settings lays the request's settings over those of earlier runs.
func (r Request) settings(latest *record.Revision) settings.Settings {
	var s settings.Settings
	if latest != nil {
		s = latest.Settings
	}
	if r.ResetValues {
		s.Values, s.Patches = nil, nil
	}
	if r.ResetRegistry {
		s.Registry, s.PullSecret = "", ""
	}
	s.Values = values.Overlay(s.Values, r.Settings.Values)
	s.Patches = append(slices.DeleteFunc(slices.Clone(s.Patches), r.gives), r.Settings.Patches...)
	s.Registry, s.PullSecret = cmp.Or(r.Settings.Registry, s.Registry), cmp.Or(r.Settings.PullSecret, s.PullSecret)
	return s
}

// gives reports whether a patch is one of this run's.
func (r Request) gives(patch object.Object) bool {
	return slices.ContainsFunc(r.Settings.Patches, func(given object.Object) bool { return object.Equal(given, patch) })
}
