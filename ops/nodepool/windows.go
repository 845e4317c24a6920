package nodepool

import (
	"context"
	"fmt"

	"github.com/fleettui/fleettui/model/maintenance"
	"github.com/fleettui/fleettui/ops"
)

// ReadWindows gives the cluster's maintenance windows: those in the config, else its own in AKS.
// AKS keeps one schedule for new images and another for new versions of Kubernetes.
func (s *Survey) ReadWindows(ctx context.Context, newVersion bool) (maintenance.Windows, error) {
	ref := s.Pool.Cluster
	if cluster := s.Env.Fleet.Snapshot().Cluster(ref.Name); cluster != nil && cluster.Spec != nil && len(cluster.Spec.Windows) > 0 {
		return cluster.Spec.Windows, nil
	}
	if ref.ID == "" {
		return nil, nil
	}
	all, err := ops.RetryBriefly(ctx, func(ctx context.Context) ([]maintenance.Schedule, error) {
		return s.Env.Cloud.Maintenance(ctx, ref.ID)
	})
	if err != nil {
		return nil, fmt.Errorf("reading the maintenance configurations of %s: %w", ref.Name, err)
	}
	return maintenance.AKSWindows(all, newVersion), nil
}
