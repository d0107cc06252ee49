package plan

import "github.com/davit/davit/installer/internal/model/stage"

// Wave is operations that run in parallel.
type Wave struct {
	Stage      stage.Stage
	Operations []Operation
}

// Action is what an operation does.
type Action string

// The actions on the installation as a whole.
const (
	TakeLease     Action = "take-lease"
	OpenRevision  Action = "open-revision"
	CloseRevision Action = "close-revision"
	EraseRecord   Action = "erase-record"
	ReleaseLease  Action = "release-lease"
	// CatchUp retries the operations that were put off because the application's own webhook failed them.
	CatchUp Action = "catch-up"
)

// The actions on objects.
const (
	// CreateHome creates the target namespace.
	CreateHome Action = "create-home"
	// Write creates, patches or replaces an object, as its step says.
	Write   Action = "write"
	RunHook Action = "run-hook"
	// DropHook deletes a hook after its event, as its policy asks.
	DropHook Action = "drop-hook"
	// Remove deletes an object, or hands it to another installation.
	Remove Action = "remove"
	// RewriteObjects stores a CRD's objects in its storage version, and DropVersions then also drops the retiring ones.
	RewriteObjects Action = "rewrite-objects"
	DropVersions   Action = "drop-versions"
	// Unstick deletes the broken pods that hold up a StatefulSet's rollout.
	Unstick Action = "unstick"
	// AwaitSuccessors waits for the new pods of replaced workloads whose old pods still serve.
	AwaitSuccessors Action = "await-successors"
	// FinishReplacement deals with the pods of the old workload, and closes the journal.
	FinishReplacement Action = "finish-replacement"
	AwaitReady        Action = "await-ready"
	AwaitNamespace    Action = "await-namespace"
	// AwaitFinalizers and AwaitPodsGone wait for deleted objects, and for their pods. They only warn of what stays.
	AwaitFinalizers Action = "await-finalizers"
	AwaitPodsGone   Action = "await-pods-gone"
)

// Operation is one piece of a run's work.
type Operation struct {
	Action Action
	// Steps are the indexes of the steps that it is about. Only a wait has more than one.
	Steps []int
	// Completes is set on the last operation that a step's work consists of.
	Completes bool
	// RepairsWebhook marks an operation on one of our own webhook configurations. It goes ahead of
	// its turn if that webhook fails a request that the run cannot go on without.
	RepairsWebhook bool
	// Rights covers every request that the operation may send.
	Rights []Right
	// Losses is all that it destroys.
	Losses []Loss
}

// WritesOnlyRecord reports whether an action writes the record or the Lease, and nothing of the application's.
func (a Action) WritesOnlyRecord() bool {
	return a == TakeLease || a == OpenRevision || a == CloseRevision || a == EraseRecord
}
