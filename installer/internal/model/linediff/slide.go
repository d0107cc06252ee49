package linediff

// run is a stretch of changed lines. Its gap is the number of unchanged lines before it, which is
// the same for the run that stands opposite it in the other version.
type run struct {
	in              version
	start, end, gap int
}

// slideRuns gives one position to each run that could stand at several among repeated lines: the
// last one that is opposite a change in the other version, or else the last of all.
func (v version) slideRuns(other version) {
	opposed := other.changedGaps()
	for r := (run{in: v}); r.start < len(v.lines); r.start, r.gap = r.end+1, r.gap+1 {
		r.end = v.endOfRun(r.start)
		if r.end > r.start {
			r.settle(opposed)
		}
	}
}

// changedGaps says, for each gap between unchanged lines, whether changed lines stand in it.
func (v version) changedGaps() []bool {
	gaps := []bool{false}
	for _, changed := range v.changed {
		if changed {
			gaps[len(gaps)-1] = true
		} else {
			gaps = append(gaps, false)
		}
	}
	return gaps
}

func (r *run) settle(opposed []bool) {
	// A run swallows those that it meets, and may then slide further.
	firstGap := r.gap
	for size := 0; size != r.end-r.start; {
		size = r.end - r.start
		for r.canRise() {
			r.rise()
		}
		firstGap = r.gap
		for r.canSink() {
			r.sink()
		}
	}
	for gap := r.gap; gap >= firstGap; gap-- {
		if opposed[gap] {
			for r.gap > gap {
				r.rise()
			}
			return
		}
	}
}

func (r *run) canRise() bool { return r.start > 0 && r.in.lines[r.start-1] == r.in.lines[r.end-1] }

func (r *run) canSink() bool {
	return r.end < len(r.in.lines) && r.in.lines[r.start] == r.in.lines[r.end]
}

func (r *run) rise() {
	r.in.changed[r.start-1], r.in.changed[r.end-1] = true, false
	r.start, r.end, r.gap = r.in.startOfRun(r.start-1), r.end-1, r.gap-1
}

func (r *run) sink() {
	r.in.changed[r.start], r.in.changed[r.end] = false, true
	r.start, r.end, r.gap = r.start+1, r.in.endOfRun(r.end), r.gap+1
}
