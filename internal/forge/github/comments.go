package github

import (
	"context"
	"net/http"
	"time"

	"github.com/google/go-github/v60/github"

	"github.com/slipway-bot/slipway/internal/forge"
	"github.com/slipway-bot/slipway/internal/forge/internal/wire"
)

type comment struct {
	ID      int64
	User    user
	Body    string
	URL     string    `json:"html_url"`
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
}

func (c comment) seenBy(me wire.Name) forge.Comment {
	own := c.User.Login == me
	return forge.Comment{
		ID: c.ID, Author: string(c.User.Login), Body: c.Body, URL: c.URL,
		Own: own, Bot: own || c.User.isBot(), Created: c.Created, Updated: c.Updated,
	}
}

func (r *repo) Comments(ctx context.Context, pull int) ([]forge.Comment, error) {
	me, err := r.ownLogin(ctx)
	if err != nil {
		return nil, err
	}
	var comments []forge.Comment
	for c, err := range list[comment](ctx, r, r.path("/issues/%d/comments?per_page=100", pull)) {
		if err != nil {
			return nil, err
		}
		comments = append(comments, c.seenBy(me))
	}
	return comments, nil
}

func (r *repo) PutComment(ctx context.Context, pull int, id int64, body string) (forge.Comment, error) {
	if err := wire.CheckComment(body); err != nil {
		return forge.Comment{}, err
	}
	me, err := r.ownLogin(ctx)
	if err != nil {
		return forge.Comment{}, err
	}
	method, path := http.MethodPatch, r.path("/issues/comments/%d", id)
	if id == 0 {
		method, path = http.MethodPost, r.path("/issues/%d/comments", pull)
	}
	var written comment
	err = r.call(ctx, method, path, github.IssueComment{Body: &body}, &written)
	return written.seenBy(me), err
}

func (r *repo) React(ctx context.Context, comment int64, reaction forge.Reaction) error {
	return r.call(ctx, http.MethodPost, r.path("/issues/comments/%d/reactions", comment), github.Reaction{Content: new(string(reaction))}, nil)
}
