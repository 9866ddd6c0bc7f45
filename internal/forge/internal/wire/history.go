package wire

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/slipway-bot/slipway/internal/forge"
)

// Name is a login or a repository's name, which decodes to lower case.
type Name string

// UnmarshalJSON implements json.Unmarshaler.
func (n *Name) UnmarshalJSON(data []byte) error {
	var text string
	err := json.Unmarshal(data, &text)
	*n = Name(strings.ToLower(text))
	return err
}

// Logins sorts names and drops repeated and empty ones.
func Logins(names []Name) []string {
	var logins []string
	for _, name := range names {
		if name != "" {
			logins = append(logins, string(name))
		}
	}
	slices.Sort(logins)
	return slices.Compact(logins)
}

// LatestReviews keeps each person's newest review, oldest first. Ids alone do not tell, because a
// review gets its id when it is begun.
func LatestReviews(reviews []forge.Review) []forge.Review {
	byAge := func(a, b forge.Review) int { return cmp.Or(a.Submitted.Compare(b.Submitted), cmp.Compare(a.ID, b.ID)) }
	latest := map[string]forge.Review{}
	for _, review := range slices.SortedFunc(slices.Values(reviews), byAge) {
		latest[review.Author] = review
	}
	delete(latest, "") // a deleted account
	return slices.SortedFunc(maps.Values(latest), byAge)
}

// Pulls joins the open pull requests with those of closed, newest first, that changed after since.
// Hosts keep whole seconds, so all of the second that since lies in counts.
func Pulls[T interface{ Pull() forge.Pull }](open, closed iter.Seq2[T, error], since time.Time) ([]forge.Pull, error) {
	pulls := map[int]forge.Pull{} // one that closes meanwhile is in both lists
	for item, err := range open {
		if err != nil {
			return nil, err
		}
		pull := item.Pull()
		pulls[pull.Number] = pull
	}
	for item, err := range closed {
		if err != nil {
			return nil, err
		}
		pull := item.Pull()
		if pull.Updated.Before(since.Truncate(time.Second)) {
			break
		}
		pulls[pull.Number] = pull
	}
	return slices.SortedFunc(maps.Values(pulls), func(a, b forge.Pull) int { return a.Number - b.Number }), nil
}

// Move is a push that left a branch at Tip. Entries of a host's log that are no such push have no Tip.
type Move struct {
	Tip    string
	Pusher Name
}

// maxLog bounds how much of a host's log Pusher reads.
const maxLog = 500

// Pusher finds who brought commit to a branch, given its log, newest first. It returns nothing if
// the log does not tell. contains reports whether commit is in the history of tip.
func Pusher(log iter.Seq2[Move, error], commit string, contains func(tip string) (bool, error)) (Name, error) {
	var moves []Move
	read := 0
	for move, err := range log {
		if err != nil || move.Tip == commit {
			return move.Pusher, err
		}
		if move.Tip != "" {
			moves = append(moves, move)
		}
		if read++; read == maxLog {
			break
		}
	}
	// The commit was in the middle of a push: the oldest one whose tip contains it.
	low, high := 0, len(moves)
	for low < high {
		middle := (low + high) / 2
		switch found, err := contains(moves[middle].Tip); {
		case err != nil && !Lasting(err):
			return "", err
		case err == nil && found:
			low = middle + 1
		default:
			high = middle
		}
	}
	if low == 0 || low == len(moves) && read == maxLog {
		return "", nil
	}
	return moves[low-1].Pusher, nil
}
