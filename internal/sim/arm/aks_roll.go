package arm

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	defaultDrainMinutes = 30
	joinMinutes         = 15

	shieldAnnotation       = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	shieldReasonAnnotation = aksLabel + "azure-cluster-autoscaler-scale-down-disabled-reason"
	upgradeStatusLabel     = aksLabel + "upgrade-status"
)

// The functions here are AKS at work on a pool. They run without the lock, and take it for each step.

func (c *Cloud) minutes(n int) time.Duration { return time.Duration(n) * c.scn.Azure.AKSMinute }

func (p *pool) drainMinutes() int {
	return cmp.Or(p.agent.Properties.UpgradeSettings.DrainTimeoutInMinutes, defaultDrainMinutes)
}

// finishAll starts a step for each VM under the lock, waits for all to end, and returns the first failure.
func (c *Cloud) finishAll(ctx context.Context, start func() ([]*virtualMachine, *failure), step func(*virtualMachine, func(*failure))) *failure {
	if ctx.Err() != nil { // After an abort AKS starts nothing, and undoes nothing.
		return preempted()
	}
	ended := make(chan *failure, 1)
	c.update(func() {
		vms, f := start()
		if f != nil || len(vms) == 0 {
			ended <- f
			return
		}
		each := joinAll(len(vms), func(f *failure) { ended <- f })
		for _, vm := range vms {
			step(vm, each)
		}
	})
	select {
	case f := <-ended:
		if outcome(f) == stateCanceled { // Someone deleted a VM meanwhile, which is no fault of the pool's.
			return nil
		}
		return f
	case <-ctx.Done():
		return preempted()
	}
}

func these(vms []*virtualMachine) func() ([]*virtualMachine, *failure) {
	return func() ([]*virtualMachine, *failure) { return vms, nil }
}

// resize brings the pool to its wanted counts. Members that failed are made afresh.
func (c *Cloud) resize(ctx context.Context, p *pool) *failure {
	var failed, surplus []*virtualMachine
	var short []sizeCount
	c.update(func() {
		have := map[string][]*virtualMachine{}
		for _, vm := range p.members("") {
			if vm.Properties.ProvisioningState == stateFailed && !vm.hasNode {
				failed = append(failed, vm)
			} else {
				have[vm.offer.size.name] = append(have[vm.offer.size.name], vm)
			}
		}
		for _, w := range p.agent.wanted {
			kept := min(w.Count, len(have[w.Size]))
			have[w.Size] = have[w.Size][kept:]
			short = append(short, sizeCount{w.Size, w.Count - kept})
		}
		surplus = slices.DeleteFunc(p.members(""), func(vm *virtualMachine) bool { return !slices.Contains(have[vm.offer.size.name], vm) })
	})
	f := c.finishAll(ctx, these(failed), c.destroy)
	for _, s := range short {
		if f == nil {
			_, f = c.grow(ctx, p, s, false)
		}
	}
	if f != nil {
		return f
	}
	return c.retire(ctx, p, surplus)
}

func (c *Cloud) grow(ctx context.Context, p *pool, more sizeCount, surge bool) (made []*virtualMachine, f *failure) {
	if more.Count <= 0 {
		return nil, nil
	}
	f = c.finishAll(ctx, func() ([]*virtualMachine, *failure) {
		s := c.offerSize(more.Size)
		if f := c.checkRoom(p, s, more.Count); f != nil {
			return nil, f
		}
		for range more.Count {
			vm := c.buildMember(p, s, c.pickZone(p, s), time.Now())
			vm.surge = surge
			made = append(made, vm)
		}
		return made, nil
	}, c.provision)
	return made, f
}

// retire drains VMs and deletes them. If one will not drain, all of them stay.
func (c *Cloud) retire(ctx context.Context, p *pool, vms []*virtualMachine) *failure {
	if blocked, f := c.drainAll(ctx, p, vms); len(blocked) > 0 {
		c.uncordon(ctx, vms)
		return f
	}
	return c.finishAll(ctx, these(vms), c.destroy)
}

