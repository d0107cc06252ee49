package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/davit/davit/installer/code"
	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/decide"
	"github.com/davit/davit/installer/internal/engine/finding"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/english"
	"github.com/davit/davit/installer/internal/model/crd"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/option"
	"github.com/davit/davit/installer/internal/parallel"
)

// definitions stops a CRD change that would harm an object that is really stored.
func (c checker) definitions(ctx context.Context) ([]finding.Finding, error) {
	// One CRD at a time, so that memory holds one page of objects.
	var found []finding.Finding
	for _, s := range c.Steps {
		if !s.ID.IsCRD() || s.Live == nil || s.Reason == decide.NotOurs {
			continue
		}
		if s.IsDropped() {
			found = append(found, c.droppedDefinition(ctx, s)...)
			continue
		}
		if s.Reason == decide.Ahead {
			found = append(found, c.unservedVersions(s)...)
		}
		if !s.Writes() {
			continue
		}
		tally := harms{byKey: map[string]*harm{}}
		for _, passage := range crd.Passages(s.Live, s.Result.Merged, crd.Stored(s.Live)) {
			if err := tally.gather(ctx, c, s, passage); ctx.Err() != nil {
				return nil, context.Cause(ctx)
			} else if err != nil {
				found = append(found, finding.Finding{
					Code: code.StoredObjectsUnreadable, Object: s.ID,
					Cause:  fmt.Sprintf("the schema narrows (%s), and the stored objects cannot be read to see whether any is harmed: %v", passage.Narrowings[0], err),
					Remedy: fmt.Sprintf("make them readable first, or pass %s if you know that none is", option.SkipCheck.Is(crdCheck)),
				})
			}
		}
		found = append(found, tally.findings(s)...)
	}
	return found, nil
}

// unservedVersions stops a run that goes back to a version whose controllers would ask for an API version that is gone.
func (c checker) unservedVersions(s *plan.Step) []finding.Finding {
	latest := c.History.Latest() // a first run of the cluster half has none
	isBackAlready := c.From == c.Goal.Version && (latest == nil || latest.Version == c.Goal.Version)
	if isBackAlready {
		return nil
	}
	var found []finding.Finding
	for _, version := range crd.Versions(s.Manifest) {
		if !crd.Serves(s.Manifest, version) || crd.Serves(s.Live, version) {
			continue
		}
		f := finding.Warning(code.VersionNotServed, s.ID, "stays as it is, and no longer serves %s, which clients of version %s may use", version, c.Goal.Version)
		if version == crd.Storage(s.Manifest) {
			f.Warning, f.Cause = false, fmt.Sprintf("stays as it is, and no longer serves %s, in which version %s stores its objects", version, c.Goal.Version)
			f.Remedy = fmt.Sprintf("go on to a newer version, or restore a backup of the CRD and its objects; pass %s if that version works without it", option.SkipCheck.Is(crdCheck))
		}
		found = append(found, f)
	}
	return found
}

func (c checker) droppedDefinition(ctx context.Context, s *plan.Step) []finding.Finding {
	version := crd.Readable(s.Live, "")
	if s.Quiet || s.Writes() || version == "" || c.Revision.Action == record.Uninstall {
		return nil
	}
	inUse := false
	_ = c.client.Pages(ctx, kube.DefinedBy(s.Live, version).In(""), kube.ListOptions{MetadataOnly: true, PageSize: 100}, func(page []object.Object, _ bool) error {
		inUse = slices.ContainsFunc(page, func(o object.Object) bool {
			own := c.Step(object.NewID(s.Live.Defines(), o.Namespace(), o.Name()))
			return own == nil || own.Action != decide.Delete
		})
		if !inUse {
			return nil
		}
		return kube.ErrStop
	})
	if !inUse {
		return nil
	}
	return []finding.Finding{finding.Warning(code.CRDDropped, s.ID, "is no longer in the bundle and still has objects, which nothing may look after now")}
}

