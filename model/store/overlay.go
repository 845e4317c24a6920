package store

import (
	"maps"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// tombstone keeps a deleted resource from coming back with a lagging graph.
type tombstone struct {
	at   time.Time
	uid  string    // of a VM
	seen time.Time // when the graph last showed it
	// deleted is set when a job deleted it. Otherwise a list lacked it, which is not believed for ever.
	deleted bool
}

// tombstoneLife outlasts a missed notification, which the graph mends only at its next full scan.
const tombstoneLife = 30 * time.Minute

// hides reports whether a row of the graph is the deleted resource, and not a new one under its ID.
func (t *tombstone) hides(pass model.Pass, created time.Time, uid string) bool {
	t.seen = pass.Started
	if t.uid != "" && uid != "" && (t.deleted || t.uid != uid) {
		return t.uid == uid
	}
	return !created.After(t.at) && pass.Started.Before(t.at.Add(tombstoneLife))
}

// addTombstone drops a resource that is known to be gone, and leaves a tombstone for it.
func (c *cloudState) addTombstone(key model.ID, at time.Time, deleted bool) {
	tomb := &tombstone{at: at, seen: at, deleted: deleted}
	if vm := c.vms.get(key); vm != nil {
		tomb.uid = vm.UID
	} else if old := c.gone[key]; old != nil {
		tomb.uid, tomb.deleted = old.uid, deleted || old.deleted
	}
	c.gone[key] = tomb
	c.vms.drop(key)
	c.nics.drop(key)
	c.disks.drop(key)
	c.ips.drop(key)
	c.touch(unknownVMScope)
}

// goneSince reports whether a resource was deleted after a read began, which the read may not show.
func (c *cloudState) goneSince(key model.ID, read time.Time) bool {
	tomb := c.gone[key]
	return tomb != nil && !read.After(tomb.at)
}

func (c *cloudState) pruneTombstones(pass model.Pass) {
	maps.DeleteFunc(c.gone, func(_ model.ID, t *tombstone) bool { return pass.Started.Sub(t.seen) > tombstoneLife })
}

// Forget removes what a job has deleted: VMs, AKS machines, NICs, disks, public
// IPs and orphans. The graph cannot bring them back.
func (s *Store) Forget(ids ...model.ID) {
	now, keys := time.Now(), map[model.ID]bool{}
	for _, id := range ids {
		if id != "" {
			keys[id.Key()] = true
		}
	}
	s.post(func() {
		c := &s.cloud
		for scope, pools := range c.pools {
			for _, reads := range pools {
				reads.machines = slices.DeleteFunc(reads.machines, func(machine join.Keyed[model.AKSMachine]) bool {
					if !keys[machine.Key] && !keys[machine.Value.ID.Key()] {
						return false
					}
					c.touch(scope)
					if machine.Key != "" {
						c.addTombstone(machine.Key, now, true)
					}
					return true
				})
			}
		}
		for key := range keys {
			if key.Type() != "" { // an orphan Node's ID is no resource, and its name may be used again
				c.addTombstone(key, now, true)
			}
		}
		s.setOrphans(slices.DeleteFunc(slices.Clone(s.orphans), func(o *model.Orphan) bool { return keys[o.ID.Key()] }))
	})
}

// Learn lays a direct read of a pool, begun at read, over the graph: its
// machines show as read, and those it lacks are gone. Each value wins until
// the graph agrees with it or has had time to.
func (s *Store) Learn(pool model.PoolRef, state model.PoolState, read time.Time) {
	defer s.subscribers.Wake()
	s.mu.Lock()
	defer s.mu.Unlock()
	shown := s.refresh(time.Now())
	s.changed = true

	c := &s.cloud
	reads := c.readsOf(pool)
	if reads.listed.After(read) || reads.agentRead.After(read) {
		return
	}
	reads.agentRead = read
	if state.Agent != nil {
		reads.agent = state.Agent
		c.touch(clusterScope(pool.Cluster))
	}
	if set := state.ScaleSet; set != nil {
		c.scaleSets.learn(set.ID.Key(), set, model.FeedScaleSets, read)
	}
	if state.Agent != nil || state.Machines != nil {
		c.setMachines(pool, state.Machines, read)
	}

	present, whole := map[model.ID]bool{}, join.ListsAllOf(state, pool) && !pool.Kind.Has(model.NodeClaims)
	for _, machine := range state.Machines {
		present[machine.VM.Key()] = !machine.VMGone
		whole = whole && (machine.VM != "" || state.VMs != nil || machine.State == model.StateFailed)
	}
	for _, vm := range state.VMs {
		key := vm.ID.Key()
		present[key] = true
		if !c.goneSince(key, read) {
			delete(c.gone, key)
			c.vms.learn(key, vm, feedOfVM(key), read)
		}
	}
	if whole {
		c.tombstoneMissing(shown, pool, present, read)
	}
}

// SetVM implements CloudSink.
func (s *Store) SetVM(id model.ID, vm *model.VM, read time.Time) {
	s.post(func() {
		c, key := &s.cloud, id.Key()
		switch {
		case c.goneSince(key, read):
		case vm != nil:
			delete(c.gone, key)
			c.vms.learn(key, vm, feedOfVM(key), read)
		case c.vms.get(key) == nil:
			c.addTombstone(key, read, false)
		}
	})
}

// tombstoneMissing leaves a tombstone for each of the pool's machines that is shown, and that a whole read of it lacks.
func (c *cloudState) tombstoneMissing(shown *model.Snapshot, ref model.PoolRef, present map[model.ID]bool, read time.Time) {
	pool := shown.PoolOf(&model.Machine{Cluster: ref.Cluster.Name, Pool: ref.Name, Kind: ref.Kind})
	if pool == nil {
		return
	}
	for _, m := range pool.Machines {
		// A read covers one resource group, and says nothing of what was made since it began.
		covered := m.ID != "" && (ref.Group == "" || m.ID.Within(ref.Group)) && m.Created.Before(read.Truncate(time.Second))
		if key := m.ID.Key(); covered && !present[key] {
			c.addTombstone(key, read, false)
		}
	}
}

// retireAgents drops the direct reads of agent pools that the graph has caught up with.
func (c *cloudState) retireAgents(pass model.Pass, cluster *model.AKSCluster) {
	scope := scopeKey(cluster.ID.Key())
	for _, reads := range c.pools[scope] {
		if learned := reads.agent; learned != nil && (!overlaid(reads.agentRead, pass) ||
			slices.ContainsFunc(cluster.Pools, func(shown model.AgentPool) bool { return agentsAgree(learned, &shown) })) {
			reads.agent = nil
			c.touch(scope)
		}
	}
}

func vmsAgree(a, b *model.VM) bool {
	return a.UID == b.UID && a.State == b.State && (a.Power == b.Power || a.Power == "") && a.Image.Is(b.Image) &&
		a.StaleModel == b.StaleModel && maps.Equal(a.Tags, b.Tags)
}

func scaleSetsAgree(a, b *model.ScaleSet) bool {
	return a.State == b.State && a.Capacity == b.Capacity && a.Image.Is(b.Image)
}

func agentsAgree(a, b *model.AgentPool) bool {
	return a.Name == b.Name && a.State == b.State && a.Count == b.Count && a.Min == b.Min &&
		a.Version == b.Version && a.Image.Is(b.Image) && a.Upgrade == b.Upgrade
}
