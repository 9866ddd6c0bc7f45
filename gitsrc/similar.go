package gitsrc

import (
	"bytes"
	"cmp"
	"path"
	"slices"
)

// A pairing matches deleted files with added ones.
type pairing struct {
	renames        map[string]string
	deleted, added []string // not paired yet
}

type candidate struct {
	from, to string
	score    float64
}

// settle accepts candidates, best first; among equals, those that keep their name.
func (p *pairing) settle(candidates []candidate) {
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.sameName(), a.sameName()))
	})
	taken := map[string]bool{}
	for _, c := range candidates {
		if !taken[c.from] && !taken[c.to] {
			p.renames[c.from], taken[c.from], taken[c.to] = c.to, true, true
		}
	}
	p.deleted = slices.DeleteFunc(p.deleted, func(file string) bool { return taken[file] })
	p.added = slices.DeleteFunc(p.added, func(file string) bool { return taken[file] })
}

func (c candidate) sameName() int {
	if path.Base(c.from) == path.Base(c.to) {
		return 1
	}
	return 0
}

func (m *merger) identical(side int, p pairing) (candidates []candidate) {
	byID := map[hash][]string{}
	for _, from := range p.deleted {
		id := m.files[from][origin].id
		byID[id] = append(byID[id], from)
	}
	for _, to := range p.added {
		for _, from := range byID[m.files[to][side].id] {
			candidates = append(candidates, candidate{from, to, 1})
		}
	}
	return candidates
}

func (m *merger) similar(side int, p pairing) (candidates []candidate, _ error) {
	sources, names := make([]fingerprint, len(p.deleted)), map[string]int{}
	for _, file := range slices.Concat(p.deleted, p.added) {
		names[path.Base(file)]++
	}
	for i, from := range p.deleted {
		data, err := m.blob(m.files[from][origin].id)
		if err != nil {
			return nil, err
		}
		sources[i] = newFingerprint(data)
	}
	for _, to := range p.added {
		data, err := m.blob(m.files[to][side].id)
		if err != nil {
			return nil, err
		}
		target := newFingerprint(data)
		for i, from := range p.deleted {
			c := candidate{from, to, sources[i].similarity(target)}
			if c.score >= sameNameSimilarity && c.sameName() == 1 && names[path.Base(to)] == 2 {
				c.score++
			}
			if c.score >= minSimilarity {
				candidates = append(candidates, c)
			}
		}
	}
	return candidates, nil
}

// A fingerprint counts a file's bytes by line, with long lines cut into pieces.
type fingerprint struct {
	size   int
	pieces map[string]int
}

func newFingerprint(data []byte) fingerprint {
	f := fingerprint{len(data), map[string]int{}}
	for line := range bytes.Lines(toLF(data)) {
		for piece := range slices.Chunk(line, 64) {
			f.pieces[string(piece)] += len(piece)
		}
	}
	return f
}

func (f fingerprint) similarity(other fingerprint) float64 {
	shared := 0
	for piece, n := range f.pieces {
		shared += min(n, other.pieces[piece])
	}
	return float64(shared) / float64(max(f.size, other.size))
}
