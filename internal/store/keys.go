package store

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// storable replaces what PostgreSQL refuses in text: NUL, and bytes that are not UTF-8. Such columns
// are only searched by; the record itself is JSON.
func storable(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = strings.ReplaceAll(string([]rune(text)), "\x00", "\u2400")
		}
	}
	return args
}

// indexable stands a hash in for a name that might not fit PostgreSQL's index.
func indexable(name string) string {
	if len(name) <= 600 {
		return name
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
}

// latest keeps the last record with each key, since PostgreSQL will not update a row twice in one statement.
func latest[T any, K comparable](records []T, key func(T) K) (kept []T) {
	places := map[K]int{}
	for _, record := range records {
		if i, seen := places[key(record)]; seen {
			kept[i] = record
		} else {
			places[key(record)], kept = len(kept), append(kept, record)
		}
	}
	return kept
}
