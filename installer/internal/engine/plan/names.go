package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// This file is about the names by which options pick objects.

// nameSubjects gives each subject the shortest name that fits no other.
func nameSubjects(subjects []decide.Subject) {
	short, long, counted := map[string]int{}, map[string]int{}, map[object.ID]bool{}
	for _, s := range subjects {
		if !s.IsImplicit() && !counted[s.ID] {
			short[s.ID.Ref()]++
			long[s.ID.LongRef()]++
			counted[s.ID] = true
		}
	}
	for i := range subjects {
		s := &subjects[i]
		s.Name, s.Namesake = s.ID.Ref(), short[s.ID.Ref()] > long[s.ID.LongRef()]
		if s.Namesake {
			s.Name = s.ID.LongRef()
		}
		if long[s.ID.LongRef()] > 1 {
			s.Name = s.ID.Type().String() + strings.TrimPrefix(s.Name, s.ID.Kind)
		}
	}
}

// checkNames refuses a name that fits no object, which is a typing mistake.
func checkNames(req request.Request, subjects []decide.Subject) error {
	for _, ref := range req.Names() {
		if slices.ContainsFunc(subjects, func(s decide.Subject) bool { return s.ID.Is(ref) }) {
			continue
		}
		name := ref[strings.LastIndex(ref, "/")+1:]
		likeliest := max(0, slices.IndexFunc(subjects, func(s decide.Subject) bool { return s.ID.Name == name }))
		return fmt.Errorf("this version has no object %q; name one as KIND/NAME, such as %s", ref, subjects[likeliest].Name)
	}
	return nil
}

// ambiguousNames warns of each name that fits several objects, and refuses it where it would discard edits of more than one.
func ambiguousNames(d *draft) []finding.Finding {
	var found []finding.Finding
	for _, ref := range d.Request.Names() {
		var exact []string
		losers := 0
		for _, s := range d.StepsWhere(func(s *Step) bool { return s.ID.Is(ref) && d.index[s.ID] == s }) {
			exact = append(exact, s.Name)
			if !s.IsDropped() && len(s.Losses) > 0 && d.Request.DiscardsBy(ref, s.ID) {
				losers++
			}
		}
		names := strings.Join(exact, " and ")
		switch {
		case losers > 1:
			f := finding.Stop(code.AmbiguousName, object.ID{}, "%s names %s, and would discard edits of more than one", ref, names)
			found = append(found, f.WithRemedy("name each object that you mean in full"))
		case len(exact) > 1:
			found = append(found, finding.Warning(code.AmbiguousName, object.ID{}, "%s names %s", ref, names))
		}
	}
	return found
}

// unmatchedDrops tells of each object that is to be kept or deleted, and that the run does not know. That may be a
// typing mistake, or a flag that has served its purpose. It stops the run if what was meant to stay may be deleted.
func unmatchedDrops(d *draft) []finding.Finding {
	var found []finding.Finding
	for _, ref := range slices.Sorted(maps.Keys(d.Request.OnDropFor)) {
		fits := func(id object.ID) bool { return id.Is(ref) }
		if slices.ContainsFunc(d.Steps, func(s *Step) bool { return fits(s.ID) }) || slices.ContainsFunc(d.detachedClaims, fits) {
			continue
		}
		f := finding.Warning(code.UnmatchedName, object.ID{}, "%s names %s, which is no object of this installation", option.OnDrop, ref)
		f.Remedy = "write the kind and the name as the output does, or leave it out"
		deletions := d.StepsWhere(func(s *Step) bool { return s.Action == decide.Delete && s.Event == "" })
		mayMeanClaim := strings.EqualFold(strings.Split(ref, "/")[0], object.Claim.Kind)
		if len(deletions) > 0 && d.Request.OnDropFor[ref] == request.Keep {
			f.Warning = mayMeanClaim && !slices.ContainsFunc(deletions, func(s *Step) bool { return s.ID.Type() == object.Claim })
			f.Remedy = fmt.Sprintf("the run deletes %s, such as %s; %s", english.Count(len(deletions), "object"), deletions[0].Name, f.Remedy)
		}
		found = append(found, f)
	}
	return found
}
