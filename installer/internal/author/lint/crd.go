package lint

import (
	"slices"

	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/source/document"
)

// This file tells what an upgrade does to a CRD.

// impact is what a narrowing leads to. The gravest is the highest.
type impact int

const (
	affectsClients impact = iota
	warnsUpgrade
	stopsUpgrade
)

func (i impact) String() string {
	return [...]string{
		affectsClients: "clients of that version will meet this",
		warnsUpgrade:   "the upgrade will warn where a stored object is harmed",
		stopsUpgrade:   "the upgrade will stop where a stored object is harmed",
	}[i]
}

// narrowing is one way in which a version of a CRD accepts less than before.
type narrowing struct {
	crd.Narrowing
	version string
	impact  impact
}

func (l *linter) checkDefinition(subject string, was object.Object, m document.Manifest) {
	if stored := crd.Storage(was); !slices.Contains(crd.Versions(m.Object), stored) {
		l.add(Note, m.Position, "%s drops its stored version %s, so every object will be migrated", subject, stored)
	}
	if all := narrowings(was, m.Object); len(all) > 1 && !l.details {
		l.summarise(subject, m, all)
	} else {
		for _, n := range all {
			l.add(Warning, l.field(m, "openAPIV3Schema."+n.Path), "%s narrows in %s: %s; %s", subject, n.version, n.Narrowing, n.impact)
		}
	}
	for _, version := range crd.Versions(was) {
		if crd.Serves(was, version) && !crd.Serves(m.Object, version) {
			l.add(Warning, m.Position, "%s stops serving %s, so its clients will fail", subject, version)
		}
	}
}

// narrowings lists what changes for stored objects, and then for the clients of the other versions.
func narrowings(was, is object.Object) []narrowing {
	var all []narrowing
	passages := crd.Passages(was, is, []string{crd.Storage(was)})
	for _, passage := range passages {
		for _, n := range passage.Narrowings {
			outcome := stopsUpgrade
			if (crd.Harm{Field: n.Path}).InStatus() {
				outcome = warnsUpgrade
			}
			all = append(all, narrowing{n, passage.To, outcome})
		}
	}
	for _, version := range crd.Versions(was) {
		listed := slices.ContainsFunc(passages, func(p crd.Passage) bool { return p.From == version && p.To == version })
		if listed || !crd.Serves(was, version) || !crd.Serves(is, version) {
			continue
		}
		for _, n := range crd.Compare(crd.SchemaOf(was, version), crd.SchemaOf(is, version)) {
			all = append(all, narrowing{n, version, affectsClients})
		}
	}
	return all
}

// summarise reports several narrowings as one finding, with the gravest as its example.
func (l *linter) summarise(subject string, m document.Manifest, all []narrowing) {
	gravest := slices.MaxFunc(all, func(a, b narrowing) int { return int(a.impact - b.impact) })
	l.add(Warning, m.Position, "%s narrows in %d ways (--details lists them), such as in %s: %s; %s",
		subject, len(all), gravest.version, gravest.Narrowing, gravest.impact)
}
