package plan

import (
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
)

// Input is all that a plan is decided from.
type Input struct {
	Request Request
	Goal    Goal
	Desired Desired
	Snapshot
}

// Desired is what the installation is to hold. It is empty for an uninstall.
type Desired struct {
	Objects []object.Object
	// FromRecord is set if the objects are those of a stored revision, and were not rendered.
	FromRecord bool
	// Once is the goal's, with the values that this run has generated.
	Once object.Object
	// Note is, in the cluster scope, the Secret that the namespace half reads.
	Note   object.Object
	Notes  string
	Images []imageref.Ref
	// Provides are the kinds that the application registers when it runs.
	Provides []object.Type
	// UnmatchedPatches name no object.
	UnmatchedPatches []object.Object
	// HeldKeys are the data keys whose live values a newly generated one must not overwrite.
	HeldKeys map[object.ID][]string
	// Renewed are the objects whose generated values are made anew.
	Renewed map[object.ID]bool
	// ReadsCluster is set if a chart has looked up something that exists.
	ReadsCluster bool
	// Standing are the objects that a chart leaves out only because of that. They are listed as they were recorded.
	Standing map[object.ID]bool
	// OldValues is the objects as the last run's settings render them. It is nil if the settings
	// are the same or, with OldValuesRefused, if this version cannot render the old ones.
	OldValues        map[object.ID]object.Object
	OldValuesRefused bool
	// InstalledValues is the same for the installed revision's settings, if an unfinished run has changed those.
	InstalledValues map[object.ID]object.Object
	// CopiedDefaults are the operator's values that merely repeat a default, of this version or an earlier one.
	CopiedDefaults object.Object
	// Findings are about the settings.
	Findings []Finding
	// Found is, for a rollback to the state that an adoption found, what the record is to say of each object.
	Found map[object.ID]*record.Entry
}

// Snapshot is what was observed of the cluster.
type Snapshot struct {
	// Installation is where the run's record is, and what its marks name. See [Snapshot.Target].
	Installation record.Installation
	// Scope is "" for a run of both halves.
	Scope record.Scope
	// Partner is the installation's other record. It is nil in the namespace scope, and if there is only one.
	Partner *Partner
	// Bundle is the name of the bundle, which an installation need not bear.
	Bundle  string
	Now     time.Time
	API     *kube.API
	History *record.History
	// Objects holds the outcome of each of [Reads].
	Objects map[object.ID]Observed
	Answers Answers
}

// Observed is one object as it was read.
type Observed struct {
	// Live is nil if the object does not exist or, with Unread set, could not be read.
	Live   object.Object
	Unread *Unread
}

// Unread says why an object could not be read.
type Unread struct {
	// Forbidden is set if the user lacks the right.
	Forbidden bool
	Message   string
}

// Read is an object that deciding needs to see.
type Read struct {
	ID  object.ID
	Ref kube.Ref
	// Essential is set if no plan can be made while the server fails to answer for the object.
	Essential bool
}

// Reads lists the objects that the snapshot must hold. The input needs no more of a snapshot than its API and History.
func Reads(in Input) []Read {
	b := newBasis(in)
	var reads []Read
	listed := map[object.ID]bool{}
	add := func(read Read) {
		if !listed[read.ID] {
			listed[read.ID], reads = true, append(reads, read)
		}
	}
	subjects := b.subjects()
	for _, s := range subjects {
		// An object that is to move to a version not yet served exists all the same.
		resource, served := s.Resource, s.Served
		if !served && s.Manifest != nil {
			resource, served = in.API.Nearest(s.Manifest.GVK())
		}
		if served {
			add(Read{ID: s.ID, Ref: resource.At(s.ID.Namespace, s.ID.Name), Essential: s.Manifest != nil})
		}
	}
	for _, s := range subjects {
		if id, foreign := b.foreignDefinition(s); foreign {
			add(Read{ID: id, Ref: kube.CRDs.At("", id.Name)})
		}
	}
	for _, id := range b.passingClaims() {
		add(Read{ID: id, Ref: kube.Claims.At(id.Namespace, id.Name)})
	}
	for _, id := range b.pullSecrets() {
		add(Read{ID: id, Ref: kube.Secrets.At(id.Namespace, id.Name)})
	}
	return reads
}
