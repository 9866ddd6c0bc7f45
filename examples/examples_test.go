package examples

import (
	"slices"
	"testing"

	"github.com/slipway-bot/slipway/internal/config"
)

func TestServerFileLoads(t *testing.T) {
	t.Setenv("GITEA_TOKEN", "token")
	t.Setenv("WEBHOOK_SECRET", "secret")
	server, err := config.LoadServer("server.yaml")
	if err != nil {
		t.Fatal(err)
	}
	production := server.Cluster("production")
	if production == nil || production.Approvals.Count != 1 || !slices.Equal(production.After, []string{"staging"}) {
		t.Errorf("production is %+v, want one approval after staging", production)
	}
}
