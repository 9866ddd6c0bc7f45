package github

import (
	"context"
	"net/http"

	"github.com/google/go-github/v60/github"

	"github.com/slipway-bot/slipway/internal/forge"
	"github.com/slipway-bot/slipway/internal/forge/internal/wire"
)

// deploymentTask tells Slipway's deployments from others to the same environment.
const deploymentTask = "deploy:slipway"

func (r *repo) SetDeployment(ctx context.Context, commit string, s forge.Status) error {
	if r.forge.app == nil {
		return nil
	}
	id, err := r.deployment(ctx, commit, s.Name)
	if wire.Answered(err, http.StatusForbidden) { // the App lacks the Deployments permission
		return nil
	}
	if err != nil {
		return err
	}
	state := string(s.State)
	if s.State == forge.Pending {
		state = "in_progress"
	}
	return r.call(ctx, http.MethodPost, r.path("/deployments/%d/statuses", id), github.DeploymentStatusRequest{
		State: &state, Description: description(s), LogURL: optional(s.URL),
	}, nil)
}

// deployment finds or makes the one deployment of commit to environment.
func (r *repo) deployment(ctx context.Context, commit, environment string) (int64, error) {
	r.deploying.Lock()
	defer r.deploying.Unlock()
	var found []struct{ ID int64 }
	if err := r.get(ctx, r.path("/deployments?sha=%s&environment=%s&task=%s", commit, environment, deploymentTask), &found); err != nil {
		return 0, err
	}
	if len(found) > 0 {
		return found[0].ID, nil
	}
	var made struct{ ID int64 }
	// Left to its defaults, GitHub would merge the default branch in and demand green checks.
	err := r.call(ctx, http.MethodPost, r.path("/deployments"), github.DeploymentRequest{
		Ref: &commit, Environment: &environment, Task: new(deploymentTask), AutoMerge: new(false), RequiredContexts: &[]string{},
	}, &made)
	return made.ID, err
}
