package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// accessIn lists viewing first, then what the jobs take. Each action names only what it adds to those before it.
func accessIn(cluster *model.Cluster, jobs ops.Definitions) (actions []ops.Access) {
	wanted := []ops.Access{
		{Action: "view", Role: "viewer", Permissions: slices.Concat(ops.Allow("", "nodes", "get"), drain.WatchPermissions)},
		{Action: "view", Permissions: ops.Allow("karpenter.sh", "nodeclaims", "list", "watch"), For: func(pool model.PoolRef) bool { return pool.Kind.Has(model.NodeClaims) }},
		{Action: "see events, volumes, goals and others' jobs", Role: "viewer", Permissions: slices.Concat(
			ops.Allow("", "events", "list"), ops.Allow("", "persistentvolumes", "list"), ops.Allow("storage.k8s.io", "volumeattachments", "list", "watch"),
			ops.Allow("coordination.k8s.io", "leases", "list", "watch"), ops.Allow("", "configmaps", "get", "list", "watch"))},
	}
	for _, job := range jobs {
		wanted = append(wanted, job.Access...)
	}
	pools := []model.PoolRef{{}} // stands for the pools that are not in view
	for _, pool := range cluster.Pools {
		pools = append(pools, pool.PoolRef)
	}
	named := map[model.Permission]bool{}
	for _, access := range wanted {
		for _, permission := range access.Permissions {
			if named[permission] || !access.Applies(pools) {
				continue
			}
			at := slices.IndexFunc(actions, func(a ops.Access) bool { return a.Action == access.Action })
			if at < 0 {
				at, actions = len(actions), append(actions, ops.Access{Action: access.Action, Role: access.Role})
			}
			named[permission], actions[at].Permissions = true, append(actions[at].Permissions, permission)
		}
	}
	return actions
}

func (c *checks) kubernetes(ctx context.Context, a *app.App, view *model.Cluster) {
	name := "context " + view.Context
	var user string
	cluster, err := a.Engine.Env().Cluster(view.ClusterRef)
	if err == nil {
		user, err = cluster.Identity(ctx)
	}
	if err != nil {
		c.fault(Failure, name, err)
		return
	}
	c.add(OK, name, user+" at "+view.Server, "")
	c.permissions(ctx, cluster, view, a.Engine.Definitions())
}

func (c *checks) permissions(ctx context.Context, cluster ops.Cluster, view *model.Cluster, jobs ops.Definitions) {
	name := "permissions in " + view.Name
	var allowed []string
	for i, action := range accessIn(view, jobs) {
		lacking, err := cluster.Lacks(ctx, action.Permissions...)
		if err != nil {
			c.fault(Warning, name, err)
			return
		}
		if len(lacking) == 0 {
			allowed = append(allowed, action.Action)
			continue
		}
		result := Warning
		if i == 0 {
			result = Failure
		}
		c.add(result, name, "to "+action.Action+", the user needs: "+ops.JoinPermissions(lacking),
			fmt.Sprintf("have an administrator run `kubectl --context %s apply -f examples/rbac/%s.yaml`, and bind its roles to the user", view.Context, action.Role))
	}
	if len(allowed) > 0 {
		c.add(OK, name, strings.Join(allowed, "; "), "")
	}
}