// drainAll drains VMs side by side, and returns those that would not empty in time.
func (c *Cloud) drainAll(ctx context.Context, p *pool, vms []*virtualMachine) (blocked []*virtualMachine, first *failure) {
	c.inform(ctx, vms, func(k Kubernetes, node string) {
		k.Cordon(ctx, node, true)
		k.Event(ctx, node, "Drain", "Draining node: "+node)
	})
	failures := make([]*failure, len(vms))
	var drains sync.WaitGroup
	c.update(func() {
		timeout := c.minutes(p.drainMinutes())
		if p.agent.rolling && p.agent.forced { // No budget holds the node, and its pods end with it.
			return
		}
		for i, vm := range vms {
			// Spot nodes get no drain, and a dead kubelet would never confirm one.
			if kube := p.cluster.kube; kube != nil && vm.joined && !vm.gone && !p.Spot {
				drains.Go(func() {
					if err := kube.Evict(ctx, vm.node, timeout); err != nil {
						failures[i] = fail(http.StatusConflict, "UpgradeFailed", "Drain node %s failed: %v", vm.node, err)
					}
				})
			}
		}
	})
	drains.Wait()
	for i, f := range failures {
		if f != nil || ctx.Err() != nil {
			blocked = append(blocked, vms[i])
		}
	}
	if ctx.Err() != nil {
		return blocked, preempted()
	}
	return blocked, cmp.Or(failures...)
}

// inform makes a call for each VM's Node, and waits until the cluster has heard of them all.
func (c *Cloud) inform(ctx context.Context, vms []*virtualMachine, call func(Kubernetes, string)) {
	_ = c.finishAll(ctx, these(vms), func(vm *virtualMachine, done func(*failure)) {
		if !vm.hasNode || vm.gone || !c.tell(vm.cluster, func(k Kubernetes) {
			call(k, vm.node)
			c.update(func() { done(nil) })
		}) {
			done(nil)
		}
	})
}

func (c *Cloud) uncordon(ctx context.Context, vms []*virtualMachine) {
	c.inform(ctx, vms, func(k Kubernetes, node string) {
		k.Cordon(ctx, node, false)
		k.Mark(ctx, node, nil, map[string]string{shieldAnnotation: "", shieldReasonAnnotation: ""})
	})
}

func (c *Cloud) shield(ctx context.Context, vms []*virtualMachine) {
	c.inform(ctx, vms, func(k Kubernetes, node string) {
		k.Mark(ctx, node, nil, map[string]string{shieldAnnotation: "true", shieldReasonAnnotation: "upgrade"})
	})
}

func (c *Cloud) awaitJoined(ctx context.Context, vms []*virtualMachine) *failure {
	ctx, cancel := context.WithTimeout(ctx, max(c.minutes(joinMinutes), time.Minute))
	defer cancel()
	if !c.await(ctx, func() bool {
		return !slices.ContainsFunc(vms, func(vm *virtualMachine) bool { return !vm.joined && !vm.gone })
	}) {
		return fail(http.StatusConflict, "VMExtensionProvisioningError", "A node did not register with the API server in time.")
	}
	return nil
}

func (p *pool) outdated() []*virtualMachine {
	return slices.DeleteFunc(p.members(""), func(vm *virtualMachine) bool {
		return vm.imageVersion() == p.imageVersion && vm.kubelet.version == p.version && vm.Properties.ProvisioningState != stateFailed
	})
}

func (p *pool) surged() []*virtualMachine {
	return slices.DeleteFunc(p.live(), func(vm *virtualMachine) bool { return !vm.surge })
}

// upgrade is one attempt at rolling a pool.
type upgrade struct {
	*Cloud
	pool        *pool
	settings    UpgradeSettings
	size        string
	old         []*virtualMachine
	width       int // How many nodes are taken at once.
	surge       int
	maxBlocked  int
	quarantined int
}

// roll adds surge nodes, drains and reimages that many old ones at a time, and removes the surge.
func (c *Cloud) roll(ctx context.Context, p *pool) *failure {
	u := locked(c, func() *upgrade { return c.planUpgrade(p) })
	// Surge nodes left by an attempt at other versions, or never allocated, are of no use.
	f := c.retire(ctx, p, locked(c, func() []*virtualMachine {
		return slices.DeleteFunc(p.surged(), func(vm *virtualMachine) bool {
			return vm.joined && vm.imageVersion() == p.imageVersion && vm.kubelet.version == p.version
		})
	}))
	if f == nil {
		f = u.rollNodes(ctx)
	}
	if ctx.Err() != nil {
		return preempted()
	}
	spare := locked(c, p.surged)
	if f = cmp.Or(f, c.retire(ctx, p, spare[min(u.quarantined, len(spare)):])); f != nil {
		return f
	}
	c.update(func() { p.agent.rolling, p.agent.Properties.CurrentOrchestratorVersion = false, p.version })
	return nil
}

