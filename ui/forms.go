package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/jobs/syncjob"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/rollout"
	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/form"
)

// A field left empty takes the job's own default, so a form and its command cannot disagree.

type (
	machineForm func(machines []string) *dialog.Change
	poolForm    func(pool *model.Pool) *dialog.Change
)

func machineChange[R ops.Request](verb string, names []string, request *R, fields ...*form.Field) *dialog.Change {
	if len(names) == 1 {
		return dialog.NewChange(verb+" "+names[0], request, fields...)
	}
	return dialog.NewChange(verb+" "+model.Count(len(names), "machine"), request, fields...).Note("%s", model.List(names, 4))
}

func cordonForm(machines []string) *dialog.Change {
	return machineChange("Cordon", machines, &cordon.Request{Machines: machines})
}

func uncordonForm(machines []string) *dialog.Change {
	return machineChange("Uncordon", machines, &cordon.UncordonRequest{Machines: machines})
}

// abandonedForm takes no machines to mean all of them.
func abandonedForm(machines []string) *dialog.Change {
	return dialog.NewChange("Clear the marks of jobs that are gone", &cordon.UncordonRequest{Machines: machines, Abandoned: true})
}

func drainForm(machines []string) *dialog.Change {
	request := &drainjob.Request{Machines: machines}
	return machineChange("Drain", machines, request, drainFields(ops.KindDrain, &request.Drain, false, len(machines) > 1)...)
}

func deleteForm(machines []string) *dialog.Change {
	request := &deletejob.Request{Machines: machines}
	return machineChange("Delete", machines, request, drainFields(ops.KindDelete, &request.Drain, false, len(machines) > 1)...)
}

func replaceForm(machines []string) *dialog.Change {
	request := &upgrade.ReplaceRequest{Machines: machines}
	return machineChange("Replace", machines, request, slices.Concat(rolloutFields(&request.Rollout), drainFields(ops.KindReplace, &request.Drain, true, false))...)
}

func poolNote(pool *model.Pool) string {
	has := model.Count(pool.Count, "machine")
	switch {
	case pool.CountUnknown:
		has = "not been counted"
	case !pool.ReadyUnknown:
		has += fmt.Sprintf(", %d ready", pool.Ready)
	}
	return fmt.Sprintf("%s has %s; %s, run by %s.", pool.Name, has, pool.Kind, pool.Owner)
}

func createForm(pool *model.Pool) *dialog.Change {
	request := &resize.CreateRequest{Pool: pool.String(), Count: 1}
	count := form.Number("How many", &request.Count).Flag("count").Required().
		Help("The number of machines to add. The plan says whether quota and addresses allow it.")
	return dialog.NewChange("Add machines to "+pool.String(), request, append([]*form.Field{count}, growFields(pool, &request.Grow, false)...)...).Note("%s", poolNote(pool))
}

func scaleForm(pool *model.Pool) *dialog.Change {
	request := &resize.ScaleRequest{Pool: pool.String()}
	if pool.DesiredKnown() {
		request.To = new(pool.Desired)
	}
	fields := []*form.Field{
		form.OptionalNumber("To", &request.To).Flag("to").Required().Help("The number of machines that the pool should have."),
		form.Text("Remove first", &request.DeletePolicy).Flag("delete-policy").Default("oldest").Suggest("oldest", "newest", "random").Rare(true).
			Help("Which healthy machines go when scaling in. Failed, unready and outdated ones always go first."),
	}
	fields = slices.Concat(fields, growFields(pool, &request.Grow, true), drainFields(ops.KindScale, &request.Drain, true, false))
	return dialog.NewChange("Scale "+pool.String(), request, fields...).Note("%s", poolNote(pool))
}

