package wire

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/slipway-bot/slipway/internal/forge"
)

// Timeout bounds one request, with the reading of its answer.
const Timeout = 30 * time.Second

// BaseURL checks a host's address and drops a closing slash. Its error does not repeat the
// address, which may hold a password.
func BaseURL(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("the url must look like https://git.example.com, without credentials or a query")
	}
	return u, nil
}

// Path fills in format, keeping each string in args to one path segment or query value.
func Path(format string, args ...any) string {
	escaped := make([]any, len(args))
	for i, arg := range args {
		escaped[i] = arg
		if text, ok := arg.(string); ok {
			escaped[i] = strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
		}
	}
	return fmt.Sprintf(format, escaped...)
}

// StatusError is an answer that is not a success. It matches forge.ErrNotFound or
// forge.ErrRefused if asking again will not help.
type StatusError struct {
	Status  int
	Message string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%d %s: %s", e.Status, http.StatusText(e.Status), Cut(e.Message, 300))
}

func (e *StatusError) Unwrap() error {
	switch {
	case e.Status == http.StatusNotFound, e.Status == http.StatusGone:
		return forge.ErrNotFound
	case e.Status == http.StatusRequestTimeout, e.Status >= http.StatusInternalServerError:
		return nil
	}
	return forge.ErrRefused
}

// Answered reports whether err is an answer with that status.
func Answered(err error, status int) bool {
	answer, ok := errors.AsType[*StatusError](err)
	return ok && answer.Status == status
}

// Lasting reports whether asking again will give err again.
func Lasting(err error) bool {
	return errors.Is(err, forge.ErrNotFound) || errors.Is(err, forge.ErrRefused)
}

// RetryAfter returns the time that an answer's Retry-After names, if it has one.
func RetryAfter(header http.Header) (time.Time, bool) {
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		return time.Now().Add(time.Duration(seconds) * time.Second), true
	}
	until, err := http.ParseTime(header.Get("Retry-After"))
	return until, err == nil
}

// Cut shortens text to at most limit bytes, between characters, and marks the cut.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len("…")
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}

// CheckComment refuses a body that not every host would take.
func CheckComment(body string) error {
	if len(body) > forge.MaxComment {
		return fmt.Errorf("%w: a comment of %d bytes is over the limit of %d", forge.ErrRefused, len(body), forge.MaxComment)
	}
	return nil
}

// KeepMethod stops a redirect that would turn a write into a read, and so into a false success.
func KeepMethod(request *http.Request, via []*http.Request) error {
	if request.Method != via[0].Method || len(via) > 5 {
		return http.ErrUseLastResponse
	}
	return nil
}
