// Package notify posts messages to a webhook, in the form of Slack's incoming webhooks.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// ErrRefused means that the receiver will not take the message, however often it is sent.
var ErrRefused = errors.New("the notification was refused")

// asText keeps a message from becoming a link's label, a mention or a command.
var asText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b")

// A redirect would turn the POST into a GET, and seem to succeed.
var client = &http.Client{Timeout: 10 * time.Second, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Post sends plain text. With an error it returns the wait that the receiver asks for, or 0.
// The address is a credential, so no error holds its path.
func Post(ctx context.Context, address, text string) (retryAfter time.Duration, _ error) {
	body, _ := json.Marshal(struct { // a string and a boolean always encode
		Text     string `json:"text"`
		Markdown bool   `json:"mrkdwn"`
	}{Text: asText.Replace(text)})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return 0, fmt.Errorf("%w: its address cannot be read", ErrRefused)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if failure, failed := errors.AsType[*url.Error](err); failed {
		return 0, fmt.Errorf("send a notification: %w", failure.Err)
	}
	defer response.Body.Close()
	switch code := response.StatusCode; {
	case code < 300:
		return 0, nil
	case code < 500 && code != http.StatusTooManyRequests && code != http.StatusRequestTimeout:
		return 0, fmt.Errorf("%w with status %d: check the address", ErrRefused, code)
	}
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // without one, the caller chooses
	return time.Duration(min(max(seconds, 0), 3600)) * time.Second, fmt.Errorf("send a notification: status %d", response.StatusCode)
}
