// Package record keeps an installation's history in Secrets. FORMAT.md describes the
// format; every later release must read what this one writes.
package record

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
)

// Format is the one that this release writes, and the newest that it reads.
const Format = 3

// Action is what a revision set out to do.
type Action string

// The actions.
const (
	Install   Action = "install"
	Upgrade   Action = "upgrade"
	Rollback  Action = "rollback"
	Uninstall Action = "uninstall"
	// Found is the action of the revision that holds what an adoption found. See FoundState.
	Found Action = "found"
)

// Status is how far a revision got.
type Status string

// The statuses. A revision whose run was killed stays Pending.
const (
	Pending  Status = "pending"
	Failed   Status = "failed"
	Complete Status = "complete"
)

// Summary is the part of a revision that changes while it runs.
type Summary struct {
	Number   int       `json:"revision"`
	Version  string    `json:"version"`
	Action   Action    `json:"action"`
	Status   Status    `json:"status"`
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`
	// Ejected marks the uninstall that has handed the installation to Helm, and deleted nothing.
	Ejected bool `json:"ejected,omitempty"`
	// Restores is, for a rollback, the revision that it goes back to.
	Restores int `json:"restores,omitempty"`
	// Namespace is where the revision was recorded. It is "" in formats 1 and 2.
	Namespace string `json:"namespace,omitempty"`
	// Source is the digest of what the version was rendered from, where a chart or a half depends on it.
	Source string `json:"source,omitempty"`
	// Migrates is set if a hook of the bundle's own may have started, and so have changed data.
	Migrates bool `json:"migrates,omitempty"`
	// Irreversible is a version that the revision has come to or passed, and from which the vendor knows no way back.
	Irreversible string `json:"irreversible,omitempty"`
	// Waits is set if the revision completes only once its Jobs have succeeded and its rollouts have finished.
	Waits bool `json:"waits,omitempty"`
	// CameFrom is an older version at which the data may still be, because no run has seen the Jobs and rollouts finish since.
	CameFrom string `json:"cameFrom,omitempty"`
	// Ran lists the Jobs and the hooks that must not run again in this revision.
	Ran []Run `json:"ran,omitempty"`
	// Counts are owed to workloads if the revision's pre hooks scale them down. A completed revision has none.
	Counts []Count `json:"counts,omitempty"`
	// HistoryMax is how many revisions are kept, if the operator has said.
	HistoryMax int `json:"historyMax,omitempty"`
	// Bundle is the name of the bundle, if the installation has another.
	Bundle string `json:"bundle,omitempty"`
	// Found is set if the revision adopts a whole application, and holds the state that it found.
	Found *FoundState `json:"found,omitempty"`
	// User ran it last, for Reason. Error is why it has failed, without the values of Secrets.
	User   string `json:"user,omitempty"`
	Reason string `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"`
	// Plan is the digest of the saved plan that it applies, if any.
	Plan string `json:"plan,omitempty"`
	// Scope is "" unless the installation has ever been run in halves.
	Scope Scope `json:"scope,omitempty"`
	// Follows is, for a half, the last run of both halves before it.
	Follows WholeRun `json:"follows,omitzero"`
}

// Run is a Job that has been started, or a hook that has run to its end.
type Run struct {
	// Event is "" for a Job that is no hook.
	Event  object.HookEvent `json:"event,omitempty"`
	Object object.ID        `json:"object"`
}

// Count is the number of replicas that a workload had before the hooks.
type Count struct {
	Object object.ID `json:"object"`
	Before int64     `json:"before"`
	// After is what the hooks have left it with. It is nil if the run was killed before it could look.
	After *int64 `json:"after,omitempty"`
}

// FoundState describes the revision before an adoption. It is stored with the adoption, so that one write records both.
type FoundState struct {
	Number  int    `json:"revision"`
	Version string `json:"version"`
}

// UnknownVersion is the version of a found state that is none of the bundle's.
const UnknownVersion = "as-found"

