package arm

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const (
	maxAgentPools = 100
	// firstResizingVersion is the api-version from which a PUT of another vmSize rolls a pool, and is no longer refused.
	firstResizingVersion = "2026-01-02-preview"
)

var (
	agentPoolName = regexp.MustCompile(`^[a-z][a-z0-9]{0,11}$`)
	linuxSKUs     = []string{"Ubuntu", "Ubuntu2204", "Ubuntu2404", "Ubuntu2604", "AzureLinux", "AzureLinux3", "AzureContainerLinux", "CBLMariner", "Mariner", "Flatcar"}
)

// putPool updates an agent pool, or creates it.
func (c *Cloud) putPool(r *call) (reply, *failure) {
	doc := find[*managedCluster](c, parent(r.id, 2))
	if doc == nil || find[*agentPool](c, r.id) != nil {
		return inPool(0, (*Cloud).updatePool)(c, r)
	}
	var body agentPool
	if f := r.decodeUpdate(&body, ""); f != nil {
		return reply{}, f
	}
	p, f := c.draftPool(doc.cluster, r.name, body.Properties)
	if f != nil {
		return reply{}, f
	}
	// The checks of a change apply to a new pool too, so they are made on an empty one that nothing can see yet.
	scale, f := c.readScaling(p, body.Properties)
	settings, settingsFailure := p.readUpgradeSettings(body.Properties.UpgradeSettings, scale)
	if f = cmp.Or(f, settingsFailure, c.checkOffering(p.offering(p.size, ""), 0)); f != nil {
		return reply{}, f
	}
	// The Truth of a deleted pool stays on record until its name is used again.
	c.pools = slices.DeleteFunc(c.pools, func(old *pool) bool { return old.fullName() == p.fullName() })
	spec := p.Pool
	spec.Count = 0
	c.seedPool(doc.cluster, spec)
	p = c.pools[len(c.pools)-1]
	p.agent.wanted, p.agent.created, p.Autoscaled, p.Min, p.Max = scale.wanted, time.Now(), scale.autoscaled, scale.min, scale.max
	p.agent.Properties.UpgradeSettings = settings
	r.track(c.reconcile(p, "PutAgentPool", stateCreating), p.Location)
	return r.serve(http.StatusCreated, p.agent)
}

// draftPool reads what is fixed when a pool is created, and applies AKS's rules to it.
func (c *Cloud) draftPool(cl *cluster, name string, body poolProperties) (*pool, *failure) {
	spec := scenario.Pool{
		Name: name, Kind: scenario.AKSScaleSet, Size: cmp.Or(body.VMSize, "Standard_D4ds_v5"), Count: *cmp.Or(body.Count, new(1)),
		Zones: body.AvailabilityZones, System: body.Mode == "System", Spot: body.ScaleSetPriority == "Spot", MaxPods: cmp.Or(body.MaxPods, 110),
		OSSKU: body.OSSKU, EphemeralOSDisk: body.OSDiskType == "Ephemeral", OSDiskSizeGB: body.OSDiskSizeGB, Labels: body.NodeLabels, Taints: body.NodeTaints, Tags: body.Tags,
		Location: cl.Location, Subscription: cl.Subscription, Subnet: cl.Subnets[0].Name, Version: cl.Version,
	}
	if scale := body.VirtualMachinesProfile.Scale; body.Type == "VirtualMachines" {
		switch spec.Kind = scenario.AKSVMs; {
		case len(scale.Manual) > 0:
			spec.Size, spec.Count = scale.Manual[0].Size, scale.Manual[0].Count
		case len(scale.Autoscale) > 0:
			spec.Size, spec.Count = scale.Autoscale[0].Size, scale.Autoscale[0].MinCount
		default:
			return nil, invalidParameter("A VirtualMachines pool needs a scale profile.")
		}
	}
	if body.VnetSubnetID != "" {
		at := slices.IndexFunc(cl.Subnets, func(s scenario.Subnet) bool { return strings.EqualFold(cl.subnetID(s), body.VnetSubnetID) })
		if at < 0 {
			return nil, invalidParameter("The subnet %s is not in the cluster's virtual network.", body.VnetSubnetID)
		}
		spec.Subnet = cl.Subnets[at].Name
	}
	if asked := body.OrchestratorVersion; asked != "" && asked != minorOf(cl.Version) && asked != cl.Version {
		var f *failure
		if spec.Version, f = cl.nodeVersion(asked); f != nil {
			return nil, f
		}
	}
	size, offered := c.sizes[strings.ToLower(spec.Size)]
	if !offered {
		return nil, sizeNotSupported(spec.Size, cl.Location)
	}
	if f := cmp.Or(checkNewPool(cl, spec, size, body), checkSystemPool(spec, size), checkNodeMarks(spec.Labels, spec.Taints), checkTags(spec.Tags)); f != nil {
		return nil, f
	}
	// A scenario says how machines boot pool by pool, so a new pool goes by the newest of its kind and mode.
	for _, other := range cl.pools {
		if other.Kind == spec.Kind && other.System == spec.System {
			spec.Boot = other.Boot
		}
	}
	p := &pool{Pool: spec, cluster: cl, subnet: c.subnetOf(cl, spec.Subnet), size: size}
	if cl.Network == scenario.PodSubnet {
		p.podSubnet = c.subnetOf(cl, scenario.PodSubnetName)
	}
	p.agent = &agentPool{pool: p, wanted: []sizeCount{{size.name, spec.Count}}, Properties: poolProperties{UpgradeSettings: &UpgradeSettings{}}}
	return p, nil
}

