package doctor

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/internal/testing/docpage"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

var update = flag.Bool("update", false, "rewrite docs/permissions.md")

func TestPermissionsPageIsCurrent(t *testing.T) {
	cluster, scopes := everyKindOfPool()
	var kubernetes, azure needs
	for _, access := range append(viewAccess(), ops.JournalAccess) {
		kubernetes.add(accessRow(access, cluster))
	}
	for _, job := range app.Jobs(config.Default()) {
		allowed := *cluster
		allowed.Pools = slices.DeleteFunc(slices.Clone(cluster.Pools), func(pool *model.Pool) bool { return job.Needs != 0 && !pool.Kind.Has(job.Needs) })
		for _, access := range job.Access {
			if access.Applies(model.Map(allowed.Pools, func(pool *model.Pool) model.PoolRef { return pool.PoolRef })) {
				kubernetes.add(accessRow(access, cluster), string(job.Kind))
			}
		}
		if job.Grants == nil {
			continue
		}
		for _, grant := range job.Grants(&allowed) {
			azure.add(grantRow(grant, scopes[grant.Scope]), string(job.Kind))
		}
	}

	page := docpage.New(t, "permissions.md", "Permissions")
	page.Text("`fleettui doctor` checks these. A row with no jobs is needed for the views, or by every job. [access.md](access.md) says how to grant them.")
	page.Text("## Kubernetes")
	page.Table(kubernetes.rows(), "To", "Needs", "For pools", "In examples/rbac", "Jobs")
	page.Text("## Azure")
	page.Table(azure.rows(), "To", "Needs", "On", "In examples/roles", "Jobs")
	page.Text("## Azure roles")
	page.Table(roleRows(t), "File", "Role", "Allows")
	page.Check(*update)
}

// everyKindOfPool is a cluster with a pool of each kind, which is named after it, and the words for its scopes.
func everyKindOfPool() (*model.Cluster, map[model.ID]string) {
	id := model.GroupID("s", "clusters") + "/providers/Microsoft.ContainerService/managedClusters/c"
	group := model.GroupID("s", "pool")
	scaleSet := group + "/providers/Microsoft.Compute/virtualMachineScaleSets/set"
	cluster := &model.Cluster{ClusterRef: model.ClusterRef{ID: id}, AKS: &model.AKSCluster{ID: id, NodeResourceGroup: "nodes"}}
	for _, kind := range model.PoolKinds() {
		ref := model.PoolRef{Name: "of kind " + docpage.Code(kind), Kind: kind, Group: group, ScaleSet: scaleSet}
		if kind.Has(model.Declared) {
			ref.Spec = &model.PoolSpec{Group: group, ScaleSet: scaleSet}
		}
		cluster.Pools = append(cluster.Pools, &model.Pool{PoolRef: ref})
	}
	return cluster, map[model.ID]string{
		id: "The cluster", cluster.AKS.NodeGroup(): "The node resource group", group: "The pool's resource group", scaleSet: "The scale set",
	}
}

func accessRow(access ops.Access, cluster *model.Cluster) [4]string {
	var kinds []model.PoolKind
	for _, pool := range cluster.Pools {
		if access.Applies([]model.PoolRef{pool.PoolRef}) {
			kinds = append(kinds, pool.Kind)
		}
	}
	pools := "all"
	if len(kinds) < len(cluster.Pools) {
		pools = docpage.Code(kinds...)
	}
	return [4]string{access.Action, docpage.Code(model.Map(access.Permissions, model.Permission.String)...), pools, access.Role + ".yaml"}
}

func grantRow(grant ops.Grant, scope string) [4]string {
	files := model.Map(grant.Roles, func(role ops.AzureRole) string { return role.File })
	return [4]string{grant.Action, docpage.Code(grant.Actions...), scope, strings.Join(files, " and ")}
}

// needs lists each row once, with the jobs that have it.
type needs struct {
	order [][4]string
	jobs  map[[4]string][]string
}

func (n *needs) add(row [4]string, jobs ...string) {
	if n.jobs == nil {
		n.jobs = map[[4]string][]string{}
	}
	if _, listed := n.jobs[row]; !listed {
		n.order = append(n.order, row)
	}
	n.jobs[row] = slices.Compact(append(n.jobs[row], jobs...))
}

func (n *needs) rows() [][]string {
	return model.Map(n.order, func(row [4]string) []string { return append(row[:], docpage.Code(n.jobs[row]...)) })
}

func roleRows(t *testing.T) (rows [][]string) {
	paths, _ := filepath.Glob("../../examples/roles/*.json") // the pattern is well formed
	for _, path := range paths {
		var role struct{ Name, Description string }
		data, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(data, &role)
		}
		if err != nil {
			t.Fatal(err)
		}
		file := filepath.Base(path)
		rows = append(rows, []string{"[" + file + "](../examples/roles/" + file + ")", role.Name, role.Description})
	}
	return rows
}
