package sandbox

import "crypto/rand"

// AddOAuthApp implements Host.
func (g *Gitea) AddOAuthApp(callback string) (clientID, secret string, _ error) {
	var app struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
	}
	fields := giteaFields{"name": "Slipway", "redirect_uris": []string{callback}, "confidential_client": true}
	err := g.call(GiteaBot, "POST /user/applications/oauth2", fields, &app)
	return app.ID, app.Secret, err
}

// ReadToken implements Host.
func (g *Gitea) ReadToken(login string) (string, error) {
	var token struct{ SHA1 string }
	err := g.call(login, "POST /users/"+login+"/tokens", giteaFields{"name": rand.Text(), "scopes": []string{"read:repository"}}, &token)
	return token.SHA1, err
}
