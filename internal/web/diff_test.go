package web

import (
	"fmt"
	"strings"
	"testing"
)

func TestDiffIsLaidOutLineForLine(t *testing.T) {
	const diff = "--- live\n+++ merged\n@@ -9,4 +10,4 @@\n same\n-tag: é1\n+tag: é22\n gap\n--- a list\n@@ -30 +31,2 @@\n+++ x\n+y\n"
	for _, test := range []struct {
		split bool
		limit int
		want  string
	}{
		{false, 0, "@@ | 10 same | 10−tag: é[1] | 11+tag: é[22] | 12 gap | 12−-- a list | @@ | 31+++ x | 32+y"},
		{true, 0, "@@ | 9 same, 10 same | 10−tag: é[1], 11+tag: é[22] | 11 gap, 12 gap | 12−-- a list, | @@ | , 31+++ x | , 32+y"},
		{false, 2, "@@ | 10 same | 7 more"},
	} {
		view := layOutDiff("", diff, test.split, test.limit)
		var rows []string
		for _, r := range view.Rows {
			var cells []string
			for _, l := range r.Lines {
				text := strings.ReplaceAll(fmt.Sprintf("%d%1s%s[%s]%s", l.Number, l.Sign, l.Before, l.Mark, l.After), "[]", "")
				cells = append(cells, strings.TrimPrefix(text, "0 "))
			}
			rows = append(rows, strings.TrimSpace(fmt.Sprintf("%.2s%s", r.Hunk, strings.Join(cells, ", "))))
		}
		if view.More > 0 {
			rows = append(rows, fmt.Sprint(view.More, " more"))
		}
		if got := strings.Join(rows, " | "); got != test.want {
			t.Errorf("got  %s\nwant %s", got, test.want)
		}
	}
}
