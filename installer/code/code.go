// Package code lists the codes of findings and events. A code keeps its meaning in later releases,
// where the words beside it may change, and later releases may add codes.
package code

import "slices"

// Finding says what a finding is about.
type Finding string

// Findings on the request and the version.
const (
	// NeedsUpgrade: the run would change what exists, and was not allowed to.
	NeedsUpgrade Finding = "needs-upgrade"
	// AmbiguousName: a KIND/NAME fits more than one object.
	AmbiguousName Finding = "ambiguous-name"
	// UnmatchedPatch: a remembered patch names no object of this version.
	UnmatchedPatch Finding = "unmatched-patch"
	// UnknownValue: the version makes no use of a value.
	UnknownValue Finding = "unknown-value"
	// OldDefault: a value repeats an older version's default, and holds back the new one.
	OldDefault Finding = "old-default"
	// OnlyRemembered: the run gives files, and leaves out a remembered one that still sets something.
	OnlyRemembered Finding = "only-remembered"
	// NoLongerSet: a file that is given again no longer holds a value, or a field of a patch.
	NoLongerSet Finding = "no-longer-set"
	// ImageNotMoved: an object holds what looks like an image, and that is not moved to the registry.
	ImageNotMoved Finding = "image-not-moved"
	// MissingPullSecret: the Secret that pods are to pull with does not exist.
	MissingPullSecret Finding = "missing-pull-secret"
	// UnmatchedName: an object is to be kept or deleted, and the installation has none of that name.
	UnmatchedName Finding = "unmatched-name"
	// InstalledElsewhere: a first install finds the application in another namespace, or under another name.
	InstalledElsewhere Finding = "installed-elsewhere"
	// NamespaceLabels: a namespace that exists lacks labels that the bundle gives it.
	NamespaceLabels Finding = "namespace-labels"
	// NamespaceNotMoved: an object still names the bundle's own namespace, though it is installed in another.
	NamespaceNotMoved Finding = "namespace-not-moved"
	// PlanOutdated: the plan had to be made anew, and would now do more harm than the one that was shown.
	PlanOutdated Finding = "plan-outdated"
	// PlanMismatch: the run would not write what its saved plan says.
	PlanMismatch Finding = "plan-mismatch"
	// OtherHalfFirst: a run of one scope has to follow a run of the other.
	OtherHalfFirst Finding = "other-half-first"
	// WaitsForOtherHalf: an object is left for a later run of the cluster scope.
	WaitsForOtherHalf Finding = "waits-for-other-half"
	// SettingsNotShared: the cluster scope does not take the settings that the namespace's record holds.
	SettingsNotShared Finding = "settings-not-shared"
	// HostCheck: a check of the host program has found something, and has given it no code of its own.
	HostCheck Finding = "host-check"
	// KubeVersion: the version does not run on this Kubernetes.
	KubeVersion Finding = "kube-version"
	// Downgrade: the version is older than the one that the data is at.
	Downgrade Finding = "downgrade"
	// UpgradePath: the version cannot be reached from the installed one in one step.
	UpgradePath Finding = "upgrade-path"
)

