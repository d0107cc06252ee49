package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/request"
	"github.com/davit/davit/installer/internal/model/object"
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
		for _, s := range d.where(func(s *Step) bool { return s.ID.Is(ref) && d.index[s.ID] == s }) {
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
