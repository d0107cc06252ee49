package plan

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file holds what CRDs need beyond their row in the table of kinds.

func isDefinition(id object.ID) bool { return id.Type() == object.CRD }

func definitionsAmong(objects []object.Object) map[object.Type]object.Object {
	definitions := map[object.Type]object.Object{}
	for _, o := range objects {
		if isDefinition(o.ID()) {
			definitions[o.Defines()] = o
		}
	}
	return definitions
}

// DefinitionStep is the step of the bundle's CRD for a kind, or nil.
func (p *Plan) DefinitionStep(t object.Type) *Step {
	if p.definitions[t] == nil {
		return nil
	}
	return p.Step(p.definitions[t].ID())
}

// DefinitionSteps lists the steps of all CRDs, those that the bundle has dropped too.
func (p *Plan) DefinitionSteps() []*Step {
	var steps []*Step
	for i := range p.Steps {
		if isDefinition(p.Steps[i].ID) {
			steps = append(steps, &p.Steps[i])
		}
	}
	return steps
}

// Definition is a CRD as it will be after its step.
func (s *Step) Definition() object.Object {
	if s.Writes() {
		return s.Result.Merged
	}
	return s.Live
}

// plannedResource is where an object will be served once the bundle's CRD is written, or zero.
func (b *basis) plannedResource(manifest object.Object) kube.Resource {
	definition, version := b.definitions[manifest.Type()], manifest.GVK().Version
	if !crd.Serves(definition, version) {
		return kube.Resource{}
	}
	return kube.DefinedBy(definition, version)
}

// foreignDefinition names the CRD of a custom resource whose kind the bundle does not define.
func (b *basis) foreignDefinition(s Subject) (object.ID, bool) {
	if s.Manifest == nil || !s.ID.Traits().Custom || b.definitions[s.ID.Type()] != nil {
		return object.ID{}, false
	}
	resource, served := b.API.Nearest(s.Manifest.GVK())
	return object.NewID(object.CRD, "", resource.Plural+"."+s.ID.Group), served
}

// definitionOf is the CRD that gives a custom resource's shape, or nil.
func (b *basis) definitionOf(s Subject) object.Object {
	if id, foreign := b.foreignDefinition(s); foreign {
		return b.Objects[id].Live
	}
	return b.definitions[s.ID.Type()]
}

// shareDefinition uses another installation's CRD as it is.
func shareDefinition(s *Step) {
	s.Shared = true
	if len(crd.Passages(s.Manifest, s.Live, []string{crd.Storage(s.Manifest)})) > 0 {
		s.warn(code.SharedCRDOutdated, "belongs to installation %s, whose definition lacks parts of this version's; "+
			"upgrade that one or, if it is uninstalled, pass --take-ownership", s.Live.Mark().Install)
	}
}

// mergeDefinition merges a CRD without the versions that it holds only for a migration.
func (d *decider) mergeDefinition(s *Step, from origin) {
	d.merge(s, from, crd.WithoutInterim(s.Live, from.base))
	s.Retiring = crd.Retiring(s.Live, s.Result.Merged)
	if s.Live.Annotation(object.RetiringAnnotation) != "" {
		s.Result.Live = shape.Of(s.Manifest, nil).Normalize(s.Live)
	}
}

// definitionPatch leaves a CRD its retiring versions.
func (p *Plan) definitionPatch(s *Step, resourceVersion string) merge.Patch {
	to := s.Result.Merged
	if len(s.Retiring) > 0 {
		to = crd.Interim(s.Result.Live, to, s.Retiring)
	}
	patch := merge.NewPatch(s.Result.Live, to.WithMark(p.Mark()), resourceVersion)
	// An old server cannot read a CRD's numbers from a strategic merge patch. The body is the same either way.
	if p.serverMinor() < 25 {
		patch.Type = types.MergePatchType
	}
	return patch
}

// inherited reports whether a purge of another installation has handed us a CRD that we have not written since.
// Our record then says what we wanted of it, and not what it came from.
func (b *basis) inherited(s *Step) bool {
	handedOver := s.Live.Mark() == object.Mark{Install: b.Installation.String()}
	return isDefinition(s.ID) && handedOver && s.Recorded != nil
}

// inheritedNewer reports whether an inherited CRD has more than our own, unchanged, manifest.
func (b *basis) inheritedNewer(s *Step) bool {
	if !b.inherited(s) || !object.Equal(s.Recorded.Manifest, s.Manifest) {
		return false
	}
	wouldNarrow := len(crd.Passages(s.Live, s.Manifest, crd.Stored(s.Live))) > 0
	return wouldNarrow || len(crd.Retiring(s.Live, s.Manifest)) > 0
}