// Findings on what the cluster accepts.
const (
	// KindNotServed: the cluster does not serve an object's kind or API version.
	KindNotServed Finding = "kind-not-served"
	// APIDown: the object's API group is registered, and does not answer.
	APIDown Finding = "api-down"
	// MissingRight: the user lacks a verb that the run needs.
	MissingRight Finding = "missing-right"
	// Refused: the server refuses a write.
	Refused Finding = "refused"
	// PodsRefused: the server accepts a workload, and would refuse its pods.
	PodsRefused Finding = "pods-refused"
	// ComponentMoves: a component would start in another namespace, without its claims.
	ComponentMoves Finding = "component-moves"
	// Misfit: the cluster accepts an object, and lacks what it needs to work.
	Misfit Finding = "misfit"
	// FitUnknown: whether something will run could not be found out.
	FitUnknown Finding = "fit-unknown"
	// AlwaysPulls: a container would pull an image that the installer holds, even if its node has imported it.
	AlwaysPulls Finding = "always-pulls"
	// QuotaExceeded: a ResourceQuota has no room for the run.
	QuotaExceeded Finding = "quota-exceeded"
	// ServerSays: the API server has sent a warning.
	ServerSays Finding = "server-warning"
	// VersionNotServed: a CRD cannot go back, and no longer serves an API version of the older release.
	VersionNotServed Finding = "version-not-served"
	// Immutable: a field cannot change, and the object holds data.
	Immutable Finding = "immutable"
	// Paused: a paused Deployment would have to be replaced.
	Paused Finding = "paused"
	// NodePortClash: two Services ask for one node port.
	NodePortClash Finding = "node-port-clash"
	// SelectorOverlap: a selector also matches other people's pods.
	SelectorOverlap Finding = "selector-overlap"
	// DisruptiveReplacement: an object is replaced in a way that its users will notice.
	DisruptiveReplacement Finding = "disruptive-replacement"
	// StalePods: configuration changes, and the pods that read it are not restarted.
	StalePods Finding = "stale-pods"
	// Restarts: a workload rolls, because its configuration changes.
	Restarts Finding = "restarts"
	// InUse: an object that the bundle has dropped stays, because pods use it or need it.
	InUse Finding = "in-use"
	// GoesFirst: an outgoing object is deleted before its successor is written, because it holds what that one needs.
	GoesFirst Finding = "goes-first"
	// WebhookDown: the application's own webhook is down, and the run will exempt its record or the webhook's repair from it.
	WebhookDown Finding = "webhook-down"
	// WebhookStays: a webhook that is not the bundle's calls a Service that is deleted.
	WebhookStays Finding = "webhook-stays"
)

// Findings on ownership.
const (
	// NotOurs: an object exists and is not this installation's.
	NotOurs Finding = "not-ours"
	// RecordDisagrees: an object's mark does not fit the record, as after a restore or a deleted record.
	RecordDisagrees Finding = "record-disagrees"
	// NoBase: it is not known what an adopted object came from.
	NoBase Finding = "no-base"
	// StillManaged: Flux or Argo CD manages adopted objects, and would undo the run.
	StillManaged Finding = "still-managed"
	// NotAdopted: an object of the old installation is not in this version.
	NotAdopted Finding = "not-adopted"
	// SharedCRDOutdated: another installation's CRD lacks parts that this version needs.
	SharedCRDOutdated Finding = "shared-crd-outdated"
	// UsedByOthers: a purge spares what another installation uses, or may use.
	UsedByOthers Finding = "used-by-others"
)

