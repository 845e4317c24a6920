package arm

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const defaultLateJoin = time.Minute

// life is what is true of a VM beyond its wire form.
type life struct {
	cluster *cluster // Nil if it belongs to none.
	pool    *pool    // Nil if it belongs to none.
	machine *machine // Set in a Machines pool.
	offer   offering
	kubelet kubeletSettings

	power   string
	failure *failure
	// epoch rises with each boot, stop and delete, so that the timers of the one before do nothing.
	epoch    int
	bootTime time.Duration
	creating *operation
	model    int    // The scale set model that it was made from.
	node     string // The name of its Node.
	hasNode  bool   // A Node may exist for it, Ready or not.
	joined   bool   // Its Node has registered since it last booted.
	noGPUs   bool
	surge    bool // AKS made it for the length of an upgrade.

	boots       int
	actions     Actions
	provisioned time.Time // When its last operation ended.
	// After an action, its next boot finds its Node as it was. Unless it was wiped, it needs no token either.
	keepsNode, keepsCertificate bool
}

func (vm *virtualMachine) deleting() bool { return vm.Properties.ProvisioningState == stateDeleting }

func (vm *virtualMachine) imageVersion() string {
	return vm.Properties.StorageProfile.ImageReference.ExactVersion
}

func (c *Cloud) setState(vm *virtualMachine, state, power string) {
	vm.Properties.ProvisioningState, vm.power = state, power
	if state == stateSucceeded || state == stateFailed {
		vm.provisioned = time.Now().UTC()
	}
	c.touch(vm)
}

// addVM stores a VM whose offering and parts are known to be good. It has yet to boot.
func (c *Cloud) addVM(vm *virtualMachine) {
	p := &vm.Properties
	p.VMID, p.TimeCreated, p.ProvisioningState = c.guid(), vm.created, stateCreating
	p.HardwareProfile.VMSize = vm.offer.size.name
	vm.node = vm.nodeName()
	if p.spot() {
		p.EvictionPolicy = cmp.Or(p.EvictionPolicy, "Deallocate")
	}

	os := &p.StorageProfile.OSDisk
	os.Name = cmp.Or(os.Name, vm.Name+"_OsDisk_1_"+strings.ReplaceAll(c.guid(), "-", ""))
	os.OSType, os.DiskSizeGB = "Linux", cmp.Or(os.DiskSizeGB, 128)
	os.ManagedDisk.StorageAccountType = cmp.Or(os.ManagedDisk.StorageAccountType, "Premium_LRS")
	if os.DiffDiskSettings != nil {
		os.DeleteOption = cascade
	} else if vm.InstanceID == "" {
		os.DeleteOption = cmp.Or(os.DeleteOption, detach)
		c.newOSDisk(vm)
	}
	for _, ref := range p.NetworkProfile.NetworkInterfaces {
		c.attachNIC(find[*networkInterface](c, ref.ID), vm.ID)
	}
	c.charge(vm.offer, 1)
	c.add(vm)
	if vm.pool != nil {
		vm.pool.vms = append(vm.pool.vms, vm)
		c.recount(vm.pool)
	}
}

// provision allocates and boots a VM. Done is called under the lock, when Azure's part is over.
func (c *Cloud) provision(vm *virtualMachine, done func(*failure)) {
	if f := c.takeStock(vm.offer); f != nil {
		c.later(vm, c.scn.Azure.CreateLatency, done, func() { c.failVM(vm, f, "", done) })
		return
	}
	c.boot(vm, stateCreating, done)
}

// later makes a change to a VM after a delay, unless something else has happened to it by then.
func (c *Cloud) later(vm *virtualMachine, delay time.Duration, done func(*failure), change func()) {
	epoch := vm.epoch
	c.after(delay, func() {
		if vm.epoch == epoch {
			change()
		} else if done != nil {
			done(preempted())
		}
	})
}

func (c *Cloud) failVM(vm *virtualMachine, f *failure, power string, done func(*failure)) {
	vm.failure = f
	c.setState(vm, stateFailed, power)
	c.reserve(vm.Properties.NetworkProfile.NetworkInterfaces, vm.ID)
	done(f)
}

