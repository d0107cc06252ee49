// Package renderer holds what package render and the engines that it runs say to each other.
package renderer

import (
	"context"
	"time"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/product"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/values"
)

// Renderer makes manifests from some of a version's files. It leaves namespaces, patches,
// the move to a mirror and validation to package render, which treats every object alike.
type Renderer interface {
	Render(context.Context, Input) (Output, error)
}

// Input is what a renderer is told. It must not change any of it.
type Input struct {
	// Component is "" for a version's main part.
	Component string
	// Name is the installation's, or the component's.
	Name, Namespace string
	// Values are the operator's, as given: a null in them is still there to remove a default.
	Values object.Object
	// Integers are the paths of the values that were given as integers.
	Integers []string
	RunInfo  settings.RunInfo
	// Defaults is the version's values.yaml.
	Defaults object.Object
	// Generated holds the values generated so far.
	Generated generated.Store
	// Cluster and Lookup are nil when there is no cluster to ask.
	Cluster *Cluster
	Lookup  Lookup
	// Defined is what the CRDs of earlier components and of the part's plain files add to the API, as in Cluster.APIVersions.
	Defined []string
	// Mirror is for a renderer that must know an image's final name.
	Mirror imageref.Mirror
	// SkipCRDs leaves out a chart's crds folders.
	SkipCRDs bool
	// Lenient renders values that required or fail would refuse, as far as that goes.
	Lenient bool
	// IsSketch is set if generated values do not matter, so that a chart need run only once.
	IsSketch bool
	// Missing, if not nil, is told what a lenient render has let pass.
	Missing *values.Missing
	// Now is the time of the run. A chart goes by its RunInfo.
	Now time.Time
	// ClockAhead moves the time that templates see.
	ClockAhead time.Duration
}

// ValuesKey is where the operator gives the part's values.
func (in Input) ValuesKey() values.Key {
	if in.Component == "" {
		return nil
	}
	return values.Key{product.Key, in.Component, "values"}
}

// Output is what a renderer made. Its objects are never written to, so a renderer may return the same ones again.
type Output struct {
	Manifests []document.Manifest
	// Size is the bytes of text that it came from, which count towards the version's limit.
	Size  int
	Notes string
	// Generated is the input's, with what has been generated now.
	Generated generated.Store
	// Outdated are the certificates that were made for other names, or with another key, than the templates now ask for.
	Outdated []generated.Key
	// Images are declared by the renderer, named as they were before any move to a mirror.
	Images []string
}

// Cluster is what rendering needs to know of the target.
type Cluster struct {
	// Version is the server's, such as "v1.31.4-eks-2d5f260".
	Version string
	// APIVersions holds "apps/v1" and "apps/v1/Deployment".
	APIVersions []string
	// Down holds the API versions that are registered and do not answer. Any kind may be in them.
	Down []string
	// Namespaced is the scope of every served kind.
	Namespaced map[object.Type]bool
}

// Lookup reads the cluster for a chart. It returns nil for what does not exist.
type Lookup func(Query) (object.Object, error)

// Query names an object or, without a name, a list of them.
type Query struct{ APIVersion, Kind, Namespace, Name string }

// OfflineVersion is the Kubernetes version that templates see without a cluster.
const OfflineVersion = "v1.34.0"
