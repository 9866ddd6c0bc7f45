package sandbox

// Token makes an access token with scopes. A user's tokens need different names.
func (g *Gitea) Token(login, name string, scopes ...string) (string, error) {
	var token struct{ SHA1 string }
	err := g.call(login, "POST /users/"+login+"/tokens", giteaFields{"name": name, "scopes": scopes}, &token)
	return token.SHA1, err
}

// AddCustomHook is AddHook for a webhook that may be inactive, or send other events.
func (g *Gitea) AddCustomHook(repo, url, secret string, active bool, events ...string) error {
	return g.call(GiteaAdmin, "POST /repos/"+repo+"/hooks", giteaFields{
		"type": "gitea", "active": active, "events": events,
		"config": giteaFields{"url": url, "content_type": "json", "secret": secret},
	}, nil)
}
