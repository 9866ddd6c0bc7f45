package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"
)

// inParallel calls work for 0 to n-1, one at a time for each core.
func inParallel(n int, work func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i := range n {
		group.Go(func() error { return work(i) })
	}
	return group.Wait()
}

// checkOut returns a directory with a branch of the small monorepo.
func (l *lab) checkOut(branch string) (string, error) {
	dir := filepath.Join(l.dir, "checkouts", branch)
	_, err := os.Stat(dir)
	if err != nil {
		_, err = l.repos[small].Git("worktree", "add", "-q", "--detach", dir, branch)
	}
	return dir, err
}

func (l *lab) build(ctx context.Context, checkout string, overlay int) ([]byte, error) {
	return output(l.command(ctx, l.kustomize, "build", filepath.Join(checkout, overlayDir(overlay))), 0)
}

// buildAll has kustomize render the first overlays of a checkout.
func (l *lab) buildAll(ctx context.Context, checkout string, overlays int) ([][]byte, error) {
	built := make([][]byte, overlays)
	return built, inParallel(overlays, func(i int) (err error) {
		built[i], err = l.build(ctx, checkout, i)
		return err
	})
}

// peerTold times kustomize build | kubectl diff --server-side on just the overlays of a change.
func (l *lab) peerTold(ctx context.Context, c change) (took time.Duration, err error) {
	if took, known := l.told[c.branch]; known {
		return took, nil
	}
	checkout, err := l.checkOut(c.branch)
	if err != nil {
		return 0, err
	}
	l.told[c.branch], err = timed(3, func() error {
		return inParallel(c.overlays, func(i int) error {
			manifests, err := l.build(ctx, checkout, c.first+i)
			if err != nil {
				return err
			}
			cmd := l.command(ctx, l.kubectl, "diff", "--server-side", "--force-conflicts", "-f", "-")
			cmd.Stdin = bytes.NewReader(manifests)
			diff, err := output(cmd, 1)
			if found := bytes.Count(diff, []byte("\n+++ ")); err == nil && found != c.objects/c.overlays {
				return fmt.Errorf("kubectl diff shows %d changes in %s", found, overlayDir(c.first+i))
			}
			return err
		})
	})
	return l.told[c.branch], err
}

// peerSearch times finding a change's overlays by rendering both sides of all of them. That costs
// the same whatever the change.
func (l *lab) peerSearch(ctx context.Context, c change) (time.Duration, error) {
	checkout, err := l.checkOut(c.branch)
	if err != nil {
		return 0, err
	}
	return timed(1, func() error {
		base, baseErr := l.buildAll(ctx, l.repos[small].Dir, small)
		head, headErr := l.buildAll(ctx, checkout, small)
		if err := errors.Join(baseErr, headErr); err != nil {
			return err
		}
		for i := range small {
			if affected := c.first <= i && i < c.first+c.overlays; affected == bytes.Equal(base[i], head[i]) {
				return fmt.Errorf("kustomize and the generator disagree on whether %s changes", overlayDir(i))
			}
		}
		return nil
	})
}
