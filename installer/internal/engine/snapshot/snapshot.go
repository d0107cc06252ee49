// Package snapshot is what a run knows of the cluster, as plain data. Package observe fills it in.
package snapshot

import (
	"time"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// Snapshot is what was observed of the cluster.
type Snapshot struct {
	// Installation is where the run's record is, and what its marks name. See [Snapshot.Target].
	Installation record.Installation
	// Scope is "" for a run of both halves.
	Scope record.Scope
	// Partner is the installation's other record. It is nil in the namespace scope, and if there is only one.
	Partner *Partner
	Now     time.Time
	API     *kube.API
	History *record.History
	// Objects holds the outcome of each Read.
	Objects Objects
	Answers Answers
}

// Partner is the record of the other half.
type Partner struct {
	Installation record.Installation
	History      *record.History
}

// Target is the installation as the operator names it.
func (s Snapshot) Target() record.Installation {
	if s.Scope == record.ClusterScope {
		return s.Partner.Installation
	}
	return s.Installation
}

// Home names the target namespace.
func (s Snapshot) Home() object.ID { return object.NewID(object.Namespace, "", s.Target().Namespace) }

// Covers reports whether an object is in the run's scope. No record, forged or not, widens that.
func (s Snapshot) Covers(id object.ID) bool {
	isInside := id.Namespace == s.Target().Namespace
	switch s.Scope {
	case record.ClusterScope:
		return !isInside
	case record.NamespaceScope:
		return isInside
	default:
		return true
	}
}

// RanWholeLast reports whether the cluster's objects were last written by a run of both halves.
func (s Snapshot) RanWholeLast() bool {
	if s.Scope == record.ClusterScope {
		return s.Partner.History.LastWhole().Number > s.History.LastWhole().Number
	}
	if s.Partner == nil || s.Partner.History.Latest() == nil {
		return true
	}
	return s.History.LastWhole().Number > s.Partner.History.LastWhole().Number
}

// Objects holds objects as they were read.
type Objects map[object.ID]Observed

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
