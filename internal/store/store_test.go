package store_test

import (
	"strings"
	"testing"

	"github.com/slipway-bot/slipway/internal/store"
)

func TestAMisspeltURLShowsNoPartOfItsPassword(t *testing.T) {
	for _, address := range []string{"postgres://u:a@hidden@127.0.0.1/d", "postgres://u:1/hidden@127.0.0.1/d", "postgres://u:%hidden@127.0.0.1/d"} {
		if _, err := store.Open(t.Context(), "", address); err == nil || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s gives %v", address, err)
		}
	}
}
