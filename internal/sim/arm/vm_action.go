package arm

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// The actions on one VM or instance.
const (
	restart  = "restart"
	reimage  = "reimage"
	redeploy = "redeploy"
)

// Actions counts the restarts, reimages and redeploys that Azure has accepted for a VM.
type Actions struct {
	Accepted, Pending, Failed int
	Last                      string
}

func vmAction(action string) handler {
	return func(c *Cloud, r *call) (reply, *failure) {
		vm := find[*virtualMachine](c, parent(r.id, 1))
		switch {
		case vm == nil:
			return reply{}, notFound(parseAddress(parent(r.id, 1)))
		case vm.deleting():
			return reply{}, markedForDeletion(vm)
		case vm.power == powerDeallocated || vm.power == "":
			return reply{}, notAllowed("Operation '%s' is not allowed on VM '%s' since the VM is either deallocated or marked to be deallocated.", action, vm.Name)
		}
		op := c.newOperation(vm)
		c.startAction(vm, action, op.finish)
		return r.accepted(op, vm.Location)
	}
}

// startAction leaves the VM running through the notice of a restart or redeploy, then boots it again.
func (c *Cloud) startAction(vm *virtualMachine, action string, finish func(*failure)) {
	vm.actions.Accepted, vm.actions.Pending, vm.actions.Last = vm.actions.Accepted+1, vm.actions.Pending+1, action
	done := func(f *failure) {
		if vm.actions.Pending--; f != nil {
			vm.actions.Failed++
		}
		finish(f)
	}
	notice := c.scn.Azure.NoticePeriod
	if action == reimage {
		notice = 0
	}
	if c.touch(vm); !c.scn.Azure.QuietNotice {
		c.setState(vm, stateUpdating, vm.power)
	}
	c.later(vm, notice, done, func() {
		if m := c.befall(vm.pool, scenario.ActionFails); m.Kind != "" {
			vm.failure = fail(http.StatusConflict, cmp.Or(m.Code, "VMRedeploymentFailed"), "The %s of VM '%s' failed due to an internal error. Please retry later.", action, vm.Name)
			c.setState(vm, stateFailed, vm.power)
			done(vm.failure)
			return
		}
		wiped := action == reimage || action == redeploy && vm.Properties.StorageProfile.OSDisk.DiffDiskSettings != nil
		if wiped && vm.pool != nil && vm.pool.Kind == scenario.VMs {
			vm.kubelet.needsToken = true // The certificate that it joined with was on the disk.
		}
		vm.keepsNode, vm.keepsCertificate = true, vm.hasNode && !wiped
		c.halt(vm)
		c.boot(vm, stateUpdating, func(f *failure) {
			if f == nil {
				c.reportAction(vm, action)
			}
			done(f)
		})
	})
}

// bootID differs for each boot of each VM. It takes no random draw, so a seed's names stay as they are.
func (vm *virtualMachine) bootID() string {
	sum := sha256.Sum256(fmt.Append(nil, vm.Properties.VMID, vm.epoch))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// reportAction replaces what Resource Health said of a VM, since its table holds only the latest rows.
func (c *Cloud) reportAction(vm *virtualMachine, action string) {
	annotation := "VirtualMachineRebootInitiatedByControlPlane"
	if action == redeploy {
		annotation = "VirtualMachineRedeployInitiatedByControlPlane"
	}
	now := time.Now().UTC().Format(time.RFC3339Nano)
	for i, row := range c.scn.Health {
		if c.seededVM(row.Pool, row.Machine) != vm {
			continue
		}
		row.Properties = scenario.Document{"availabilityState": "Available", "occurredTime": now}
		if row.ShortType() == "resourceannotations" {
			row.Properties = scenario.Document{"annotationName": annotation, "context": "Customer Initiated", "occurredTime": now}
		}
		c.putHealth(i, row)
	}
}
