// Package renderer holds what package render and the engines that it runs say to each other.
package renderer

import (
	"time"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
)

// Input is what a renderer is told. It must not change any of it.
type Input struct {
	Namespace string
	// Values are the operator's, as given: a null in them is still there to remove a default.
	Values object.Object
	// Defaults is the version's values.yaml.
	Defaults object.Object
	// Once holds the values generated so far.
	Once object.Object
	// Cluster is nil when there is none to ask.
	Cluster *Cluster
	// Registry is the mirror, if any, for a renderer that must know an image's final name.
	Registry imageref.Mirror
	// Lenient renders values that required or fail would refuse, as far as that goes.
	Lenient bool
	// ClockAhead moves the time that templates see.
	ClockAhead time.Duration
}

// Cluster is what rendering needs to know of the target.
type Cluster struct {
	// Version is the server's, such as "v1.31.4-eks-2d5f260".
	Version string
	// APIVersions holds "apps/v1" and "apps/v1/Deployment".
	APIVersions []string
	// Namespaced is the scope of every served kind.
	Namespaced map[object.Type]bool
}
