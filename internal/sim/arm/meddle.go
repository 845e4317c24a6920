package arm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// The methods here are what Azure, other people and other controllers do to a fleet.
// A VM is named by its ID, its name or its Node's name.

func (f *failure) asError() error {
	if f == nil {
		return nil
	}
	return errors.New(f.Code + ": " + f.Message)
}

func (c *Cloud) inNamedPool(name string, change func(*pool) error) error {
	return locked(c, func() error {
		p := c.pool(name)
		if p == nil {
			return fmt.Errorf("there is no pool %q", name)
		}
		return change(p)
	})
}

func (c *Cloud) vm(name string) *virtualMachine {
	if vm := find[*virtualMachine](c, name); vm != nil {
		return vm
	}
	for _, resourceType := range []string{typeVM, typeInstance} {
		for _, vm := range all[*virtualMachine](c, resourceType, "") {
			if strings.EqualFold(vm.Name, name) || vm.node == name {
				return vm
			}
		}
	}
	return nil
}

func (c *Cloud) onNamedVM(name string, change func(*virtualMachine)) error {
	return locked(c, func() error {
		vm := c.vm(name)
		if vm == nil || vm.deleting() {
			return fmt.Errorf("there is no VM %q, or it is being deleted", name)
		}
		change(vm)
		return nil
	})
}

// StopVM deallocates a VM. Its Node turns NotReady.
func (c *Cloud) StopVM(name string) error { return c.onNamedVM(name, c.deallocate) }

// RemoveVM makes a VM vanish, as when an autoscaler takes it. An AKS pool's count drops, and a machine outlives its VM.
func (c *Cloud) RemoveVM(name string) error { return c.onNamedVM(name, c.vanish) }

// ProtectVM turns on one setting of an instance's protection policy, such as protectFromScaleIn.
func (c *Cloud) ProtectVM(name, setting string) error {
	return c.onNamedVM(name, func(vm *virtualMachine) {
		vm.Properties.ProtectionPolicy = json.RawMessage(fmt.Sprintf(`{%q:true}`, setting))
	})
}

func (c *Cloud) vanish(vm *virtualMachine) {
	c.discount(vm)
	c.removeVM(vm)
}

// EvictVM takes a VM's capacity back: it is deallocated if that is its eviction policy, and otherwise removed.
func (c *Cloud) EvictVM(name string) error {
	return c.onNamedVM(name, func(vm *virtualMachine) {
		if vm.Properties.EvictionPolicy == "Deallocate" {
			c.deallocate(vm)
		} else {
			c.vanish(vm)
		}
	})
}

// Attach puts a NIC, disk or public IP to use by the resource with that ID, which need not exist.
// It fails if the part is gone or being deleted.
func (c *Cloud) Attach(id, userID string) error {
	return locked(c, func() error {
		switch part := find[resource](c, id).(type) {
		case *networkInterface:
			if part.Properties.ProvisioningState != stateDeleting {
				c.attachNIC(part, userID)
				return nil
			}
		case *disk:
			if part.Properties.ProvisioningState != stateDeleting {
				c.setDiskState(part, "Attached", userID)
				return nil
			}
		case *publicIP:
			if part.Properties.ProvisioningState != stateDeleting {
				part.Properties.IPConfiguration = &reference{userID}
				c.touch(part)
				return nil
			}
		}
		return fmt.Errorf("%s is no NIC, disk or public IP, or it is being deleted", id)
	})
}

// ReserveNIC holds a NIC as a failed VM create would.
func (c *Cloud) ReserveNIC(id string) {
	c.update(func() { c.reserve([]nicReference{{ID: id}}, parent(id, 3)+"/"+typeVM+"/failed") })
}

