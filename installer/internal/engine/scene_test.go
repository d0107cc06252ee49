package engine

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/approval"
	"github.com/davit/davit/installer/internal/engine/desire"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/shape"
	"github.com/davit/davit/installer/internal/source/bundle"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/render"
)

var shop = record.Installation{Namespace: "shop", Name: "shop"}

// scene is a case of testdata: a bundle, a record and the objects of a cluster.
type scene struct {
	t       *testing.T
	archive *txtar.Archive
	// bundle is what the installer holds, and everyVersion also has the retired versions.
	bundle, everyVersion *bundle.Bundle
	// history is the installation's record, and clusterHalf that of its cluster half.
	history, clusterHalf *record.History
	// saved is the plan of the last line "save".
	saved *approval.Approval
	live  map[object.ID]object.Object
}

func loadScene(t *testing.T, file string) *scene {
	t.Helper()
	s := &scene{t: t, clusterHalf: &record.History{}, live: map[object.ID]object.Object{}}
	var err error
	s.archive, err = txtar.ParseFile(file)
	s.check(err)
	s.loadBundles()
	s.history = &record.History{Replacements: map[object.ID]*record.Replacement{}}
	for _, line := range s.lines("record") {
		s.history.Revisions = append(s.history.Revisions, s.parseRevision(line))
	}
	s.store(homeNamespace())
	for _, line := range s.lines("live") {
		s.changeCluster(line)
	}
	if len(s.commands()) == 0 {
		t.Fatal("the case wants nothing")
	}
	return s
}

func homeNamespace() object.Object {
	return object.Object{"apiVersion": "v1", "kind": "Namespace"}.With(shop.Namespace, "metadata", "name")
}

func (s *scene) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) number(word string) int {
	n, err := strconv.Atoi(word)
	s.check(err)
	return n
}

func (s *scene) mapping(text string) object.Object {
	o, err := document.Mapping(text, []byte(text))
	s.check(err)
	return o
}

func (s *scene) lines(section string) []string {
	for _, f := range s.archive.Files {
		if f.Name == section {
			return strings.FieldsFunc(string(f.Data), func(r rune) bool { return r == '\n' })
		}
	}
	return nil
}

func (s *scene) commands() []string {
	var commands []string
	for _, f := range s.archive.Files {
		if _, command, isResult := strings.Cut(f.Name, ": "); isResult {
			commands = append(commands, command)
		}
	}
	return commands
}

func (s *scene) loadBundles() {
	metadata := &fstest.MapFile{Data: []byte("name: shop\nnamespace: shop\n")}
	held, all := fstest.MapFS{bundle.MetadataFile: metadata}, fstest.MapFS{bundle.MetadataFile: metadata}
	for _, f := range s.archive.Files {
		file := &fstest.MapFile{Data: f.Data}
		switch folder, name, _ := strings.Cut(f.Name, "/"); {
		case folder == "manifests":
			held[f.Name], all[f.Name] = file, file
		case folder == "retired":
			all["manifests/"+name] = file
		case slices.Contains([]string{"record", "live", "answers"}, f.Name):
		case reports[strings.Split(f.Name, ": ")[0]] == nil:
			s.t.Fatalf("unknown section %q", f.Name)
		}
	}
	var err error
	s.bundle, err = bundle.Load(held)
	s.check(err)
	s.everyVersion, err = bundle.Load(all)
	s.check(err)
}

func (s *scene) render(version string) *render.Release {
	source, err := desire.Compile(s.everyVersion, version)
	s.check(err)
	release, err := source.Render(s.t.Context(), render.Request{Name: shop.Name, Namespace: shop.Namespace})
	s.check(err)
	return release
}

func (s *scene) contentOf(version string) *record.Content {
	release := s.render(version)
	content := &record.Content{Generated: release.Generated}
	for _, o := range release.Objects() {
		e := record.Entry{Manifest: o}
		if o.Type() == object.CRD || o.Traits().OnlyGrows {
			e.Version = version
		}
		content.Entries = append(content.Entries, e)
	}
	return content
}

