package chart

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/davit/davit/installer/internal/model/generated"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// This file finds out which texts of a chart's output are generated. The order of calls cannot tell, since it shifts
// whenever a value, a lookup or a new version switches one of them on or off.
//
// The templates run once with scaffolds, which are then looked for. If some are not found as they are, the templates
// run once more with others in their place, and what differs is generated too.

// traced is a call of a trace.
type traced struct {
	call
	// other is the scaffold of the second execution, or nil.
	scaffold, other any
	// isReplayed is set if the scaffold is a stored draw.
	isReplayed bool
	// forms begins with the call's own texts.
	forms []*form
}

func (c *traced) isFound() bool {
	return slices.ContainsFunc(c.forms, func(f *form) bool { return f.isFound && f.parent == nil })
}

// isShort reports whether the result could be part of the output by chance, and leave no trace by chance.
func (c *traced) isShort() bool {
	return len(c.forms) == 0 || len(c.forms[0].text) < generated.MinLength
}

// trace is an execution in which each call has returned a scaffold.
type trace struct {
	result result
	calls  []*traced
	byID   map[callID]*traced
	draws  map[string]any
	seed   string
	// forms goes by text. hashes goes by how each begins, and says whether it is that of a file.
	forms  map[string]*form
	hashes map[string]bool
	tokens []*form
	// shortHits are the forms that only the second execution has shown.
	shortHits map[layer][]shortHit
	// hasResidue is set if the draws have some effect that no form explains, as on a checksum.
	hasResidue bool
}

// layer is a text of one field of the nth manifest, which may stand there in base64.
type layer struct {
	manifest   int
	path, text string
}

type shortHit struct {
	generated.Hit
	form *form
}

func (p *prepared) trace(ctx context.Context, seed string, draws map[string]any) (t *trace, err error) {
	t = &trace{
		byID: map[callID]*traced{}, seed: seed, draws: draws, forms: map[string]*form{}, hashes: map[string]bool{}, shortHits: map[layer][]shortHit{},
	}
	t.result, err = p.execute(ctx, answers{t.scaffoldFor, t.follow})
	if err != nil || len(t.calls) == 0 || p.in.IsSketch {
		return t, err
	}
	layers := t.search()
	if t.chooseOthers() {
		other, err := p.execute(ctx, answers{t.otherFor, func(c change) string { return c.apply(c.text) }})
		t.hasResidue = err != nil || other.notes != t.result.notes || slices.ContainsFunc(t.calls, func(c *traced) bool { return c.family().IsDerived() })
		t.compare(other.manifests)
	}
	if len(t.tokens) > 0 {
		layers = t.search()
	}
	t.place(layers)
	return t, context.Cause(ctx)
}

func (t *trace) scaffoldFor(c call) (scaffold any, err error) {
	if known := t.byID[c.callID]; known != nil {
		return known.scaffold, nil
	}
	scaffold, isReplayed := t.draws[c.String()]
	if !isReplayed {
		if scaffold, err = c.newScaffold(t.seed, 0); err != nil {
			return nil, err
		}
	}
	made := &traced{call: c, scaffold: scaffold, isReplayed: isReplayed}
	t.calls, t.byID[c.callID] = append(t.calls, made), made
	for _, text := range textsOf(scaffold) {
		t.add(&form{text: text, call: made})
	}
	return scaffold, nil
}

func (t *trace) otherFor(c call) (any, error) {
	if known := t.byID[c.callID]; known != nil {
		return cmp.Or(known.other, known.scaffold), nil
	}
	return c.newScaffold(t.seed, 0)
}

// search marks the forms that stand in the manifests, or in the arguments of a call whose result does. It returns the hits.
func (t *trace) search() map[layer][]generated.Hit {
	index, layers := generated.NewIndex(slices.Collect(maps.Keys(t.forms))), map[layer][]generated.Hit{}
	for i, m := range t.result.manifests {
		for at, field := range generated.Fields(m.Object) {
			for _, text := range generated.Layers(field) {
				for _, hit := range index.In(text) {
					key := layer{i, at.Path, text}
					layers[key], t.forms[hit.Text].isFound, t.forms[hit.Text].isHidden = append(layers[key], hit), true, false
				}
			}
		}
	}
	for _, f := range t.arguments(index) {
		if !f.isFound && !f.follows() {
			f.isFound, f.isHidden = true, true
		}
	}
	return layers
}

