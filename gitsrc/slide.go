package gitsrc

// A group is a run of changed lines, possibly empty, between two unchanged ones.
// The two sides of a diff have the same number of groups.
type group struct {
	*text
	start, end int
}

func (t *text) groupEnd(i int) int {
	for t.changed[i] {
		i++
	}
	return i
}

func (t *text) groupStart(i int) int {
	for i > 0 && t.changed[i-1] {
		i--
	}
	return i
}

func (g *group) next()     { g.start, g.end = g.end+1, g.groupEnd(g.end+1) }
func (g *group) previous() { g.start, g.end = g.groupStart(g.start-1), g.start-1 }

// up moves g one line up if that describes the same change, joins it to a group
// it then touches, and keeps twin, its counterpart, in step.
func (g *group) up(twin *group) bool {
	if g.start == 0 || g.lines[g.start-1] != g.lines[g.end-1] {
		return false
	}
	g.changed[g.start-1], g.changed[g.end-1] = true, false
	g.start, g.end = g.groupStart(g.start), g.end-1
	twin.previous()
	return true
}

func (g *group) down(twin *group) bool {
	if g.end == len(g.lines) || g.lines[g.start] != g.lines[g.end] {
		return false
	}
	g.changed[g.start], g.changed[g.end] = false, true
	g.start, g.end = g.start+1, g.groupEnd(g.end)
	twin.next()
	return true
}

// slide gives each change one place among repeated lines: the lowest that faces
// a change in other or, failing that, the lowest of all.
func (t *text) slide(other *text) {
	g, twin := &group{t, 0, t.groupEnd(0)}, &group{other, 0, other.groupEnd(0)}
	for {
		faces := false
		for size := 0; size != g.end-g.start; {
			size = g.end - g.start
			for moved := true; moved; {
				moved = g.up(twin)
			}
			faces = twin.end > twin.start
			for g.down(twin) {
				faces = faces || twin.end > twin.start
			}
		}
		for faces && twin.end == twin.start {
			faces = g.up(twin)
		}
		if g.end == len(t.lines) {
			return
		}
		g.next()
		twin.next()
	}
}
