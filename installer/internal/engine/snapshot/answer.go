package snapshot

import (
	"maps"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// Answers holds what has been found out, by each question's key. The methods of Inquiry give each answer its type.
type Answers map[any]any

// With is the answers with one more.
func (a Answers) With(q Question, answer any) Answers { return a.Under(Answers{q.Key(): answer}) }

// Under is the answers with newer ones laid over them.
func (a Answers) Under(newer Answers) Answers {
	all := make(Answers, len(a)+len(newer))
	maps.Copy(all, a)
	maps.Copy(all, newer)
	return all
}

// DryRunAnswer is what the server made of a manifest. Result is nil if it refused.
type DryRunAnswer struct{ Manifest, Result object.Object }

// RecordAnswer is another installation's history, or why it cannot be read.
type RecordAnswer struct {
	History *record.History
	Problem string
}

// HelmAnswer is what Helm has stored of a release, or why it cannot be read.
type HelmAnswer struct {
	Stored  adopt.Stored
	Problem string
}

// ContentsAnswer lists a collection.
type ContentsAnswer struct {
	Items []Item
	// ConversionDown is set if a conversion webhook kept the objects from being listed.
	ConversionDown bool
	// Denied is the server's refusal, if the user may not list them.
	Denied string
}

// Item is what matters of an object that would go along with another.
type Item struct {
	ID            object.ID
	Mark          object.Mark
	HasFinalizers bool
	// Owners are the UIDs in its owner references.
	Owners []string
}

// ItemOf sums up an object.
func ItemOf(o object.Object) Item {
	item := Item{ID: o.ID(), Mark: o.Mark(), HasFinalizers: len(o.List("metadata", "finalizers")) > 0}
	for _, owner := range o.Maps("metadata", "ownerReferences") {
		item.Owners = append(item.Owners, owner.Str("uid"))
	}
	return item
}

// PodsAnswer lists the pods that run, or are about to. Denied is set if the user may not list them.
type PodsAnswer struct {
	Pods   []PodUse
	Denied bool
}

// PodUse is the workloads that a pod comes from, and the configuration that it cannot start without.
type PodUse struct{ Makers, Needs []object.ID }

// ClaimsAnswer lists claims. Denied is set if the user may not.
type ClaimsAnswer struct {
	Items  []object.Object
	Denied bool
}

// GrowthAnswer has no Refusal if a claim may grow.
type GrowthAnswer struct {
	Refusal string
	// Denied is set if the user lacks the right. IsImpossible is set if the claim or its class is the obstacle, and no rule of the cluster's.
	Denied, IsImpossible bool
}

// DataOwnersAnswer says what would go with an object, by the garbage collector.
type DataOwnersAnswer struct {
	// Owns holds a claim, or something that mounts one, for the UID of each of its owners, and of theirs.
	Owns map[string]object.ID
	// Denied is the server's refusal, if the user may not look.
	Denied string
}