func repairForm(pool *model.Pool) *dialog.Change {
	request := &repair.Request{Pool: pool.String()}
	fields := []*form.Field{
		form.OptionalDuration("Unhealthy for", &request.UnhealthyFor).Flag("unhealthy-for").Default(model.Short(repair.DefaultUnhealthyFor)).
			Help("Replace machines that have been unhealthy at least this long."),
		form.Toggle("Keep watching", &request.Watch).Flag("watch").Rare(true).Help("Go on repairing until the job is cancelled."),
		form.List("Conditions", &request.Conditions).Flag("condition").Default("the usual ones").Rare(true).
			Help("The node conditions that count as unhealthy, in place of those that the plan lists."),
		form.Text("Most unhealthy", &request.MaxUnhealthy).Flag("max-unhealthy").Default(string(repair.DefaultMaxUnhealthy)).Rare(true).
			Help("Refuse when more of the pool than this is unhealthy: a number or a percentage."),
		form.OptionalDuration("Time left to AKS", &request.AKSGrace).Flag("aks-grace").Default(model.Short(repair.DefaultAKSGrace)).Rare(true).
			Help("How long AKS's own auto-repair may try first."),
	}
	fields = slices.Concat(fields, rolloutFields(&request.Rollout), drainFields(ops.KindRepair, &request.Drain, true, false))
	return dialog.NewChange("Repair "+pool.String(), request, fields...).Note("%s", poolNote(pool))
}

func syncForm(pool *model.Pool) *dialog.Change {
	return dialog.NewChange("Sync "+pool.String(), &syncjob.Request{Pool: pool.String()})
}

// upgradeForm takes no pools to mean all of them.
func upgradeForm(pools []*model.Pool) *dialog.Change {
	request := &upgrade.Request{All: len(pools) == 0}
	clusters, outdated := map[string]bool{}, 0
	for _, pool := range pools {
		request.Pools = append(request.Pools, pool.String())
		clusters[pool.Cluster.Name], outdated = true, outdated+pool.Outdated
	}
	oneCluster := len(clusters) == 1
	fields := slices.Concat(rolloutFields(&request.Rollout), []*form.Field{
		form.Text("Stages", &request.Stages).Flag("stages").Suggest("1,rest", "1,3,rest").Rare(oneCluster).
			Help("Group the clusters, as in 1,3,rest. A stage starts when the one before it has succeeded."),
		form.Toggle("Approve each stage", &request.Approve).Flag("approve").Rare(oneCluster).Help("Wait for your word between stages."),
		form.Duration("Soak between stages", &request.Soak).Flag("soak").Rare(true).Help("Wait this long after each stage."),
		form.Text("Image", &request.Image).Flag("image").Default("the pool's goal").Rare(true).
			Help("A version or a whole image. Pools that AKS rolls always take its latest."),
		form.Text("Kubernetes version", &request.Version).Flag("kubernetes-version").Default("unchanged").Rare(true).
			Help("Move the nodes to this version too."),
		form.Toggle("Roll back", &request.Rollback).Flag("rollback").Rare(true).Help("Return to the goal before the last upgrade."),
		form.Toggle("Allow shrink", &request.AllowShrink).Flag("allow-shrink").Rare(true).Help("Let a pool that has more machines than its count end at that count."),
	}, drainFields(ops.KindUpgrade, &request.Drain, true, false))
	switch len(pools) {
	case 0:
		return dialog.NewChange("Upgrade every pool", request, fields...)
	case 1:
		pool := pools[0]
		c := dialog.NewChange("Upgrade "+pool.String(), request, fields...).Note("%s", poolNote(pool))
		if pool.Latest != "" {
			c.Note("%d out of date; the latest image is %s.", outdated, pool.Latest.Short())
		}
		return c
	}
	title := fmt.Sprintf("Upgrade %s in %s", model.Count(len(pools), "pool"), model.Count(len(clusters), "cluster"))
	return dialog.NewChange(title, request, fields...).Note("%s", model.List(request.Pools, 6))
}

