package githubsim

import (
	"net/http"
	"slices"

	"github.com/slipway-bot/slipway/internal/forge"
)

func (s *Server) getUser(c *call) reply {
	if c.who.installation != "" {
		return forbidden
	}
	return reply{http.StatusOK, s.userJSON(c.who.user).with(nil, "bio blog company email hireable location name").
		with(0, "followers following public_gists public_repos").with(epoch, "created_at updated_at").with("public", "user_view_type")}
}

func (s *Server) getPermission(c *call) reply {
	u := s.users[key(c.PathValue("login"))]
	if u == nil {
		return notFound
	}
	level := map[forge.Access]string{forge.NoAccess: "none", forge.Read: "read", forge.Write: "write"}[c.repo.accessOf(u)]
	return reply{http.StatusOK, object{"permission": level, "role_name": level, "user": s.userJSON(u).with(level, "role_name")}}
}

// team returns nil for a team that is absent, or outside the installation's organisation.
func (s *Server) team(c *call) []string {
	if c.who.installation != "" && c.who.installation != key(c.PathValue("org")) {
		return nil
	}
	return s.teams[key(c.PathValue("org")+"/"+c.PathValue("team"))]
}

func (s *Server) getTeam(c *call) reply {
	if s.team(c) == nil {
		return notFound
	}
	org := s.entity(1, "url repos_url events_url hooks_url issues_url members_url public_members_url avatar_url html_url",
		object{"login": c.PathValue("org"), "type": "Organization"}).with(nil, "description archived_at").
		with(false, "has_organization_projects has_repository_projects").with(0, "public_repos public_gists followers following")
	return reply{http.StatusOK, s.entity(1, "url html_url members_url repositories_url", object{
		"description": nil, "permission": "pull", "type": "organization",
		"members_count": len(s.team(c)), "repos_count": 0, "organization": org,
	}).with(c.PathValue("team"), "name slug")}
}

func (s *Server) getMembership(c *call) reply {
	if !slices.Contains(s.team(c), key(c.PathValue("login"))) {
		return notFound
	}
	return reply{http.StatusOK, object{"role": "member", "state": "active", "url": s.URL() + c.URL.EscapedPath()}}
}

func (s *Server) listReviews(c *call, p *pull) reply {
	return page(s, c, "page", p.reviews, func(v *review) object { return s.reviewJSON(c.repo, p, v) })
}