// SetLimits changes an autoscaled pool's minimum and maximum, as az aks nodepool update does.
func (c *Cloud) SetLimits(name string, least, most int) error {
	return c.inNamedPool(name, func(p *pool) error {
		if !p.Autoscaled {
			return fmt.Errorf("pool %s is not autoscaled", name)
		}
		if f := p.checkIdle(); f != nil {
			return f.asError()
		}
		body := poolProperties{MinCount: &least, MaxCount: &most}
		body.VirtualMachinesProfile.Scale.Autoscale = []sizeRange{{p.size.name, least, most}}
		if _, f := c.changePool(p, body); f != nil {
			return f.asError()
		}
		return nil
	})
}

// ScalePool sets a pool's count as someone else would: through AKS where AKS rolls the pool, and otherwise
// by adding machines or deleting the newest.
func (c *Cloud) ScalePool(name string, count int) error {
	return c.inNamedPool(name, func(p *pool) error {
		ignore := func(*failure) {}
		switch {
		case count < 0:
			return fmt.Errorf("a pool cannot have %d machines", count)
		case p.rolledByAKS():
			if f := p.checkIdle(); f != nil {
				return f.asError()
			}
			p.agent.wanted = []sizeCount{{p.size.name, count}}
			c.reconcile(p, "PutAgentPool", stateScaling)
		case p.Kind == scenario.AKSMachines:
			for len(p.agent.machines) < count {
				entry, template := c.likeMachine(p, c.pickZone(p, p.size))
				c.startMachine(p, entry, template)
			}
			for _, m := range slices.Clone(p.agent.machines[count:]) {
				c.destroyMachine(p, m, ignore)
			}
		default:
			c.addOrRemove(p, count-len(p.live()), ignore)
		}
		return nil
	})
}

// UpgradePool starts a node image upgrade of an AKS pool, as someone else would.
func (c *Cloud) UpgradePool(name string) error {
	return c.inNamedPool(name, func(p *pool) error {
		if !p.rolledByAKS() {
			return fmt.Errorf("AKS does not roll a pool of kind %s", p.Kind)
		}
		_, f := c.startImageUpgrade(p)
		return f.asError()
	})
}

// Launch starts one more VM in a pool, on the latest image, as Karpenter would.
func (c *Cloud) Launch(poolName string) error {
	return c.inNamedPool(poolName, func(p *pool) error {
		zone := c.pickZone(p, p.size)
		if f := c.checkRoom(p, p.size, 1); f != nil {
			return f.asError()
		}
		if f := c.outOfStock(p.offering(p.size, zone)); f != nil {
			return f.asError()
		}
		p.imageVersion = p.image.latest()
		c.provision(c.buildMember(p, p.size, zone, time.Now()), func(*failure) {})
		return nil
	})
}

// Terminate deletes a VM, if it exists, and waits until it is gone.
func (c *Cloud) Terminate(ctx context.Context, name string) error {
	vm := locked(c, func() *virtualMachine {
		vm := c.vm(name)
		if vm != nil {
			c.destroy(vm, func(*failure) {})
		}
		return vm
	})
	if vm != nil && !c.await(ctx, func() bool { return vm.gone }) {
		return ctx.Err()
	}
	return nil
}

// ForceUpgrade sets forceUpgrade on a pool's cluster until then, as az aks update --enable-force-upgrade does.
func (c *Cloud) ForceUpgrade(poolName string, until time.Time) error {
	return c.inNamedPool(poolName, func(p *pool) error {
		override := &p.cluster.doc.Properties.UpgradeSettings.OverrideSettings
		override.ForceUpgrade, override.Until = true, until.UTC()
		c.touch(p.cluster.doc)
		return nil
	})
}

// SetUpgradePolicy sets the upgrade policy of a pool's scale set, as az vmss update does. The simulator does not act on it.
func (c *Cloud) SetUpgradePolicy(name, mode string) error {
	return c.inNamedPool(name, func(p *pool) error {
		if p.set == nil {
			return fmt.Errorf("pool %s has no scale set", name)
		}
		p.set.Properties.UpgradePolicy = map[string]string{"mode": mode}
		c.touch(p.set)
		return nil
	})
}
