package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-github/v60/github"

	"github.com/slipway-bot/slipway/internal/forge"
	"github.com/slipway-bot/slipway/internal/forge/internal/wire"
)

const (
	maxTitle   = 255
	maxSummary = 65535
)

type checkRun struct {
	ID                 int64
	Status, Conclusion string
	Output             struct{ Title string }
	URL                string `json:"details_url"`
}

// latestCheckRun returns the App's newest run of that name. Its ID is 0 if there is none.
func (r *repo) latestCheckRun(ctx context.Context, commit, name string) (checkRun, error) {
	var found struct {
		Runs []checkRun `json:"check_runs"`
	}
	path := r.path("/commits/%s/check-runs?check_name=%s&app_id=%d&filter=latest", commit, name, r.forge.config.AppID)
	err := r.get(ctx, path, &found)
	var latest checkRun
	for _, run := range found.Runs {
		if run.ID > latest.ID {
			latest = run
		}
	}
	return latest, err
}

// setCheckRun continues an unfinished run, and otherwise starts a new one, because a run keeps its
// conclusion. A pending run has no conclusion, since even a neutral one passes a required check.
func (r *repo) setCheckRun(ctx context.Context, commit string, s forge.Status) error {
	latest, err := r.latestCheckRun(ctx, commit, s.Name)
	if err != nil {
		return err
	}
	text := cmp.Or(s.Description, string(s.State))
	literal := "    " + strings.NewReplacer("\r\n", "\n    ", "\r", "\n    ", "\n", "\n    ").Replace(text) // a Markdown code block
	run := github.UpdateCheckRunOptions{
		Name: s.Name, DetailsURL: optional(s.URL), Status: new("in_progress"),
		Output: &github.CheckRunOutput{Title: new(wire.Cut(text, maxTitle)), Summary: new(wire.Cut(literal, maxSummary))},
	}
	if s.State != forge.Pending {
		run.Status, run.Conclusion = new("completed"), new(string(s.State))
	}
	if latest.ID != 0 && latest.Status != "completed" {
		return r.call(ctx, http.MethodPatch, r.path("/check-runs/%d", latest.ID), run, nil)
	}
	return r.call(ctx, http.MethodPost, r.path("/check-runs"), github.CreateCheckRunOptions{
		HeadSHA: commit, Name: run.Name, DetailsURL: run.DetailsURL, Status: run.Status, Conclusion: run.Conclusion, Output: run.Output,
	}, nil)
}

func (r *repo) ownCheckRun(ctx context.Context, commit, name string) (forge.Status, error) {
	run, err := r.latestCheckRun(ctx, commit, name)
	if err != nil && !wire.Answered(err, http.StatusUnprocessableEntity) { // that is, no such commit
		return forge.Status{}, err
	}
	s := forge.Status{Name: name, State: forge.Failure, Description: run.Output.Title, URL: run.URL}
	switch {
	case run.ID == 0:
		return forge.Status{}, fmt.Errorf("github: check run %s on %s: %w", name, commit, forge.ErrNotFound)
	case run.Status != "completed":
		s.State = forge.Pending
	case run.Conclusion == "success":
		s.State = forge.Success
	}
	return s, nil
}
