package web

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slipway-bot/slipway/internal/plan"
	"github.com/slipway-bot/slipway/internal/release"
	"github.com/slipway-bot/slipway/internal/store"
)

// fleetStates are in the order of how much attention they need. Of several, a target shows the first.
var fleetStates = []string{"failed", "held", "paused", "rolling", "drifted", "current"}

func fleetState(state release.State) string {
	return cmp.Or(map[release.State]string{release.Failed: "failed", release.Held: "held", release.Paused: "paused", release.RolledBack: "paused"}[state], "rolling")
}

type fleetData struct {
	Repository string   `json:"repository"`
	Tip        string   `json:"tip"`
	Problem    string   `json:"problem,omitempty"`
	Clusters   []string `json:"clusters"`
	Targets    []*cell  `json:"targets"`
	// Rollouts are the newest few, and Pulls the open pull requests that affect a target.
	Rollouts []rolloutHead `json:"rollouts"`
	Pulls    []int         `json:"pulls"`
}

// cell is one target on its cluster.
type cell struct {
	Name    string `json:"name"`
	Path    string `json:"path"`
	Cluster string `json:"cluster"`
	State   string `json:"state"`
	// Commit is where its last finished rollout took it, and Pull the last that changed it.
	Commit string `json:"commit"`
	Pull   int    `json:"pull,omitempty"`
	// Rollout is the one that explains State. NextPull is set while that is unfinished.
	Rollout  int64 `json:"rollout,omitempty"`
	NextPull int   `json:"nextPull,omitempty"`
	// Drifted is set from a scan that finds a difference until one finds none.
	Drifted   bool      `json:"drifted,omitempty"`
	Scanned   time.Time `json:"scanned,omitzero"`
	ScanError string    `json:"scanError,omitempty"`
}

// raise sets the state if it needs more attention than the present one, and reports whether it did.
func (c *cell) raise(state string) bool {
	worse := slices.Index(fleetStates, state) < slices.Index(fleetStates, c.State)
	if worse {
		c.State = state
	}
	return worse
}

func (s *Site) fleet(v *visit) (fleetData, error) {
	ctx, id := v.Context(), v.Repo.ID
	state, stateErr := s.store.Repo(ctx, id)
	cells, cellsErr := s.cells(v, state.Problem != "")
	recent, recentErr := s.store.RecentLandings(ctx, id, 20)
	pulls, pullsErr := s.store.OpenPulls(ctx, id)
	data := fleetData{Repository: id, Tip: state.Tip, Problem: state.Problem, Clusters: s.inStages(v.Repo.Clusters), Targets: cells, Rollouts: []rolloutHead{}, Pulls: []int{}}
	for _, landing := range recent {
		if landing.Kind.Writes() && len(data.Rollouts) < 8 {
			data.Rollouts = append(data.Rollouts, headOf(landing))
		}
	}
	for _, pull := range pulls {
		if len(pull.Preview.Targets) > 0 {
			data.Pulls = append(data.Pulls, pull.Number)
		}
	}
	return data, errors.Join(stateErr, cellsErr, recentErr, pullsErr)
}

// inStages puts each cluster after those that it waits for.
func (s *Site) inStages(clusters []string) []string {
	return slices.SortedStableFunc(slices.Values(clusters), func(a, b string) int { return len(s.config.Earlier(a)) - len(s.config.Earlier(b)) })
}

// cells returns the targets in order. While the branch is stuck, what waits is held.
func (s *Site) cells(v *visit, stuck bool) ([]*cell, error) {
	ctx, id := v.Context(), v.Repo.ID
	// Work is read first, so that one which finishes between the reads never leaves an old commit looking current.
	works, worksErr := s.store.Unfinished(ctx, id)
	landings, landingsErr := s.store.UnfinishedLandings(ctx, id)
	targets, targetsErr := s.store.Targets(ctx, id)
	arrivals, arrivalsErr := s.store.Arrivals(ctx, id)
	var scans []store.Scan
	var scansErr error
	for _, cluster := range v.Repo.Clusters {
		more, err := s.store.Scans(ctx, id, cluster)
		scans, scansErr = append(scans, more...), errors.Join(scansErr, err)
	}

	cells := map[plan.Key]*cell{}
	at := func(place store.Place, name string) *cell {
		if cells[place.Key()] == nil {
			cells[place.Key()] = &cell{Name: name, Path: place.Path, Cluster: place.Cluster, State: "current"}
		}
		return cells[place.Key()]
	}
	for _, target := range targets {
		at(target.Place, target.Name).Commit = target.At.Commit
	}
	for _, arrival := range arrivals {
		if c := cells[plan.Key{Cluster: arrival.Cluster, Path: arrival.Path}]; c != nil {
			c.Pull, c.Rollout = arrival.Pull, arrival.Seq
		}
	}
	pulls := map[int64]int{}
	for _, landing := range landings {
		pulls[landing.Seq] = landing.Pull
	}
	for _, work := range works {
		if stuck && work.State == release.Waiting {
			work.State = release.Held
		}
		if c := at(work.Place, work.Name); work.Kind.Writes() && c.raise(fleetState(work.State)) {
			if c.Rollout, c.NextPull = work.Seq, 0; work.Kind == release.Push && work.State != release.RolledBack {
				c.NextPull = pulls[work.Seq]
			}
		}
	}
	for _, target := range targets {
		if target.Paused {
			cells[target.Key()].raise("paused")
		}
	}
	for _, scan := range scans {
		if c := cells[scan.Target.Key()]; c != nil && scan.Last.About(scan.Target) {
			if c.Drifted, c.Scanned, c.ScanError = scan.Drifted, scan.Last.At, scan.Last.Error; c.Drifted {
				c.raise("drifted")
			}
		}
	}
	list := []*cell{}
	for _, key := range slices.SortedFunc(maps.Keys(cells), plan.Key.Compare) {
		if slices.Contains(v.Repo.Clusters, key.Cluster) {
			list = append(list, cells[key])
		}
	}
	return list, errors.Join(worksErr, landingsErr, targetsErr, arrivalsErr, scansErr)
}

// fleetView has a row for the targets whose names differ only in their cluster.
type fleetView struct {
	fleetData
	Tally []tally
	Rows  []*fleetRow
}

type tally struct {
	State string
	Count int
}

type fleetRow struct {
	Name  string
	Cells []*cell // one for each cluster, nil where there is none
}

func layOutFleet(v *visit, data fleetData) fleetView {
	view, rows, counts := fleetView{fleetData: data}, map[string]*fleetRow{}, map[string]int{}
	for _, c := range data.Targets {
		segments, column := strings.Split(c.Name, "/"), slices.Index(data.Clusters, c.Cluster)
		if i := slices.Index(segments, c.Cluster); i >= 0 {
			segments[i] = "*"
		}
		name := strings.Join(segments, "/")
		if rows[name] == nil || rows[name].Cells[column] != nil { // two targets may have one name
			rows[name] = &fleetRow{Name: name, Cells: make([]*cell, len(data.Clusters))}
			view.Rows = append(view.Rows, rows[name])
		}
		rows[name].Cells[column] = c
		counts[c.State]++
	}
	for _, state := range fleetStates {
		if counts[state] > 0 {
			view.Tally = append(view.Tally, tally{state, counts[state]})
		}
	}
	if state := v.FormValue("state"); state != "" {
		view.Rows = slices.DeleteFunc(view.Rows, func(r *fleetRow) bool {
			return !slices.ContainsFunc(r.Cells, func(c *cell) bool { return c != nil && c.State == state })
		})
	}
	return view
}
