package document

import (
	"runtime"
	"slices"

	"github.com/davit/davit/installer/internal/parallel"
)

// ParseFiles reads the manifests of several files under one Budget, and returns them in file order.
func ParseFiles(names, texts []string) ([]Manifest, error) {
	var budget Budget
	parsed := make([][]Manifest, len(names))
	err := parallel.Each(len(names), runtime.GOMAXPROCS(0), func(i int) (err error) {
		parsed[i], err = budget.Manifests(names[i], texts[i])
		return err
	})
	return slices.Concat(parsed...), err
}