// Content is what a revision installs.
type Content struct {
	Settings  settings.Settings `json:"settings"`
	Generated generated.Store   `json:"generated,omitzero"`
	Entries   []Entry           `json:"objects"`
	// Adoption is set if the revision takes over objects that were not ours.
	Adoption *Adoption `json:"adoption,omitempty"`
	// Discarded are the edits that the revision overwrites, or deletes with their objects.
	Discarded []DiscardedEdit `json:"discarded,omitempty"`
	// BeforeHooks are the edited objects as they were before the revision's pre hooks, which may delete them.
	BeforeHooks []object.Object `json:"beforeHooks,omitempty"`
	// RunInfo is what the version's chart was told, if it has one.
	RunInfo *settings.RunInfo `json:"moment,omitempty"`
	// Chart is nil unless the version has one, and in formats 1 and 2.
	Chart *Chart `json:"chart,omitempty"`
	// Components are those that are switched on. FormerComponents are all that the settings have values for, which a later installer may not know.
	Components       []Component `json:"components,omitempty"`
	FormerComponents []string    `json:"formerComponents,omitempty"`
	// Brought lists, as KIND.GROUP, the kinds of each prerequisite that the installation runs itself, or has run and left served.
	Brought map[string][]string `json:"brought,omitempty"`
	// CopiedDefaults are the values that repeated a default when they were given, by dotted key.
	CopiedDefaults object.Object `json:"copiedDefaults,omitempty"`
}

// Chart is what it takes to hand an installation to Helm without its chart.
type Chart struct {
	// Outline has the chart's metadata and default values, and Values are all that is laid over those.
	Outline object.Object `json:"outline"`
	Values  object.Object `json:"values,omitempty"`
	// IsGuessed is set, and Beside is not known, if the revision has not noted its chart.
	IsGuessed bool `json:"-"`
	// Beside are the objects that do not come from the chart's templates.
	Beside []object.ID `json:"beside,omitempty"`
}

// Component is a part of the installation beside the main one.
type Component struct {
	Name      string   `json:"name"`
	Namespace string   `json:"namespace"`
	Needs     []string `json:"needs,omitempty"`
	// IsProvided is set if someone else's copy is used in its place.
	IsProvided bool   `json:"provided,omitempty"`
	Chart      *Chart `json:"chart,omitempty"`
}

// Component finds one by its name, or is nil.
func (c *Content) Component(name string) *Component {
	if i := slices.IndexFunc(c.Components, func(one Component) bool { return one.Name == name }); i >= 0 {
		return &c.Components[i]
	}
	return nil
}

// DiscardedEdit is an edit that is no longer live.
type DiscardedEdit struct {
	Object object.ID `json:"object"`
	Path   string    `json:"path"`
	// Value is nil if the edit was a removal. Lines is, for a text, the lines concerned, each after "+" or "-".
	Value any      `json:"value,omitempty"`
	Lines []string `json:"lines,omitempty"`
	// Deleted is set if the edit went with its object.
	Deleted bool `json:"deleted,omitempty"`
	// Patch, beside the first of an object's edits, makes again all that it had before the revision.
	Patch object.Object `json:"patch,omitempty"`
}

// Adoption lets a later run finish taking ownership.
type Adoption struct {
	FromVersion string `json:"fromVersion,omitempty"`
	// Found are the entries of the found state.
	Found []Entry `json:"found,omitempty"`
	// Charts are those of the releases that were found, by component.
	Charts map[string]*Chart `json:"charts,omitempty"`
}

// foundState is the content of the revision before an adoption.
func (c *Content) foundState() *Content {
	found := &Content{
		Settings: c.Settings, Generated: c.Generated, RunInfo: c.RunInfo, Entries: c.Adoption.Found,
		Chart: cmp.Or(c.Adoption.Charts[""], c.Chart), Components: slices.Clone(c.Components),
	}
	for i, component := range found.Components {
		found.Components[i].Chart = cmp.Or(c.Adoption.Charts[component.Name], component.Chart)
	}
	return found
}

