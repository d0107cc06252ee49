package decide

import (
	"path"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/snapshot"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file counts what is deleted along with a CRD or a namespace.

// TakesContentsAlong reports whether deleting the object would delete others, which no precondition covers.
// Such a step is always decided again, with new answers, before it is carried out.
func (s Subject) TakesContentsAlong() bool {
	return (s.Removal.Retention == RetainNothing || s.Removal.Choice == AskedToDelete) && s.ID.Traits().HoldsOthers
}

// countDefinition hands a CRD to an installation that uses it, or else counts the objects that go with it.
func (r removal) countDefinition(s *Step) {
	for _, neighbour := range r.q.Neighbours() {
		other := r.q.OtherRecord(neighbour)
		switch {
		case r.q.IsOpen() || r.Ledger.IsOurs(object.Mark{Install: neighbour.String()}):
		case other.History == nil:
			s.Keep(Retained)
			s.warn(code.UsedByOthers, "may be in use by installation %s, whose record cannot be read (%s); delete it yourself if it is not", neighbour, other.Problem)
			return
		case other.History.Lists(s.ID):
			s.Keep(HandedOver)
			s.Heir = neighbour.String()
			s.tell(code.UsedByOthers, "is in use by installation %s, which now owns it", neighbour)
			return
		}
	}
	var contents snapshot.ContentsAnswer
	if version := crd.Readable(s.Live, ""); version != "" && !r.q.IsOpen() {
		contents = r.q.Contents(s.ID, kube.DefinedBy(s.Live, version).In(""))
	}
	r.countContents(s, finding.Loss{Kind: finding.LostCustomResources, Counted: s.Live.Defines().Kind}, contents)
	if contents.ConversionDown {
		f := finding.Stop(code.StoredObjectsUnreadable, s.ID, "its objects can be neither counted nor deleted while its conversion webhook is down")
		s.Findings = append(s.Findings, f.WithRemedy("run 'install' to bring the webhook back, then purge again"))
	}
	r.refuseFinalizers(s, contents.Items)
}

// refuseFinalizers stops at objects that could never finish being deleted. The bundle's own are
// deleted first, while their controller still runs.
func (r removal) refuseFinalizers(s *Step, items []snapshot.Item) {
	controllerRuns := !r.Ledger.IsUninstalled()
	var stuck []string
	for _, item := range items {
		goesFirst := controllerRuns && r.isOwn(item)
		if item.HasFinalizers && !goesFirst {
			stuck = append(stuck, path.Join(item.ID.Namespace, item.ID.Name))
		}
	}
	if len(stuck) == 0 {
		return
	}
	const most = 5
	f := finding.Stop(code.Finalizers, s.ID, "finalizers stand on %s of it: %s", english.Count(len(stuck), "object"), strings.Join(stuck[:min(len(stuck), most)], ", "))
	f.Remedy = "delete these while their controller still runs, then purge again"
	if !controllerRuns {
		f.Remedy = "their controller is uninstalled: run 'install' to bring it back, or remove the finalizers; then purge again"
	}
	s.Findings = append(s.Findings, f)
}

// countNamespace spares a namespace that holds another installation, or else counts its claims.
func (r removal) countNamespace(s *Step) {
	for _, neighbour := range r.q.Neighbours() {
		if neighbour.Namespace == s.ID.Name {
			s.Keep(Retained)
			s.tell(code.UsedByOthers, "holds installation %s too", neighbour)
			return
		}
	}
	if !r.q.IsOpen() {
		r.countContents(s, finding.Loss{Kind: finding.LostNamespace}, r.q.Contents(s.ID, kube.Claims.In(s.ID.Name)))
	}
}

// countContents completes the loss of an object that holds others.
func (r removal) countContents(s *Step, loss finding.Loss, contents snapshot.ContentsAnswer) {
	loss.Asked, loss.Count = true, len(contents.Items)
	for _, item := range contents.Items {
		if !r.isOwn(item) {
			loss.Others++
		}
	}
	s.Losses = []finding.Loss{loss}
	if contents.Denied != "" {
		f := finding.Stop(code.MissingRight, s.ID, "what goes with it cannot be counted: %s", contents.Denied)
		s.Findings = append(s.Findings, f.WithRemedy("ask for a role that grants it"))
	}
}

func (r removal) isOwn(item snapshot.Item) bool {
	return r.Inventory.Tracks(item.ID) && r.Ledger.IsOurs(item.Mark)
}
