package notify_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/slipway-bot/slipway/internal/notify"
)

func TestPostKeepsTextAsTextAndItsAddressSecret(t *testing.T) {
	bodies := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- r.Header.Get("Content-Type") + " " + string(body)
		code, _ := strconv.Atoi(path.Base(r.URL.Path))
		w.Header().Set("Retry-After", "7")
		w.Header().Set("Location", "/200")
		w.WriteHeader(code)
	}))
	post := func(code string) (time.Duration, error) {
		wait, err := notify.Post(t.Context(), receiver.URL+"/hidden-path/"+code, "<!channel> @here *a*")
		if err != nil && strings.Contains(err.Error(), "hidden-path") {
			t.Errorf("the address is in: %v", err)
		}
		return wait, err
	}
	const want = `application/json {"text":"\u0026lt;!channel\u0026gt; @` + "\u200b" + `here *a*","mrkdwn":false}`
	if _, err := post("200"); err != nil {
		t.Fatal(err)
	} else if got := <-bodies; got != want {
		t.Errorf("got %s", got)
	}
	for _, code := range []string{"404", "302"} {
		if _, err := post(code); !errors.Is(err, notify.ErrRefused) {
			t.Errorf("%s gives %v", code, err)
		}
	}
	if wait, err := post("429"); wait != 7*time.Second || err == nil || errors.Is(err, notify.ErrRefused) {
		t.Errorf("429 gives %s, %v", wait, err)
	}
	receiver.Close()
	if _, err := post("200"); err == nil || errors.Is(err, notify.ErrRefused) {
		t.Errorf("a receiver that is down gives %v", err)
	}
}
