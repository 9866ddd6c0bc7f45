package main

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"time"
)

// exchange is a request that has been answered.
type exchange struct {
	*http.Request
	body       []byte
	start, end time.Time
}

// tap is a proxy on loopback that notes what passes.
type tap struct {
	*httptest.Server
	mu   sync.Mutex
	seen []exchange
}

func newTap(target string, transport http.RoundTripper) (*tap, error) {
	address, err := url.Parse(target)
	if err != nil {
		return nil, err
	}
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.Transport, proxy.ErrorLog = transport, log.New(io.Discard, "", 0) // the client gets a 502
	t := new(tap)
	t.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		start := time.Now()
		body, err := io.ReadAll(request.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		defer func() { // also when the client hangs up, which the proxy turns into a panic
			t.mu.Lock()
			defer t.mu.Unlock()
			t.seen = append(t.seen, exchange{request, body, start, time.Now()})
		}()
		proxy.ServeHTTP(w, request)
	}))
	return t, nil
}

// exchanges lists what has passed, in the order in which it began.
func (t *tap) exchanges() []exchange {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.SortedFunc(slices.Values(t.seen), func(a, b exchange) int { return a.start.Compare(b.start) })
}

func (t *tap) first(match func(exchange) bool) (exchange, bool) {
	all := t.exchanges()
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i], true
	}
	return exchange{}, false
}

// busy returns for how much of the time between from and to some request was under way.
func (t *tap) busy(from, to time.Time) (total time.Duration) {
	counted, limit := time.Duration(0), to.Sub(from)
	for _, e := range t.exchanges() {
		if start, end := max(e.start.Sub(from), counted), min(e.end.Sub(from), limit); end > start {
			total, counted = total+end-start, end
		}
	}
	return total
}

// busiestSecond returns the most requests that began within any one second.
func (t *tap) busiestSecond() (most int) {
	all, oldest := t.exchanges(), 0
	for i, e := range all {
		for e.start.Sub(all[oldest].start) >= time.Second {
			oldest++
		}
		most = max(most, i-oldest+1)
	}
	return most
}
