package azure

import (
	"context"
	"maps"
	"strings"

	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
)

// CopyPool creates an agent pool with every setting of another, but for the given changes and with no autoscaler.
// It only creates: a PUT of another vmSize to a pool that exists would roll that pool.
func (c *Client) CopyPool(ctx context.Context, from model.PoolRef, to model.PoolCopy) (model.Receipt, error) {
	if err := checkRolledByAKS(from); err != nil {
		return model.Receipt{}, err
	}
	d, target := agentPoolDriver{aksDriver{client: c}}, from
	target.Name = to.Name
	p, err := d.get(ctx, from)
	if err != nil {
		return model.Receipt{}, err
	}
	if err := checkETag(from, to.ETag, value(p.ETag)); err != nil {
		return model.Receipt{}, err
	}
	// If-None-Match settles a race. This read covers an api-version that ignores the header.
	if _, err := d.get(ctx, target); err == nil {
		return model.Receipt{}, armerror.Stale("pool " + target.String() + " exists already")
	} else if model.ClassOf(err) != model.FaultNotFound {
		return model.Receipt{}, err
	}
	if err := setScale(&p, from, to.Size, to.Count, nil); err != nil {
		return model.Receipt{}, err
	}
	if to.OSSKU != "" {
		p.OSSKU = new(aks.OSSKU(to.OSSKU))
	}
	if to.MaxPods > 0 {
		p.MaxPods = new(int32(to.MaxPods))
	}
	if len(to.Zones) > 0 {
		p.AvailabilityZones = model.Map(to.Zones, func(zone string) *string { return &zone })
	}
	tags := map[string]*string{}
	maps.Copy(tags, p.Tags)
	for name, text := range to.Tags {
		maps.DeleteFunc(tags, func(have string, _ *string) bool { return strings.EqualFold(have, name) })
		tags[name] = &text
	}
	// An image asks for a rollback, and a snapshot for the image and size family that it was taken from.
	p.Tags, p.NodeImageVersion, p.CreationData, p.PowerState = tags, nil, nil, nil
	dropStatus(&p)
	return write(ctx, func(ctx context.Context) (any, error) {
		return c.agentPools(from).BeginCreateOrUpdate(ctx, from.Cluster.ID.Group(), from.Cluster.ID.Name(), to.Name,
			aks.AgentPool{Properties: &p}, &aks.AgentPoolsClientBeginCreateOrUpdateOptions{IfNoneMatch: new("*")})
	})
}

// DeletePool deletes the agent pool that passed the gate, unless it has changed since. Already gone is no error.
func (c *Client) DeletePool(ctx context.Context, pass gate.PoolPass) (model.Receipt, error) {
	pool := pass.Pool()
	if err := checkRolledByAKS(pool); err != nil {
		return model.Receipt{}, err
	}
	c.machineLists.set(pool, nil)
	return write(model.WithWriteCheck(ctx, func() error { return pass.Confirm(ctx) }), func(ctx context.Context) (any, error) {
		return c.agentPools(pool).BeginDelete(ctx, pool.Cluster.ID.Group(), pool.Cluster.ID.Name(), pool.Name,
			&aks.AgentPoolsClientBeginDeleteOptions{IfMatch: optional(pass.ETag())})
	})
}

// ReadAgentPool reads an agent pool without its machines.
func (c *Client) ReadAgentPool(ctx context.Context, pool model.PoolRef) (*model.AgentPool, error) {
	p, err := agentPoolDriver{aksDriver{client: c}}.get(ctx, pool)
	if err != nil {
		return nil, err
	}
	return agentPoolOf(pool.Name, p), nil
}

// Allowed reports whether the login's roles grant an action at a scope.
func (c *Client) Allowed(ctx context.Context, scope model.ID, action string) (bool, error) {
	permissions, err := c.Permissions(ctx, scope)
	return err == nil && permissions.Allow(action), err
}

// dropStatus clears what only AKS writes.
func dropStatus(p *aks.ManagedClusterAgentPoolProfileProperties) {
	p.ETag, p.ProvisioningState, p.CurrentOrchestratorVersion, p.Status, p.VirtualMachineNodesStatus = nil, nil, nil, nil, nil
}

// switchAutoscaler turns a pool's autoscaler on or off, and leaves its size and count as they are.
func switchAutoscaler(p *aks.ManagedClusterAgentPoolProfileProperties, pool model.PoolRef, change model.PoolChange) error {
	now := agentPoolOf(pool.Name, *p)
	if !*change.Autoscale {
		return setScale(p, pool, now.Size, now.Count, nil)
	}
	limits := model.AutoscalerLimits{Min: value(change.Min), Max: value(change.Max)}
	if limits.Max < now.Count {
		return armerror.Stale("pool " + pool.String() + " has more machines than that maximum, so AKS would choose some to delete")
	}
	return setScale(p, pool, now.Size, now.Count, &limits)
}

// setScale gives a pool one size, a count, and an autoscaler if there are limits.
func setScale(p *aks.ManagedClusterAgentPoolProfileProperties, pool model.PoolRef, size string, count int, limits *model.AutoscalerLimits) error {
	scale := value(p.VirtualMachinesProfile).Scale
	switch {
	case scale == nil:
		p.VMSize, p.Count, p.EnableAutoScaling, p.MinCount, p.MaxCount = &size, new(int32(count)), new(limits != nil), nil, nil
		if limits != nil {
			p.MinCount, p.MaxCount = new(int32(limits.Min)), new(int32(limits.Max))
		}
	case len(scale.Manual)+len(scale.Autoscale) > 1:
		return armerror.Invalid("pool "+pool.String()+" has several scale profiles", "leave it one, with az aks nodepool manual-scale or auto-scale")
	case limits != nil:
		*scale = aks.ScaleProfile{Autoscale: []*aks.AutoScaleProfile{{Size: &size, MinCount: new(int32(limits.Min)), MaxCount: new(int32(limits.Max))}}}
	default:
		*scale = aks.ScaleProfile{Manual: []*aks.ManualScaleProfile{{Size: &size, Count: new(int32(count))}}}
	}
	return nil
}
