package bundle

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	gocmp "github.com/google/go-cmp/cmp"
)

func filesOf(pairs ...string) fstest.MapFS {
	files := fstest.MapFS{MetadataFile: {Data: []byte("\uFEFFname: app\r\nnamespace: app\r\n")}}
	for i := 0; i < len(pairs); i += 2 {
		files[pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return files
}

func TestVersionsAndTheDefault(t *testing.T) {
	files := filesOf("manifests/v1.10.0/a.yaml", "", "manifests/1.9.0/a.yaml", "", "manifests/2.0.0-rc.1/a.yaml", "", "manifests/README.md", "", "manifests/.git/x", "")
	b, err := Load(files)
	if err != nil || !slices.Equal(b.VersionNames(), []string{"1.9.0", "1.10.0", "2.0.0-rc.1"}) || b.Default.Name != "1.10.0" {
		t.Fatalf("got %+v, %v", b, err)
	}
	files[VersionFile] = &fstest.MapFile{Data: []byte("v1.9.0\r\n")}
	b, err = Load(files)
	if err != nil || b.Default.Name != "1.9.0" {
		t.Fatalf("with VERSION: got %+v, %v", b, err)
	}
}

func TestStrayFilesAreLeftOut(t *testing.T) {
	var pairs []string
	for _, name := range []string{"a.yml", "sub/b.JSON", "c.yaml.tmpl", "values.yaml", ".DS_Store", "._a.yml", "README.md", "a.yml~", "__MACOSX/a.yml"} {
		pairs = append(pairs, "manifests/1.0.0/"+name, "")
	}
	b, err := Load(filesOf(pairs...))
	if err != nil {
		t.Fatal(err)
	}
	got, err := b.Default.Files()
	const dir = "manifests/1.0.0/"
	want := Files{Literal: []string{dir + "a.yml", dir + "sub/b.JSON"}, Templated: []string{dir + "c.yaml.tmpl"}, Values: dir + "values.yaml"}
	if diff := gocmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestFaultsOfTheLayout(t *testing.T) {
	for want, pairs := range map[string][]string{
		"named after a version":         {"manifests/latest/a.yaml", ""},
		"is the same version":           {"manifests/v1.0.0/a.yaml", ""},
		`VERSION:1: app has no version`: {VersionFile, "3"},
		`bundle.yaml:3: unknown field`:  {MetadataFile, "name: a\nnamespace: a\nnamspace: b"},
		`namespace "" must be`:          {MetadataFile, "name: a"},
		"has no folder":                 {MetadataFile, "{name: a, namespace: a, versions: {2.0.0: {}}}"},
		"not a version range":           {MetadataFile, "{name: a, namespace: a, versions: {1.0.0: {kubeVersion: recent}}}"},
	} {
		if _, err := Load(filesOf(append(pairs, "manifests/1.0.0/a.yaml", "")...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzMetadata(f *testing.F) {
	f.Add(`{name: a, namespace: a, versions: {1.0.0: {kubeVersion: ">=1.25", images: ["a:1"]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if b, err := Load(filesOf(MetadataFile, text, "manifests/1.0.0/a.yaml", "")); err == nil && (CheckName(b.Name) != nil || b.Default == nil) {
			t.Errorf("accepted %+v", b)
		}
	})
}

func TestOnlyAStrayFileMayLeadOutOfTheBundle(t *testing.T) {
	for link, refused := range map[string]bool{"README.md": false, "a.yaml": true, "crds": true, "operator-v1.14": true, "example.com": true} {
		b, err := Load(fstest.MapFS{
			MetadataFile:              {Data: []byte("{name: shop, namespace: shop}")},
			"manifests/1.0.0/" + link: {Mode: fs.ModeSymlink, Data: []byte("../../../outside")},
		})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := b.Default.Files(); (err != nil) != refused || refused && !strings.Contains(err.Error(), "a link may lead only") {
			t.Errorf("%s: got %v", link, err)
		}
	}
}
