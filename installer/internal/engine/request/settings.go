package request

import (
	"cmp"
	"slices"

	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/values"
)

// Over lays the request's settings over those of earlier runs.
func (r Request) Over(s settings.Settings) settings.Settings {
	if r.ResetValues {
		s.Values, s.Patches = nil, nil
	}
	if r.ResetRegistry {
		s.Registry, s.PullSecret = "", ""
	}
	namesOtherRegistry := r.Settings.Registry != "" && r.Settings.Registry != s.Registry
	if r.ResetRegistry || namesOtherRegistry {
		s.Flatten, s.RegistryCA = false, ""
	}
	s.Flatten, s.RegistryCA = s.Flatten || r.Settings.Flatten, cmp.Or(r.Settings.RegistryCA, s.RegistryCA)
	s.Values = values.Overlay(s.Values, r.Settings.Values)
	s.Integers = values.OverlayIntegers(s.Values, r.Settings.Values, s.Integers, r.Settings.Integers)
	s.Patches = append(slices.DeleteFunc(slices.Clone(s.Patches), r.Gives), r.Settings.Patches...)
	s.Registry, s.PullSecret = cmp.Or(r.Settings.Registry, s.Registry), cmp.Or(r.Settings.PullSecret, s.PullSecret)
	s.Metadata = s.Updated(r.Settings.Metadata, r.Unset)
	return s
}
