package scaffold

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/davit/davit/installer/internal/source/document"
)

func newBundle(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "shop")
	if err := Init(dir, ""); err != nil {
		t.Fatal(err)
	}
	return dir
}

func pipe(text string) func(string) ([]byte, error) {
	return func(string) ([]byte, error) { return []byte(text), nil }
}

const plain = "# Größe\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {token: abc}\n"

// hook is a Helm hook. more are further annotations.
func hook(kind, name, events string, more ...string) string {
	group := map[string]string{"Job": "batch/", "RoleBinding": "rbac.authorization.k8s.io/"}[kind]
	return fmt.Sprintf("---\n{apiVersion: %sv1, kind: %s, metadata: {name: %s, annotations: {helm.sh/hook: %q, %s}}}\n", group, kind, name, events, strings.Join(more, ", "))
}

func TestAddReadsWhatKubectlReads(t *testing.T) {
	const kept = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"k": "x\n"}}`
	const test = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "t", "annotations": {"helm.sh/hook": "post-delete"}}}`
	const unended = "---# stays\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  k: |\n    x"
	for input, want := range map[string]string{
		kept + "\n" + test:    "---\napiVersion: v1\ndata:\n  k: |\n    x\nkind: ConfigMap\nmetadata:\n  name: a\n",
		test + "\n" + unended: unended,
	} {
		dir := newBundle(t)
		_, err := Add(dir, "1.0.0", Component{}, []string{"-"}, nil, pipe(input))
		if got, _ := os.ReadFile(filepath.Join(dir, "manifests/1.0.0/manifests.yaml")); err != nil || string(got) != want {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
}

func TestOnlyAnUntouchedSampleMakesWay(t *testing.T) {
	for edited, want := range map[bool][]string{false: {"1.0.0"}, true: {"0.1.0", "1.0.0"}} {
		dir := newBundle(t)
		if edited {
			_ = os.WriteFile(filepath.Join(dir, starterDir, "values.yaml"), []byte("mine: true"), 0o644)
		}
		_, err := Add(dir, "1.0.0", Component{}, []string{"-"}, nil, pipe(plain))
		if got, _ := versionsIn(dir); err != nil || !slices.Equal(got, want) {
			t.Errorf("edited %t: versions %q, %v", edited, got, err)
		}
	}
}

func TestAddKeepsFilesOfOneNameApart(t *testing.T) {
	dir, input := newBundle(t), t.TempDir()
	files := fstest.MapFS{}
	for i, name := range []string{"a/all.yml", "a/values.yaml", "b/ALL.yml"} {
		files[name] = &fstest.MapFile{Data: fmt.Appendf(nil, "{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d}}", i)}
	}
	files["a/README.md"] = &fstest.MapFile{Data: []byte("# Read me")}
	_ = os.CopyFS(input, files)
	added, err := Add(dir, "1.0.0", Component{}, []string{input + "/a", input + "/b/ALL.yml"}, nil, os.ReadFile)
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := fs.Glob(os.DirFS(added.Dir), "*"); !slices.Equal(got, []string{"2-ALL.yml", "2-values.yaml", "all.yml"}) {
		t.Errorf("files %q", got)
	}
}

func TestBadInputWritesNothing(t *testing.T) {
	dir := newBundle(t)
	if _, err := Add(dir, "1.0.0", Component{}, []string{"-"}, nil, pipe(plain)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ version, input, want string }{
		{"v1.0", plain, "exists"}, {"../x", plain, "not a version"}, {"2.0.0", "", "no Kubernetes objects"},
		{"2.0.0", plain + "---\na: [", "standard input:"}, {"2.0.0", plain + "---\n" + plain, "duplicate object"},
	} {
		if _, err := Add(dir, c.version, Component{}, []string{"-"}, nil, pipe(c.input)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	if entries, _ := os.ReadDir(filepath.Join(dir, "manifests")); len(entries) != 2 || Init(dir, "") == nil {
		t.Errorf("the bundle holds %v, or Init wrote over it", entries)
	}
}

func TestAddKeepsWhatHelmWouldHaveKept(t *testing.T) {
	dir := newBundle(t)
	kept := "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {helm.sh/resource-policy: Keep}}}\n"
	added, err := Add(dir, "1.0.0", Component{}, []string{"-"}, nil, pipe(kept))
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(filepath.Join(added.Dir, "manifests.yaml")); !strings.Contains(string(got), `davit/keep: "true"`) {
		t.Errorf("got %s", got)
	}
}

func TestAddRefusesAFolderThatItCannotTakeWhole(t *testing.T) {
	half := &fstest.MapFile{Data: []byte("#" + strings.Repeat(" ", document.MaxBytes/2))}
	for want, files := range map[string]fstest.MapFS{
		"crds is a link to a folder":  {"crds": {Mode: fs.ModeSymlink, Data: []byte("..")}},
		"values.yaml:1: invalid YAML": {"values.yaml": {Data: []byte("a: b: c")}},
		"limit of 64 MiB":             {"b.yaml": half, "c.yaml": half},
	} {
		input := t.TempDir()
		files["a.yaml"] = &fstest.MapFile{Data: []byte(plain)}
		_ = os.CopyFS(input, files)
		if _, err := Add(newBundle(t), "1.0.0", Component{}, []string{input}, nil, os.ReadFile); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAddTellsOfAnotherDefaultVersion(t *testing.T) {
	for pinned, warnings := range map[string]int{"11.0.0": 1, "\uFEFFv1.0.0\r\n": 0} {
		dir := newBundle(t)
		_ = os.WriteFile(filepath.Join(dir, "VERSION"), []byte(pinned), 0o644)
		if added, err := Add(dir, "1.0.0", Component{}, []string{"-"}, nil, pipe(hook("Job", "a", "pre-install"))); err != nil || len(added.Warnings) != warnings {
			t.Errorf("%q: got %v, %v", pinned, added, err)
		}
	}
}

func TestAddTakesATemplateWhateverTheCaseOfItsName(t *testing.T) {
	input := t.TempDir()
	template := "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }}\n"
	if err := os.CopyFS(input, fstest.MapFS{"a.yaml": {Data: []byte(plain)}, "b.YAML.TMPL": {Data: []byte(template)}}); err != nil {
		t.Fatal(err)
	}
	added, err := Add(newBundle(t), "1.0.0", Component{}, []string{input}, nil, os.ReadFile)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(filepath.Join(added.Dir, "b.YAML.TMPL")); string(got) != template || added.Templates != 1 {
		t.Errorf("%d templates; got %q, %v", added.Templates, got, err)
	}
}
