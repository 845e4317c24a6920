package actions

import (
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
)

// clustersMeant are the named or the selected clusters, and none if any name or row is something else.
func clustersMeant(c Console, names []string) (clusters []*model.Cluster, on page.Selection) {
	fleet := c.World().Fleet
	if len(names) == 0 {
		on = selected(c)
	}
	for _, row := range inStageOrder(c, on) {
		switch row.Value.(type) {
		case *model.Cluster, *diagnose.Versions:
		default:
			if row.Problem == nil || row.Problem.Kind != diagnose.ProblemVersion || row.Problem.Pool != "" {
				return nil, on
			}
		}
		names = append(names, row.Cluster+"/")
	}
	for _, name := range names {
		_, cluster, _ := fleet.FindPoolOrCluster(name) // the form for pools reports a name that is neither
		if cluster == nil {
			return nil, on
		}
		clusters = model.AppendNew(clusters, cluster)
	}
	return clusters, on
}

// upgradeClusters makes the form for whole clusters. With no version, it rolls their pools to the latest images.
func upgradeClusters(c Console, job ops.Definition, request upgrade.Request, clusters []*model.Cluster, on page.Selection) *dialog.Change {
	var pools []*model.Pool
	var offered, notes []string
	next := ""
	request.Pools = nil
	for _, cluster := range clusters {
		v := diagnose.VersionsOf(c.World().Fleet.Snapshot, cluster)
		request.Pools, pools = append(request.Pools, cluster.Name+"/"), append(pools, cluster.Pools...)
		offered = model.AppendNew(offered, model.Map(v.Available, func(u model.Upgrade) string { return u.Version })...)
		if version := v.Next(); version != "" && (next == "" || model.AtLeast(next, version)) {
			next = version
		}
		notes = append(notes, cluster.Name+draw.When(v.Version != "", " runs "+v.Version))
	}
	slices.SortFunc(offered, model.CompareVersions)
	// In the fleet view the key rolls images while some are out of date. A control plane cannot go back, so it is the default only where versions are the subject.
	aboutVersions := len(on.Rows) > 0 && !slices.ContainsFunc(on.Rows, func(row page.Subject) bool { _, plain := row.Value.(*model.Cluster); return plain })
	if request.Version == "" && !request.Rollback && request.Image == "" && (aboutVersions || !slices.ContainsFunc(pools, views.IsBehind)) {
		request.Version = next
	}
	draft := job.Draft(request, pools...)
	for i := range draft.Options {
		switch o := &draft.Options[i]; o.Name {
		case "kubernetes-version":
			o.Row, o.Common, o.Suggest = 1, true, offered
			o.Hint = "Move the control plane, then the pools. Empty rolls only images."
		case "control-plane-only":
			o.Row, o.Common, o.Label = 2, true, "Control plane only"
		}
	}
	taken, left := upgradable(c, pools)
	asked := draft.Request
	draft.Request = func() ops.Request {
		request := asked().(upgrade.Request)
		if images := imagePools(clusters, taken); request.Version == "" && !request.ControlPlaneOnly && len(images) > 0 {
			request.Pools = images
		}
		return request
	}
	title := "Upgrade cluster " + clusters[0].Name
	if len(clusters) > 1 {
		title = fmt.Sprintf("Upgrade %d clusters", len(clusters))
	}
	return dialog.NewChange(title, draft, on).Note(model.List(notes, 4) + draw.When(len(offered) > 0, "; AKS offers "+model.List(offered, 4)) + ".").LeavingOut(left)
}

// imagePools names each cluster's pools that can be upgraded and are out of date, else all that can be.
func imagePools(clusters []*model.Cluster, upgradable []*model.Pool) (names []string) {
	for _, cluster := range clusters {
		pools := slices.DeleteFunc(slices.Clone(cluster.Pools), func(p *model.Pool) bool { return !slices.Contains(upgradable, p) })
		if slices.ContainsFunc(pools, views.IsBehind) {
			pools = slices.DeleteFunc(pools, func(p *model.Pool) bool { return !views.IsBehind(p) })
		}
		for _, pool := range pools {
			names = append(names, pool.String())
		}
	}
	return names
}