// boot starts a VM from its image, for the first time or again.
func (c *Cloud) boot(vm *virtualMachine, state string, done func(*failure)) {
	vm.epoch++
	vm.boots++
	c.setState(vm, state, powerStarting)
	vm.bootTime = c.drawBootTime(vm.pool)
	m := c.befall(vm.pool, scenario.NeverJoins, scenario.JoinsLate, scenario.NoGPUs, scenario.Fails, scenario.FailsButJoins)
	vm.noGPUs = m.Kind == scenario.NoGPUs
	c.later(vm, vm.bootTime, done, func() {
		switch m.Kind {
		case scenario.JoinsLate, scenario.FailsButJoins:
			c.later(vm, cmp.Or(m.Delay, defaultLateJoin), nil, func() { c.join(vm) })
		case scenario.NeverJoins, scenario.Fails:
		default:
			c.join(vm)
		}
		if m.Kind == scenario.Fails || m.Kind == scenario.FailsButJoins {
			f := fail(http.StatusConflict, cmp.Or(m.Code, "OSProvisioningTimedOut"), "Provisioning of VM '%s' did not finish in the allotted time.", vm.Name)
			c.failVM(vm, f, powerRunning, done)
			return
		}
		c.setState(vm, stateSucceeded, powerRunning)
		done(nil)
	})
}

// deallocate stops a VM. It keeps its parts and its share of the quota.
func (c *Cloud) deallocate(vm *virtualMachine) {
	vm.epoch++
	c.setState(vm, stateSucceeded, powerDeallocated)
	if d := find[*disk](c, vm.Properties.StorageProfile.OSDisk.ManagedDisk.ID); d != nil {
		c.setDiskState(d, "Reserved", vm.ID)
	}
	c.halt(vm)
}

// destroy deletes a VM in Azure's own time. Done is called under the lock.
func (c *Cloud) destroy(vm *virtualMachine, done func(*failure)) {
	first := !vm.deleting()
	vm.epoch++
	c.setState(vm, stateDeleting, vm.power)
	if !first {
		c.spawn(func() {
			if c.await(c.ctx, func() bool { return vm.gone }) {
				c.update(func() { done(nil) })
			}
		})
		return
	}
	c.recount(vm.pool)
	finish := func() {
		c.removeVM(vm)
		done(nil)
	}
	if m := c.befall(vm.pool, scenario.DeleteHangs); m.Kind != "" && m.Delay == 0 {
		c.hung = append(c.hung, finish)
	} else {
		c.after(cmp.Or(m.Delay, c.scn.Azure.DeleteLatency), finish)
	}
}

// removeVM takes a VM out of existence, with each part whose deleteOption says so.
func (c *Cloud) removeVM(vm *virtualMachine) {
	if vm.gone {
		return
	}
	vm.epoch++
	for _, ref := range vm.Properties.NetworkProfile.NetworkInterfaces {
		switch nic := find[*networkInterface](c, ref.ID); {
		case nic == nil:
		case ref.Properties.DeleteOption == cascade || vm.InstanceID != "":
			c.removeNIC(nic, true)
		default:
			nic.Properties.VirtualMachine = nil
			c.touch(nic)
		}
	}
	storage := vm.Properties.StorageProfile
	for _, attached := range append([]attachedDisk{storage.OSDisk}, storage.DataDisks...) {
		switch d := find[*disk](c, attached.ManagedDisk.ID); {
		case d == nil:
		case attached.DeleteOption == cascade:
			c.remove(d)
		default:
			c.setDiskState(d, "Unattached", "")
		}
	}
	if vm.given != nil {
		c.releaseParts(vm)
	}
	for _, extension := range all[resource](c, typeExtension, vm.key) {
		c.remove(extension)
	}
	c.charge(vm.offer, -1)
	c.remove(vm)
	c.leave(vm)
	if vm.machine != nil {
		c.touch(vm.machine)
	}
	if p := vm.pool; p != nil {
		p.vms = slices.DeleteFunc(p.vms, func(other *virtualMachine) bool { return other == vm })
		c.recount(p)
	}
}

// releaseParts detaches what names a document's VM as its user, though the VM's document does not name it back.
func (c *Cloud) releaseParts(vm *virtualMachine) {
	for _, nic := range all[*networkInterface](c, typeNIC, "") {
		if user := nic.Properties.VirtualMachine; user != nil && strings.EqualFold(user.ID, vm.ID) {
			nic.Properties.VirtualMachine = nil
			c.touch(nic)
		}
	}
	for _, d := range all[*disk](c, typeDisk, "") {
		if strings.EqualFold(d.ManagedBy, vm.ID) {
			c.setDiskState(d, "Unattached", "")
		}
	}
}
