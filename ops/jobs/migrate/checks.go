package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// AKS's limits.
const (
	fewestPods, mostPods = 10, 250
	mostNodes, mostPools = 1000, 100
	longestWindowsName   = 6

	systemNodes, systemVCPUs, systemMemoryGB, systemPods = 2, 4, 4, 30
)

// checkOld refuses a pool that cannot be copied or emptied as it stands.
func (p *planner) checkOld(ctx context.Context) (err error) {
	if p.aks, err = p.ReadAKS(ctx); err != nil {
		return err
	}
	p.plan.Locks = append(p.plan.Locks, p.From, p.To)
	switch old := &p.Old; {
	case p.aks.Stopped:
		return ops.Refuse("cluster "+p.From.Cluster.Name, "it is stopped", "start it with az aks start")
	case !model.Settled(p.aks.State):
		return ops.Refuse("cluster "+p.From.Cluster.Name, "AKS is busy with it: "+p.aks.State, "wait for that operation to end")
	case old.Mode != model.ModeSystem && old.Mode != model.ModeUser:
		return ops.Refuse(p.Subject(), "its mode is "+old.Mode+", and only System and User pools can be moved", "")
	case old.ScaleProfiles > 1:
		return ops.Refuse(p.Subject(), "it scales several sizes separately, and a copy has one", "leave it one scale profile with az aks nodepool manual-scale or auto-scale")
	case old.Deallocates && slices.ContainsFunc(p.Seen.State.VMs, (*model.VM).Off):
		return ops.Refuse(p.Subject(), "it has machines that its scale-down mode has deallocated, which its count leaves out", "remove them first with fleettui delete")
	case p.Record.Limits != nil || p.Unfinished() != nil && p.Unfinished().Most > p.Unfinished().Fewest:
		return ops.Refuse(p.Subject(), fmt.Sprintf("job %s has not finished with it, so its count or its autoscaler's limits may not be its own", p.Record.Job),
			"resume or cancel that job, or run the same upgrade again")
	}
	if err := p.CheckIdle(ctx); err != nil {
		return err
	}
	return p.CheckResume(p.request.Rollout.ResumeFailed)
}

func (p *planner) checkName(context.Context) error {
	subject := "pool " + p.To.String()
	for _, other := range p.aks.Pools {
		job := other.Tags.Get(model.TagMigration)
		unfinished := strings.EqualFold(other.Tags.Get(model.TagMigratedFrom), p.From.Name)
		switch taken := strings.EqualFold(other.Name, p.To.Name); {
		case taken && unfinished:
			return ops.Refuse(subject, "it exists already: job "+job+" made it from this pool", "resume or cancel that job, or choose another name with --to")
		case taken:
			return ops.Refuse(subject, "it exists already, and migrate only moves to a pool that it creates", "choose another name with --to")
		case unfinished && slices.ContainsFunc(p.Seen.Machines, func(m *model.Machine) bool { return slices.Contains(m.Node.MarkingJobs(), job) }):
			return ops.Refuse(p.Subject(), fmt.Sprintf("job %s is part-way through moving it to %s", job, other.Name),
				"resume or cancel that job; if its journal is lost, lift its cordons and taints with fleettui uncordon --abandoned")
		case unfinished:
			p.plan.Warn(p.Subject(), fmt.Sprintf("job %s made pool %s from it, and may have left it smaller, or with its autoscaler off", job, other.Name), "")
		}
	}
	if cluster := p.Env.Fleet.Snapshot().Cluster(p.From.Cluster.Name); cluster != nil {
		// The two would share one Lease and one goal record.
		if at := slices.IndexFunc(cluster.Pools, func(pool *model.Pool) bool {
			return !pool.Kind.Has(model.RolledByAKS) && strings.EqualFold(pool.Name, p.To.Name)
		}); at >= 0 {
			return ops.Refuse(subject, fmt.Sprintf("a pool of kind %s has that name", cluster.Pools[at].Kind), "choose another name with --to")
		}
	}
	switch {
	case isWindows(&p.Old) && len(p.To.Name) > longestWindowsName:
		p.plan.Block(subject, fmt.Sprintf("the name of a Windows pool has at most %d characters", longestWindowsName), "choose a shorter one with --to")
	case len(p.aks.Pools) >= mostPools:
		p.plan.Block("cluster "+p.From.Cluster.Name, fmt.Sprintf("it has the %d pools that AKS allows", mostPools), "delete one first")
	}
	return nil
}

