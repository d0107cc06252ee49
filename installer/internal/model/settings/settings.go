// Package settings holds what an operator chooses for an installation.
package settings

import (
	"errors"

	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
)

// Settings is what an operator gives, and an installation remembers. It is part of the record's format.
type Settings struct {
	Values   object.Object   `json:"values,omitempty"`
	Patches  []object.Object `json:"patches,omitempty"`
	Registry string          `json:"registry,omitempty"`
	// Flatten and RegistryCA, in PEM, go with the registry.
	Flatten    bool   `json:"flatten,omitempty"`
	RegistryCA string `json:"registryCA,omitempty"`
	PullSecret string `json:"pullSecret,omitempty"`
	// Push is nil until a run has said whether the images are pushed. Rendering does not depend on it.
	Push *Push `json:"push,omitempty"`
	// SkipCRDs leaves out a chart's crds folders, and has any CRD that someone else has installed used as it is.
	SkipCRDs bool `json:"skipCRDs,omitempty"`
	// Integers are the paths of the values that a chart is to see as integers, and not as floats.
	Integers []string `json:"integers,omitempty"`
	Metadata
	// Origins is where Values and Patches came from, which rendering does not depend on.
	Origins Origins `json:"origins,omitzero"`
}

// Mirror is where the images are moved to.
func (s Settings) Mirror() imageref.Mirror {
	return imageref.Mirror{Registry: s.Registry, Flatten: s.Flatten}
}

// Equal reports whether two Settings render alike.
func (s Settings) Equal(other Settings) bool { return s.Digest() == other.Digest() }

// Digest covers all that rendering depends on.
func (s Settings) Digest() string {
	s.Origins, s.Push = Origins{}, nil
	return object.Digest(s)
}

// Push says whether the images are pushed before a run, and how the registry is reached.
type Push struct {
	Enabled      bool     `json:"enabled"`
	PlainHTTP    bool     `json:"plainHTTP,omitempty"`
	AllowedHosts []string `json:"allowedHosts,omitempty"`
}

// ErrUnfit is matched by the error of a version that refuses some values or patches, whatever the cluster holds.
var ErrUnfit = errors.New("the settings do not fit the version")

// Unfit is an error with the same words that matches ErrUnfit.
func Unfit(err error) error { return english.Reworded(errors.Join(err, ErrUnfit), err.Error()) }
