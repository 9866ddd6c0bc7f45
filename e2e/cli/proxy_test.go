package cli_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
)

// proxy stands between slipway and the cluster, and notes each request as "METHOD path?query".
type proxy struct {
	mu   sync.Mutex
	seen []string
}

// watch routes slipway through a proxy. If refuses is not nil, the requests that it picks get a 403.
func (s *story) watch(refuses func(request string) bool) *proxy {
	target, err := url.Parse(cluster.Config.Host)
	s.must(err)
	forward, p := httputil.NewSingleHostReverseProxy(target), &proxy{}
	forward.Transport, err = rest.TransportFor(cluster.Config)
	s.must(err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := r.Method + " " + r.URL.RequestURI()
		if r.Method == http.MethodDelete { // its options are in the body
			dump, _ := httputil.DumpRequest(r, true)
			if strings.Contains(string(dump), `"dryRun":["All"]`) {
				request += "?dryRun=All"
			}
		}
		p.mu.Lock()
		p.seen = append(p.seen, request)
		p.mu.Unlock()
		if refuses != nil && refuses(request) {
			http.Error(w, "not today", http.StatusForbidden)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	s.Cleanup(server.Close)
	s.connect(&rest.Config{Host: server.URL})
	return p
}

func (p *proxy) requests(keep func(request string) bool) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.seen), func(request string) bool { return !keep(request) })
}

func isWrite(request string) bool {
	return !strings.HasPrefix(request, "GET ") && !strings.Contains(request, "dryRun=All")
}

func holding(text string) func(string) bool {
	return func(request string) bool { return strings.Contains(request, text) }
}