// checkNew applies AKS's rules to the new pool, and the limits of its size.
func (p *planner) checkNew(context.Context) error {
	fresh, size, subject := &p.New, p.newSize, "size "+p.newSize.Name
	if from := p.oldArch(); from != "" && size.Arch != "" && from != size.Arch {
		p.plan.Block(subject, fmt.Sprintf("its CPU architecture is %s and the old pool's is %s, and nothing shows whether the pods' images run on it", size.Arch, from),
			"choose a size of the same architecture, or add the pool with az aks nodepool add and move the workloads one by one")
	}
	if room, known := size.EphemeralOSGB.Get(); fresh.EphemeralOS && !known {
		p.plan.Warn(subject, "not checked: whether it holds the pool's ephemeral OS disk, since Azure does not say", "")
	} else if lacksDiskRoom(fresh, size) {
		p.plan.Block(subject, fmt.Sprintf("the pool's ephemeral OS disk of %d GiB does not fit: it has room for %d GiB", fresh.OSDiskGB, room),
			"choose a size with a larger local disk; most have a d in their name")
	}
	if missing := slices.DeleteFunc(slices.Clone(fresh.Zones), func(zone string) bool { return slices.Contains(size.Zones, zone) }); len(missing) > 0 && size.Restricted == "" {
		p.plan.Block(subject, fmt.Sprintf("it is not offered in %s zone %s", p.aks.Location, strings.Join(missing, ", ")), "choose with --zone; it has "+describeZones(size.Zones))
	}
	if p.request.OSSKU != "" && !slices.Contains(skusOf(fresh), fresh.OSSKU) {
		p.plan.Block("OS SKU "+fresh.OSSKU, "it is not one for "+fresh.OS+", which the pods need", "choose one of "+strings.Join(skusOf(fresh), ", "))
	}
	if fresh.Count > mostNodes {
		p.plan.Block("pool "+p.To.String(), fmt.Sprintf("it would have %d machines, and AKS allows %d", fresh.Count, mostNodes), "choose a larger size")
	}
	if fresh.Mode == model.ModeSystem {
		p.checkSystem()
	}
	return nil
}

func (p *planner) oldArch() string {
	for _, machine := range p.Seen.Machines {
		if arch := machine.Labels()["kubernetes.io/arch"]; arch != "" {
			return arch
		}
	}
	return p.oldSize.Arch
}

func (p *planner) checkSystem() {
	size, subject := p.newSize, "pool "+p.To.String()
	if size.VCPUs < systemVCPUs || size.MemoryGB < systemMemoryGB || strings.HasPrefix(strings.ToLower(size.Name), "standard_b") {
		p.plan.Block("size "+size.Name, fmt.Sprintf("a System pool needs %d vCPUs and %d GiB of memory, and no B-series size", systemVCPUs, systemMemoryGB), "choose another with --size")
	}
	if p.New.MaxPods != 0 && p.New.MaxPods < systemPods {
		p.plan.Block(subject, fmt.Sprintf("a System pool must allow %d pods on a node", systemPods), "raise --max-pods")
	}
	for _, taint := range p.New.Taints {
		if taint.Effect != model.PreferNoSchedule && taint.Key != "CriticalAddonsOnly" {
			p.plan.Block(subject, "AKS creates no System pool with the taint "+taint.String(), "take it off the old pool with az aks nodepool update --node-taints")
		}
	}
}

func systemNeedsSurge(pool model.PoolRef) error {
	return ops.Refuse("pool "+pool.String(), "a System pool moves only by surge, as it does in AKS's upgrades", "leave --max-unavailable at 0")
}

func (p *planner) checkBounds(context.Context) error {
	surge, unavailable := p.shares(p.Bounds)
	switch c, tied := p.Capacity, p.tiedByZone(); {
	case p.Old.Mode == model.ModeSystem && unavailable > 0:
		return systemNeedsSurge(p.From)
	case surge+unavailable == 0 && c.Olds > 0:
		return rollout.BothZero(p.From, p.Bounds, c.Olds)
	case !c.coversZones(c.limit(surge, unavailable), unavailable, tied):
		for !c.coversZones(c.limit(surge, unavailable), unavailable, tied) {
			surge++
		}
		p.plan.Block(p.Subject(), "pods are tied to their zones, and the surge could be spent before AKS has put a new machine in the right one", fmt.Sprintf("use --max-surge %d", surge))
	}
	return nil
}

// checkAccess asks now for the permission that the job uses last, and that a cancel needs too.
func (p *planner) checkAccess(ctx context.Context) error {
	switch allowed, err := ops.RetryBriefly(ctx, func(ctx context.Context) (bool, error) {
		return p.Env.Cloud.Allowed(ctx, p.From.Cluster.ID, actionDeleteInAzure)
	}); {
	case err != nil:
		p.plan.Warn("", "whether you may delete a pool could not be checked: "+err.Error(), "")
	case !allowed:
		p.plan.Block("missing permission", "to delete the old pool, or the new one in a cancel, the login needs "+actionDeleteInAzure+" on the cluster",
			"have an administrator update the role from examples/roles/"+ops.OperatorRole.File)
	}
	return nil
}
