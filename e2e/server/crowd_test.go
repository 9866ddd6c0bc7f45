package server_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/slipway-bot/slipway/internal/sandbox"
	"github.com/slipway-bot/slipway/internal/sandbox/githubsim"
)

// crowd is many pull requests on the GitHub stand-in, each for a target of its own. The servers
// neither poll nor have a hook, so they do only what the test's webhooks ask for.
type crowd struct {
	*story
	bots  []*sandbox.Bot
	pulls []*change
	// next is each pull request's second head.
	next []string
	// What the stand-in has answered. A read of something unchanged is free.
	posts, reads, refusals atomic.Int64
}

func newCrowd(s *story, pulls int) *crowd {
	c := &crowd{story: s}
	s.github.Observe(func(e githubsim.Exchange) {
		switch {
		case e.Status == http.StatusForbidden || e.Status == http.StatusTooManyRequests:
			c.refusals.Add(1)
		case e.Request.Method != http.MethodGet && !strings.HasSuffix(e.Request.URL.Path, "/access_tokens"):
			c.posts.Add(1)
		case e.Status != http.StatusNotModified:
			c.reads.Add(1)
		}
	})
	set := func(app int, value string) {
		s.write(fmt.Sprintf("apps/%d/staging/app.yaml", app),
			fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: app-%d, namespace: %s-staging}, data: {v: %s}}\n", app, s.name, value))
	}
	s.remove("apps")
	for app := range pulls {
		set(app, "base")
	}
	s.bot.Config.PollInterval = 24 * time.Hour
	c.bots = s.publish(true).serveAll()

	base, push := s.git("rev-parse", "HEAD"), []string{"push", "-q", s.host.PushURL(s.repo, author)}
	for app := range pulls {
		for _, value := range []string{"first", "second"} {
			set(app, value)
			s.git("commit", "-qam", value, "--")
		}
		heads := strings.Fields(s.git("rev-parse", "HEAD~1", "HEAD"))
		s.git("reset", "-q", "--hard", base)
		pull := &change{story: s, branch: fmt.Sprint("app-", app), head: heads[0]}
		c.pulls, c.next, push = append(c.pulls, pull), append(c.next, heads[1]), append(push, pull.head+":refs/heads/"+pull.branch)
	}
	s.git(push...)
	for _, pull := range c.pulls {
		var err error
		pull.number, err = s.host.OpenPull(s.repo, author, pull.branch, "Change an application")
		s.must(err)
	}
	return c
}

// pushAgain moves every pull request to its second head.
func (c *crowd) pushAgain() error {
	push := []string{"push", "-q", c.host.PushURL(c.repo, author)}
	for i, pull := range c.pulls {
		pull.head = c.next[i]
		push = append(push, pull.head+":refs/heads/"+pull.branch)
	}
	_, err := c.clone.Git(push...)
	return err
}

var sender = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: time.Minute}

// touch sends a pull request's webhook and returns the answer's code, or 0 if there is none.
func (c *crowd) touch(bot *sandbox.Bot, pull *change) int {
	code, _ := pull.webhook(bot)
	return code
}

// webhook sends one in GitHub's form and of about its size, and returns the answer.
func (c *change) webhook(bot *sandbox.Bot) (code int, text string) {
	body := fmt.Appendf(nil, `{"action":"synchronize","sender":{"login":%q},"repository":{"full_name":%q},"pull_request":{"number":%d,"body":"%s"}}`,
		author, c.repo, c.number, strings.Repeat("x", 20<<10))
	request, err := http.NewRequest(http.MethodPost, bot.URL()+"/webhook/forge", bytes.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	mac := hmac.New(sha256.New, []byte(hookSecret))
	mac.Write(body)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "X-Github-Event": {"pull_request"}, "X-Github-Delivery": {rand.Text()},
		"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))},
	}
	response, err := sender.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(answer)
}
