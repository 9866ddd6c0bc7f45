package githubsim

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
)

// The App's OAuth credentials.
const (
	ClientID     = "Iv1.stand-in-client"
	ClientSecret = "client-secret-of-the-stand-in"
)

func (a App) clone() App {
	a.Permissions, a.Events = maps.Clone(a.Permissions), append([]string{}, a.Events...)
	return a
}

// register takes a manifest as if its sender had confirmed it. It becomes the one App's settings.
func (s *Server) register(w http.ResponseWriter, request *http.Request) {
	var manifest struct {
		URL         string
		Hook        struct{ URL string } `json:"hook_attributes"`
		Redirect    string               `json:"redirect_url"`
		Permissions map[string]string    `json:"default_permissions"`
		Events      []string             `json:"default_events"`
	}
	err := json.Unmarshal([]byte(request.PostFormValue("manifest")), &manifest)
	app := App{manifest.Permissions, manifest.Events, manifest.Hook.URL, rand.Text()}
	if err != nil || manifest.URL == "" || app.HookURL == "" || app.check() != nil {
		http.Error(w, "Invalid GitHub App configuration", http.StatusUnprocessableEntity)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.app, s.manifestCode = app, rand.Text()
	query := url.Values{"code": {s.manifestCode}, "state": {request.URL.Query().Get("state")}}
	http.Redirect(w, request, manifest.Redirect+"?"+query.Encode(), http.StatusFound)
}

func (s *Server) appJSON() object {
	return s.entity(appID, "external_url", object{
		"slug": appSlug, "name": appSlug, "description": nil, "html_url": s.URL() + "/github-apps/" + appSlug,
		"owner": s.userJSON(&user{1, "owner"}), "permissions": s.app.Permissions, "events": s.app.Events, "client_id": ClientID,
	})
}

func (s *Server) getApp(*call) reply { return reply{http.StatusOK, s.appJSON()} }

// convertManifest takes a code once.
func (s *Server) convertManifest(c *call) reply {
	if c.PathValue("code") != s.manifestCode {
		return notFound
	}
	s.manifestCode = ""
	app := s.appJSON()
	maps.Copy(app, object{"client_secret": ClientSecret, "webhook_secret": s.app.WebhookSecret, "pem": string(s.PrivateKey())})
	return reply{http.StatusCreated, app}
}

func (s *Server) getAppHook(*call) reply {
	if s.app.HookURL == "" {
		return notFound
	}
	return reply{http.StatusOK, object{"url": s.app.HookURL, "content_type": "json", "secret": "********", "insecure_ssl": "0"}}
}

func (s *Server) listHooks(c *call) reply {
	return page(s, c, "page", c.repo.hooks, func(h hook) object {
		return s.entity(1, "url ping_url test_url", object{
			"type": "Repository", "name": "web", "active": true, "events": []string{"*"},
			"config": object{"url": h.url}, "last_response": object{}.with(nil, "code status message"),
		})
	})
}

// listeners are the repository's own webhooks, and the App's if it is subscribed to the event.
func (s *Server) listeners(r *repo, event string) []hook {
	if s.app.HookURL == "" || s.installations[key(r.owner)] == 0 || !slices.Contains(s.app.Events, event) {
		return r.hooks
	}
	return append(slices.Clone(r.hooks), hook{s.app.HookURL, s.app.WebhookSecret})
}