func (c *Cloud) planUpgrade(p *pool) *upgrade {
	u := &upgrade{Cloud: c, pool: p, settings: *p.agent.Properties.UpgradeSettings, size: p.size.name, old: p.outdated()}
	override := p.cluster.doc.Properties.UpgradeSettings.OverrideSettings
	p.agent.forced = override.ForceUpgrade && time.Now().Before(override.Until)
	count := p.agent.count()
	u.surge = min(nodesOf(u.settings.MaxSurge, count), len(u.old))
	unavailable := nodesOf(u.settings.MaxUnavailable, count)
	// With both set, AKS falls back from the full surge to one node, and then to upgrading in place.
	for unavailable > 0 && u.surge > 0 && c.checkRoom(p, p.size, u.surge-len(p.surged())) != nil {
		u.surge = min(u.surge-1, 1)
	}
	u.width = cmp.Or(u.surge, unavailable, 1)
	u.maxBlocked = nodesOf(cmp.Or(u.settings.MaxBlockedNodes, u.settings.MaxSurge), count)
	return u
}

func (u *upgrade) addSurge(ctx context.Context) *failure {
	missing := u.surge + u.quarantined - len(locked(u.Cloud, u.pool.surged))
	made, f := u.grow(ctx, u.pool, sizeCount{u.size, missing}, true)
	if f == nil {
		f = u.awaitJoined(ctx, made)
	}
	u.shield(ctx, made)
	u.inform(ctx, made, func(k Kubernetes, node string) {
		k.Event(ctx, node, "Surge", "Created a surge node "+node+" for agent pool "+u.pool.Name)
	})
	return f
}

func (u *upgrade) rollNodes(ctx context.Context) *failure {
	var firstBlock *failure
	done := 0
	for batch := range slices.Chunk(u.old, u.width) {
		u.update(func() {
			op := u.pool.agent.active
			op.Status, op.percent = fmt.Sprintf("UpgradingNodes: %d/%d nodes completed", done, len(u.old)), float64(100*done/len(u.old))
		})
		if f := u.addSurge(ctx); f != nil {
			return f
		}
		u.shield(ctx, batch)
		blocked, f := u.drainAll(ctx, u.pool, batch)
		if f != nil && (u.settings.UndrainableNodeBehavior != "Cordon" || ctx.Err() != nil) {
			u.uncordon(ctx, batch)
			return f
		}
		firstBlock = cmp.Or(firstBlock, f)
		u.quarantined += len(blocked)
		u.inform(ctx, blocked, func(k Kubernetes, node string) {
			k.Mark(ctx, node, map[string]string{upgradeStatusLabel: "Quarantined"}, nil)
		})
		drained := slices.DeleteFunc(slices.Clone(batch), func(vm *virtualMachine) bool { return slices.Contains(blocked, vm) })
		if f := u.reimageAll(ctx, drained); f != nil {
			return f
		}
		if done += len(batch); u.quarantined > u.maxBlocked && done < len(u.old) {
			return fail(http.StatusConflict, stateCanceled, "The upgrade stopped with more blocked nodes than maxBlockedNodes. %s", firstBlock.Message)
		}
	}
	return firstBlock
}

func (u *upgrade) reimageAll(ctx context.Context, vms []*virtualMachine) *failure {
	if !sleep(ctx, u.minutes(u.settings.NodeSoakDurationInMinutes)) {
		return preempted()
	}
	u.inform(ctx, vms, func(k Kubernetes, node string) { k.Event(ctx, node, "Upgrade", "Reimaging node: "+node) })
	if f := u.finishAll(ctx, these(vms), u.reimage); f != nil {
		return f
	}
	return u.awaitJoined(ctx, vms)
}

func (u *upgrade) reimage(vm *virtualMachine, done func(*failure)) {
	if vm.gone || vm.deleting() {
		done(nil)
		return
	}
	p := u.pool
	p.cluster.reimages++
	u.halt(vm)
	vm.Properties.StorageProfile.ImageReference = p.image.reference(p.imageVersion)
	vm.kubelet.version, vm.kubelet.labels, vm.kubelet.taints = p.version, p.Labels, p.Taints
	if p.set != nil {
		vm.model, vm.Tags = p.set.model, merged(p.set.Tags)
	}
	u.boot(vm, stateUpdating, done)
}
