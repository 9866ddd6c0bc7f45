package githubsim

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"time"
)

type hook struct{ url, secret string }

var hookClient = &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// send delivers an event in the background. Like GitHub, it tries once.
func (s *Server) send(r *repo, sender *user, event string, payload object) {
	repository := s.repoJSON(r)
	if event == "push" { // only here does GitHub give these times as numbers
		repository["created_at"], repository["pushed_at"] = epoch.Unix(), now().Unix()
	}
	payload["repository"], payload["sender"] = repository, s.userJSON(sender)
	payload["installation"] = object{"id": s.installations[key(r.owner)], "node_id": "node"}
	body := encode(payload)
	for _, h := range s.listeners(r, event) {
		s.deliveries.Go(func() { h.deliver(event, body) })
	}
}

func (h hook) deliver(event string, body []byte) {
	request, err := http.NewRequest(http.MethodPost, h.url, bytes.NewReader(body))
	if err != nil {
		return
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-GitHub-Event", event)
	request.Header.Set("X-GitHub-Delivery", rand.Text())
	if h.secret != "" {
		mac := hmac.New(sha256.New, []byte(h.secret))
		mac.Write(body)
		request.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	}
	if response, err := hookClient.Do(request); err == nil {
		response.Body.Close()
	}
}

func encode(value any) []byte {
	body, err := json.Marshal(value)
	if err != nil {
		panic(err) // the stand-in's own values always encode
	}
	return body
}

func (s *Server) sendPull(r *repo, sender *user, p *pull, payload object) {
	payload["number"], payload["pull_request"] = p.number, s.pullJSON(r, p)
	s.send(r, sender, "pull_request", payload)
}

func (s *Server) commentChanged(r *repo, sender *user, c *comment, action string) {
	if action == "created" { // GitHub promises no more, and Gitea does no more on an edit
		c.pull.updated = now()
	}
	s.send(r, sender, "issue_comment", object{"action": action, "comment": s.commentJSON(r, c), "issue": object{
		"number": c.pull.number, "title": c.pull.title, "user": s.userJSON(c.pull.author),
		"pull_request": object{"html_url": s.pullURL(r, c.pull)},
	}})
}

func (s *Server) reviewChanged(r *repo, p *pull, v *review, action string) {
	p.updated = now()
	shown := s.reviewJSON(r, p, v)
	shown["state"] = key(v.state)
	s.send(r, v.author, "pull_request_review", object{"action": action, "review": shown, "pull_request": s.listedPullJSON(r, p)})
}
