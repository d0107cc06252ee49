package installer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/davit/davit/installer/internal/engine"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/imageref"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/source/document"
)

// Export is edits in the form that Settings.Patches takes.
type Export struct {
	Patches []map[string]any `json:"patches"`
	// Withheld are the objects whose patches lack the values of Secrets, for want of StatusOptions.ShowSecrets.
	Withheld []ID `json:"withheld,omitempty"`
	// Moved are the objects with an edited image that the remembered registry, if it is given again, would move.
	Moved []ID `json:"moved,omitempty"`
}

// String is the text of a --patch file.
func (e *Export) String() string {
	var text strings.Builder
	for _, id := range e.Withheld {
		fmt.Fprintf(&text, "# %s\n", english.OneLine("The secret values of "+id.String()+" are left out, because secrets were not asked for."))
	}
	for _, patch := range e.Patches {
		text.WriteString("---\n" + document.YAML(patch))
	}
	return text.String()
}

// ExportEdits returns the remembered patches, and then the live edits as patches. With them, and the same
// version and values, a fresh install equals this one.
func (in *Installation) ExportEdits(ctx context.Context, opts StatusOptions) (*Export, error) {
	p, err := in.current(ctx)
	if err != nil {
		return nil, err
	}
	if p.Plan.Revision == nil {
		return nil, notInstalled(p.Target())
	}
	return exportOf(p, opts)
}

func exportOf(p *engine.Planned, opts StatusOptions) (*Export, error) {
	export := &Export{Patches: []map[string]any{}}
	discretion := discretionFor(p, opts.ShowSecrets)
	wanted := slices.DeleteFunc(slices.Clone(p.Plan.Steps), func(s *plan.Step) bool { return s.IsDropped() || s.Quiet })
	for _, patch := range p.Goal.Settings.Patches {
		hasObject := slices.ContainsFunc(wanted, func(s *plan.Step) bool { return s.ID.Is(patch.ID().Ref()) })
		if hasObject || patch["$patch"] == "delete" {
			export.add(patch, discretion)
		}
	}
	mirror := p.Goal.Settings.Mirror()
	for _, s := range wanted {
		if s.Unread != nil {
			return nil, fmt.Errorf("the edits of %s cannot be exported: %s; %s exports those of the namespace alone", s.ID, s.Unread.Message, option.Scope.Is(NamespaceScope))
		}
		if len(s.Result.Kept) == 0 {
			continue
		}
		export.add(s.PatchFor(s.Result.New, s.Result.Intent, p.Target().Namespace), discretion, s.Live)
		if mirror.Registry != "" && runsImageOutside(s.Result.Intent, mirror) {
			export.Moved = append(export.Moved, ID(s.ID))
		}
	}
	return export, nil
}

func runsImageOutside(workload object.Object, mirror imageref.Mirror) bool {
	return slices.ContainsFunc(workload.Containers(), func(container object.Object) bool {
		ref, err := imageref.Parse(container.Str("image"))
		return err == nil && !mirror.Holds(ref)
	})
}

// ExportDiscarded returns the edits that the objects had which a revision overwrote. Those that it deleted
// are left out, since a patch needs its object.
func (in *Installation) ExportDiscarded(ctx context.Context, revision int, opts StatusOptions) (*Export, error) {
	r, discretion, err := in.revision(ctx, revision, opts)
	if err != nil {
		return nil, err
	}
	export := &Export{Patches: []map[string]any{}}
	for _, e := range r.Discarded {
		if e.Patch != nil {
			export.add(e.Patch, discretion)
		}
	}
	return export, nil
}

// add leaves out a Secret's values, and the fields of other objects that repeat one. A mask in their place would be installed.
func (e *Export) add(patch object.Object, d discretion, states ...object.Object) {
	secrets, shown := d.secrecyOf(patch.ID(), append(states, patch)...), patch.Clone()
	if secrets.hides {
		delete(shown, "data")
		delete(shown, "stringData")
		for _, field := range []string{"labels", "annotations"} {
			maps.DeleteFunc(shown.Map("metadata", field), func(_ string, value any) bool { return !object.Equal(secrets.show("metadata", value), value) })
		}
	} else {
		removeCopies(shown, secrets.values)
	}
	if !object.Equal(shown, patch) {
		e.Withheld = append(e.Withheld, ID(patch.ID()))
	}
	e.Patches = append(e.Patches, shown)
}

// removeCopies takes out a list of texts as a whole, and leaves the fields that say what is patched.
func removeCopies(mapping object.Object, mask object.Mask) {
	for key, value := range mapping {
		parts := append(mapping.Maps(key), mapping.Map(key))
		parts = slices.DeleteFunc(parts, func(part object.Object) bool { return part == nil })
		for _, part := range parts {
			removeCopies(part, mask)
		}
		isAddress := key == "apiVersion" || key == "kind" || key == "name"
		if len(parts) == 0 && !isAddress && !object.Equal(mask.HideIn(value), value) {
			delete(mapping, key)
		}
	}
}
