package gitsrc

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func wantWorkTreeOfGit(c clone) *Tree {
	c.Helper()
	tree, err := c.open().WorkTree()
	check(c, err)
	c.git("add", "-A")
	wantID(c, tree, c.git("write-tree"))
	return tree
}

func TestWorkTreeIsWhatGitWouldAdd(t *testing.T) {
	c := newClone(t)
	c.commit(files{"same": "1", "edited": "1", "gone/f": "1", "build/kept": "1", "becomes-dir": "1", "run": "1"})
	c.write(files{"edited": "2", "gone": "", "becomes-dir": "", "becomes-dir/f": "1", "link": "->same",
		".gitignore": "\ufeffbuild/\r\n*.log\n!keep.log\n/top\nall/**\n!all/this\n{a,b}\n", ".git/info/exclude": "private",
		"build/kept": "2", "build/new": "1", "x.log": "1", "d/keep.log": "1", "top": "1", "d/top": "1", "private": "1",
		"all/this": "1", "all/that": "1", "a": "1", "d/.gitignore": "!y.log\ne/f", "d/y.log": "1", "d/e/f": "1", "e/f": "1"})
	check(t, os.Chmod(filepath.Join(c.dir, "run"), 0o755))
	nested := clone{t, filepath.Join(c.dir, "nested")}
	c.git("init", "nested")
	nested.commit(files{"f": "1"})
	tree := wantWorkTreeOfGit(c)
	c.write(files{"edited": "3"})
	if data, err := tree.ReadFile("edited"); string(data) != "2" {
		t.Errorf("the tree changed: %q (%v)", data, err)
	}
}

func TestWorkTreeSeesAnEditThatKeepsSizeAndTime(t *testing.T) {
	c := newClone(t)
	for _, when := range []time.Time{time.Now().Add(-time.Hour), time.Now().Add(time.Hour)} {
		c.write(files{"f": "1"})
		check(t, os.Chtimes(filepath.Join(c.dir, "f"), when, when))
		c.commit(nil)
		c.write(files{"f": "2"})
		check(t, os.Chtimes(filepath.Join(c.dir, "f"), when, when))
		tree, err := c.open().WorkTree()
		check(t, err)
		if data, err := tree.ReadFile("f"); string(data) != "2" {
			t.Errorf("f is %q (%v)", data, err)
		}
	}
}

func TestWorkTreeLineEndings(t *testing.T) {
	for _, setup := range []files{{}, {".git/config": "[core]\nautocrlf = true\n"}, {".gitattributes": "* text=auto eol=crlf\nnew -text\n"}} {
		c := newClone(t)
		c.commit(files{"lf": "a\nb\n", "crlf": "a\r\n"})
		c.write(setup)
		c.write(files{"lf": "a\r\nb\r\n", "crlf": "a\r\nb\r\n", "new": "a\r\n", "binary": "\x00\r\n"})
		wantWorkTreeOfGit(c)
	}
}

func TestMergeWorkTree(t *testing.T) {
	c := newClone(t)
	start := c.commit(files{"f": "1\n2\n3\n"})
	c.commit(files{"f": "one\n2\n3\n"})
	c.git("checkout", "-b", "side", start)
	c.write(files{"f": "1\n2\nthree\n"})
	tree, err := c.open().MergeWorkTree("main")
	check(t, err)
	if data, err := tree.ReadFile("f"); string(data) != "one\n2\nthree\n" {
		t.Errorf("f is %q (%v)", data, err)
	}
}
