package settings

import (
	"maps"
	"time"
)

// Moment is what a chart is told of the run that renders it. It is stored with the revision, so that
// the same version and settings render the same again. It is part of the record's format.
type Moment struct {
	IsInstall bool      `json:"isInstall,omitempty"`
	Revision  int       `json:"revision"`
	Now       time.Time `json:"now"`
	// Unserved are the API versions that only came with the revision's own CRDs.
	Unserved []string `json:"unserved,omitempty"`
	// Components holds the moment of each one that is not installed for the first time.
	Components map[string]Moment `json:"components,omitempty"`
}

// FirstInstall is the moment of an install that begins now.
func FirstInstall() Moment { return Moment{IsInstall: true, Revision: 1, Now: time.Now().UTC()} }

// Of is the moment of a component, or for "" that of the main part.
func (m Moment) Of(component string) Moment {
	if component == "" {
		return m
	}
	own, isKnown := m.Components[component]
	if !isKnown {
		own = Moment{IsInstall: true, Revision: 1, Now: m.Now}
	}
	own.Unserved = m.Unserved
	return own
}

// With is a copy with another moment for a component, or for "" for the main part.
func (m Moment) With(component string, own Moment) *Moment {
	if component == "" {
		own.Components = m.Components
		return &own
	}
	components := map[string]Moment{}
	maps.Copy(components, m.Components)
	components[component], m.Components = own, components
	return &m
}

// AsInstall is a copy in which every part is installed for the first time.
func (m Moment) AsInstall() *Moment {
	m.IsInstall = true
	all := &m
	for component, own := range m.Components {
		own.IsInstall = true
		all = all.With(component, own)
	}
	return all
}

// AsUpgrade is a copy in which the main part and some components are upgraded for the first time.
func (m Moment) AsUpgrade(components []string) *Moment {
	all := &m
	for _, component := range append([]string{""}, components...) {
		all = all.With(component, Moment{Revision: 2, Now: m.Now})
	}
	return all
}
