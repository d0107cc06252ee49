package lint

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/davit/davit"
	"github.com/davit/davit/installer/internal/source/bundle"
)

var update = flag.Bool("update", false, "rewrite the findings in testdata")

func findings(t *testing.T, fsys fs.FS, opts Options) []Finding {
	t.Helper()
	found, err := Run(t.Context(), fsys, opts)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// Each file of testdata is a bundle, and its first lines are the findings.
func TestFindings(t *testing.T) {
	names, _ := filepath.Glob("testdata/*.txtar")
	for _, name := range names {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			files := fstest.MapFS{bundle.MetadataFile: {Data: []byte("{name: shop, namespace: shop}")}}
			for _, f := range archive.Files {
				files[path.Join("manifests", f.Name)] = &fstest.MapFile{Data: f.Data}
			}
			var got []byte
			for _, f := range findings(t, files, Options{}) {
				got = fmt.Appendln(got, f)
			}
			if *update {
				archive.Comment = got
				err = os.WriteFile(name, txtar.Format(archive), 0o644)
			}
			if diff := gocmp.Diff(string(archive.Comment), string(got)); diff != "" || err != nil {
				t.Error(diff, err)
			}
		})
	}
}

func TestTheExampleHasOnlyItsReplacementToTell(t *testing.T) {
	if found := findings(t, davit.Example, Options{}); len(found) != 1 || found[0].Level != Note || !strings.Contains(found[0].Message, "'myapp-repo-server' will be replaced") {
		t.Errorf("got %v", found)
	}
}
