package sandbox

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/slipway-bot/slipway/internal/forge"
)

type giteaComment struct {
	ID      int64
	User    struct{ Login string }
	Body    string
	URL     string    `json:"html_url"`
	Created time.Time `json:"created_at"`
	Updated time.Time `json:"updated_at"`
}

// OpenPull implements Host.
func (g *Gitea) OpenPull(repo, login, head, title string) (int, error) {
	if err := g.awaitBranch(repo, "main"); err != nil {
		return 0, err
	}
	var pull struct{ Number int }
	err := giteaRetry(func() error {
		return g.call(login, "POST /repos/"+repo+"/pulls", giteaFields{"head": head, "base": "main", "title": title}, &pull)
	}, http.StatusNotFound)
	return pull.Number, err
}

// awaitPull waits until an open pull request has caught up with the last push to its branch.
func (g *Gitea) awaitPull(repo string, pull int) error {
	return giteaRetry(func() error {
		var state struct {
			State string
			Head  struct{ SHA string }
		}
		if err := g.call(GiteaAdmin, fmt.Sprintf("GET /repos/%s/pulls/%d", repo, pull), nil, &state); err != nil || state.State != "open" {
			return err
		}
		var refs []struct{ Object struct{ SHA string } }
		if err := g.call(GiteaAdmin, fmt.Sprintf("GET /repos/%s/git/refs/pull/%d/head", repo, pull), nil, &refs); err != nil {
			return err
		}
		if len(refs) == 0 || refs[0].Object.SHA != state.Head.SHA {
			return &giteaError{http.StatusTooEarly, fmt.Sprintf("gitea: %s#%d lags behind its branch", repo, pull)}
		}
		return nil
	}, http.StatusTooEarly)
}

// Merge implements Host.
func (g *Gitea) Merge(repo, login string, pull int, how string) error {
	if err := g.awaitPull(repo, pull); err != nil {
		return err
	}
	return giteaRetry(func() error {
		err := g.call(login, fmt.Sprintf("POST /repos/%s/pulls/%d/merge", repo, pull), giteaFields{"Do": how}, nil)
		if err != nil && strings.Contains(err.Error(), "try again later") {
			return &giteaError{http.StatusTooEarly, err.Error()}
		}
		return err
	}, http.StatusTooEarly)
}

// ClosePull implements Host.
func (g *Gitea) ClosePull(repo, login string, pull int) error {
	return g.call(login, fmt.Sprintf("PATCH /repos/%s/pulls/%d", repo, pull), giteaFields{"state": "closed"}, nil)
}

// Comment implements Host.
func (g *Gitea) Comment(repo, login string, pull int, body string) (int64, error) {
	var comment giteaComment
	err := g.call(login, fmt.Sprintf("POST /repos/%s/issues/%d/comments", repo, pull), giteaFields{"body": body}, &comment)
	return comment.ID, err
}

// EditComment implements Host.
func (g *Gitea) EditComment(repo, login string, id int64, body string) error {
	path := fmt.Sprintf("/repos/%s/issues/comments/%d", repo, id)
	var comment giteaComment
	if err := g.call(login, "GET "+path, nil, &comment); err != nil {
		return err
	}
	time.Sleep(time.Until(comment.Created.Add(time.Second)))
	return g.call(login, "PATCH "+path, giteaFields{"body": body}, nil)
}

// DeleteComment implements Host.
func (g *Gitea) DeleteComment(repo, login string, id int64) error {
	return g.call(login, fmt.Sprintf("DELETE /repos/%s/issues/comments/%d", repo, id), nil, nil)
}

// Review implements Host.
func (g *Gitea) Review(repo, login string, pull int, approve bool) (int64, error) {
	if err := g.awaitPull(repo, pull); err != nil {
		return 0, err
	}
	verdict := giteaFields{"event": "REQUEST_CHANGES", "body": "Please change this."}
	if approve {
		verdict = giteaFields{"event": "APPROVED"}
	}
	var review struct{ ID int64 }
	err := g.call(login, fmt.Sprintf("POST /repos/%s/pulls/%d/reviews", repo, pull), verdict, &review)
	return review.ID, err
}

// Dismiss implements Host.
func (g *Gitea) Dismiss(repo string, pull int, id int64) error {
	route := fmt.Sprintf("POST /repos/%s/pulls/%d/reviews/%d/dismissals", repo, pull, id)
	return g.call(GiteaAdmin, route, giteaFields{"message": "Dismissed."}, nil)
}

// Comments implements Host.
func (g *Gitea) Comments(repo string, pull int) ([]forge.Comment, error) {
	var listed []giteaComment
	err := g.call(GiteaAdmin, fmt.Sprintf("GET /repos/%s/issues/%d/comments", repo, pull), nil, &listed)
	var comments []forge.Comment
	for _, c := range listed {
		own := c.User.Login == GiteaBot
		comments = append(comments, forge.Comment{
			ID: c.ID, Author: strings.ToLower(c.User.Login), Body: c.Body, URL: c.URL,
			Own: own, Bot: own, Created: c.Created, Updated: c.Updated,
		})
	}
	return comments, err
}

// Reactions implements Host.
func (g *Gitea) Reactions(repo string, comment int64) ([]forge.Reaction, error) {
	var listed []struct{ Content forge.Reaction }
	err := g.call(GiteaAdmin, fmt.Sprintf("GET /repos/%s/issues/comments/%d/reactions", repo, comment), nil, &listed)
	var reactions []forge.Reaction
	for _, r := range listed {
		reactions = append(reactions, r.Content)
	}
	return reactions, err
}
