package installer

import (
	"fmt"
	"maps"
	"strings"

	"github.com/davit/davit/installer/internal/engine"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
)

// masked stands for a Secret's value.
const masked = object.Masked

// discretion decides what may be shown of an installation. The zero value shows everything.
type discretion struct {
	hides bool
	// copies hides the values of Secrets where other objects repeat them.
	copies object.Mask
}

func discretionFor(p *engine.Planned, showSecrets bool) discretion {
	if showSecrets {
		return discretion{}
	}
	return discretion{true, p.CopyMask()}
}

// secrecy decides what may be shown of one object. The zero value shows everything.
type secrecy struct {
	// hides is set for a Secret, and hidesAll if not even its metadata may be shown.
	hides, hidesAll bool
	// values are a Secret's own or, for another object, all that it may repeat.
	values object.Mask
}

// secrecyOf is given the object in all the states that are known.
func (d discretion) secrecyOf(id object.ID, states ...object.Object) secrecy {
	if !d.hides || !id.Traits().HoldsSecrets {
		return secrecy{values: d.copies}
	}
	return secrecy{hides: true, values: object.NewMask(states...)}
}

// show is a copy of the value at a path, or the mask.
func (s secrecy) show(path string, v any) any {
	switch {
	case v == nil || s.hides && path == "type":
		return object.Copy(v)
	case !s.hides:
		return s.values.HideIn(v)
	case s.hidesAll || !strings.HasPrefix(path, "metadata"):
		return masked
	}
	return object.MapLeaves(v, func(leaf any) any {
		if text, isText := leaf.(string); isText && s.mayHoldValues(text) {
			return masked
		}
		return leaf
	})
}

// longestPlain is the length of a label's value. Tools keep their copies of a Secret in longer annotations,
// some of them compressed, and most of them with the values of an earlier day.
const longestPlain = 63

func (s secrecy) mayHoldValues(text string) bool {
	quotesData := strings.Contains(text, `ata":`) || strings.Contains(text, "ata:")
	return len(text) > longestPlain || quotesData || s.values.Hide(text) != text
}

// withoutCopies is a Secret in whose labels and annotations no value shows.
func (s secrecy) withoutCopies(secret object.Object) object.Object {
	for _, field := range []string{"labels", "annotations"} {
		secret = secret.With(s.show("metadata", secret.Get("metadata", field)), "metadata", field)
	}
	return secret
}

// messageMask hides the application's Secrets in what the cluster has said.
func messageMask(p *engine.Planned, showSecrets bool) object.Mask {
	if showSecrets {
		return object.Mask{}
	}
	return p.MessageMask()
}

// fitToShow is an error whose text holds neither the values of Secrets nor control characters.
func fitToShow(err error, mask object.Mask) error {
	if err == nil {
		return nil
	}
	return english.Reworded(err, mask.Hide(err.Error()))
}

// withoutCopiesAgainst is an object that is no Secret, without the values that it repeats. It labels the lines that differ from the other's
// only in those, so that they show as changed.
func (s secrecy) withoutCopiesAgainst(o, other object.Object, label string) object.Object {
	if o == nil {
		return nil
	}
	others := maps.Collect(other.Leaves())
	return o.WithLeaves(func(at object.Place, leaf any) any {
		text, _ := leaf.(string)
		otherText, _ := others[at].(string)
		if at.Path == "/apiVersion" || at.Path == "/kind" || s.values.Hide(text) == text {
			return leaf
		}
		same, alike := map[string]bool{}, map[string]bool{}
		for line := range strings.Lines(otherText) {
			same[line], alike[s.values.Hide(line)] = true, true
		}
		var shown strings.Builder
		for line := range strings.Lines(text) {
			hidden := s.values.Hide(line)
			if !same[line] && alike[hidden] {
				hidden = strings.ReplaceAll(hidden, masked, masked+" ("+label+")")
			}
			shown.WriteString(hidden)
		}
		return s.values.Hide(shown.String()) // a value may span lines
	})
}

// maskedNotes are a version's notes without the passwords that they print.
func maskedNotes(notes string, mask object.Mask) string {
	hidden := mask.Hide(notes)
	if hidden == notes {
		return notes
	}
	return fmt.Sprintf("%s\n\nPasswords are masked in these notes. To see them, run 'install %s'.", hidden, option.ShowSecrets)
}
