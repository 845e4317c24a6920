package azure

import (
	"context"
	"slices"

	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// UpgradeImage has AKS roll the pool to its latest node image.
func (c *Client) UpgradeImage(ctx context.Context, pool model.PoolRef) (model.Receipt, error) {
	if err := checkRolledByAKS(pool); err != nil {
		return model.Receipt{}, err
	}
	return write(ctx, func(ctx context.Context) (any, error) {
		return c.agentPools(pool).BeginUpgradeNodeImageVersion(ctx, pool.Cluster.ID.Group(), pool.Cluster.ID.Name(), pool.Name, nil)
	})
}

// Abort stops the AKS operation on the pool.
func (c *Client) Abort(ctx context.Context, pool model.PoolRef) (model.Receipt, error) {
	if err := checkRolledByAKS(pool); err != nil {
		return model.Receipt{}, err
	}
	return write(ctx, func(ctx context.Context) (any, error) {
		return c.agentPools(pool).BeginAbortLatestOperation(ctx, pool.Cluster.ID.Group(), pool.Cluster.ID.Name(), pool.Name, nil)
	})
}

func checkRolledByAKS(pool model.PoolRef) error {
	if !pool.Kind.Has(model.RolledByAKS) {
		return cannot(pool, "be rolled by AKS")
	}
	return checkAKS(pool)
}

// LastOperation is the state of the newest AKS operation on the pool. It is not found if there has been none.
func (c *Client) LastOperation(ctx context.Context, pool model.PoolRef) (model.OperationState, error) {
	if err := checkAKS(pool); err != nil {
		return model.OperationState{}, err
	}
	cluster := pool.Cluster.ID
	var newest *aks.OperationStatusResult
	pager := sdk(c, aks.NewOperationStatusResultClient, cluster.Subscription()).NewListByAgentPoolPager(cluster.Group(), cluster.Name(), pool.Name, nil)
	err := eachPage(ctx, pager, func(page aks.OperationStatusResultClientListByAgentPoolResponse) {
		for _, operation := range present(page.Value) {
			if newest == nil || newer(operation, newest) {
				newest = operation
			}
		}
	})
	if err != nil {
		return model.OperationState{}, err
	}
	if newest == nil {
		return model.OperationState{}, armerror.NotFound("AKS lists no operation on pool " + pool.String())
	}
	return operationStatus{Status: value(newest.Status), Error: errorBodyOf(value(newest.Error))}.state(), nil
}

func newer(a, b *aks.OperationStatusResult) bool {
	order := value(a.StartTime).Compare(value(b.StartTime))
	return order > 0 || order == 0 && a.EndTime == nil
}

// UpgradeProfile is what AKS offers the pool to move to.
func (c *Client) UpgradeProfile(ctx context.Context, pool model.PoolRef) (model.UpgradeProfile, error) {
	if err := checkAKS(pool); err != nil {
		return model.UpgradeProfile{}, err
	}
	reply, err := c.agentPools(pool).GetUpgradeProfile(ctx, pool.Cluster.ID.Group(), pool.Cluster.ID.Name(), pool.Name, nil)
	if err != nil {
		return model.UpgradeProfile{}, armerror.Classify(err)
	}
	p := value(reply.Properties)
	profile := model.UpgradeProfile{LatestImage: model.Image(text(p.LatestNodeImageVersion))}
	for _, upgrade := range present(p.Upgrades) {
		profile.Versions = append(profile.Versions, text(upgrade.KubernetesVersion))
	}
	for _, used := range present(p.RecentlyUsedVersions) {
		profile.Recent = append(profile.Recent, model.UsedVersion{
			Version: text(used.OrchestratorVersion), Image: model.Image(text(used.NodeImageVersion)), Used: value(used.Timestamp).UTC(),
		})
	}
	slices.SortFunc(profile.Versions, model.CompareVersions)
	slices.SortStableFunc(profile.Recent, func(a, b model.UsedVersion) int { return b.Used.Compare(a.Used) })
	return profile, nil
}
