package github

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/slipway-bot/slipway/internal/forge"
	"github.com/slipway-bot/slipway/internal/forge/internal/wire"
)

const (
	maxAnswer = 32 << 20
	maxTries  = 3
)

// transport keeps to GitHub's limits and makes GETs conditional.
type transport struct {
	host        string
	limiter     *limiter
	cache       *cache
	onRateLimit func(remaining int)
}

// answer is a response that has been read.
type answer struct {
	status int
	header http.Header
	body   []byte
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		defer request.Body.Close()
	}
	if request.URL.Host != t.host { // the request carries a token
		return nil, fmt.Errorf("%w: redirected to %s; correct the forge's url", forge.ErrRefused, request.URL.Host)
	}
	createsContent := request.Method != http.MethodGet && !strings.HasSuffix(request.URL.Path, "/access_tokens")
	for try := 1; ; try++ {
		if err := t.limiter.wait(request.Context(), createsContent); err != nil {
			return nil, err
		}
		got, err := t.exchange(request)
		if err != nil {
			return nil, err
		}
		if remaining, err := strconv.Atoi(got.header.Get("X-RateLimit-Remaining")); err == nil && t.onRateLimit != nil {
			t.onRateLimit(remaining)
		}
		until, limited := t.limiter.learn(got)
		t.limiter.tellBudget(request.Context(), until)
		if !limited {
			t.cache.put(request, got)
			return got.response(request), nil
		}
		if try == maxTries {
			return nil, &forge.LimitError{Until: until}
		}
	}
}

func (t *transport) exchange(original *http.Request) (answer, error) {
	ctx, cancel := context.WithTimeout(original.Context(), wire.Timeout)
	defer cancel()
	request := original.Clone(ctx)
	if original.GetBody != nil {
		var err error
		if request.Body, err = original.GetBody(); err != nil {
			return answer{}, err
		}
	}
	cached, isCached := t.cache.get(request)
	if isCached {
		request.Header.Set("If-None-Match", cached.header.Get("ETag"))
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	if isCached && response.StatusCode == http.StatusNotModified {
		for _, name := range []string{"Link", "Content-Type", "ETag"} {
			if response.Header.Get(name) == "" {
				response.Header.Set(name, cached.header.Get(name))
			}
		}
		return answer{cached.status, response.Header, cached.body}, nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswer))
	return answer{response.StatusCode, response.Header, body}, err
}

// response leaves out the rate headers, or go-github would enforce them again, its own way.
func (a answer) response(request *http.Request) *http.Response {
	header := a.header.Clone()
	header.Del("X-RateLimit-Remaining")
	header.Del("X-RateLimit-Reset")
	return &http.Response{
		Status: http.StatusText(a.status), StatusCode: a.status, Header: header, Request: request,
		Body: io.NopCloser(bytes.NewReader(a.body)), ContentLength: int64(len(a.body)),
	}
}
