// Package renderer holds what package render and the engines that it runs say to each other.
package renderer

import (
	"time"

	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// Renderer makes manifests from some of a version's files. It leaves namespaces, patches,
// the move to a mirror and validation to package render, which treats every object alike.
type Renderer interface {
	Render(Input) (Output, error)
}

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

// Output is what a renderer made. Its objects are never written to, so a renderer may return the same ones again.
type Output struct {
	Manifests []document.Manifest
	// Size is the bytes of text that it came from, which count towards the version's limit.
	Size  int
	Notes string
	// Once is laid over the input's. Fresh holds the keys of the values generated now.
	Once  object.Object
	Fresh []string
	// Images are declared by the renderer, named as they were before any move to a mirror.
	Images []string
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
