package bot

import "github.com/slipway-bot/slipway/internal/forge/github"

// shareLimits makes replicas keep to GitHub's limits together.
func (s *server) shareLimits() {
	for _, client := range s.forges {
		if client, ok := client.(*github.Forge); ok && s.store.Postgres != nil {
			client.Share(s.store)
		}
	}
}
