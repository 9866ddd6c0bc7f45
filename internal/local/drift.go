package local

import (
	"context"

	"github.com/slipway-bot/slipway/internal/plan"
)

// Drift compares every object of the head with its cluster. It takes no base.
func Drift(ctx context.Context, options Options) (*plan.Plan, error) {
	options.Base = ""
	s, err := open(options)
	if err != nil {
		return nil, err
	}
	defer s.close()
	head, moves, err := s.rendered(ctx, false)
	if err != nil {
		return nil, err
	}
	plan.AsDeployed(moves)
	if err := s.diff(ctx, head, moves); err != nil {
		return nil, err
	}
	result := plan.DriftOf(moves)
	result.Warnings = head.Warnings
	return result, nil
}