// arguments yields each form that is an argument of a call which is found, the last call first.
func (t *trace) arguments(index *generated.Index) iter.Seq2[*traced, *form] {
	return func(yield func(*traced, *form) bool) {
		for _, c := range slices.Backward(t.calls) {
			if c.isCheap() || !c.isFound() {
				continue
			}
			for _, hit := range index.In(fmt.Sprint(c.args)) {
				if !yield(c, t.forms[hit.Text]) {
					return
				}
			}
		}
	}
}

// chooseOthers gives each call that is not found another scaffold, and reports whether there is any.
func (t *trace) chooseOthers() (any bool) {
	const attempts = 20
	for _, c := range t.calls {
		if c.isFound() {
			continue
		}
		any = true
		for attempt := range attempts {
			c.other, _ = c.newScaffold(t.seed, attempt+1) // it has worked once
			if !slices.ContainsFunc(c.forms, func(f *form) bool { return f.otherText() == f.text }) {
				break
			}
		}
	}
	return any
}

// otherText is the form in the second execution.
func (f *form) otherText() string {
	if f.call == nil {
		return f.other
	}
	return f.of(fmt.Sprint(f.call.other))
}

// compare explains each difference of the second execution: as a form, as a new token, or as residue.
func (t *trace) compare(others []document.Manifest) {
	if len(others) != len(t.result.manifests) {
		t.hasResidue = true
	}
	short, known := t.shortForms(), generated.NewIndex(slices.Collect(maps.Keys(t.forms)))
	tokens := map[string]string{}
	for i, m := range t.result.manifests {
		other := twinOf(m.Object, i, len(t.result.manifests), others)
		for at, field := range generated.Fields(m.Object) {
			otherField, isThere := other[at.Path]
			t.hasResidue = t.hasResidue || !isThere
			if !isThere || otherField == field {
				continue
			}
			text, spans := generated.Differences(at, field, otherField)
			for _, span := range spans {
				switch f := short[[2]string{span.Text, span.Other}]; {
				case f != nil:
					key := layer{i, at.Path, text}
					t.shortHits[key], f.isFound = append(t.shortHits[key], shortHit{span.Hit, f}), true
				case holdsAny(known, span.Text):
				case len(span.Text) < generated.MinLength || span.Other == "" || t.isChecksum(at, span.Text):
					t.hasResidue = true
				default:
					tokens[span.Text] = span.Other
				}
			}
		}
	}
	t.addTokens(tokens)
}

// twinOf is the fields of the nth manifest in another execution, by their paths. Its name may be another there.
func twinOf(o object.Object, n, count int, others []document.Manifest) map[string]string {
	if len(others) != count {
		n = slices.IndexFunc(others, func(m document.Manifest) bool { return m.Object.ID() == o.ID() })
	}
	fields := map[string]string{}
	if n >= 0 && others[n].Object.Type() == o.Type() {
		for at, text := range generated.Fields(others[n].Object) {
			fields[at.Path] = text
		}
	}
	return fields
}

// shortForms goes by a form's texts in both executions. A pair that several have tells nothing.
func (t *trace) shortForms() map[[2]string]*form {
	short := map[[2]string]*form{}
	for _, c := range t.calls {
		for _, f := range c.forms {
			if c.other == nil || len(f.text) >= generated.MinLength {
				continue
			}
			pair := [2]string{f.text, f.otherText()}
			if _, isTaken := short[pair]; isTaken {
				f = nil
			}
			short[pair] = f
		}
	}
	return short
}

func holdsAny(index *generated.Index, text string) bool {
	return slices.ContainsFunc(generated.Layers(text), func(plain string) bool { return len(index.In(plain)) > 0 })
}

// addTokens leaves out each one that only holds another.
func (t *trace) addTokens(others map[string]string) {
	texts := slices.Sorted(maps.Keys(others))
	index := generated.NewIndex(texts)
	for _, text := range texts {
		holdsAnother := len(index.In(text[1:]))+len(index.In(text[:len(text)-1])) > 0
		for _, plain := range generated.Layers(text)[1:] {
			holdsAnother = holdsAnother || len(index.In(plain)) > 0
		}
		if !holdsAnother {
			t.forms[text] = &form{text: text, other: others[text]}
			t.tokens = append(t.tokens, t.forms[text])
		}
	}
}
