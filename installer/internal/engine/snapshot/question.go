package snapshot

import (
	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
)

// Question is something that deciding needs to know, and that is too costly or too rare to read
// for every plan. It is one of the types in this file.
type Question interface {
	// Key is the same for two questions that have the same answer.
	Key() any
}

// DryRun asks what the server makes of a manifest, defaults and webhooks included.
type DryRun struct {
	Ref      kube.Ref
	Manifest object.Object
}

// Trial asks whether a webhook fails a request, by a dry run of it.
type Trial struct {
	Request
	// Object stands for all that the request's collection is sent.
	Object object.Object
}

// Request is what a webhook's rules go by.
type Request struct {
	// Operation is "CREATE", "UPDATE" or "DELETE".
	Operation  string
	Collection kube.Ref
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

// Claims asks for the claims of a namespace.
type Claims struct{ Namespace string }

// Growth asks whether a claim may grow to a size.
type Growth struct {
	Claim object.ID
	Size  string
}

// DataOwners asks what owns the claims of a namespace, or of any for "", and the workloads that mount them.
type DataOwners struct{ Namespace string }

// ClusterWebhooks asks for all the admission webhooks that there are.
type ClusterWebhooks struct{}

func (q DryRun) Key() any           { return q.Ref }
func (q Trial) Key() any            { return q.Request }
func (q OtherRecord) Key() any      { return q }
func (q Neighbours) Key() any       { return q }
func (q HelmRelease) Key() any      { return q }
func (q EarlierVersions) Key() any  { return q }
func (q EarlierRevisions) Key() any { return q }
func (q Contents) Key() any         { return q }
func (q RunningPods) Key() any      { return q }
func (q ClusterWebhooks) Key() any  { return q }
func (q Claims) Key() any           { return q }
func (q Growth) Key() any           { return q }
func (q DataOwners) Key() any       { return q }
