// Package wire holds what the forges' clients have in common.
package wire

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/slipway-bot/slipway/internal/forge"
)

// Verify returns forge.ErrSignature unless signature is body's HMAC-SHA256 in hex. Nothing counts
// as signed with an empty secret.
func Verify(secret, signature string, body []byte) error {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	given, err := hex.DecodeString(signature)
	if secret == "" || err != nil || !hmac.Equal(given, mac.Sum(nil)) {
		return forge.ErrSignature
	}
	return nil
}

// Payload returns a webhook's JSON, which is the body or, in a form, the field "payload".
func Payload(header http.Header, body []byte) ([]byte, error) {
	if !strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), "application/x-www-form-urlencoded") {
		return body, nil
	}
	form, err := url.ParseQuery(string(body))
	if err != nil {
		return nil, fmt.Errorf("read the webhook's form: %w", err)
	}
	return []byte(form.Get("payload")), nil
}

// Push turns a push to ref into an event. Only branches count.
func Push(ref, before, after, pusher string) forge.Event {
	branch, ok := strings.CutPrefix(ref, "refs/heads/")
	if !ok {
		return forge.Event{}
	}
	return forge.Event{Kind: forge.Pushed, Branch: branch, Before: Commit(before), Commit: Commit(after), Pusher: pusher}
}

// Commit returns name, or nothing for the zeros that stand for no commit.
func Commit(name string) string {
	if strings.Trim(name, "0") == "" {
		return ""
	}
	return name
}
