package plan

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
)

// weighPurge counts what a purge would lose, and spares what other installations need.
func (p *Plan) weighPurge(ctx context.Context) error {
	// Whoever may not look into other namespaces may not delete a CRD either.
	others, err := p.Store.Installs(ctx, "")
	if kube.Code(err) == http.StatusForbidden {
		others, err = p.Store.Installs(ctx, p.Store.Namespace)
	}
	if err != nil {
		return err
	}
	for _, s := range p.Steps {
		if s.Verb != Deleted || s.Live == nil {
			continue
		}
		switch t := s.ID.Type(); {
		case t == object.CRD:
			err = p.weighCRD(ctx, s, others)
		case t == object.Namespace:
			err = p.weighNamespace(ctx, s, others)
		case p.stays(s):
			p.Losses = append(p.Losses, s.ID.String())
		}
		if err != nil {
			return fmt.Errorf("counting what goes with %s: %w", s.ID, err)
		}
	}
	if n := len(p.Revision.Once); n > 0 {
		p.Losses = append(p.Losses, english.Count(n, "generated value")+", such as passwords")
	}
	return nil
}

func (p *Plan) weighCRD(ctx context.Context, s *Step, others []string) error {
	for _, other := range others {
		history, err := p.Store.Other(other).Load(ctx)
		if err != nil {
			s.Verb = LeftInPlace
			p.warn(s.ID, "may be in use by installation %s, whose record cannot be read (%v); delete it yourself if it is not", other, err)
			return nil
		}
		if slices.ContainsFunc(history.Current(), func(r *record.Revision) bool { return r.ByID()[s.ID] != nil }) {
			s.Verb, s.Heir = LeftInPlace, other
			p.warn(s.ID, "is in use by installation %s, which now owns it", other)
			return nil
		}
	}
	return p.weighObjects(ctx, s)
}

// weighObjects counts a CRD's objects, and stops at those that could never finish being deleted.
func (p *Plan) weighObjects(ctx context.Context, s *Step) error {
	total, running := 0, p.History.Active() != nil
	var guarded []string
	if version := crd.Readable(s.Live, ""); version != "" {
		err := p.Client.Pages(ctx, kube.DefinedBy(s.Live, version).In(""), kube.ListOptions{MetadataOnly: true}, func(page []object.Object, _ bool) error {
			total += len(page)
			for _, o := range page {
				if len(o.List("metadata", "finalizers")) > 0 && (p.byID[o.ID()] == nil || !p.ours(o) || !running) {
					guarded = append(guarded, path.Join(o.Namespace(), o.Name()))
				}
			}
			return nil
		})
		if kube.ConversionFailed(err) {
			p.Findings = append(p.Findings, Finding{
				Object: s.ID, Cause: "its objects can be neither counted nor deleted while its conversion webhook is down",
				Remedy: "run 'install' to bring the webhook back, then purge again",
			})
		} else if err != nil && kube.Code(err) != http.StatusNotFound {
			return err
		}
	}
	if len(guarded) > 0 {
		f := Finding{
			Object: s.ID, Cause: fmt.Sprintf("finalizers stand on %s of it: %s", english.Count(len(guarded), "object"), strings.Join(guarded[:min(len(guarded), 5)], ", ")),
			Remedy: "delete these while their controller still runs, then purge again",
		}
		if !running {
			f.Remedy = "their controller is uninstalled: run 'install' to bring it back, or remove the finalizers; then purge again"
		}
		p.Findings = append(p.Findings, f)
	}
	p.Losses = append(p.Losses, fmt.Sprintf("%s, with %s", s.ID, english.Count(total, s.Live.Defines().Kind+" object")))
	return nil
}

func (p *Plan) weighNamespace(ctx context.Context, s *Step, others []string) error {
	for _, other := range others {
		if strings.HasPrefix(other, s.ID.Name+"/") {
			s.Verb = LeftInPlace
			p.warn(s.ID, "holds installation %s too", other)
			return nil
		}
	}
	claims, err := p.Client.List(ctx, kube.Claims.In(s.ID.Name), kube.ListOptions{MetadataOnly: true})
	p.Losses = append(p.Losses, fmt.Sprintf("%s, with %s and all else that is in it", s.ID, english.Count(len(claims), "claim")))
	return err
}
