package plan

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/parallel"
)

// begin reads what every plan needs, and does local work while it waits.
func (t Target) begin(ctx context.Context, req Request, meanwhile func() error) (*Plan, error) {
	p := &Plan{
		Target: t, Request: req, known: map[int]map[object.ID]*record.Entry{},
		byID: map[object.ID]*Step{}, crds: map[object.Type]*Step{}, foreignCRDs: map[object.Type]object.Object{},
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	err := parallel.All(
		func() (err error) {
			if err = meanwhile(); err != nil {
				cancel()
			}
			return err
		},
		func() (err error) { p.API, err = t.Client.Discover(ctx); return err },
		func() (err error) { p.History, err = t.Store.Load(ctx); return err },
	)
	if err != nil {
		return nil, err
	}
	for _, r := range p.History.Current() {
		p.known[r.Number] = r.ByID()
	}
	if installed := p.History.Installed(); installed != nil {
		p.From = installed.Version
	}
	return p, nil
}

func bareNamespace(name string) object.Object {
	return object.Object{"apiVersion": "v1", "kind": "Namespace"}.With(name, "metadata", "name")
}

// addSteps makes a step for each object, and for each that only the record lists.
func (p *Plan) addSteps(objects []object.Object) {
	add := func(id object.ID, manifest object.Object) *Step {
		s := &Step{ID: id, Manifest: manifest, Journal: p.History.Replacements[id]}
		p.Steps, p.byID[id] = append(p.Steps, s), s
		return s
	}
	for _, o := range objects {
		if s := add(o.ID(), o); o.Type() == object.CRD {
			p.crds[o.Defines()] = s
		}
	}
	home := bareNamespace(p.Store.Namespace)
	if p.Namespace = p.byID[home.ID()]; p.Namespace == nil {
		p.Namespace = &Step{ID: home.ID(), Manifest: home}
	}
	for _, r := range slices.Backward(p.History.Current()) {
		for _, e := range r.Entries {
			if id := e.Manifest.ID(); p.byID[id] == nil {
				s := add(id, nil)
				s.Resource, s.Served = p.API.Nearest(e.Manifest.GVK())
			}
		}
	}
	for _, s := range p.withNamespace() {
		if s.Manifest != nil {
			p.locate(s)
		}
	}
}

// withNamespace is the steps, with that of the target namespace even if the bundle lacks it.
func (p *Plan) withNamespace() []*Step {
	if p.byID[p.Namespace.ID] == p.Namespace {
		return p.Steps
	}
	return append(slices.Clip(p.Steps), p.Namespace)
}

func (p *Plan) locate(s *Step) {
	gvk := s.Manifest.GVK()
	s.Resource, s.Served = p.API.Find(gvk)
	if def := p.crds[s.ID.Type()]; def != nil && !s.Served && crd.Serves(def.Manifest, gvk.Version) {
		s.Resource = kube.DefinedBy(def.Manifest, gvk.Version)
	}
}

// readLive reads every step's object, and the CRDs that give their lists' keys.
func (p *Plan) readLive(ctx context.Context) error {
	var steps []*Step
	var refs []kube.Ref
	var foreign []object.Type
	var foreignRefs []kube.Ref
	for _, s := range p.withNamespace() {
		// An object that is to move to a version not yet served exists all the same.
		resource, served := s.Resource, s.Served
		if !served && s.Manifest != nil {
			resource, served = p.API.Nearest(s.Manifest.GVK())
		}
		if !served {
			continue
		}
		steps, refs = append(steps, s), append(refs, resource.At(s.ID.Namespace, s.ID.Name))
		if t := s.ID.Type(); s.Manifest != nil && object.TraitsOf(t).Custom && p.crds[t] == nil && !slices.Contains(foreign, t) {
			foreign, foreignRefs = append(foreign, t), append(foreignRefs, kube.CRDs.At("", resource.Plural+"."+t.Group))
		}
	}
	unique := map[kube.Ref]int{}
	var distinct []kube.Ref
	for _, ref := range append(refs, foreignRefs...) {
		if _, seen := unique[ref]; !seen {
			unique[ref], distinct = len(distinct), append(distinct, ref)
		}
	}
	reads := p.Client.GetAll(ctx, distinct)
	for i, t := range foreign {
		p.foreignCRDs[t] = reads[unique[foreignRefs[i]]].Object
	}
	for i, s := range steps {
		read := reads[unique[refs[i]]]
		s.Live, s.Unread = read.Object, read.Err
		if s.Unread != nil && kube.Code(s.Unread) != http.StatusForbidden && !kube.ConversionFailed(s.Unread) && s.Manifest != nil {
			return fmt.Errorf("reading %s: %w", s.ID, s.Unread)
		}
	}
	return context.Cause(ctx)
}

// decideAll decides every step, in the order of application.
func (p *Plan) decideAll(ctx context.Context) error {
	steps := p.withNamespace()
	// Most decisions only compute, but some wait for a dry run.
	_ = parallel.Each(len(steps), kube.InFlight/4, func(i int) error {
		s := steps[i]
		p.decide(ctx, s)
		if s.Stage = Removal; s.Manifest != nil {
			s.Stage = stageOf(s.Manifest, s.Live != nil)
		}
		return nil
	})
	p.spareAliases()
	p.deferSwitches()
	return context.Cause(ctx)
}