// Findings on edits and data.
const (
	// EditLost: a write would lose an edit that the operator has not given up.
	EditLost Finding = "edit-lost"
	// ClaimsLost: a lower count would make a StatefulSet delete claims.
	ClaimsLost Finding = "claims-lost"
	// DeleteHooks: a chart has delete hooks, and the uninstall was not told whether to run them.
	DeleteHooks Finding = "delete-hooks"
	// ComponentProvided: someone else's copy of a component is used in its place.
	ComponentProvided Finding = "component-provided"
	// ComponentInUse: other people's custom resources depend on a component that is no longer wanted.
	ComponentInUse Finding = "component-in-use"
	// StopUnfinished: the installed version is a required stop, whose Jobs or rollouts have not finished.
	StopUnfinished Finding = "stop-unfinished"
	// CannotEject: the installation cannot be handed to Helm as it is.
	CannotEject Finding = "cannot-eject"
	// NotKeptByHelm: Helm's next upgrade undoes an edit, a patch or a generated value, or does not know an object.
	NotKeptByHelm Finding = "not-kept-by-helm"
	// HelmRetired: the run hides the release that it takes over from Helm.
	HelmRetired Finding = "helm-retired"
	// HelmIsBack: Helm has written the objects again, after they were taken over.
	HelmIsBack Finding = "helm-is-back"
	// CertificateDue: a generated certificate is near its end, or was made for other names.
	CertificateDue Finding = "certificate-due"
	// CertificateExpired: a generated certificate has expired.
	CertificateExpired Finding = "certificate-expired"
	// ValueKept: a rollback keeps the live generated values, where its revision had others.
	ValueKept Finding = "value-kept"
	// ValueNotRecovered: a newly generated value would take the place of a live one.
	ValueNotRecovered Finding = "value-not-recovered"
	// MayHoldData: a custom resource is no longer wanted, and deleting it could destroy data.
	MayHoldData Finding = "may-hold-data"
	// ClaimDetached: a workload, or its successor, would go on without a claim that it has mounted.
	ClaimDetached Finding = "claim-detached"
	// ClaimGrows: a StatefulSet's claim grows with its template.
	ClaimGrows Finding = "claim-grows"
	// ClaimCannotGrow: the claim or its class does not allow that.
	ClaimCannotGrow Finding = "claim-cannot-grow"
	// NoRollback: a failure of the run will not be rolled back, though that was asked for.
	NoRollback Finding = "no-rollback"
	// EditsDeleted: an object is deleted with the operator's edits.
	EditsDeleted Finding = "edits-deleted"
	// OldValuesRefused: the version cannot render the previous values, so new values beat no edit.
	OldValuesRefused Finding = "old-values-refused"
	// StoredObjectsHarmed: a CRD's new schema would prune or invalidate stored objects.
	StoredObjectsHarmed Finding = "stored-objects-harmed"
	// StoredObjectsUnreadable: a CRD's objects cannot be read.
	StoredObjectsUnreadable Finding = "stored-objects-unreadable"
	// CRDDropped: a CRD leaves the bundle and still has objects.
	CRDDropped Finding = "crd-dropped"
	// Finalizers: objects could never finish being deleted.
	Finalizers Finding = "finalizers"
)

// Event says what has happened in a run.
type Event string

// The events.
const (
	// ObjectDone: the work on an object is complete.
	ObjectDone Event = "object-done"
	// Waiting: Detail says what for. Any further lines of it say what holds that up.
	Waiting Event = "waiting"
	// HookLog: Detail is a line that a hook has written.
	HookLog Event = "hook-log"
	// WaitingForLease: another run holds the Lease. The detail names it.
	WaitingForLease Event = "waiting-for-lease"
	// NamespaceCreated: the target namespace, which the bundle does not hold, was created.
	NamespaceCreated Event = "namespace-created"
	// NamespaceTerminating: the cluster is still deleting a purged namespace.
	NamespaceTerminating Event = "namespace-terminating"
	// ObjectsMigrated: a CRD's objects were rewritten. The detail is their new storage version.
	ObjectsMigrated Event = "objects-migrated"
	// PodLacksClaim: a pod is deleted so that it comes back with a new claim.
	PodLacksClaim Event = "pod-lacks-claim"
	// PodHoldsUpRollout: a broken pod is deleted so that its StatefulSet can go on.
	PodHoldsUpRollout Event = "pod-holds-up-rollout"
	// RolloutMayBeStuck: a StatefulSet has such pods, and the user may not delete them.
	RolloutMayBeStuck Event = "rollout-may-be-stuck"
	// RollingBack: the run has failed and is being undone. The detail is the version.
	RollingBack Event = "rolling-back"
	// LateWarning: an object has changed during the run, and its new decision has a warning, which is the detail.
	LateWarning Event = "late-warning"
	// RolloutHeld: a wait passes over a workload that will not roll by itself. The detail says why.
	RolloutHeld Event = "rollout-held"
	// NotGone: a deleted object, or its pods, outlasted the wait or could not be watched. The detail says which.
	NotGone Event = "not-gone"
	// WebhookExemption: the application's own webhook is down, and is told to pass over its repair. The detail says what.
	WebhookExemption Event = "webhook-exemption"
	// ServerWarning: the API server has sent a warning, which is the detail.
	ServerWarning Event = "server-warning"
)

// IsWarning reports whether the operator may have to act on an event.
func (e Event) IsWarning() bool {
	return slices.Contains([]Event{LateWarning, ServerWarning, RolloutHeld, NotGone, WebhookExemption}, e)
}
