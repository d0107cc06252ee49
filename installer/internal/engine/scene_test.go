package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/pflag"

	"github.com/davit/davit/installer/internal/cluster/kube"
	"github.com/davit/davit/installer/internal/cluster/record"
	"github.com/davit/davit/installer/internal/engine/plan"
	"github.com/davit/davit/installer/internal/model/merge"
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
	history              *record.History
	live                 map[object.ID]object.Object
}

func loadScene(t *testing.T, file string) *scene {
	t.Helper()
	s := &scene{t: t, live: map[object.ID]object.Object{}}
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
	source, err := compile(s.everyVersion, version)
	s.check(err)
	release, err := source.Render(render.Request{Namespace: shop.Namespace})
	s.check(err)
	return release
}

func (s *scene) contentOf(version string) *record.Content {
	release := s.render(version)
	content := &record.Content{Once: release.Once}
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
		Summary: record.Summary{Number: s.number(words[0]), Version: words[1], Action: record.Action(words[2]), Status: record.Status(words[3])},
		Content: s.contentOf(words[1]),
	}
	if r.Action == record.Uninstall {
		r.Entries = nil
	}
	for _, word := range words[4:] {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "done":
			event, job, _ := strings.Cut(value, ":")
			r.Done = append(r.Done, strings.TrimSpace(event+" "+shop.Namespace+"/"+job))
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

// api serves the usual kinds, and those of the live CRDs.
func (s *scene) api() *kube.API {
	api := &kube.API{Version: "v1.34.0", Kinds: map[object.Type][]kube.Resource{}}
	for _, t := range []object.Type{
		object.Namespace, object.CRD, object.ConfigMap, object.Secret, object.Claim, object.ServiceAccount, object.Role, object.RoleBinding,
		object.Service, object.Deployment, object.StatefulSet, object.DaemonSet, object.Job, object.ValidatingWebhooks, object.ClusterRole, object.Ingress,
	} {
		api.Kinds[t] = []kube.Resource{{GVK: t.WithVersion("v1"), Plural: strings.ToLower(t.Kind) + "s", Namespaced: !object.TraitsOf(t).ClusterScoped}}
	}
	for id, o := range s.live {
		if id.Type() != object.CRD {
			continue
		}
		for _, version := range o.Maps("spec", "versions") {
			api.Kinds[o.Defines()] = append(api.Kinds[o.Defines()], kube.DefinedBy(o, version.Str("name")))
		}
	}
	return api
}

func (s *scene) request(command string) plan.Request {
	var req plan.Request
	flags := pflag.NewFlagSet(command, pflag.ContinueOnError)
	flags.BoolVar(&req.Upgrade, "upgrade", false, "")
	flags.BoolVar(&req.NoHooks, "no-hooks", false, "")
	flags.BoolVar(&req.TakeOwnership, "take-ownership", false, "")
	flags.StringVar(&req.FromVersion, "from-version", "", "")
	flags.StringArrayVar(&req.Reset, "reset", nil, "")
	flags.BoolVar(&req.Purge, "purge", false, "")
	flags.BoolVar(&req.Wait, "wait", false, "")
	flags.BoolVar(&req.Restart, "restart", false, "")
	overwrite := flags.Bool("overwrite", false, "")
	s.check(flags.Parse(strings.Fields(command)))
	if *overwrite {
		req.Policy = merge.Overwrite
	}
	switch flags.Arg(0) {
	case "install":
		version, err := s.bundle.Find(flags.Arg(1))
		s.check(err)
		req.Command, req.Version = plan.Install, version.Name
	case "rollback":
		req.Command, req.Upgrade = plan.Rollback, true
	case "uninstall":
		req.Command = plan.Uninstall
	default:
		s.t.Fatalf("unknown command %q", command)
	}
	return req
}

// unansweredInput does what Target.Plan does before it decides. The plan sees only the objects that it asks to read.
func (s *scene) unansweredInput(command string) plan.Input {
	in := plan.Input{Request: s.request(command), Snapshot: plan.Snapshot{Installation: shop, API: s.api(), History: s.history}}
	model, err := modelRevision(in.Request, in.Snapshot)
	s.check(err)
	in.Goal = plan.NewGoal(in.Request, in.History, model)
	var source *render.Source
	if in.Request.Command != plan.Uninstall && s.bundle.Has(in.Goal.Version) {
		source, err = compile(s.bundle, in.Goal.Version)
		s.check(err)
	}
	in.Desired, err = desire(in, source, model)
	s.check(err)
	in.Objects = map[object.ID]plan.Observed{}
	for _, read := range plan.Reads(in) {
		in.Objects[read.ID] = plan.Observed{Live: s.live[read.ID]}
	}
	in.Desired, err = refine(in, source)
	s.check(err)
	return in
}

// input is the input from which Decide asks nothing more.
func (s *scene) input(command string) plan.Input {
	in := s.unansweredInput(command)
	for range 10 {
		_, questions, _ := plan.Decide(in)
		if len(questions) == 0 {
			return in
		}
		var err error
		in.Answers, questions, err = answerFromBundle(s.bundle, in, questions)
		s.check(err)
		for _, q := range questions {
			s.answer(&in.Answers, q)
		}
	}
	s.t.Fatalf("%s: the questions do not end", command)
	return in
}

func (s *scene) plan(command string) *plan.Plan {
	p, _, err := plan.Decide(s.input(command))
	s.check(err)
	return p
}

func (s *scene) answer(answers *plan.Answers, question plan.Question) {
	switch q := question.(type) {
	case plan.DryRun:
		answers.DryRuns[object.NewID(q.Ref.GVK.GroupKind(), q.Ref.Namespace, q.Ref.Name)] = plan.DryRunAnswer{Manifest: q.Manifest}
	case plan.Neighbours:
		var neighbours []record.Installation
		for _, words := range s.answers("installation") {
			neighbours = append(neighbours, record.Named(words[0]))
		}
		answers.Neighbours = &neighbours
	case plan.OtherRecord:
		answers.OtherRecords[q.Installation] = s.otherRecord(q.Installation)
	case plan.RunningPods:
		answers.Pods[q.Namespace] = s.runningPods()
	case plan.ClusterWebhooks:
		var hooks []object.Webhook
		for _, o := range s.live {
			hooks = append(hooks, o.Webhooks()...)
		}
		answers.Webhooks = &hooks
	case plan.Contents:
		answers.Contents[q.Of] = s.contents(q)
	default:
		s.t.Fatalf("no answer to %#v", q)
	}
}

func (s *scene) runningPods() (found plan.PodsAnswer) {
	for id, o := range s.live {
		if id.Type() == object.Pod {
			found.Pods = append(found.Pods, plan.PodUse{Makers: o.Makers(), Needs: o.PodNeeds()})
		}
	}
	slices.SortFunc(found.Pods, func(a, b plan.PodUse) int { return a.Makers[0].Compare(b.Makers[0]) })
	return found
}

// answers lists the further words of each line of the answers that begins with a word.
func (s *scene) answers(first string) [][]string {
	var found [][]string
	for _, line := range s.lines("answers") {
		if words := strings.Fields(line); words[0] == first {
			found = append(found, words[1:])
		}
	}
	return found
}

func (s *scene) otherRecord(other record.Installation) plan.RecordAnswer {
	history := &record.History{}
	for _, words := range s.answers("installation") {
		switch {
		case words[0] != other.String():
		case words[1] == "unreadable":
			return plan.RecordAnswer{Problem: "forbidden"}
		default:
			history.Revisions = []*record.Revision{s.parseRevision("1 " + words[1] + " install complete")}
		}
	}
	return plan.RecordAnswer{History: history}
}

// contents counts the live objects of a collection.
func (s *scene) contents(q plan.Contents) plan.ContentsAnswer {
	var found plan.ContentsAnswer
	for id, o := range s.live {
		inNamespace := q.Collection.Namespace == "" || q.Collection.Namespace == id.Namespace
		if id.Type() != q.Collection.GVK.GroupKind() || !inNamespace {
			continue
		}
		found.Items = append(found.Items, plan.ItemOf(o))
	}
	slices.SortFunc(found.Items, func(a, b plan.Item) int { return a.ID.Compare(b.ID) })
	return found
}
