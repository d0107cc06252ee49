package plan

import (
	"maps"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// Question is something that deciding needs to know, and that is too costly or too rare to read
// for every plan. It is one of the types in this file.
type Question interface{ isQuestion() }

// DryRun asks what the server makes of a manifest, defaults and webhooks included.
type DryRun struct {
	Ref      kube.Ref
	Manifest object.Object
}

// OtherRecord asks for the record of another installation.
type OtherRecord struct{ Installation record.Installation }

// Neighbours asks which other installations there are.
type Neighbours struct{}

// HelmRelease asks for the manifests that Helm has stored.
type HelmRelease struct{ Release adopt.Release }

// EarlierVersions asks for the objects of the bundle's versions: the one that is named, or all.
type EarlierVersions struct{ Only string }

// EarlierRevisions asks for the content of every revision that the record keeps.
type EarlierRevisions struct{}

// Contents asks for the objects that would be deleted along with a CRD, a namespace or a StatefulSet.
type Contents struct {
	Of         object.ID
	Collection kube.Ref
}

// RunningPods asks what the pods of a namespace use.
type RunningPods struct{ Namespace string }

// ClusterWebhooks asks for all the admission webhooks that there are.
type ClusterWebhooks struct{}

func (RunningPods) isQuestion()      {}
func (ClusterWebhooks) isQuestion()  {}
func (DryRun) isQuestion()           {}
func (OtherRecord) isQuestion()      {}
func (Neighbours) isQuestion()       {}
func (HelmRelease) isQuestion()      {}
func (EarlierVersions) isQuestion()  {}
func (EarlierRevisions) isQuestion() {}
func (Contents) isQuestion()         {}

// Answers holds what has been found out, by the subject of each question.
type Answers struct {
	DryRuns      map[object.ID]DryRunAnswer
	OtherRecords map[record.Installation]RecordAnswer
	HelmReleases map[adopt.Release]HelmAnswer
	Contents     map[object.ID]ContentsAnswer
	Pods         map[string]PodsAnswer
	// Each of these is nil until it is known.
	Neighbours       *[]record.Installation
	EarlierVersions  *[]adopt.Version
	EarlierRevisions *[]*record.Revision
	Webhooks         *[]object.Webhook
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

// PodsAnswer lists the pods that run, or are about to. Denied is set if the user may not list them.
type PodsAnswer struct {
	Pods   []PodUse
	Denied bool
}

// PodUse is the workloads that a pod comes from, and the configuration that it cannot start without.
type PodUse struct{ Makers, Needs []object.ID }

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

// Clone returns answers that can be added to without changing these.
func (a Answers) Clone() Answers {
	a.DryRuns, a.OtherRecords = writableCopy(a.DryRuns), writableCopy(a.OtherRecords)
	a.HelmReleases, a.Contents = writableCopy(a.HelmReleases), writableCopy(a.Contents)
	a.Pods = writableCopy(a.Pods)
	return a
}

func writableCopy[K comparable, V any](m map[K]V) map[K]V {
	out := make(map[K]V, len(m))
	maps.Copy(out, m)
	return out
}

// inquiry looks up answers, and notes the questions that have none yet. Whatever is decided while
// a question is open is thrown away.
type inquiry struct {
	answers Answers
	open    []Question
}

func ask[K comparable, V any](q *inquiry, known map[K]V, key K, question Question) (V, bool) {
	answer, answered := known[key]
	if !answered {
		q.open = append(q.open, question)
	}
	return answer, answered
}

func (q *inquiry) dryRun(ref kube.Ref, id object.ID, manifest object.Object) object.Object {
	answer := q.answers.DryRuns[id]
	if !object.Equal(answer.Manifest, manifest) {
		q.open = append(q.open, DryRun{ref, manifest})
		return nil
	}
	return answer.Result
}

func (q *inquiry) otherRecord(other record.Installation) (RecordAnswer, bool) {
	return ask(q, q.answers.OtherRecords, other, OtherRecord{other})
}

func askList[V any](q *inquiry, known *[]V, question Question) []V {
	if known == nil {
		q.open = append(q.open, question)
		return nil
	}
	return *known
}

func (q *inquiry) neighbours() []record.Installation {
	return askList(q, q.answers.Neighbours, Neighbours{})
}

func (q *inquiry) contents(of object.ID, collection kube.Ref) ContentsAnswer {
	answer, _ := ask(q, q.answers.Contents, of, Contents{of, collection})
	return answer
}
