package gitsrc

import (
	"bytes"
	"slices"
	"strings"
)

func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 }

func toLF(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) }

// mergeLines merges two edits of old. As in git, changes that overlap or touch
// conflict, unless both sides end up with the same lines there.
func mergeLines(old, a, b string) (string, bool) {
	base := slices.Collect(strings.Lines(old))
	left, right := slices.Collect(strings.Lines(a)), slices.Collect(strings.Lines(b))
	inLeft, inRight := align(base, left), align(base, right)
	// Lines that both sides kept split the files into chunks that merge on their own.
	var merged strings.Builder
	var i, l, r int
	for next := 0; next <= len(base); next++ {
		if inLeft[next] < 0 || inRight[next] < 0 {
			continue
		}
		chunk, ok := pick(strings.Join(base[i:next], ""),
			strings.Join(left[l:inLeft[next]], ""), strings.Join(right[r:inRight[next]], ""))
		if !ok {
			return "", false
		}
		merged.WriteString(chunk)
		if next < len(base) {
			merged.WriteString(base[next])
		}
		i, l, r = next+1, inLeft[next]+1, inRight[next]+1
	}
	return merged.String(), true
}
