package internal

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const installer = "github.com/davit/davit/installer"

var (
	// leaves import nothing of ours.
	leaves = []string{"internal/english", "internal/memo", "internal/option", "internal/parallel", "code"}
	// layers may each import the leaves, themselves and the layers before them.
	layers = []string{"internal/model", "internal/source", "internal/cluster", "internal/engine"}
)

// importsUnder maps each file below a folder of installer/ to its imports. It leaves out tests.
func importsUnder(t *testing.T, folder string) map[string][]string {
	t.Helper()
	imports := map[string][]string{}
	err := fs.WalkDir(os.DirFS(".."), folder, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("..", name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		imports[name] = nil
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			imports[name] = append(imports[name], imported)
		}
		return nil
	})
	if err != nil || len(imports) == 0 {
		t.Fatalf("%s: %d files, %v", folder, len(imports), err)
	}
	return imports
}

func within(pkg, folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") }

func TestImportsRunOneWay(t *testing.T) {
	allowed := map[string][]string{}
	for _, leaf := range leaves {
		allowed[leaf] = nil
	}
	for i, layer := range layers {
		allowed[layer] = slices.Concat(leaves, layers[:i+1])
	}
	for folder, targets := range allowed {
		for file, imports := range importsUnder(t, folder) {
			for _, imported := range imports {
				permitted := slices.ContainsFunc(targets, func(target string) bool { return within(imported, installer+"/"+target) })
				if within(imported, installer) && !permitted {
					t.Errorf("%s imports %s; of ours, %s may import only %v", file, imported, folder, targets)
				}
			}
		}
	}
}

// Every request needs a context, so a package that has none sends none.
func TestDecidingCannotSendARequest(t *testing.T) {
	for file, imports := range importsUnder(t, "internal/engine/plan") {
		for _, banned := range []string{"context", "net/http"} {
			if slices.Contains(imports, banned) {
				t.Errorf("%s imports %s; return a Question instead", file, banned)
			}
		}
	}
}