func sweepForm(request *sweep.Request, note string) *dialog.Change {
	picked := len(request.Only) > 0
	return dialog.NewChange("Sweep orphans", request,
		form.List("Kinds", &request.Kinds).Flag("kinds").Default("nic").Suggest("nic", "nic, disk, ip", "nic, disk, ip, vm, node").Rare(picked).
			Help("Any of nic, disk, ip, vm and node. Only what is proven to be an orphan is deleted."),
		form.List("Clusters", &request.Clusters).Flag("cluster").Default("all").Rare(picked).Help("Clear this to sweep every cluster."),
		form.OptionalDuration("Older than", &request.MinAge).Flag("min-age").Default(model.Short(sweep.DefaultMinAge)).
			Help("Younger resources may belong to a create that is still under way."),
		form.Number("Most to delete", &request.MaxDelete).Flag("max-delete").Default("a tenth of the VMs").Rare(true).
			Help("Limits targets of every kind, in place of the limit on VMs."),
		form.Duration("Repeat every", &request.Every).Flag("every").Default("once").Rare(true).
			Help("Sweep again and again, until the job is cancelled."),
		localDataField(&request.DeleteLocalData),
	).Note("%s", note)
}

func drainFields(kind ops.Kind, o *drain.Options, rare, several bool) []*form.Field {
	fields := []*form.Field{
		form.Toggle("Delete emptyDir data", &o.DeleteEmptyDirData).Flag("delete-emptydir-data").Rare(rare).
			Help("Evict pods with emptyDir volumes too. Their data is lost."),
		form.Toggle("Evict bare pods", &o.Force).Flag("force").Rare(rare).Help("Evict pods that have no controller too. Nothing recreates them."),
		form.Number("Drain at once", &o.MaxDraining).Flag("max-draining").Default(draw.When(several, fmt.Sprint(drain.DefaultMaxDraining))).Rare(!several).
			Help("How many machines may drain at the same time."),
		form.Toggle("Wait on budgets", &o.WaitBlocked).Flag("wait-blocked").Rare(true).
			Help("Start even though a disruption budget cannot pass now, and wait for it."),
		form.Timeout("Drain timeout", &o.Timeout, ops.NoLimit).Flag(ops.FlagName(kind, "drain-timeout")).Default(model.Short(drain.DefaultTimeout)).Rare(true).
			Help("The limit on the drain of each machine, or 0 for none."),
		form.OptionalNumber("Grace period", &o.GracePeriod).Flag("grace-period").Default("each pod's own").Rare(true).
			Help("The seconds that each pod gets to stop."),
		form.Text("Only these pods", &o.PodSelector).Flag("pod-selector").Default("all").Rare(true).Help("A label selector, such as app=web."),
		form.Toggle("Bypass all budgets", &o.DisableEviction).Flag("disable-eviction").Rare(true).
			Help("Delete pods instead of evicting them. Services may go down."),
		form.Number("Volume pods at once", &o.MaxVolumePods).Flag("max-volume-pods").Default(fmt.Sprint(drain.DefaultMaxVolumePods)).Rare(true).
			Help("How many pods with single-attach volumes move at the same time."),
		form.Duration("Detach timeout", &o.DetachTimeout).Flag("detach-timeout").Default(model.Short(drain.DefaultDetachTimeout)).Rare(true).
			Help("A volume that is still attached after this fails the drain."),
		form.Duration("Reattach timeout", &o.ReattachTimeout).Flag("reattach-timeout").Default(model.Short(drain.DefaultReattachTimeout)).Rare(true).
			Help("How long to wait for a volume to attach elsewhere."),
	}
	if kind != ops.KindDrain {
		fields = append(fields, localDataField(&o.DeleteLocalData))
	}
	return fields
}

func localDataField(into *bool) *form.Field {
	return form.Toggle("Delete local volumes", into).Flag("delete-local-data").Rare(true).
		Help("Take machines that have PersistentVolumes pinned to them too. That data is lost.")
}

func resumeFailedField(into *bool) *form.Field {
	return form.Toggle("Resume failed upgrade", into).Flag("resume-failed-upgrade").Rare(true).
		Help("Any write to a Failed or Canceled AKS pool resumes its upgrade. This allows it.")
}

