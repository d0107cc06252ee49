package lint

import (
	"bytes"
	"path"
	"slices"
	"sort"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/render"
)

func (l *linter) checkVersion(r *release) {
	l.checkRepeatable(r)
	l.checkCollisions(r)
	l.checkNamespace(r)
	l.checkMovable(r)
	l.checkCustomResources(r)
	l.checkObjects(r)
}

func (l *linter) checkObjects(r *release) {
	l.checkNamespacesExist(r)
	for _, m := range r.NotImages {
		if r.lacksValues() {
			break
		}
		l.add(Warning, l.field(m, "image"), "%s has an image that is no valid reference, so it is neither saved nor moved to a mirror", m.Object.ID())
	}
	for _, name := range r.source.Files.Misnamed {
		l.add(Warning, document.Position{File: name}, "the file is left out: a template is named *.yaml.tmpl, and helpers are %s/*.tpl", bundle.TemplatesDir)
	}
	pods := podsByLabel(r)
	// An operator makes pods that no manifest shows.
	hasOperator := slices.ContainsFunc(r.Objects(), func(o object.Object) bool { return o.Type() == object.CRD || o.Traits().Custom })
	for _, m := range r.Manifests {
		l.checkKind(r.source.Version, m)
		l.checkFields(r, m)
		l.checkLeftovers(m)
		// A chart that names another namespace means the pods of others, such as those of kube-system.
		if selectsOthers := r.isFromChart(m) && m.Object.Namespace() != l.bundle.Namespace; !selectsOthers {
			l.checkSelector(m)
			if podsAreKnown := !r.isFromChart(m) || !hasOperator; podsAreKnown {
				l.checkSelectsPods(pods, m)
			}
		}
		l.checkImageLikeValues(r, m)
	}
}

// checkRepeatable renders again, on other days: what differs would be updated by every run.
// A chart is exempt, because its run info and its generated values are stored.
func (l *linter) checkRepeatable(r *release) {
	if !slices.ContainsFunc(r.source.Folders(), func(one *render.Source) bool { return len(one.Files.Templated) > 0 }) {
		return
	}
	const tries = 4
	reported := map[document.Position]bool{}
	for try := 1; try <= tries; try++ {
		req := r.request
		req.ClockAhead = time.Duration(try) * (400*24*time.Hour + time.Hour + time.Minute + time.Second)
		again, err := r.source.Render(l.ctx, req)
		if err != nil {
			l.fail(r.source.Version.Dir, err)
			return
		}
		first, second := r.withoutChart(r.Manifests), r.withoutChart(again.Manifests)
		inBoth := min(len(first), len(second))
		for i, m := range slices.Concat(first, second[inBoth:]) {
			differs := i >= inBoth || !object.Equal(m.Object, second[i].Object)
			if differs && !reported[m.Position] {
				reported[m.Position] = true
				l.add(Error, m.Position, `%s renders differently from one run to the next; wrap what is random or dated in: once "KEY" VALUE`, m.Object.ID())
			}
		}
	}
}

func (l *linter) checkCollisions(r *release) {
	i := sort.Search(len(r.Images), func(i int) bool { return anyMirror.CheckCollisions(r.Images[:i+1]) != nil })
	if i == len(r.Images) {
		return
	}
	name := path.Base(r.Images[i].Path) + ":" + r.Images[i].Tag
	at := l.find(document.Position{File: bundle.MetadataFile}, name)
	for _, m := range r.Manifests {
		if bytes.Contains(object.JSON(m.Object), []byte(name)) {
			at = l.find(m.Position, name)
		}
	}
	level := Error
	if r.source.Chart != nil {
		level = Warning // the chart is to be taken as it is, and only --registry is affected
	}
	l.add(level, at, "%v", anyMirror.CheckCollisions(r.Images[:i+1]))
}

// checkNamespace finds manifests that were written for another namespace than the bundle's.
func (l *linter) checkNamespace(r *release) {
	own := slices.DeleteFunc(r.withoutChart(r.Manifests), func(m document.Manifest) bool { return m.Component != "" })
	first := slices.IndexFunc(own, func(m document.Manifest) bool { return m.Object.Namespace() != "" })
	if first >= 0 && !slices.ContainsFunc(r.Manifests, func(m document.Manifest) bool { return m.Object.Namespace() == l.bundle.Namespace }) {
		m := own[first]
		l.add(Warning, l.field(m, "namespace"), "no object is in the bundle's namespace %s, so -n moves none; set namespace to %s in %s",
			l.bundle.Namespace, m.Object.Namespace(), bundle.MetadataFile)
	}
}

