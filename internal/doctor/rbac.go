package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// action is something that a user does, with what it takes in the cluster.
type action struct {
	name  string
	role  string // the file under examples/rbac that grants it
	needs []model.Permission
}

func allow(group, resource string, verbs ...string) []model.Permission {
	var permissions []model.Permission
	for _, verb := range verbs {
		permissions = append(permissions, model.Permission{Verb: verb, Group: group, Resource: resource})
	}
	return permissions
}

// actionsIn lists viewing first. Each later action names only what it adds to those before it.
func actionsIn(cluster *model.Cluster) []action {
	has := func(wanted func(*model.Pool) bool) bool { return slices.ContainsFunc(cluster.Pools, wanted) }
	view := slices.Concat(allow("", "nodes", "get", "list", "watch"), allow("", "pods", "list", "watch"), allow("policy", "poddisruptionbudgets", "list", "watch"))
	resize := slices.Concat(allow("", "nodes", "delete"), allow("coordination.k8s.io", "leases", "get", "create", "update", "delete"),
		allow("", "configmaps", "create", "update"), allow("apps", "daemonsets", "list"))
	if has(func(pool *model.Pool) bool { return pool.Kind.Has(model.NodeClaims) }) {
		view = append(view, allow("karpenter.sh", "nodeclaims", "list", "watch")...)
		resize = slices.Concat(resize, allow("karpenter.sh", "nodeclaims", "delete"), allow("karpenter.sh", "nodepools", "get"))
	}
	actions := []action{
		{"view", "viewer", view},
		{"see events, volumes, goals and others' jobs", "viewer", slices.Concat(
			allow("", "events", "list"), allow("", "persistentvolumes", "list"), allow("storage.k8s.io", "volumeattachments", "list", "watch"),
			allow("coordination.k8s.io", "leases", "list", "watch"), allow("", "configmaps", "get", "list", "watch"))},
		{"cordon", "operator", allow("", "nodes", "patch")},
		{"drain", "operator", allow("", "pods/eviction", "create")},
		{"bypass budgets", "operator", allow("", "pods", "delete")},
		{"add, remove and upgrade", "operator", resize},
	}
	if has(func(pool *model.Pool) bool { return pool.Kind.Has(model.GrowsByVM) }) {
		tokens := allow("", "secrets", "get", "create", "delete")
		for i := range tokens {
			tokens[i].Namespace = "kube-system"
		}
		actions = append(actions, action{"join standalone VMs", "join", tokens})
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
	c.permissions(ctx, cluster, view)
}

func (c *checks) permissions(ctx context.Context, cluster ops.Cluster, view *model.Cluster) {
	name := "permissions in " + view.Name
	var allowed []string
	for i, action := range actionsIn(view) {
		lacking, err := cluster.Lacks(ctx, action.needs...)
		if err != nil {
			c.fault(Warning, name, err)
			return
		}
		if len(lacking) == 0 {
			allowed = append(allowed, action.name)
			continue
		}
		result := Warning
		if i == 0 {
			result = Failure
		}
		var names []string
		for _, permission := range lacking {
			names = append(names, permission.String())
		}
		c.add(result, name, "to "+action.name+", the user needs: "+strings.Join(names, ", "),
			fmt.Sprintf("have an administrator run `kubectl --context %s apply -f examples/rbac/%s.yaml`, and bind its roles to the user", view.Context, action.role))
	}
	if len(allowed) > 0 {
		c.add(OK, name, strings.Join(allowed, "; "), "")
	}
}
