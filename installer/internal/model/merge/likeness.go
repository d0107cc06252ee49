package merge

import (
	"cmp"
	"slices"
)

const (
	// mostElementPairs is how many pairs of elements are worth comparing one by one.
	mostElementPairs = 1024
	// mostHolders is how many elements may hold a scalar that still tells them from the others.
	mostHolders = 8
)

// leaf is a scalar, with the keys that lead to it.
type leaf struct {
	path  string
	value any
}

// leaves is the set of a value's scalars.
type leaves map[leaf]bool

func leavesOf(v any) leaves {
	all := leaves{}
	all.add("", v)
	return all
}

func (l leaves) add(path string, v any) {
	switch x := v.(type) {
	case nil:
	case map[string]any:
		for key, child := range x {
			l.add(path+"."+key, child)
		}
	case []any:
		for _, element := range x {
			l.add(path, element)
		}
	case string, int64, float64, bool:
		l[leaf{path, v}] = true
	default:
		l[leaf{path, spell(v)}] = true
	}
}

func (l leaves) sharedWith(other leaves) int {
	n := 0
	for scalar := range l {
		if other[scalar] {
			n++
		}
	}
	return n
}

type candidate struct{ i, j, likeness int }

// pairAlike matches the free elements of a group that may be the same, those that share most scalars first.
// In a large group it compares only those that share a rare scalar, and takes the rest in order.
func (al *alignment) pairAlike(g group, maySame func(a, b any) bool) {
	g = al.free(g)
	if len(g.a) == 0 || len(g.b) == 0 {
		return
	}
	inA, inB := leavesAt(al.a, g.a), leavesAt(al.b, g.b)
	pairBest := func(candidates []candidate) {
		for n, c := range candidates {
			candidates[n].likeness = inA[c.i].sharedWith(inB[c.j])
		}
		slices.SortFunc(candidates, func(x, y candidate) int { return cmp.Or(y.likeness-x.likeness, x.j-y.j, x.i-y.i) })
		for _, c := range candidates {
			if bothFree := !al.taken[c.i] && al.match[c.j] < 0; bothFree && maySame(al.a[c.i], al.b[c.j]) {
				al.pair(c.i, c.j)
			}
		}
	}
	if g.isLarge() {
		pairBest(sharingRareScalars(inA, inB))
		g = al.free(g)
	}
	if g.isLarge() {
		pairBest(g.pairsInOrder())
		g = al.free(g)
	}
	if !g.isLarge() {
		pairBest(g.allPairs())
	}
}

func leavesAt(list []any, indexes []int) map[int]leaves {
	all := make(map[int]leaves, len(indexes))
	for _, i := range indexes {
		all[i] = leavesOf(list[i])
	}
	return all
}

func (g group) isLarge() bool { return len(g.a)*len(g.b) > mostElementPairs }

func (g group) allPairs() []candidate {
	var pairs []candidate
	for _, j := range g.b {
		for _, i := range g.a {
			pairs = append(pairs, candidate{i: i, j: j})
		}
	}
	return pairs
}

func (g group) pairsInOrder() []candidate {
	var pairs []candidate
	for n := range min(len(g.a), len(g.b)) {
		pairs = append(pairs, candidate{i: g.a[n], j: g.b[n]})
	}
	return pairs
}

func sharingRareScalars(inA, inB map[int]leaves) []candidate {
	holders := map[leaf][]int{}
	for i, scalars := range inA {
		for scalar := range scalars {
			holders[scalar] = append(holders[scalar], i)
		}
	}
	var pairs []candidate
	for j, scalars := range inB {
		var sharers []int
		for scalar := range scalars {
			if len(holders[scalar]) <= mostHolders {
				sharers = append(sharers, holders[scalar]...)
			}
		}
		slices.Sort(sharers)
		for _, i := range slices.Compact(sharers) {
			pairs = append(pairs, candidate{i: i, j: j})
		}
	}
	return pairs
}
