package app

import (
	"slices"

	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Connect reaches an AKS cluster that has no context, until Close. With admin, the user has agreed
// to the fetch of its admin key, should it have no Entra ID. A failure to connect shows in the cluster's sources.
func (a *App) Connect(id model.ID, admin bool) {
	if admin {
		a.adminAllowed.Store(id.Key(), true)
	}
	a.Store.ConnectDirectly(id)
	a.reconcile()
}

// connectDirect makes the client of a cluster that is reached through AKS.
func (a *App) connectDirect(ref model.ClusterRef, options kube.Options) (*kube.Cluster, error) {
	if a.Azure == nil {
		return nil, ops.Refuse("cluster "+ref.Name, "it is reached through AKS, with no kubeconfig context", "run it without --no-azure")
	}
	options.ReadOnlyEntry = func() string { return a.Store.ReadOnly().Cluster(ref) }
	return kube.ConnectDirect(ref, a.Azure, func() bool { return a.allowsAdmin(ref.ID) }, options)
}

func (a *App) allowsAdmin(id model.ID) bool {
	_, agreed := a.adminAllowed.Load(id.Key())
	return agreed || slices.ContainsFunc(a.Store.Snapshot().Clusters, func(c *model.Cluster) bool {
		return c.ID.Is(id) && c.Spec != nil && c.Spec.AdminCredential
	})
}

// reconnect reaches a job's clusters as its plan did. Starting the job was the consent to any admin key.
func (a *App) reconnect(plan *ops.Plan) {
	for _, ref := range plan.Clusters {
		if ref.Direct() {
			a.Connect(ref.ID, true)
		}
	}
}
