package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// viewAccess is what the views take.
func viewAccess() []ops.Access {
	return []ops.Access{
		{Action: "view", Role: "viewer", Permissions: slices.Concat(ops.Allow("", "nodes", "get"), drain.WatchAccess.Permissions)},
		{Action: "view", Role: "viewer", Permissions: ops.Allow("karpenter.sh", "nodeclaims", "list", "watch"), For: func(pool model.PoolRef) bool { return pool.Kind.Has(model.NodeClaims) }},
		{Action: "see events, volumes, goals and others' jobs", Role: "viewer", Permissions: slices.Concat(
			ops.Allow("", "events", "list"), ops.Allow("", "persistentvolumes", "list"), ops.Allow("storage.k8s.io", "volumeattachments", "list", "watch"),
			ops.Allow("coordination.k8s.io", "leases", "list", "watch"), ops.Allow("", "configmaps", "get", "list", "watch"))},
		{
			Action: "see the autoscaler's back-off", Role: "viewer", For: func(pool model.PoolRef) bool { return pool.Kind.Has(model.GrowsByCount) },
			Permissions: []model.Permission{{Verb: "list", Resource: "configmaps", Namespace: "kube-system"}, {Verb: "watch", Resource: "configmaps", Namespace: "kube-system"}},
		},
	}
}

// accessIn lists viewing first, then what the jobs take. Each action names only what it adds to those before it.
func accessIn(cluster *model.Cluster, jobs ops.Definitions) (actions []ops.Access) {
	wanted := viewAccess()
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
	return append(actions, ops.JournalAccess) // whole, since it may add nothing to the others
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
	permitted := c.permissions(ctx, cluster, view, a.Engine.Definitions())
	var writes checks
	if a.Engine.CheckWritable([]model.ClusterRef{view.ClusterRef}) != nil {
		writes.add(OK, "writes in "+view.Name, "not tried in read-only mode, so an admission policy may refuse what RBAC allows", "")
	} else {
		permitted = writes.writes(ctx, cluster, view, permitted)
	}
	if len(permitted) > 0 {
		c.add(OK, "permissions in "+view.Name, strings.Join(permitted, "; "), "")
	}
	*c = append(*c, writes...)
}

// permissions reports the actions that RBAC forbids, and returns the others.
func (c *checks) permissions(ctx context.Context, cluster ops.Cluster, view *model.Cluster, jobs ops.Definitions) (permitted []string) {
	name, actions := "permissions in "+view.Name, accessIn(view, jobs)
	missing, errs := make([][]ops.Finding, len(actions)), make([]error, len(actions))
	var asking sync.WaitGroup
	for i, action := range actions {
		asking.Go(func() { missing[i], errs[i] = ops.MissingAccess(ctx, cluster, action) })
	}
	asking.Wait()
	if err := cmp.Or(errs...); err != nil {
		c.fault(Warning, name, err)
		return nil
	}
	for i, action := range actions {
		result := Warning
		if i == 0 {
			result = Failure
		}
		for _, finding := range missing[i] {
			c.add(result, name, finding.Problem, finding.Remedy)
		}
		if len(missing[i]) == 0 {
			permitted = append(permitted, action.Action)
		}
	}
	return permitted
}
