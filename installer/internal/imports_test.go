package internal

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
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

// eachSourceFile parses the files below a folder of installer/. It leaves out tests.
func eachSourceFile(t *testing.T, folder string, visit func(name string, file *ast.File)) {
	t.Helper()
	count := 0
	err := fs.WalkDir(os.DirFS(".."), folder, func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join("..", name), nil, parser.SkipObjectResolution)
		if err == nil {
			count++
			visit(name, file)
		}
		return err
	})
	if err != nil || count == 0 {
		t.Fatalf("%s: %d files, %v", folder, count, err)
	}
}

// importsUnder maps each file below a folder to its imports.
func importsUnder(t *testing.T, folder string) map[string][]string {
	t.Helper()
	imports := map[string][]string{}
	eachSourceFile(t, folder, func(name string, file *ast.File) {
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			imports[name] = append(imports[name], imported)
		}
	})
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
	for _, pure := range []string{"origin", "decide", "plan"} {
		for file, imports := range importsUnder(t, "internal/engine/"+pure) {
			for _, banned := range []string{"context", "net/http"} {
				if slices.Contains(imports, banned) {
					t.Errorf("%s imports %s; return a Question instead", file, banned)
				}
			}
		}
	}
}

func TestDecidingKnowsNoCommandAndNoScope(t *testing.T) {
	eachSourceFile(t, "internal/engine/decide", func(name string, file *ast.File) {
		ast.Inspect(file, func(node ast.Node) bool {
			if word, isWord := node.(*ast.Ident); isWord && (word.Name == "request" || strings.HasSuffix(word.Name, "Scope") || word.Name == "Command") {
				t.Errorf("%s uses %s; say what is wanted in the Subject instead", name, word.Name)
			}
			return true
		})
	})
}

func TestOnlyTheCommandLineSpellsAFlag(t *testing.T) {
	flag := regexp.MustCompile(`(^|[ "'` + "`" + `(])--[a-z]{2}`)
	spellers := []string{"cli", "authoring", "internal/ui", "internal/author", "internal/testing"}
	eachSourceFile(t, ".", func(name string, file *ast.File) {
		if slices.ContainsFunc(spellers, func(folder string) bool { return within(path.Dir(name), folder) }) {
			return
		}
		ast.Inspect(file, func(node ast.Node) bool {
			text, isLiteral := node.(*ast.BasicLit)
			isAnotherTools := isLiteral && (strings.Contains(text.Value, "kubectl") || strings.Contains(text.Value, "--type merge"))
			if isLiteral && !isAnotherTools && flag.MatchString(text.Value) {
				t.Errorf("%s spells a flag in %s; mention an option instead", name, text.Value)
			}
			return true
		})
	})
}
