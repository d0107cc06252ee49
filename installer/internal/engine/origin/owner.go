package origin

import (
	"slices"
	"time"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// Owner is whose a live object is.
type Owner int

// The owners.
const (
	// Nobody stands for an object that does not exist, or could not be read.
	Nobody Owner = iota
	// Us is the run's own record, and OtherHalf the installation's other one.
	Us
	OtherHalf
	// LostMark is an object that we have written, and whose mark someone has removed.
	LostMark
	// Cluster has made the object by itself, as it does a namespace's account "default". A bundle that holds one patches it.
	Cluster
	// HelmHook is the same chart's hook. Helm does not mark those as a release's.
	HelmHook
	// OtherInstallation has its mark on the object, and a Stranger has put none.
	OtherInstallation
	Stranger
)

// Agreement says how our own mark on an object fits the record.
type Agreement int

// The agreements.
const (
	Agrees Agreement = iota
	// RevisionLost is a mark that names a revision which the record should hold, and does not.
	RevisionLost
	// OlderThanRecord is a mark from before a write that the last completed revision has seen.
	OlderThanRecord
)

// Provenance is what the records say of one object.
type Provenance struct {
	Owner Owner
	// Entry is the one that the live object came from, or nil.
	Entry     *record.Entry
	Agreement Agreement
}

// Provenance looks up an object. manifest and live may be nil.
func (l *Ledger) Provenance(id object.ID, manifest, live object.Object) Provenance {
	p := Provenance{Owner: l.ownerOf(id, manifest, live), Entry: l.own.entryOf(id, live)}
	if theirs := l.partner.entryOf(id, live); theirs != nil && (p.Owner == OtherHalf || p.Entry == nil) {
		p.Entry = theirs
	}
	// A namespace is marked before its revision is recorded.
	if p.Owner == Us && !id.IsNamespace() {
		p.Agreement = l.agreementOf(id, live)
	}
	return p
}

func (l *Ledger) ownerOf(id object.ID, manifest, live object.Object) Owner {
	switch {
	case live == nil:
		return Nobody
	case l.own.hasMarked(live):
		return Us
	case l.partner.hasMarked(live):
		return OtherHalf
	case live.Mark().Install != "":
		return OtherInstallation
	case manifest.IsChartHook() && live.IsHelmHook():
		return HelmHook
	case IsDefaultAccount(id) || IsAggregated(manifest) && isAggregationLeftover(live):
		return Cluster
	}
	// The record also lists objects that we have never written: hooks that did not run, and what an unfinished revision did not reach.
	if e := l.completedEntry(id, live); e != nil && !e.Manifest.IsHook() {
		return LostMark
	}
	return Stranger
}

func (l *Ledger) completedEntry(id object.ID, live object.Object) *record.Entry {
	if l.completed == nil {
		return nil
	}
	return l.own.entryIn(l.completed.Number, id, live)
}

func (l *Ledger) agreementOf(id object.ID, live object.Object) Agreement {
	marked := live.Mark().Revision
	isLater := l.completed == nil || marked > l.completed.Number
	e := l.completedEntry(id, live)
	switch {
	case marked <= 0:
		return Agrees
	case isLater && l.own.entries[marked] == nil:
		return RevisionLost
	case e != nil && marked < e.Written && l.isNewerThan(e, live):
		return OlderThanRecord
	}
	return Agrees
}

// isNewerThan reports whether a live object is another one than the last completed revision has seen. If it is the same,
// someone has taken its mark back along with its content, as 'kubectl rollout undo' does, and that is an edit.
func (l *Ledger) isNewerThan(e *record.Entry, live object.Object) bool {
	if e.UID != "" {
		return e.UID != live.UID()
	}
	created, _ := time.Parse(time.RFC3339, live.Str("metadata", "creationTimestamp"))
	return created.After(l.completed.Started) || !l.completed.IsOfEarlierFormat()
}

// IsOurs reports whether the object bears the mark of either half.
func (p Provenance) IsOurs() bool { return p.Owner == Us || p.Owner == OtherHalf }

// IsUnaccounted reports whether an object exists that the records do not account for.
func (p Provenance) IsUnaccounted() bool {
	switch p.Owner {
	case Us, OtherHalf:
		return p.Entry == nil || p.Agreement == RevisionLost
	case OtherInstallation, Stranger:
		return true
	default:
		return false
	}
}

// NeedsMark reports whether an object has to be written for its mark alone.
func (l *Ledger) NeedsMark(p Provenance, manifest object.Object) bool {
	isAsRecorded := p.Entry != nil && object.Equal(p.Entry.Manifest, manifest)
	return p.Owner != Us && (p.Owner != OtherHalf || !l.acceptsPartnersMark || !isAsRecorded)
}

// IsListedHook reports whether a hook that Helm has left is one that a completed adoption lists.
func (l *Ledger) IsListedHook(live object.Object) bool {
	return l.completedEntry(live.ID(), live) != nil
}

// IsDefaultAccount matches the account that every namespace has, which is never deleted.
func IsDefaultAccount(id object.ID) bool {
	return id.Type() == object.ServiceAccount && id.Name == "default"
}

// IsAggregated reports whether the cluster fills a ClusterRole with the rules of others.
func IsAggregated(role object.Object) bool {
	return role.Type() == object.ClusterRole && role["aggregationRule"] != nil
}

// isAggregationLeftover matches a ClusterRole that the aggregation controller has made again, by applying
// its rules just after it was deleted.
func isAggregationLeftover(role object.Object) bool {
	managers := role.Maps("metadata", "managedFields")
	byAnother := slices.ContainsFunc(managers, func(entry object.Object) bool { return entry["manager"] != "clusterrole-aggregation-controller" })
	holdsNothing := len(role.List("rules")) == 0 && len(role.Labels()) == 0
	return !IsAggregated(role) && !byAnother && (len(managers) > 0 || holdsNothing)
}
