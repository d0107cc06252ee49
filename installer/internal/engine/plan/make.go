package plan

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/adopt"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/desire"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/op"
	"github.com/davit/davit/installer/internal/engine/origin"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/model/stage"
	"github.com/davit/davit/installer/internal/parallel"
)

// Input is all that a plan is made from.
type Input struct {
	Request request.Request
	Goal    desire.Goal
	Desired desire.Desired
	snapshot.Snapshot
}

// draft is a plan in the making, and what its passes share.
type draft struct {
	Input
	*Plan
	q     snapshot.Inquiry
	lanes lanes
	// hooks are all the bundle's, whether or not they have a turn in this run.
	hooks []decide.Subject
	// otherHalf lists the bundle's objects that the scope leaves out.
	otherHalf []object.ID
	// digestOutside is that of the cluster half's objects, as this run has rendered them.
	digestOutside func() string
	// adoption is nil unless the run takes over objects.
	adoption *record.Adoption
	storage  op.Storage
	// recordsNothing is set if the run only tidies up after a finished one, or runs tests.
	recordsNothing bool
	// onlyRecords is set if it changes no object, and only has something to remember.
	onlyRecords bool
	// detachedClaims are those that nothing mounts after the run.
	detachedClaims []object.ID
	// leftovers are the manifests of an adopted installation that the version lacks.
	leftovers []object.Object
}

func newDraft(in Input) *draft {
	d := &draft{Input: in, Plan: &Plan{From: in.Goal.From}, q: snapshot.Inquiry{Answers: in.Answers}}
	d.lanes = newLanes(in)
	d.HasComponents = d.lanes.forward != nil
	narrowToScope(d)
	ledger := origin.NewLedger(in.Snapshot)
	d.Decider = &decide.Decider{
		Inventory: decide.NewInventory(in.Snapshot, d.Desired.Objects, ledger), Ledger: ledger,
		Version: in.Goal.Version, Restoring: in.Goal.Action == record.Rollback,
		Releases: []adopt.Release{d.namedRelease()}, SkipsCRDs: in.Goal.Settings.SkipCRDs, HasChart: in.Goal.HasChart(),
	}
	for _, c := range in.Desired.Components {
		if _, isImported := in.Goal.Imports[c.Name]; isImported || c.Chart == nil && !c.IsProvided {
			d.Decider.Releases = append(d.Decider.Releases, adopt.Release{Namespace: c.Namespace, Name: c.Name})
		}
	}
	for _, release := range in.Goal.Imports {
		d.Decider.HelmsManifests = append(d.Decider.HelmsManifests, release.Manifests...)
	}
	switch {
	case in.Goal.Adopts && in.Request.Skips(finding.OwnershipCheck):
		d.Decider.Takes = decide.TakesAny
	case in.Goal.Adopts:
		d.Decider.Takes = decide.TakesUnowned
	}
	return d
}

// passes are run in order. None begins while a question of an earlier one is open.
var (
	passes = []func(*draft){
		decideObjects,
		spareComponentsInUse,
		spareWhatIsRequired,
		decideConfiguration,
		planGrowths,
		draftRevision,
		watchHelm,
		addHooks,
		planWayBack,
		shareConfiguration,
		arrange,
		planDetachedClaims,
		auditGeneratedValues,
		planRemovals,
		planWebhooks,
		planSuccessors,
		schedule,
	}
	testPasses  = []func(*draft){addTests, arrange, schedule}
	ejectPasses = []func(*draft){decideObjects, arrange, planEjection}
)

// Make makes a plan. If it needs to know more it returns questions instead, and is to be called
// again with their answers in the snapshot.
func Make(in Input) (*Plan, []snapshot.Question, error) {
	d := newDraft(in)
	subjects := subjectsOf(d)
	if err := checkInput(d, subjects); err != nil {
		return nil, nil, err
	}
	separateHooks(d, subjects)
	if err := prepareAdoption(d); err != nil {
		return nil, nil, err
	}
	chosen := passes
	switch in.Request.Command {
	case request.Test:
		chosen = testPasses
	case request.Eject:
		chosen = ejectPasses
	default:
	}
	for _, pass := range chosen {
		if d.q.IsOpen() {
			return nil, d.q.Open, nil
		}
		pass(d)
	}
	if in.Request.Command == request.Eject {
		return d.Plan, nil, nil
	}
	if isUpgradeAfterAll(d) {
		return nil, nil, ErrIsUpgrade
	}
	d.Findings = slices.Concat(
		scopeFindings(d), inputFindings(d), providedNotices(d), outgoingFindings(d), d.Findings,
		stepFindings(d), ambiguousNames(d), unmatchedDrops(d), requireUpgrade(d), approvalFindings(d),
	)
	return d.Plan, nil, nil
}

// ErrIsUpgrade is returned for a run that has rendered a chart as its install did, and turns out to upgrade it.
var ErrIsUpgrade = errors.New("the chart has to be rendered as an upgrade")