// harm is one kind of damage and the objects that suffer it.
type harm struct {
	crd.Harm
	names []string
	total int
	last  string
}

// harms groups damage by field, whatever its place in a list.
type harms struct{ byKey map[string]*harm }

var listIndex = regexp.MustCompile(`\[\d+\]`)

// maxHarms bounds the report where map keys make each object's field a different one.
const maxHarms = 50

func (all harms) add(o object.Object, h crd.Harm) {
	key, name := listIndex.ReplaceAllString(h.Field, "[]"), fmt.Sprintf("%s '%s'", o.Str("kind"), path.Join(o.Namespace(), o.Name()))
	entry := all.byKey[key]
	if entry == nil {
		if len(all.byKey) >= maxHarms && (h.InStatus() || len(all.byKey) >= 2*maxHarms) {
			return
		}
		entry = &harm{Harm: h}
		all.byKey[key] = entry
	}
	if entry.last == name || slices.Contains(entry.names, name) {
		return
	}
	if entry.total++; len(entry.names) < 3 {
		entry.names = append(entry.names, name)
	}
	entry.last = name
}

func (all harms) gather(ctx context.Context, c checker, s *plan.Step, passage crd.Passage) error {
	version := crd.Readable(s.Live, passage.From)
	if version == "" {
		return errors.New("no version is served")
	}
	// Compiling a large schema is not worth it for no objects.
	trial := sync.OnceValues(passage.Trial)
	return c.storedObjects(ctx, kube.DefinedBy(s.Live, version), func(page []object.Object, _ bool) error {
		found := make([][]crd.Harm, len(page))
		err := parallel.Each(len(page), runtime.GOMAXPROCS(0), func(i int) error {
			t, err := trial()
			if err == nil {
				found[i] = t.NewHarms(ctx, c.asPlanned(page[i], passage))
			}
			return err
		})
		for i, o := range page {
			for _, h := range found[i] {
				all.add(o, h)
			}
		}
		return err
	})
}

// storedObjects reads a kind's objects. A CRD that has only just been written gets a few seconds to be served.
func (c checker) storedObjects(ctx context.Context, resource kube.Resource, read func([]object.Object, bool) error) error {
	const attempts = 8
	for attempt := 1; ; attempt++ {
		err := c.client.Pages(ctx, resource.In(""), kube.ListOptions{PageSize: 250}, read)
		if kube.Code(err) != http.StatusNotFound || attempt == attempts {
			return err
		}
		if err := kube.Sleep(ctx, kube.Backoff(attempt)); err != nil {
			return err
		}
	}
}

// asPlanned is a stored object as the plan leaves it, where it is one of the bundle's own.
func (c checker) asPlanned(stored object.Object, passage crd.Passage) object.Object {
	s := c.Step(stored.ID())
	if s == nil || s.IsDropped() || s.Live == nil {
		return stored
	}
	if !s.Writes() || s.Reason == decide.NotOurs || s.Manifest.GVK().Version != passage.To {
		return stored
	}
	return s.Result.Merged.With(stored["status"], "status")
}

func (all harms) findings(s *plan.Step) []finding.Finding {
	var found []finding.Finding
	var inStatus []string
	for _, key := range slices.Sorted(maps.Keys(all.byKey)) {
		h := all.byKey[key]
		text := fmt.Sprintf("%s in %s", h.Harm, english.SomeOf(h.names[:min(len(h.names), namesShown)], h.total))
		if h.InStatus() {
			inStatus = append(inStatus, text)
			continue
		}
		found = append(found, finding.Finding{
			Code: code.StoredObjectsHarmed, Object: s.ID, Cause: text, Remedy: "change or delete those objects first, or back them up and pass " + option.SkipCheck.Is(crdCheck),
		})
	}
	if len(inStatus) > 0 {
		found = append(found, finding.Notice(code.StoredObjectsHarmed, s.ID, "%s; a controller writes status, so the upgrade goes on", strings.Join(inStatus, "; ")))
	}
	return found
}
