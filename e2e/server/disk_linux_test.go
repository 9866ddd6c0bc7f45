package server_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-bot/slipway/internal/sandbox/githubsim"
)

func TestFullDisk(t *testing.T) {
	s := newStory(t, onGitHub)
	const size = 32 << 20
	data := filepath.Join(s.bot.Dir, "data")
	s.must(os.Mkdir(data, 0o700))
	var fill, free func()
	if err := unix.Mount("tmpfs", data, "tmpfs", 0, "size=32m"); err == nil {
		t.Cleanup(func() { s.must(unix.Unmount(data, unix.MNT_DETACH)) })
		ballast := filepath.Join(data, "ballast")
		fill = func() {
			s.expect(errors.Is(os.WriteFile(ballast, make([]byte, size), 0o600), syscall.ENOSPC), "the disk is not full")
		}
		free = func() { s.must(os.Remove(ballast)) }
	} else {
		t.Logf("no tmpfs can be mounted (%v), so a limit on file sizes stands in", err)
		var usual unix.Rlimit
		s.must(unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
		fill = func() {
			journal, err := os.Stat(filepath.Join(data, "slipway.db-wal"))
			s.must(err)
			s.must(unix.Prlimit(s.bot.PID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(journal.Size()), Max: usual.Max}, nil))
		}
		free = func() { s.must(unix.Prlimit(s.bot.PID(), unix.RLIMIT_FSIZE, &usual, nil)) }
	}
	c := newCrowd(s, 4)

	// While GitHub takes no posts, the acknowledged jobs cannot finish before the disk is full.
	closed := githubsim.DefaultLimits()
	closed.Writes, closed.WriteWindow = 0, time.Second
	s.github.SetLimits(closed)
	acknowledged, last := c.pulls[:3], c.pulls[3]
	for _, pull := range acknowledged {
		s.expect(c.touch(s.bot, pull) == http.StatusAccepted, "a webhook was refused")
	}
	s.until("a refused post", func() bool { return c.refusals.Load() > 0 })
	fill()
	s.until("a refused webhook", func() bool { return c.touch(s.bot, acknowledged[0]) != http.StatusAccepted })
	code, text := last.webhook(s.bot)
	s.expect(code == http.StatusServiceUnavailable, "answered %d", code)
	s.holds(text, "disk is full")
	s.holds(s.bot.Log(), `"cause":"the database's disk is full`)
	s.github.SetLimits(githubsim.DefaultLimits())
	s.until("a job to fail", func() bool { return logged(c.bots, "job failed")+logged(c.bots, "jobs cannot be queued") > 0 })

	free()
	s.expect(c.touch(s.bot, last) == http.StatusAccepted, "a webhook was refused although there is room")
	for _, pull := range c.pulls {
		s.until("the plan of "+pull.branch, pull.reported)
		s.expect(len(pull.own("")) == 1, "pull request %d has %d comments", pull.number, len(pull.own("")))
	}
}