// Entry is one object that the installation tracks.
type Entry struct {
	// Manifest is the object as it was rendered.
	Manifest object.Object `json:"manifest"`
	// Component is "" for the main part.
	Component string `json:"component,omitempty"`
	// Left marks an object that the bundle does not hold, and that was left in place.
	Left bool `json:"left,omitempty"`
	// InUse marks one that was left only because pods still used it.
	InUse bool `json:"inUse,omitempty"`
	// Due marks one that was left only because it could not be deleted yet.
	Due bool `json:"due,omitempty"`
	// UID is that of the object which the revision has written to, if that existed before.
	UID string `json:"uid,omitempty"`
	// NeedsRestart marks a workload whose stale pods have read their configuration once and for all.
	NeedsRestart bool `json:"needsRestart,omitempty"`
	// StalePods is, for a workload whose configuration has changed under its pods, a digest of their template.
	StalePods string `json:"stalePods,omitempty"`
	// Version is, for a CRD or a claim, the version that it came from. A rollback does not take it back.
	Version string `json:"version,omitempty"`
	// Ahead marks a claim that is larger than the revision asks for, since a rollback or a downgrade left it so.
	Ahead bool `json:"ahead,omitempty"`
	// Replicas is the count that an earlier manifest set, and that this one leaves alone.
	Replicas *int64 `json:"replicas,omitempty"`
	// Editors says who made each kept edit, which a merge can erase from managedFields.
	Editors map[string]string `json:"editors,omitempty"`
	// Written is the revision that the object's mark names once this revision is complete, or 0 if that is not known.
	Written int `json:"written,omitempty"`
	// AsFound is, in a found state, the object with the operator's edits. Manifest is then its base.
	AsFound object.Object `json:"asFound,omitempty"`
	// IsForeign marks a base that another tool applied, and that may hold settings of the operator's.
	IsForeign bool `json:"unsure,omitempty"`
}

// Base is what the object is if no one has edited it.
func (e *Entry) Base() object.Object {
	if e.Replicas == nil {
		return e.Manifest
	}
	return e.Manifest.With(*e.Replicas, "spec", "replicas")
}

// IsOf reports whether a revision is of a version and a source. A source that is not known is like any other.
func (s Summary) IsOf(version, source string) bool {
	return s.Version == version && (s.Source == source || s.Source == "" || source == "")
}

// RanHooks reports whether a hook of the revision has run to its end.
func (s Summary) RanHooks() bool {
	return slices.ContainsFunc(s.Ran, func(run Run) bool { return run.Event != "" })
}

// Revision is one run that changed something. Content is nil until it is loaded.
type Revision struct {
	Summary
	*Content

	stored blob
}

// Replacement is written before an object is deleted to be created again, and removed when
// that is done. Until then it is the only copy of the operator's edits.
type Replacement struct {
	// Base is the manifest that Object was merged from.
	Base object.Object `json:"base"`
	// Object is what is to be created.
	Object object.Object `json:"object"`
	// Old is the object that goes, as it was read.
	Old object.Object `json:"old"`
	// Editors is as in Entry.
	Editors map[string]string `json:"editors,omitempty"`

	stored blob
}

// Same reports whether two revisions would install the same.
func (c *Content) Same(other *Content) bool {
	ours, theirs := c.formsByID(), other.formsByID()
	sameProviders := slices.EqualFunc(c.Components, other.Components, func(a, b Component) bool { return a.Name == b.Name && a.IsProvided == b.IsProvided })
	return sameProviders && c.Settings.Equal(other.Settings) && maps.EqualFunc(ours, theirs, func(a, b []Entry) bool {
		return len(a) == len(b) && !slices.ContainsFunc(a, func(e Entry) bool {
			return !slices.ContainsFunc(b, func(twin Entry) bool { return twin.Left == e.Left && object.Equal(twin.Manifest, e.Manifest) })
		})
	})
}

// formsByID groups the entries, of which a chart's hook may have several. A hook that only precedes an ordinary object is left out.
func (c *Content) formsByID() map[object.ID][]Entry {
	forms := make(map[object.ID][]Entry, len(c.Entries))
	for _, e := range c.Entries {
		forms[e.Manifest.ID()] = append(forms[e.Manifest.ID()], e)
	}
	for id, all := range forms {
		if i := slices.IndexFunc(all, func(e Entry) bool { return !e.Manifest.IsHook() }); i >= 0 {
			forms[id] = all[i : i+1]
		}
	}
	return forms
}

// ByID indexes the entries.
func (c *Content) ByID() map[object.ID]*Entry {
	index := make(map[object.ID]*Entry, len(c.Entries))
	for i, e := range c.Entries {
		index[e.Manifest.ID()] = &c.Entries[i]
	}
	return index
}

// Installs leaves out what is only tracked, whose coming and going is no change.
func (c *Content) Installs() *Content {
	entries := slices.DeleteFunc(slices.Clone(c.Entries), func(e Entry) bool { return e.Left })
	return &Content{Settings: c.Settings, Generated: c.Generated, Components: c.Components, Entries: entries}
}

// ListsAll reports whether c has an entry for every object that the other does.
func (c *Content) ListsAll(other *Content) bool {
	index := c.ByID()
	return !slices.ContainsFunc(other.Entries, func(e Entry) bool { return index[e.Manifest.ID()] == nil })
}
