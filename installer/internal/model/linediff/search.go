package linediff

import "slices"

// This file is the linear-space search of Myers's "An O(ND) Difference Algorithm and Its Variations".
// A diff is a path through a grid: a step in x removes a line, a step in y adds one, and equal lines
// are crossed for free. Paths grow from both corners, and where two meet the grid is cut in two.

// leastPatience is the fewest rounds that a search runs before it settles for a good cut, not the best.
const leastPatience = 256

type point struct{ x, y int }

type search struct {
	a, b              candidates
	patience          int
	forward, backward frontier
}

// markChanges marks the candidates that are no part of a longest common subsequence, or nearly so.
func markChanges(a, b candidates) {
	diagonals := len(a.lines) + len(b.lines) + 3
	s := search{a: a, b: b, patience: max(leastPatience, roughRoot(diagonals))}
	s.forward.reach, s.backward.reach = make([]int, diagonals), make([]int, diagonals)
	s.compare(point{}, point{len(a.lines), len(b.lines)})
}

func (s *search) compare(from, to point) {
	head, tail := commonEnds(s.a.lines[from.x:to.x], s.b.lines[from.y:to.y])
	from, to = point{from.x + head, from.y + head}, point{to.x - tail, to.y - tail}
	if from.x == to.x || from.y == to.y {
		s.a.markChanged(from.x, to.x)
		s.b.markChanged(from.y, to.y)
		return
	}
	cut := s.cut(s.a.lines[from.x:to.x], s.b.lines[from.y:to.y])
	middle := point{from.x + cut.x, from.y + cut.y}
	s.compare(from, middle)
	s.compare(middle, to)
}

// cut finds a point on a shortest path. If that takes too long it is the point that has come
// furthest, so that the search goes on from there with bounded effort for each part.
func (s *search) cut(a, b []int) point {
	forward, backward := &s.forward, &s.backward
	forward.start(point{}, a, b, 1)
	backward.start(point{len(a), len(b)}, a, b, -1)
	for range s.patience {
		if p, met := forward.advance(backward); met {
			return p
		}
		if p, met := backward.advance(forward); met {
			return p
		}
	}
	ahead, behind := forward.furthest(), backward.furthest()
	if ahead.x+ahead.y > len(a)-behind.x+len(b)-behind.y {
		return ahead
	}
	return behind
}

// frontier is how far the paths from one corner have come, on every second diagonal from low to high.
// The diagonal of a point is x-y.
type frontier struct {
	a, b      []int
	direction int // 1 from the start, -1 from the end
	low, high int
	reach     []int
}

func (f *frontier) start(corner point, a, b []int, direction int) {
	f.a, f.b, f.direction = a, b, direction
	f.low, f.high = corner.x-corner.y, corner.x-corner.y
	*f.x(f.low) = corner.x
}

func (f *frontier) x(diagonal int) *int { return &f.reach[diagonal+len(f.b)+1] }

func (f *frontier) covers(diagonal int) bool {
	return f.low <= diagonal && diagonal <= f.high && (diagonal-f.low)%2 == 0
}

// advance lets every path make one more change, and reports where one meets the other frontier.
func (f *frontier) advance(other *frontier) (point, bool) {
	wasLow, wasHigh := f.low, f.high
	f.low, f.high = wasLow-1, wasHigh+1
	if f.low < -len(f.b) {
		f.low += 2
	}
	if f.high > len(f.a) {
		f.high -= 2
	}
	for d := f.high; d >= f.low; d -= 2 {
		fromBelow, fromAbove := *f.x(d - 1), *f.x(d + 1)
		if f.direction > 0 {
			fromBelow++
		} else {
			fromAbove--
		}
		x := fromBelow
		aboveIsBetter := d < wasHigh && (fromAbove-fromBelow)*f.direction > 0
		if d < wasLow || aboveIsBetter {
			x = fromAbove
		}
		p := f.crossEqualLines(point{x, x - d})
		*f.x(d) = p.x
		if other.covers(d) && (p.x-*other.x(d))*f.direction >= 0 {
			return p, true
		}
	}
	return point{}, false
}

func (f *frontier) crossEqualLines(p point) point {
	if f.direction > 0 {
		for p.x < len(f.a) && p.y < len(f.b) && f.a[p.x] == f.b[p.y] {
			p = point{p.x + 1, p.y + 1}
		}
		return p
	}
	for p.x > 0 && p.y > 0 && f.a[p.x-1] == f.b[p.y-1] {
		p = point{p.x - 1, p.y - 1}
	}
	return p
}

// furthest is the point of the frontier, within the grid, that has passed most lines.
func (f *frontier) furthest() point {
	var points []point
	for d := f.high; d >= f.low; d -= 2 {
		x := min(max(*f.x(d), 0, d), len(f.a), len(f.b)+d)
		points = append(points, point{x, x - d})
	}
	return slices.MaxFunc(points, func(p, q point) int { return (p.x + p.y - q.x - q.y) * f.direction })
}
