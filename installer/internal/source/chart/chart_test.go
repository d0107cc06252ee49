package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"helm.sh/helm/v4/pkg/chart/loader/archive"

	"github.com/davit/davit/installer/internal/model/object"
	"github.com/davit/davit/installer/internal/model/settings"
	"github.com/davit/davit/installer/internal/source/document"
	"github.com/davit/davit/installer/internal/source/renderer"
)

const metadata = "apiVersion: v2\nname: shop\nversion: 1.0.0\n"

// folder holds a chart in the folder "shop". Each file is given as its name and its text.
func folder(pairs ...string) fstest.MapFS {
	files := fstest.MapFS{"shop/Chart.yaml": {Data: []byte(metadata)}}
	for i := 0; i < len(pairs); i += 2 {
		files["shop/"+pairs[i]] = &fstest.MapFile{Data: []byte(pairs[i+1])}
	}
	return files
}

// packaged holds the files as an archive with the name "shop".
func packaged(t *testing.T, files fstest.MapFS) fstest.MapFS {
	var data bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&data, gzip.BestSpeed)
	archived := tar.NewWriter(zipped)
	for name, file := range files {
		check(t, archived.WriteHeader(&tar.Header{Name: name, Size: int64(len(file.Data)), Mode: 0o644}))
		_, err := archived.Write(file.Data)
		check(t, err)
	}
	check(t, archived.Close())
	check(t, zipped.Close())
	return fstest.MapFS{"shop": {Data: data.Bytes()}}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func input(t *testing.T, values string) renderer.Input {
	given, err := document.Mapping("values", []byte(values))
	check(t, err)
	return renderer.Input{Name: "prod", Namespace: "site", RunInfo: settings.FirstInstall(), Values: given}
}

func loadAndRender(files fs.FS, in renderer.Input) (renderer.Output, error) {
	c, err := Load(files, "shop")
	if err != nil {
		return renderer.Output{}, err
	}
	return c.Render(context.Background(), in)
}

func configMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\ndata:\n  " + strings.ReplaceAll(data, "\n", "\n  ") + "\n"
}

func TestWhatCannotBeInstalledGivesOneClearError(t *testing.T) {
	whole := packaged(t, folder("templates/a.yaml", configMap("a", "k: v")))["shop"].Data
	tooLarge := strings.Repeat(" ", int(archive.MaxDecompressedChartSize)+1)
	for name, c := range map[string]struct {
		files fs.FS
		want  string
	}{
		"missing dependency": {folder("Chart.yaml", metadata+"dependencies: [{name: db, version: 1.0.0}]"), "dependency db is missing"},
		"library":            {folder("Chart.yaml", metadata+"type: library"), "shop is a library chart"},
		"no metadata":        {fstest.MapFS{"shop/values.yaml": {}}, "Chart.yaml"},
		"bad kubeVersion":    {folder("Chart.yaml", metadata+"kubeVersion: soon"), `"soon" is not a version range`},
		"required":           {folder("templates/a.yaml", "\n"+`{{ required "give a host" .Values.host }}`), "shop/templates/a.yaml:2: give a host"},
		"schema":             {folder("values.schema.json", `{"required": ["host"]}`), "host"},
		"damaged schema":     {folder("values.schema.json", "{\n\"minProperties\": 01}"), "values.schema.json:2: the schema is invalid JSON"},
		"cut schema":         {folder("values.schema.json", `{"required": [`), "the schema is invalid JSON: unexpected EOF"},
		"invalid output":     {folder("templates/a.yaml", "a: [b"), "shop/templates/a.yaml: the rendered text is invalid YAML"},
		"embedded without _": {folder("templates/a.yaml", `{{ include "shop.name" . }}`), "begins with all:"},
		"cut archive":        {fstest.MapFS{"shop": {Data: whole[:len(whole)/2]}}, "archive cannot be read"},
		"no archive":         {fstest.MapFS{"shop": {Data: []byte("<html>")}}, "archive cannot be read"},
		"path that leaves":   {packaged(t, folder("../../x.yaml", "")), "parent directory"},
		"oversized archive":  {packaged(t, folder("big.txt", tooLarge)), "larger than the maximum"},
		"oversized folder":   {folder("big.txt", tooLarge), "exceeds the limit of 100 MiB"},
		"environment":        {folder("templates/a.yaml", `{{ env "HOME" }}`), `"env" not defined`},
		"expanded":           {folder("templates/a.yaml", `{{ expandenv "$HOME" }}`), `"expandenv" not defined`},
	} {
		if _, err := loadAndRender(c.files, input(t, "")); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestAChartCannotReachTheNetwork(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the schema was fetched") }))
	defer server.Close()
	out, err := loadAndRender(folder(
		"values.schema.json", `{"properties": {"size": {"$ref": "`+server.URL+`/size.json"}}}`,
		"templates/a.yaml", configMap("a", `address: "{{ getHostByName "localhost" }}"`),
	), input(t, "size: 1"))
	check(t, err)
	if address := out.Manifests[0].Object.Get("data", "address"); address != "" {
		t.Errorf("the name was resolved to %v", address)
	}
}

func TestAChartRendersAlikeHoweverItWasSaved(t *testing.T) {
	clean := folder("values.yaml", "size: 3\ntext: |\n  one\n  two\n", ".helmignore", "skipped.yaml\n",
		"templates/a.yml", "---\n---\n"+configMap("a", "size: {{ .Values.size | quote }}\ntext: {{ .Values.text | quote }}"))
	windows := fstest.MapFS{"shop/templates/skipped.yaml": {Data: []byte("{{")}}
	for name, file := range clean {
		windows[name] = &fstest.MapFile{Data: []byte("\ufeff" + strings.ReplaceAll(string(file.Data), "\n", "\r\n"))}
	}
	for name, files := range map[string]fs.FS{"clean": clean, "windows": windows, "archive": packaged(t, clean)} {
		out, err := loadAndRender(files, input(t, ""))
		if err != nil || len(out.Manifests) != 1 || !object.Equal(out.Manifests[0].Object.Get("data"), map[string]any{"size": "3", "text": "one\ntwo\n"}) {
			t.Errorf("%s: got %v, %v", name, out.Manifests, err)
		}
	}
}

func TestAHookThatLeavesItsNameToTheServerGetsAFixedOne(t *testing.T) {
	files := folder("templates/a.yaml", "{apiVersion: batch/v1, kind: Job, metadata: {generateName: migrate-, annotations: {helm.sh/hook: pre-install}}}")
	first, err := loadAndRender(files, input(t, ""))
	check(t, err)
	second, err := loadAndRender(files, input(t, "other: values"))
	check(t, err)
	if name := first.Manifests[0].Object.Name(); !strings.HasPrefix(name, "migrate-") || name != second.Manifests[0].Object.Name() {
		t.Errorf("got %v, then %v", first.Manifests, second.Manifests)
	}
}