// checkMovable renders for another namespace, and finds what still names the bundle's own.
func (l *linter) checkMovable(r *release) {
	req := r.request
	req.Namespace = "another"
	moved, refusal := r.source.Render(l.ctx, req)
	if refusal != nil || req.Namespace == l.bundle.Namespace {
		return
	}
	objects := moved.Objects()
	for _, m := range moved.Manifests {
		if mention := render.Mention(m.Object, l.bundle.Namespace, objects); mention != "" {
			l.add(Warning, l.find(m.Position, mention), "%s names namespace %s in %s, which -n does not move; use .Release.Namespace, or set fixedNamespace: true in %s",
				m.Object.ID(), l.bundle.Namespace, mention, bundle.MetadataFile)
		}
	}
}

// podLabel is one label of the pods in a namespace.
type podLabel struct{ namespace, key, value string }

func podsByLabel(r *release) map[podLabel][]labels.Set {
	index := map[podLabel][]labels.Set{}
	for _, o := range r.Objects() {
		all := o.PodLabels()
		for key, value := range all {
			index[podLabel{o.Namespace(), key, value}] = append(index[podLabel{o.Namespace(), key, value}], all)
		}
	}
	return index
}

// roleLabels say what part a pod plays, or what tool made it, and not whose it is.
var roleLabels = []string{
	"control-plane", "component", "tier", "role", "env", "environment", "version", "heritage",
	"app.kubernetes.io/component", "app.kubernetes.io/managed-by", "app.kubernetes.io/version",
}

// commonNames are what scaffolds and examples call a pod, under any label.
var commonNames = []string{"controller-manager", "controller", "manager", "operator", "webhook", "server", "app", "default"}

func (l *linter) checkSelector(m document.Manifest) {
	o, selector := m.Object, m.Object.Selector()
	if selector == nil {
		return
	}
	requirements, _ := selector.Requirements()
	if !slices.ContainsFunc(requirements, func(req labels.Requirement) bool {
		value := strings.Join(req.ValuesUnsorted(), ",")
		return strings.Contains(value, l.bundle.Name) || !slices.Contains(roleLabels, req.Key()) && !slices.Contains(commonNames, value)
	}) {
		l.add(Warning, l.field(m, "spec.selector"), "%s: the selector %s is too generic, and may match other applications' pods; add app.kubernetes.io/name", o.ID(), selector)
	}
}

func (l *linter) checkSelectsPods(pods map[podLabel][]labels.Set, m document.Manifest) {
	o, selector := m.Object, m.Object.Selector()
	if selector == nil || !o.Traits().RoutesToPods {
		return
	}
	var candidates [][]labels.Set
	for key := range o.Map("spec", "selector") {
		candidates = append(candidates, pods[podLabel{o.Namespace(), key, o.Str("spec", "selector", key)}])
	}
	fewest := slices.MinFunc(candidates, func(a, b []labels.Set) int { return len(a) - len(b) })
	if !slices.ContainsFunc(fewest, func(set labels.Set) bool { return selector.Matches(set) }) {
		l.add(Warning, l.field(m, "spec.selector"), "%s: the selector %s selects none of the bundle's pods", o.ID(), selector)
	}
}

// anyMirror stands for the one that an operator will choose.
var anyMirror imageref.Mirror

// checkImageLikeValues finds images that an air-gapped install would miss.
func (l *linter) checkImageLikeValues(r *release, m document.Manifest) {
	for _, found := range r.Unmoved(m.Object) {
		at := l.find(m.Position, found.Word)
		if slices.ContainsFunc(r.Images, func(ref imageref.Ref) bool { return ref.Repository() == found.Word }) {
			l.add(Warning, at, "%s: %s is not moved to a mirror, because it stands without the tag that it is declared with; write the tag here, or make it a value",
				m.Object.ID(), found.Word)
			continue
		}
		l.add(Warning, at, "%s: %s looks like an image and is not declared, so it is neither saved nor moved to a mirror; list it under images in %s",
			m.Object.ID(), found.Word, bundle.MetadataFile)
	}
}

// checkCustomResources reminds the vendor of the mark that decides whether one is deleted. Only they know what a controller does then.
func (l *linter) checkCustomResources(r *release) {
	unmarked := slices.DeleteFunc(slices.Clone(r.Manifests), func(m document.Manifest) bool {
		return !strings.Contains(m.Object.Type().Group, ".") || !m.Object.Traits().Custom || m.Object.IsHook() || m.Object.MarkedKeep() || m.Object.Annotation(object.KeepAnnotation) != ""
	})
	if len(unmarked) > 0 {
		l.add(Note, unmarked[0].Position, "%s, such as %s, will be deleted when dropped or uninstalled, unless a finalizer or a claim shows that data depends on it; "+
			`to decide that yourself, annotate each with %s: "true" or "false"`, english.Count(len(unmarked), "custom resource"), unmarked[0].Object.ID(), object.KeepAnnotation)
	}
}