func rolloutFields(o *rollout.Options) []*form.Field {
	return []*form.Field{
		form.Text("Max surge", &o.MaxSurge).Flag("max-surge").Default(string(rollout.DefaultSurge)).
			Help("Extra machines while it rolls: a number or a percentage. More is faster, and takes quota."),
		form.Text("Max unavailable", &o.MaxUnavailable).Flag("max-unavailable").Default(string(rollout.DefaultUnavailable)).
			Help("How far the pool may fall below its count: a number or a percentage."),
		form.OptionalNumber("Canary", &o.Canary).Flag("canary").Default(fmt.Sprint(rollout.DefaultCanary)).Rare(true).
			Help("How many new machines must pass before the rest start."),
		form.OptionalDuration("Ready for", &o.MinReady).Flag("min-ready").Default(model.Short(rollout.DefaultMinReady)).Rare(true).
			Help("How long a new node must stay Ready to pass."),
		form.Toggle("Only in a window", &o.InWindow).Flag("in-window").Rare(true).Help("Start no replacement outside a maintenance window."),
		form.OptionalNumber("Failures allowed", &o.MaxFailures).Flag("max-failures").Default(fmt.Sprint(rollout.DefaultMaxFailures)).Rare(true).
			Help("The job stops after more failed machines than this."),
		form.Duration("Progress deadline", &o.ProgressDeadline).Flag("progress-deadline").Default(model.Short(rollout.DefaultProgressDeadline)).Rare(true).
			Help("The job stops after this long with no progress."),
		form.Duration("Join timeout", &o.JoinTimeout).Flag("join-timeout").Default(model.Short(grow.DefaultJoinTimeout)).Rare(true).
			Help("A new machine that has not joined by then is cleaned up."),
		form.Toggle("Recreate", &o.Recreate).Flag("recreate").Rare(true).Help("Remove the old machines first. The pool is down meanwhile."),
		resumeFailedField(&o.ResumeFailed),
	}
}

// growFields asks for offerings only where the pool's kind lets us choose them.
func growFields(pool *model.Pool, o *grow.Options, rare bool) []*form.Field {
	var fields []*form.Field
	if !pool.Kind.Has(model.GrowsByCount) {
		var template model.Template
		if pool.Spec != nil {
			template = pool.Spec.Template
		}
		own := func(values []string) string { return cmp.Or(strings.Join(values, ", "), "the pool's own") }
		fields = []*form.Field{
			form.List("Sizes", &o.Sizes).Flag("size").Default(own(template.Sizes)).Rare(rare).
				Help("In order of preference. When one is out of stock, the shortfall moves to the next."),
			form.List("Zones", &o.Zones).Flag("zone").Default(own(template.Zones)).Rare(rare).
				Help("Machines spread evenly, and leave out a zone that is out of stock."),
			form.List("Regions", &o.Regions).Flag("region").Default("the pool's own").Rare(true).Help("In order of preference."),
			form.Toggle("Spot", &o.Spot).Flag("spot").Rare(true).Help("Spot machines cost less, and Azure may take them back."),
			form.Toggle("Else on-demand", &o.OnDemand).Flag("on-demand").Rare(true).Help("Fall back to on-demand when there is no spot capacity."),
		}
	}
	autoscaled := pool.Agent != nil && pool.Agent.Autoscaled
	return append(fields,
		form.Toggle("Raise the minimum", &o.RaiseMinimum).Flag("raise-min").Rare(!autoscaled).
			Help("An autoscaled pool grows only by raising its minimum."),
		form.Toggle("Take what fits", &o.Partial).Flag("partial").Rare(true).Help("If quota or addresses allow fewer, make that many."),
		form.Duration("Keep trying for", &o.KeepTrying).Flag("keep-trying").Rare(true).Help("Go on asking for scarce capacity for this long."),
		form.Duration("Join timeout", &o.JoinTimeout).Flag("join-timeout").Default(model.Short(grow.DefaultJoinTimeout)).Rare(true).
			Help("A machine that has not joined by then is cleaned up."),
		resumeFailedField(&o.ResumeFailed),
	)
}
