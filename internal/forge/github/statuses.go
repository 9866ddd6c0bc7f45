package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-github/v60/github"

	"github.com/slipway-bot/slipway/internal/forge"
	"github.com/slipway-bot/slipway/internal/forge/internal/wire"
)

type status struct {
	Context, Description string
	State                forge.State
	Creator              user
	URL                  string `json:"target_url"`
}

func (r *repo) SetStatus(ctx context.Context, commit string, s forge.Status) error {
	if r.forge.app != nil {
		return r.setCheckRun(ctx, commit, s)
	}
	return r.call(ctx, http.MethodPost, r.path("/statuses/%s", commit), github.RepoStatus{
		Context: &s.Name, State: new(string(s.State)), Description: description(s), TargetURL: optional(s.URL),
	}, nil)
}

func (r *repo) OwnStatus(ctx context.Context, commit, name string) (forge.Status, error) {
	if r.forge.app != nil {
		return r.ownCheckRun(ctx, commit, name)
	}
	me, err := r.ownLogin(ctx)
	if err != nil {
		return forge.Status{}, err
	}
	for s, err := range list[status](ctx, r, r.path("/commits/%s/statuses?per_page=100", commit)) {
		if err != nil {
			return forge.Status{}, err
		}
		if s.Context != name || s.Creator.Login != me {
			continue
		}
		if s.State == "error" {
			s.State = forge.Failure
		}
		return forge.Status{Name: name, State: s.State, Description: s.Description, URL: s.URL}, nil
	}
	return forge.Status{}, fmt.Errorf("github: status %s on %s: %w", name, commit, forge.ErrNotFound)
}

// description fits a status or a deployment, which take 140 characters and none of four bytes.
func description(s forge.Status) *string {
	return new(wire.Cut(strings.Map(func(r rune) rune {
		if r > 0xFFFF {
			return '\uFFFD'
		}
		return r
	}, s.Description), 140))
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
