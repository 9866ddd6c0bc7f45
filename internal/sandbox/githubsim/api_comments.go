package githubsim

import (
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/slipway-bot/slipway/internal/forge"
)

var badBody = invalid("Body is blank or too long (maximum is 65536 characters)")

func (in input) hasBadBody() bool { return in.Body == "" || utf8.RuneCountInString(in.Body) > 65536 }

func (s *Server) listComments(c *call, p *pull) reply {
	comments := filter(c.repo.comments, func(m *comment) bool { return m.pull == p })
	return page(s, c, "page", comments, func(m *comment) object { return s.commentJSON(c.repo, m) })
}

func (s *Server) postComment(c *call, p *pull) reply {
	if c.in.hasBadBody() {
		return badBody
	}
	return reply{http.StatusCreated, s.commentJSON(c.repo, s.addComment(c.repo, c.who.user, p, c.in.Body))}
}

func (s *Server) patchComment(c *call) reply {
	m := c.repo.comment(c.number("id"))
	switch {
	case m == nil:
		return notFound
	case c.in.hasBadBody():
		return badBody
	}
	s.editComment(c.repo, c.who.user, m, c.in.Body)
	return reply{http.StatusOK, s.commentJSON(c.repo, m)}
}

func (s *Server) postReaction(c *call) reply {
	m := c.repo.comment(c.number("id"))
	if m == nil {
		return notFound
	}
	given, status := reaction{c.who.user, forge.Reaction(c.in.Content)}, http.StatusOK
	if !slices.Contains(m.reactions, given) {
		m.reactions, status = append(m.reactions, given), http.StatusCreated
	}
	return reply{status, object{"id": m.id, "node_id": "node", "user": s.userJSON(given.author), "content": given.content, "created_at": now()}}
}
