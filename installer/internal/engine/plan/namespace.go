package plan

import (
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/stage"
)

// This file holds what namespaces need beyond their row in the table of kinds.

func isNamespace(id object.ID) bool { return id.Type() == object.Namespace }

func bareNamespace(name string) object.Object {
	return object.Object{"apiVersion": "v1", "kind": "Namespace"}.With(name, "metadata", "name")
}

// homeID names the target namespace.
func (b *basis) homeID() object.ID {
	return object.NewID(object.Namespace, "", b.Target().Namespace)
}

func (b *basis) homeIsTerminating() bool { return b.Objects[b.homeID()].Live.Terminating() }

func (b *basis) implicitHome() Subject {
	home := b.subjectOf(b.Goal.Settings.AddTo(bareNamespace(b.Target().Namespace)))
	home.Implicit = true
	return home
}

// shareNamespace uses a namespace that exists, or may, as it is. None is ever adopted, so that
// our mark on one means that we created it.
func (d *decider) shareNamespace(s *Step) {
	someoneElses := s.Live != nil && !d.belongsToUs(s.Live)
	s.Shared = someoneElses || s.Unread != nil || d.Request.Command == Uninstall || d.Scope == record.NamespaceScope
	s.Unread = nil
	if !someoneElses || d.Request.Command == Uninstall {
		return
	}
	var lacking []string
	live := s.Live.Labels()
	for key, value := range s.Manifest.Labels() {
		_, isOperators := d.Goal.Settings.Labels[key]
		if live[key] != value && key != "kubernetes.io/metadata.name" && !isOperators {
			lacking = append(lacking, key+"="+value)
		}
	}
	if slices.Sort(lacking); len(lacking) > 0 {
		f := Warning(code.NamespaceLabels, s.ID, "exists and is used as it is, without the bundle's labels %s", strings.Join(lacking, ", "))
		f.Remedy = "kubectl label --overwrite namespace " + s.ID.Name + " " + strings.Join(lacking, " ")
		s.Findings = append(s.Findings, f)
	}
}

// decideImplicitHome creates the target namespace, and has nothing to keep up to date in it.
func (d *decider) decideImplicitHome(s *Step) {
	if s.Live != nil {
		s.Verb = UpToDate
	}
}

// purgeNamespace spares a namespace that holds another installation, or else counts its claims.
func (d *decider) purgeNamespace(s *Step) {
	for _, neighbour := range d.neighbours() {
		if neighbour.Namespace == s.ID.Name {
			s.Verb = LeftInPlace
			s.warn(code.UsedByOthers, "holds installation %s too", neighbour)
			return
		}
	}
	if len(d.open) == 0 {
		d.countContents(s, Loss{Kind: LostNamespace}, d.contents(s.ID, kube.Claims.In(s.ID.Name)))
	}
}

// moveHome gives the target namespace its own stages: it is made before the record, and deleted after all else.
func (p *Plan) moveHome() {
	if p.Home().Verb == Created {
		p.Home().Stage = stage.HomeNamespace
	}
	if listed := p.Step(p.homeID()); listed != nil && listed.Verb == Deleted {
		listed.Stage = stage.RemoveHomeNamespace
	}
}

// scheduleNamespaceWaits lets a purge watch its namespaces go, which only the cluster can finish.
func (w *scheduler) scheduleNamespaceWaits() {
	for i, s := range w.Steps {
		if isNamespace(s.ID) && s.Verb == Deleted {
			w.addShared(stage.AwaitNamespaces, AwaitNamespace, []int{i})
		}
	}
}
