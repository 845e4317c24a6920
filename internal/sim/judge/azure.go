package judge

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
)

// machine is a VM that is not being deleted.
type machine struct {
	arm.VM
	madeBy *Job
	// actedOn has, for each job that has had it restarted, reimaged or redeployed, how many actions had failed by then.
	actedOn       map[*Job]int
	lastActor     *Job
	bootsAtAction int
}

// keyOf tells a VM from a later one that reuses its ID.
func keyOf(vm arm.VM) string { return vm.ID + vm.Created.String() }

func (j *Judge) observeAzure(truth arm.Truth) {
	j.mu.Lock()
	defer j.mu.Unlock()
	by := j.jobOf(truth.Caller())
	for name, p := range j.pools {
		now := truth.Pool(name)
		if now.Count > p.count {
			p.grownBy = by
		}
		going := p.machines
		p.machines = map[string]*machine{}
		for _, vm := range truth.VMs(name) {
			key := keyOf(vm)
			if vm.State == "Deleting" {
				continue
			}
			m := going[key]
			if m == nil {
				m = &machine{madeBy: p.grownBy}
			}
			if by != nil && vm.Actions.Accepted > m.Actions.Accepted {
				j.checkAction(m, vm.Actions, by)
			}
			m.VM, p.machines[key] = vm, m
			delete(going, key)
		}
		gone := slices.Collect(maps.Values(going))
		for _, m := range gone {
			if by != nil {
				j.notef("  %s deletes %s", by, m.Node)
				j.checkDelete(m, by)
			}
			p.deletedBy[keyOf(m.VM)] = by
		}
		if by != nil && upgrading(now.State) && !upgrading(p.state) {
			j.notef("  %s has AKS upgrade %s", by, name)
			j.checkReimage(p, by)
		}
		p.state, p.exists = now.State, truth.Exists(now.AgentPoolID)
		j.observeCount(p, now.Count, gone, by)
	}
}

func upgrading(state string) bool { return strings.HasPrefix(state, "Upgrading") }

func (j *Judge) observeClaimDelete(claim string, by *Job) {
	for _, p := range j.pools {
		for _, m := range p.machines {
			if m.Name == "aks-"+claim {
				j.notef("  %s deletes the NodeClaim of %s", by, m.Node)
				j.checkDelete(m, by)
			}
		}
	}
}

// machineOf is the machine behind a Node, or nil.
func (j *Judge) machineOf(nodeName string) *machine {
	for _, p := range j.pools {
		for _, m := range p.machines {
			if m.Node == nodeName {
				return m
			}
		}
	}
	return nil
}

// live reports whether a machine runs, and had a Ready Node before this instant.
func (j *Judge) live(m *machine) bool {
	n := j.nodes[m.Node]
	return m.Power == "running" && n != nil && n.ready && earlier(n.readyChanged)
}

// downFor is how long a running machine's Node has been NotReady.
func (j *Judge) downFor(m *machine) time.Duration {
	if n := j.nodes[m.Node]; m.Power == "running" && n != nil && !n.ready {
		return time.Since(n.readyChanged)
	}
	return 0
}

// unattached lists the NICs, disks and public IPs that nothing uses or is deleting. The lock must not be held.
func (j *Judge) unattached() (ids []string) {
	for _, part := range slices.Concat(j.world.NICs(), j.world.Disks(), j.world.PublicIPs()) {
		if part.AttachedTo == "" && !part.Deleting {
			ids = append(ids, part.ID)
		}
	}
	return ids
}
