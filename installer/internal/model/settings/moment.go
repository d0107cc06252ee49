package settings

import "time"

// Moment is what a chart is told of the run that renders it. It is stored with the revision, so that
// the same version and settings render the same again. It is part of the record's format.
type Moment struct {
	IsInstall bool      `json:"isInstall,omitempty"`
	Revision  int       `json:"revision"`
	Now       time.Time `json:"now"`
	// Unserved are the API versions that only came with the revision's own CRDs.
	Unserved []string `json:"unserved,omitempty"`
}

// FirstInstall is the moment of an install that begins now.
func FirstInstall() Moment { return Moment{IsInstall: true, Revision: 1, Now: time.Now().UTC()} }