// versionNoLongerServed reports whether a custom resource's CRD stays ahead, and without the manifest's API version.
func (d *decider) versionNoLongerServed(s *Step) bool {
	manifest := d.definitions[s.ID.Type()]
	if manifest == nil {
		return false
	}
	definition := &Step{Subject: Subject{ID: manifest.ID(), Manifest: manifest}, Observed: d.Objects[manifest.ID()]}
	definition.Recorded = d.entryOf(definition.ID, definition.Live)
	definition.Shared = definition.Live.Mark().Install != "" && !d.belongsToUs(definition.Live)
	return !crd.Serves(definition.Live, s.Manifest.GVK().Version) && d.isAhead(definition)
}

// scheduleMigration drops a CRD's retiring versions, after every object has been rewritten. If the new
// version has no conversion webhook, the running one is the last that can convert them, so they go early.
func (w *scheduler) scheduleMigration(i int) {
	s := &w.Steps[i]
	if len(s.Retiring) == 0 || w.awaitsNamespaceHalf() {
		return
	}
	if crd.Converts(s.Live) && !crd.Converts(s.Result.Merged) {
		w.add(stage.EarlyMigration, RewriteObjects, i)
	}
	w.add(stage.Migration, DropVersions, i)
}

// purgeDefinition hands a CRD to an installation that uses it, or else counts the objects that go with it.
func (d *decider) purgeDefinition(s *Step) {
	for _, neighbour := range d.neighbours() {
		other, known := d.otherRecord(neighbour)
		switch {
		case !known || d.Partner != nil && neighbour == d.Partner.Installation:
		case other.History == nil:
			s.Verb = LeftInPlace
			s.warn(code.UsedByOthers, "may be in use by installation %s, whose record cannot be read (%s); delete it yourself if it is not", neighbour, other.Problem)
			return
		case other.History.Lists(s.ID):
			s.Verb, s.NewOwner = LeftInPlace, neighbour.String()
			s.warn(code.UsedByOthers, "is in use by installation %s, which now owns it", neighbour)
			return
		}
	}
	var contents ContentsAnswer
	if version := crd.Readable(s.Live, ""); version != "" && len(d.open) == 0 {
		contents = d.contents(s.ID, kube.DefinedBy(s.Live, version).In(""))
	}
	d.countContents(s, Loss{Kind: LostCustomResources, Counted: s.Live.Defines().Kind}, contents)
	if contents.ConversionDown {
		s.Findings = append(s.Findings, Finding{
			Code: code.StoredObjectsUnreadable, Object: s.ID,
			Cause:  "its objects can be neither counted nor deleted while its conversion webhook is down",
			Remedy: "run 'install' to bring the webhook back, then purge again",
		})
	}
	d.refuseFinalizers(s, contents.Items)
}

// refuseFinalizers stops a purge at objects that could never finish being deleted. The bundle's own are
// deleted first, while their controller still runs.
func (d *decider) refuseFinalizers(s *Step, items []Item) {
	controllerRuns := d.History.Active() != nil
	var stuck []string
	for _, item := range items {
		if goesFirst := controllerRuns && d.isOwn(item); item.HasFinalizers && !goesFirst {
			stuck = append(stuck, path.Join(item.ID.Namespace, item.ID.Name))
		}
	}
	if len(stuck) == 0 {
		return
	}
	f := Finding{
		Code: code.Finalizers, Object: s.ID,
		Cause:  fmt.Sprintf("finalizers stand on %s of it: %s", english.Count(len(stuck), "object"), strings.Join(stuck[:min(len(stuck), 5)], ", ")),
		Remedy: "delete these while their controller still runs, then purge again",
	}
	if !controllerRuns {
		f.Remedy = "their controller is uninstalled: run 'install' to bring it back, or remove the finalizers; then purge again"
	}
	s.Findings = append(s.Findings, f)
}

// ownConversionDown reports whether an error is a failure to convert one of the bundle's kinds.
func (p *Plan) ownConversionDown(err error) bool {
	if !kube.ConversionFailed(err) {
		return false
	}
	for kind := range p.definitions {
		if message := kube.Message(err); strings.Contains(message, kind.Group+"/") && strings.Contains(message, "Kind="+kind.Kind) {
			return true
		}
	}
	return false
}

// NeedsControllerToGo reports whether an object's deletion may hang on finalizers that the application's
// controller clears. A purge waits for it, since the controller goes next.
func (s *Step) NeedsControllerToGo() bool { return isDefinition(s.ID) || s.ID.Traits().Custom }

// ReportsStatus reports whether a step's object is a custom resource on which a controller may report.
func (p *Plan) ReportsStatus(s *Step) bool {
	if !s.ID.Traits().Custom {
		return false
	}
	declaresStatus := slices.ContainsFunc(p.definitionOf(s.Subject).Maps("spec", "versions"), func(version object.Object) bool {
		return version.Get("subresources", "status") != nil || version.Get("schema", "openAPIV3Schema", "properties", "status") != nil
	})
	return declaresStatus || s.Provided || p.API.HasStatus[s.ID.Type()]
}
