// Package product holds the graph of a version's parts: its components, and its main chart or manifests.
package product

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Main is the name of a version's own chart or manifests, beside its components. Where a field holds the component of
// an object or a value, the main part's is "".
const Main = "main"

// Key is the top-level value under which the operator sets the components.
const Key = "components"

// Name is what output calls a component, or the main part.
func Name(component string) string { return cmp.Or(component, Main) }

// Graph maps each part, by its Name, to those that it needs.
type Graph map[string][]string

// NewGraph takes the components' own needs, and has the main part need each one that does not itself need it.
func NewGraph(needs map[string][]string) Graph {
	g := Graph{Main: nil}
	maps.Copy(g, needs)
	var ofMain []string
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		if !g.Reaches(name, Main) {
			ofMain = append(ofMain, name)
		}
	}
	g[Main] = ofMain
	return g
}

// Reaches reports whether one part needs another, if only through others.
func (g Graph) Reaches(from, to string) bool {
	seen := sets.New[string]()
	for pending := slices.Clone(g[from]); len(pending) > 0; pending = pending[1:] {
		if !seen.Has(pending[0]) {
			seen.Insert(pending[0])
			pending = append(pending, g[pending[0]]...)
		}
	}
	return seen.Has(to)
}

// Order lists the parts so that each follows all that it needs. The error names a cycle.
func (g Graph) Order() ([]string, error) {
	var order, path []string
	isPlaced := sets.New[string]()
	var place func(string) error
	place = func(name string) error {
		if start := slices.Index(path, name); start >= 0 {
			return fmt.Errorf("the components need each other in a cycle: %s", strings.Join(append(path[start:], name), " needs "))
		}
		if _, exists := g[name]; !exists || isPlaced.Has(name) {
			return nil
		}
		path = append(path, name)
		for _, need := range g[name] {
			if err := place(need); err != nil {
				return err
			}
		}
		path, order = path[:len(path)-1], append(order, name)
		isPlaced.Insert(name)
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(g)) {
		if err := place(name); err != nil {
			return nil, err
		}
	}
	return order, nil
}

// Reversed is the graph in which each part waits for those that need it, as it does to be removed.
func (g Graph) Reversed() Graph {
	reversed := Graph{}
	for _, name := range slices.Sorted(maps.Keys(g)) {
		reversed[name] = slices.Clip(reversed[name])
		for _, need := range g[name] {
			if _, exists := g[need]; exists {
				reversed[need] = append(reversed[need], name)
			}
		}
	}
	return reversed
}
