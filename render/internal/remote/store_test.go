package remote

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestStoreDropsWhatWasUsedLongestAgo(t *testing.T) {
	s := store{dir: t.TempDir(), limit: 250_000}
	dirs := map[string]string{}
	for i, key := range []string{"a", "b", "a", "c"} {
		dir, err := s.keep(key, func(dir string) error { return os.WriteFile(filepath.Join(dir, "f"), make([]byte, 100_000), 0o600) })
		if err != nil {
			t.Fatal(err)
		}
		if dirs[key] = dir; i < 2 {
			if err := os.Chtimes(dir, time.Time{}, time.Now().Add(time.Duration(i-5)*time.Minute)); err != nil {
				t.Fatal(err)
			}
		}
	}
	for key, want := range map[string]bool{"a": true, "b": false, "c": true} {
		if _, err := os.Stat(dirs[key]); (err == nil) != want {
			t.Errorf("%s: %v", key, err)
		}
	}
}
