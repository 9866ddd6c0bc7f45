package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
)

type giteaFields map[string]any

type giteaError struct {
	status int
	text   string
}

func (e *giteaError) Error() string { return e.text }

func giteaAnswered(err error, statuses ...int) bool {
	answer, ok := errors.AsType[*giteaError](err)
	return ok && slices.Contains(statuses, answer.status)
}

// call sends route, "METHOD /path", as login, and decodes the answer into out unless that is nil.
func (g *Gitea) call(login, route string, in giteaFields, out any) error {
	method, path, _ := strings.Cut(route, " ")
	var body bytes.Buffer
	if in != nil {
		if err := json.NewEncoder(&body).Encode(in); err != nil {
			return err
		}
	}
	request, err := http.NewRequest(method, g.url+"/api/v1"+path, &body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if login != "" {
		request.SetBasicAuth(login, Password)
	}
	response, err := g.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode >= http.StatusMultipleChoices:
		return &giteaError{response.StatusCode, fmt.Sprintf("gitea: %s as %s: %s: %s", route, login, response.Status, answer)}
	case out == nil:
		return nil
	}
	return json.Unmarshal(answer, out)
}

// giteaRetry repeats try while it fails with one of statuses, which Gitea gives until its
// background work is done.
func giteaRetry(try func() error, statuses ...int) error {
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if err := try(); !giteaAnswered(err, statuses...) || time.Now().After(deadline) {
			return err
		}
	}
}

// ensure makes something with the route create, unless the route find shows that it exists.
func (g *Gitea) ensure(find, create string, in giteaFields) error {
	err := g.call(GiteaAdmin, create, in, nil)
	if err != nil && g.call(GiteaAdmin, find, nil, nil) == nil {
		return nil
	}
	return err
}
