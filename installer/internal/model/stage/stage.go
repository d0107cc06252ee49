// Package stage holds the order of a run. It is written here and nowhere else: a plan sorts its
// operations by stage, the table of kinds gives each kind its stages, and output follows both.
package stage

// Stage is a place in the order of a run. The operations of one stage run in parallel, except that some take turns, as hooks do.
type Stage int

// The stages, in order.
const (
	// HomeNamespace comes before the Lease and the record, which live in it.
	HomeNamespace Stage = iota + 1
	TakeLease
	OpenRevision

	// RepairWebhooks changes or deletes the configuration of the application's own webhook that is down, which may be its repair.
	RepairWebhooks
	Namespaces
	Definitions
	// SharedConfiguration is what the pods of one part of a product read from another that they do not wait for.
	SharedConfiguration
	// ChartPreHooks come before all that Helm would write after them.
	ChartPreHooks
	// EarlyMigration rewrites stored objects while the last webhook that can convert them still runs.
	EarlyMigration
	Configuration
	// Bindings follow their roles, which a user who may not bind everything needs to find.
	Bindings
	PreHooks
	PurgeHooks
	// AfterPreHooks sees what those have done, and makes again what they have deleted of the stages before.
	AfterPreHooks

	// MakeWay deletes an outgoing object that holds what its successor needs, such as a node port.
	MakeWay
	Workloads
	// Unstick deletes the broken pods that a StatefulSet's controller would wait for.
	Unstick
	// ReviveWebhooks gets the pods of the application's own webhook past that webhook, and BehindWebhooks
	// then writes what it has stood in the way of.
	ReviveWebhooks
	BehindWebhooks
	// AwaitSuccessors, SwitchServices and FinishReplacements hand over from a replaced workload:
	// its new pods get ready, the Services turn to them, and only then do the old pods go.
	AwaitSuccessors
	SwitchServices
	FinishReplacements

	CustomResources
	// Extensions are new webhooks and APIServices, which would block earlier stages while nothing serves them.
	Extensions
	// GuardedResources are the custom resources that a new webhook covers.
	GuardedResources
	// ProvidedKinds are the objects of kinds that the application registers once it runs.
	ProvidedKinds
	Migration
	PostHooks
	Wait
	ChartPostHooks
	ReadyHooks

	// Custom resources go while their controller still runs, and webhooks before their backends.
	RemoveCustomResources
	RemoveDefinitions
	RemoveExtensions
	// RemoveFinalized deletes all else that has finalizers, which one of the workloads may have to clear.
	RemoveFinalized
	RemoveWorkloads
	RemoveConfiguration
	// RemoveWebhookBackends follows all that a webhook which stays may guard. The pods keep their rights until then.
	RemoveWebhookBackends
	RemoveLastRights
	PostDeleteHooks
	RemoveNamespaces
	// RemoveHomeNamespace comes before the record is erased, so that a purge that is cut off can be repeated.
	RemoveHomeNamespace

	// NoteForNamespace tells the namespace half that the cluster half is done.
	NoteForNamespace
	CloseRevision
	ReleaseLease
	// EndExemptions lets the application's own webhook see the record again.
	EndExemptions
	AwaitNamespaces
)

// String names the stage in tests and logs.
func (s Stage) String() string { return names[s] }

var names = map[Stage]string{
	HomeNamespace: "home-namespace", TakeLease: "take-lease", OpenRevision: "open-revision",
	Namespaces: "namespaces", Definitions: "definitions", EarlyMigration: "early-migration",
	Configuration: "configuration", Bindings: "bindings", PreHooks: "pre-hooks",
	Workloads: "workloads", Unstick: "unstick", AwaitSuccessors: "await-successors",
	SwitchServices: "switch-services", FinishReplacements: "finish-replacements",
	CustomResources: "custom-resources", Extensions: "extensions", GuardedResources: "guarded-resources",
	RepairWebhooks: "repair-webhooks", ReviveWebhooks: "revive-webhooks", BehindWebhooks: "behind-webhooks",
	AfterPreHooks: "after-pre-hooks", EndExemptions: "end-exemptions",
	ProvidedKinds: "provided-kinds", Migration: "migration", PostHooks: "post-hooks", Wait: "wait",
	RemoveCustomResources: "remove-custom-resources", RemoveDefinitions: "remove-definitions",
	RemoveExtensions: "remove-extensions", RemoveWorkloads: "remove-workloads",
	RemoveConfiguration: "remove-configuration", RemoveNamespaces: "remove-namespaces",
	RemoveHomeNamespace: "remove-home-namespace", CloseRevision: "close-revision",
	ReleaseLease: "release-lease", AwaitNamespaces: "await-namespaces",
	ChartPreHooks: "chart-pre-hooks", PurgeHooks: "purge-hooks", ChartPostHooks: "chart-post-hooks",
	ReadyHooks: "ready-hooks", PostDeleteHooks: "post-delete-hooks",
	MakeWay: "make-way", RemoveFinalized: "remove-finalized", RemoveWebhookBackends: "remove-webhook-backends",
	RemoveLastRights: "remove-last-rights", SharedConfiguration: "shared-configuration", NoteForNamespace: "note-for-namespace",
}
