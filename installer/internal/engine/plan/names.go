package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/model/merge"
	"github.com/davit/davit/installer/internal/model/object"
)

// This file resolves the names by which flags pick objects.

// policyFor prefers the longest name that fits, which is the most exact.
func (r Request) policyFor(id object.ID) merge.Policy {
	best, policy := "", r.Policy
	for _, ref := range slices.Sorted(maps.Keys(r.Policies)) {
		if id.Is(ref) && len(ref) > len(best) {
			best, policy = ref, r.Policies[ref]
		}
	}
	return policy
}

func (r Request) resets(id object.ID) bool { return r.ResetAll || slices.ContainsFunc(r.Reset, id.Is) }

func (r Request) names() []string {
	all := slices.Concat(r.Reset, slices.Collect(maps.Keys(r.Policies)))
	slices.Sort(all)
	return slices.Compact(all)
}

// checkNames refuses a name that fits no object, which is a typing mistake.
func (r Request) checkNames(subjects []Subject) error {
	for _, ref := range r.names() {
		if slices.ContainsFunc(subjects, func(s Subject) bool { return s.ID.Is(ref) }) {
			continue
		}
		name := ref[strings.LastIndex(ref, "/")+1:]
		likeliest := max(0, slices.IndexFunc(subjects, func(s Subject) bool { return s.ID.Name == name }))
		return fmt.Errorf("this version has no object %q; name one as KIND/NAME, such as %s", ref, subjects[likeliest].Name)
	}
	return nil
}

// ambiguousNames warns of each name that fits several objects, and refuses it where it would discard edits of more than one.
func (r Request) ambiguousNames(steps []Step) []Finding {
	var found []Finding
	for _, ref := range r.names() {
		var exact []string
		losers := 0
		for _, s := range steps {
			if !s.ID.Is(ref) || s.Hook != "" || s.Implicit {
				continue
			}
			exact = append(exact, s.Name)
			if s.Manifest != nil && len(s.Losses) > 0 && r.discardsBy(ref, s.ID) {
				losers++
			}
		}
		f := Finding{Code: code.AmbiguousName, Cause: fmt.Sprintf("%s names %s", ref, strings.Join(exact, " and ")), Warning: true}
		if losers > 1 {
			f.Warning, f.Cause, f.Remedy = false, f.Cause+", and would discard edits of more than one", "name each object that you mean in full"
		}
		if len(exact) > 1 {
			found = append(found, f)
		}
	}
	return found
}

// discardsBy reports whether it is this name that lets an object's edits go.
func (r Request) discardsBy(ref string, id object.ID) bool {
	without := r
	without.Reset = slices.DeleteFunc(slices.Clone(r.Reset), func(other string) bool { return other == ref })
	without.Policies = maps.Clone(r.Policies)
	delete(without.Policies, ref)
	resetsAnyway := without.resets(id)
	overwritesAnyway := without.policyFor(id) == merge.Overwrite && !r.resets(id)
	return r.discards(id) && !resetsAnyway && !overwritesAnyway
}

// discards reports whether the operator has agreed to lose an object's edits.
func (r Request) discards(id object.ID) bool {
	return r.resets(id) || r.policyFor(id) == merge.Overwrite
}

// nameSubjects gives each subject the shortest name that fits no other.
func nameSubjects(subjects []Subject) {
	short, long := map[string]int{}, map[string]int{}
	for _, s := range subjects {
		if !s.Implicit {
			short[s.ID.Ref()]++
			long[s.ID.LongRef()]++
		}
	}
	for i := range subjects {
		s := &subjects[i]
		s.Namesake = short[s.ID.Ref()] > long[s.ID.LongRef()]
		if s.Name = s.ID.Ref(); s.Namesake {
			s.Name = s.ID.LongRef()
		}
		if long[s.ID.LongRef()] > 1 {
			s.Name = s.ID.Type().String() + strings.TrimPrefix(s.Name, s.ID.Kind)
		}
	}
}
