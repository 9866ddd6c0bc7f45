package main

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// burst pushes ten times, as fast as git and Gitea go, to a pull request that has its plan.
func (l *lab) burst(ctx context.Context) error {
	return l.withServer(ctx, small, l.direct(), func(s *server) error {
		p, _, err := s.propose(ctx, newImage("burst", 0, 1))
		if err != nil {
			return err
		}
		commits := make([]string, 10)
		for i := range commits {
			if commits[i], err = newImage(p.branch, 0, 2+i).commit(s.clone); err != nil {
				return err
			}
		}
		time.Sleep(quiet)
		plans := func() int { return strings.Count(s.Log(), `"msg":"planned"`) }
		before, start := plans(), time.Now()
		for _, p.head = range commits {
			if err := s.push(p.head, p.branch); err != nil {
				return err
			}
		}
		pushing := time.Since(start)
		if _, err := s.answer(ctx, p); err != nil {
			return err
		}
		time.Sleep(quiet)
		made := plans() - before
		l.record("Ten pushes to one pull request", fmt.Sprintf("%d plans for pushes over %s", made, show(pushing)), "1 to 3", 1 <= made && made <= 3)
		return nil
	})
}

// quiet is longer than the server waits for more pushes.
const quiet = 3 * time.Second

// limitedLoad counts the requests that reach the cluster, without a limit and with one.
func (l *lab) limitedLoad(ctx context.Context) error {
	const limit = 50
	busiest := map[float64]int{}
	for _, perSecond := range []float64{0, limit} {
		cluster, requests, err := l.tapped()
		if err != nil {
			return err
		}
		cluster.RequestsPerSecond = perSecond
		err = l.withServer(ctx, small, cluster, func(s *server) error {
			_, _, err := s.propose(ctx, oneTeam)
			return err
		})
		if requests.Close(); err != nil {
			return err
		}
		busiest[perSecond] = requests.busiestSecond()
	}
	// Requests leave evenly, but do not all take equally long to arrive.
	const allowed = limit + limit/10
	l.record(fmt.Sprintf("Requests in the busiest second, 100 overlays, `requestsPerSecond: %d`", limit),
		fmt.Sprintf("%d; %d with no limit", busiest[limit], busiest[0]), fmt.Sprint("≤ ", allowed), busiest[limit] <= allowed && busiest[0] > allowed)
	return nil
}