func checkNewPool(cl *cluster, spec scenario.Pool, s size, body poolProperties) *failure {
	switch {
	case !agentPoolName.MatchString(spec.Name):
		return invalidParameter("Agent pool name %s is invalid: it must start with a lower-case letter, and have at most 12 lower-case letters and digits.", spec.Name)
	case len(cl.pools) >= maxAgentPools:
		return notAllowed("A cluster can have at most %d agent pools.", maxAgentPools)
	case !slices.Contains([]string{"", "User", "System"}, body.Mode) || !matchesIfSet(body.OSType, "Linux"):
		return badRequest("BadRequest", "The simulator creates only Linux pools of mode User or System.")
	case body.NodeImageVersion != "":
		return invalidParameter("nodeImageVersion asks for a rollback, and a new pool has used no version.")
	case spec.OSSKU != "" && !slices.Contains(linuxSKUs, spec.OSSKU):
		return invalidParameter("The osSKU %s is not valid for osType Linux.", spec.OSSKU)
	case spec.MaxPods < 10 || spec.MaxPods > 250:
		return invalidParameter("maxPods must be from 10 to 250.")
	case slices.ContainsFunc(spec.Zones, func(zone string) bool { return !slices.Contains(allZones, zone) }):
		return badRequest("AvailabilityZoneNotSupported", "The zones %v are not supported in location '%s'. The supported zones are '1,2,3'.", spec.Zones, cl.Location)
	case spec.EphemeralOSDisk && s.localDiskGiB() < cmp.Or(spec.OSDiskSizeGB, 128):
		return badRequest("VMCannotFitEphemeralOSDisk", "The virtual machine size %s has %d GiB of local storage, which cannot hold the ephemeral OS disk.", s.name, s.localDiskGiB())
	}
	return nil
}

func checkSystemPool(spec scenario.Pool, s size) *failure {
	restricted := func(taint string) bool {
		return !strings.HasPrefix(taint, "CriticalAddonsOnly") && !strings.HasSuffix(taint, ":PreferNoSchedule")
	}
	switch {
	case !spec.System:
	case spec.Spot:
		return invalidParameter("A System pool cannot be a spot pool.")
	case strings.HasPrefix(s.name, "Standard_B") || s.cores < 4 || s.memoryGiB < 4:
		return badRequest("SystemPoolSkuTooLow", "A System pool needs a size outside the B series with at least 4 vCPUs and 4 GB of memory, and %s is not one.", s.name)
	case spec.MaxPods < 30:
		return invalidParameter("A System pool must allow at least 30 pods on a node.")
	case slices.ContainsFunc(spec.Taints, restricted):
		return badRequest("SystemPoolHasRestrictedTaint", "Placing custom taints on a System pool is not supported, except 'CriticalAddonsOnly' or a taint whose effect is 'PreferNoSchedule'.")
	}
	return nil
}

// deletePool takes every node at once and drains none, which is the worst that AKS is reported to do.
func (c *Cloud) deletePool(r *call) (reply, *failure) {
	agent := find[*agentPool](c, r.id)
	if agent == nil {
		return absent()
	}
	p := agent.pool
	if f := cmp.Or(r.precondition(agent.Properties.ETag), p.checkIdle()); f != nil {
		return reply{}, f
	}
	if p.System && !slices.ContainsFunc(p.cluster.pools, func(other *pool) bool {
		return other != p && other.System && other.agent != nil && other.agent.Properties.ProvisioningState != stateDeleting
	}) {
		return reply{}, badRequest("OperationNotAllowed", "There has to be at least one system agent pool.")
	}
	for _, vm := range slices.Clone(p.vms) {
		c.discount(vm)
		c.destroy(vm, func(*failure) { c.notice(agent) })
	}
	return r.accepted(c.run(p, "DeleteAgentPool", stateDeleting, func(ctx context.Context) *failure {
		if c.await(ctx, func() bool { return len(p.vms) == 0 }) {
			c.update(func() { c.removePool(p) })
		}
		return nil
	}), p.Location)
}

// resizes reports whether a PUT asks for another size of VM, at an api-version that grants it.
func (p *pool) resizes(r *call, body poolProperties) bool {
	return p.Kind == scenario.AKSScaleSet && !matchesIfSet(body.VMSize, p.size.name) && r.params.Get("api-version") >= firstResizingVersion
}

// changeSize rolls a pool to another size of VM, by surge.
func (c *Cloud) changeSize(p *pool, body poolProperties) (*operation, *failure) {
	to, offered := c.sizes[strings.ToLower(body.VMSize)]
	surge := nodesOf(p.agent.Properties.UpgradeSettings.MaxSurge, max(p.agent.count(), 1))
	switch {
	case !offered:
		return nil, sizeNotSupported(body.VMSize, p.Location)
	case surge == 0 || to.arm64() != p.size.arm64() || *cmp.Or(body.Count, new(p.agent.count())) != p.agent.count():
		return nil, invalidParameter("A change of vmSize needs a maxSurge above 0, the same architecture and the same count.")
	}
	old := p.members("")
	p.size, p.Size, p.agent.wanted[0].Size = to, to.name, to.name
	c.remodel(p.set, to, p.profile(p.imageVersion, p.Spot))
	return c.run(p, "PutAgentPool", stateUpdating, func(ctx context.Context) *failure {
		for wave := range slices.Chunk(old, surge) {
			made, f := c.grow(ctx, p, sizeCount{to.name, len(wave)}, false)
			if f == nil {
				f = c.awaitJoined(ctx, made)
			}
			if f == nil {
				f = c.retire(ctx, p, wave)
			}
			if f != nil {
				return f
			}
		}
		return nil
	}), nil
}
