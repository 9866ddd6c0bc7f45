package kube

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestLeaseLostWhileConnectingStopsTheWrite(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	var lost atomic.Bool
	errLost := errors.New("lost")
	ctx := WithGuard(t.Context(), func() error {
		if lost.Load() {
			return errLost
		}
		return nil
	})
	next := &http.Transport{DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
		lost.Store(true)
		return net.Dial(network, address)
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, server.URL, strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	response, err := (&transport{next, NewLimit(0)}).RoundTrip(request)
	if err == nil {
		response.Body.Close()
	}
	if !errors.Is(err, errLost) {
		t.Fatalf("the request ended with %v", err)
	}
}