// isUpgradeAfterAll reports whether such a run would start upgrade hooks, or has a source that may be another.
func isUpgradeAfterAll(d *draft) bool {
	repeatsInstall := d.Goal.KeepsRunInfo && d.Goal.RunInfo != nil && d.Goal.RunInfo.IsInstall && d.Goal.Imported == nil
	opensUpgrade := d.Request.Command == request.Install && d.Request.Upgrade && d.Goal.Action == record.Upgrade && d.Changes && !d.recordsNothing
	if !repeatsInstall || !opensUpgrade || d.History.Latest().Status != record.Complete {
		return false
	}
	mayBeOtherSource := d.History.Latest().Source == "" && !d.History.Latest().Installs().Same(d.Revision.Installs())
	return mayBeOtherSource || slices.ContainsFunc(d.Steps, func(s *Step) bool { return s.Event != "" })
}

// checkInput refuses a request that no plan can be made for.
func checkInput(d *draft, subjects []decide.Subject) error {
	for _, patch := range d.Desired.UnmatchedPatches {
		if d.Request.Gives(patch) {
			err := fmt.Errorf("the patch for %s matches no object of version %s", patch.ID(), d.Goal.Version)
			if d.Desired.MayRenderOtherwise() {
				return err
			}
			return settings.Unfit(err)
		}
	}
	if d.isUninstall() {
		return nil
	}
	if d.homeIsTerminating() {
		return fmt.Errorf("%s is being deleted; run this again when it is gone", d.Snapshot.Home())
	}
	return checkNames(d.Request, subjects)
}

func (d *draft) isUninstall() bool { return d.Request.Command == request.Uninstall }

func (d *draft) homeIsTerminating() bool { return d.Objects[d.Snapshot.Home()].Live.Terminating() }

// decide decides some steps, or decides them anew after their subjects have changed.
func (d *draft) decide(steps ...*Step) {
	questions := make([][]snapshot.Question, len(steps))
	_ = parallel.Each(len(steps), runtime.GOMAXPROCS(0), func(i int) error {
		s := steps[i]
		s.Step, questions[i] = d.Decider.Decide(s.Subject, d.Objects[s.ID], d.Answers)
		deferForNamespaceHalf(d, s)
		return nil
	})
	d.q.Open = append(d.q.Open, slices.Concat(questions...)...)
}

func writes(s *Step) bool { return s.Writes() }

func decideObjects(d *draft) {
	d.decide(d.Steps...)
	// An object that the bundle still holds under another group is not removed.
	wanted := map[string]bool{}
	for _, s := range d.Steps {
		if !s.IsDropped() && s.Live != nil && !s.IsImplicit() {
			wanted[s.Live.UID()] = true
		}
	}
	d.Steps = slices.DeleteFunc(d.Steps, func(s *Step) bool { return s.IsDropped() && wanted[s.Live.UID()] })
}

// arrange sorts the steps. The printed order goes by their usual stages, so that it is the same from run to run
// whatever exists. The later passes take some out of those stages.
func arrange(d *draft) {
	slices.SortStableFunc(d.Steps, func(a, b *Step) int {
		return cmp.Or(d.slotOf(a).compare(d.slotOf(b)), a.ID.Compare(b.ID))
	})
	d.index = make(map[object.ID]*Step, len(d.Steps))
	for _, s := range d.Steps {
		standsForItsObject := s.Event == "" || s.Want == decide.Maintained && d.index[s.ID] == nil
		if standsForItsObject && !s.IsImplicit() {
			d.index[s.ID] = s
		}
		if s.ID == d.Snapshot.Home() && !s.IsDropped() {
			d.home = s
		}
		s.Quiet, s.lanes = isQuiet(d, s), &d.lanes
		if s.Kind == decide.Provided && s.Event == "" {
			s.Stage = stage.ProvidedKinds
		}
	}
	// The target namespace is made before the record, and deleted after all else.
	if d.home.Action == decide.Create {
		d.home.Stage = stage.HomeNamespace
	}
	if listed := d.index[d.home.ID]; listed != nil && listed.Action == decide.Delete {
		listed.Stage = stage.RemoveHomeNamespace
	}
}

// isQuiet matches what is not the bundle's, what is not there, and what an earlier run has already said stays.
func isQuiet(d *draft, s *Step) bool {
	switch {
	case s.IsImplicit():
		return true
	case s.Writes():
		return false
	case s.Reason == decide.Deferred:
		return s.Live == nil
	case !s.IsDropped():
		return false
	case s.Reason == decide.InUse:
		return s.Entry.InUse && s.Removal.Users == decide.AssumeUsed
	}
	return s.Reason == decide.Gone || s.Entry.Left && !d.isUninstall() && !slices.ContainsFunc(s.Findings, finding.Finding.Stops)
}