func (s *scene) parseRevision(line string) *record.Revision {
	words := strings.Fields(line)
	r := &record.Revision{
		Summary: record.Summary{Number: s.number(words[0]), Version: words[1], Action: record.Action(words[2]), Status: record.Status(words[3]), Namespace: shop.Namespace},
		Content: s.contentOf(words[1]),
	}
	if r.Action == record.Uninstall {
		r.Entries = nil
	}
	for _, word := range words[4:] {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "done":
			event, job, _ := strings.Cut(value, ":")
			r.Migrates = r.Migrates || event != ""
			r.Ran = append(r.Ran, record.Run{Event: object.HookEvent(event), Object: object.NewID(object.Job, shop.Namespace, job)})
		case "restores":
			r.Restores = s.number(value)
		case "left":
			r.Entries = append(r.Entries, record.Entry{Manifest: s.find(value, append(manifestsOf(s.history.Latest()), homeNamespace())), Left: true})
		default:
			s.t.Fatalf("record: unknown word %q", word)
		}
	}
	return r
}

func manifestsOf(r *record.Revision) []object.Object {
	if r == nil {
		return nil
	}
	var manifests []object.Object
	for _, e := range r.Entries {
		manifests = append(manifests, e.Manifest)
	}
	return manifests
}

func (s *scene) find(name string, among []object.Object) object.Object {
	s.t.Helper()
	i := slices.IndexFunc(among, func(o object.Object) bool { return o.ID().Is(name) })
	if i < 0 {
		s.t.Fatalf("there is no %s", name)
	}
	return among[i]
}

func (s *scene) liveObject(name string) object.Object {
	s.t.Helper()
	var fitting []object.Object
	for id, o := range s.live {
		if id.Is(name) {
			fitting = append(fitting, o)
		}
	}
	if len(fitting) != 1 {
		s.t.Fatalf("%s names %d live objects", name, len(fitting))
	}
	return fitting[0]
}

// store puts a new object into the cluster, with a UID that no other has had.
func (s *scene) store(o object.Object) {
	uid := fmt.Sprintf("%s@%d", o.ID().LongRef(), o.Mark().Revision)
	s.live[o.ID()] = shape.Of(o, nil).Normalize(o).With(uid, "metadata", "uid")
}

func (s *scene) changeCluster(line string) {
	verb, rest, _ := strings.Cut(line, " ")
	subject, argument, _ := strings.Cut(rest, " ")
	switch verb {
	case "revision":
		s.writeRevision(s.number(subject), strings.Fields(argument))
	case "run":
		s.carryOut(s.plan(rest), math.MaxInt)
	case "kill-before":
		s.carryOut(s.plan(argument), s.stageNamed(subject))
	case "save":
		p := s.plan(rest)
		s.saved = new(plan.Approval(p.Input, p.Plan))
		s.saved.Digest = "saved"
	case "unmarked":
		for _, o := range s.render(subject).Objects() {
			s.store(o)
		}
	case "add":
		s.store(s.mapping(rest))
	case "delete":
		delete(s.live, s.liveObject(subject).ID())
	case "patch":
		o := s.liveObject(subject)
		s.live[o.ID()] = patched(o, s.mapping(argument))
	case "edit":
		o := s.liveObject(subject)
		s.live[o.ID()] = edited(o, s.mapping(argument))
	case "journal":
		old, base := s.liveObject(subject), s.find(subject, manifestsOf(s.history.Latest()))
		s.history.Replacements[old.ID()] = &record.Replacement{Base: base, Object: patched(base, s.mapping(argument)), Old: old}
	default:
		s.t.Fatalf("live: unknown line %q", line)
	}
}

// writeRevision stores the named objects of a revision or, without names, all but its hooks.
func (s *scene) writeRevision(number int, names []string) {
	manifests := manifestsOf(s.history.Revisions[number-1])
	mark := object.Mark{Install: shop.String(), Revision: number}
	for _, name := range names {
		s.store(s.find(name, manifests).WithMark(mark))
	}
	for _, o := range manifests {
		if len(names) == 0 && len(o.Hooks()) == 0 {
			s.store(o.WithMark(mark))
		}
	}
}

func patched(o, patch object.Object) object.Object {
	if len(patch) == 0 {
		return o
	}
	data, err := jsonpatch.MergePatch(object.JSON(o), object.JSON(patch))
	if err == nil {
		o, err = object.Decode(data)
	}
	if err != nil {
		panic(err)
	}
	return o
}

// edited is patched, with the entry that kubectl edit leaves in managedFields.
func edited(o, patch object.Object) object.Object {
	entry := map[string]any{"manager": "kubectl-edit", "operation": "Update", "fieldsV1": fieldsOf(patch)}
	return patched(o, patch).With(append(slices.Clone(o.List("metadata", "managedFields")), entry), "metadata", "managedFields")
}

func fieldsOf(patch object.Object) map[string]any {
	fields := map[string]any{}
	for key := range patch {
		fields["f:"+key] = fieldsOf(patch.Map(key))
	}
	return fields
}
