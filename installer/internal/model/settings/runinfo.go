package settings

import (
	"maps"
	"time"
)

// RunInfo is what a chart is told of the run that renders it. It is stored with the revision, so that
// the same version and settings render the same again. It is part of the record's format.
type RunInfo struct {
	IsInstall bool      `json:"isInstall,omitempty"`
	Revision  int       `json:"revision"`
	Now       time.Time `json:"now"`
	// Unserved are the API versions that only came with the revision's own CRDs.
	Unserved []string `json:"unserved,omitempty"`
	// Components holds the run info of each one that is not installed for the first time.
	Components map[string]RunInfo `json:"components,omitempty"`
}

// FirstInstall is the run info of an install that begins now.
func FirstInstall() RunInfo { return RunInfo{IsInstall: true, Revision: 1, Now: time.Now().UTC()} }

// Of is the run info of a component, or for "" that of the main part.
func (m RunInfo) Of(component string) RunInfo {
	if component == "" {
		return m
	}
	own, isKnown := m.Components[component]
	if !isKnown {
		own = RunInfo{IsInstall: true, Revision: 1, Now: m.Now}
	}
	own.Unserved = m.Unserved
	return own
}

// With is a copy with other run info for a component, or for "" for the main part.
func (m RunInfo) With(component string, own RunInfo) *RunInfo {
	if component == "" {
		own.Components = m.Components
		return &own
	}
	components := map[string]RunInfo{}
	maps.Copy(components, m.Components)
	components[component], m.Components = own, components
	return &m
}

// AsInstall is a copy in which every part is installed for the first time.
func (m RunInfo) AsInstall() *RunInfo {
	m.IsInstall = true
	all := &m
	for component, own := range m.Components {
		own.IsInstall = true
		all = all.With(component, own)
	}
	return all
}

// AsUpgrade is a copy in which the main part and some components are upgraded for the first time.
func (m RunInfo) AsUpgrade(components []string) *RunInfo {
	all := &m
	for _, component := range append([]string{""}, components...) {
		all = all.With(component, RunInfo{Revision: 2, Now: m.Now})
	}
	return all
}
