package installer

import (
	"strings"

	"github.com/davit/davit/installer/internal/engine"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/object"
)

// masked stands for a Secret's value.
const masked = object.Masked

// secrecy decides what may be shown of one object. The zero value shows everything.
type secrecy struct {
	// hides is set for a Secret, and hidesAll if not even its metadata may be shown.
	hides, hidesAll bool
	values          object.Mask
}

// secrecyOf is given the object in all the states that are known.
func secrecyOf(id object.ID, showSecrets bool, states ...object.Object) secrecy {
	if showSecrets || !id.Traits().HoldsSecrets {
		return secrecy{}
	}
	return secrecy{hides: true, values: object.NewMask(states...)}
}

// show is a copy of the value at a path, or the mask.
func (s secrecy) show(path string, v any) any {
	switch {
	case v == nil || !s.hides || path == "type":
		return object.Copy(v)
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
