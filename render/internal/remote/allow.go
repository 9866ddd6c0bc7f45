// Package remote fetches the bases, files and charts that allowed URLs name.
package remote

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"
)

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// CheckPrefix says why prefix allows nothing, without quoting it.
func CheckPrefix(prefix string) error {
	u, err := url.Parse(prefix)
	if err != nil || segments(u) == nil || strings.ContainsAny(prefix, "?#*") {
		return errors.New("a prefix is an http or https URL with no credentials, query, wildcard or dot segment, such as https://github.com/acme")
	}
	return nil
}

// segments returns a URL's origin and then its path, normalised. It returns nil for a URL that is
// never fetched, such as one that a server might read as leading up and out of its prefix.
func segments(u *url.URL) []string {
	port, web := defaultPorts[u.Scheme]
	if !web || u.Hostname() == "" || u.User != nil {
		return nil
	}
	for _, piece := range strings.FieldsFunc(strings.ToLower(u.Path), func(r rune) bool { return strings.ContainsRune(`/\;`, r) }) {
		if piece == ".." || piece == "." || strings.Contains(piece, "%2e") {
			return nil
		}
	}
	parts := []string{u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))}
	for escaped := range strings.SplitSeq(u.EscapedPath(), "/") {
		if segment, _ := url.PathUnescape(escaped); segment != "" { // EscapedPath is always valid
			parts = append(parts, strings.TrimSuffix(segment, ".git"))
		}
	}
	return parts
}

// allowList holds the segments of each prefix.
type allowList [][]string

func newAllowList(prefixes []string) (list allowList) {
	for _, prefix := range prefixes {
		if u, _ := url.Parse(prefix); CheckPrefix(prefix) == nil {
			list = append(list, segments(u))
		}
	}
	return list
}

func (list allowList) has(u *url.URL) bool {
	parts := segments(u)
	return slices.ContainsFunc(list, func(prefix []string) bool {
		return len(prefix) <= len(parts) && slices.Equal(prefix, parts[:len(prefix)])
	})
}

// parse resolves a URL's dot segments. For what is no URL it returns one that no list has.
func parse(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil {
		return new(url.URL)
	}
	return u.ResolveReference(u)
}

// shown is a URL without the parts that may hold credentials.
func shown(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}
