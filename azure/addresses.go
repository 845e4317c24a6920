package azure

import (
	"context"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
)

const (
	// instanceNICVersion is the only one in which Azure serves the NICs of a Uniform scale set.
	instanceNICVersion = "2018-10-01"
	// addressesEvery is the least time between two reads of the addresses of a VM that still matches no Node.
	addressesEvery = 30 * time.Second
)

// addressCache remembers VMs' private addresses by vmId. They cost a list of NICs, which
// few clusters need, and once a match rests on them every later read of the VM must have them.
type addressCache struct{ byUID sync.Map }

type cachedAddresses struct {
	addresses []string
	read      time.Time
}

func (a *addressCache) of(vm *model.VM) cachedAddresses {
	cached, _ := a.byUID.Load(vm.UID)
	entry, _ := cached.(cachedAddresses)
	return entry
}

// fill gives freshly read VMs the addresses that are known.
func (a *addressCache) fill(vms ...*model.VM) {
	for _, vm := range vms {
		if vm.Power == model.PowerDeallocated { // it may get others when it starts
			a.byUID.Delete(vm.UID)
		}
		vm.Addresses = a.of(vm).addresses
	}
}

func (a *addressCache) set(vm *model.VM, nics []*model.NIC) {
	entry := cachedAddresses{read: time.Now()}
	for _, nic := range nics {
		entry.addresses = append(entry.addresses, nic.Addresses...)
	}
	a.byUID.Store(vm.UID, entry)
}

// WithAddresses returns copies of the VMs with their private addresses, which later reads
// of them carry too. A VM whose NICs the login may not read has none.
func (c *Client) WithAddresses(ctx context.Context, vms []*model.VM) ([]*model.VM, error) {
	byVM, listed := map[model.ID][]*model.NIC{}, map[model.ID]bool{}
	copies := make([]*model.VM, len(vms))
	for i, vm := range vms {
		copies[i] = new(*vm)
		if vm.UID == "" || time.Since(c.addresses.of(vm).read) < addressesEvery {
			continue
		}
		for _, scope := range nicScopes(vm) {
			if listed[scope.Key()] {
				continue
			}
			listed[scope.Key()] = true
			nics, err := c.ListNICs(ctx, scope)
			if class := model.ClassOf(err); err != nil && class != model.FaultForbidden && class != model.FaultNotFound {
				return nil, err
			}
			for _, nic := range nics {
				byVM[nic.VM.Key()] = append(byVM[nic.VM.Key()], nic)
			}
		}
		c.addresses.set(vm, byVM[vm.ID.Key()])
	}
	c.addresses.fill(copies...)
	return copies, nil
}

// nicScopes are the Uniform scale set, or the resource groups, that list a VM's NICs.
func nicScopes(vm *model.VM) []model.ID {
	if vm.ID.Type() == model.TypeInstance {
		return []model.ID{vm.ID.Parent()}
	}
	return model.Map(vm.NICs, func(nic model.ID) model.ID { return model.GroupID(nic.Subscription(), nic.Group()) })
}

// ListNICs lists the NICs of a resource group or a Uniform scale set.
func (c *Client) ListNICs(ctx context.Context, scope model.ID) ([]*model.NIC, error) {
	if scope.Type() != model.TypeScaleSet {
		found, err := c.ListGroup(ctx, scope, model.TypeNIC)
		return found.NICs, err
	}
	return c.listNICs(ctx, c.link(scope+"/networkInterfaces", instanceNICVersion))
}

func (c *Client) listNICs(ctx context.Context, link string) ([]*model.NIC, error) {
	documents, err := list[nicDocument](ctx, c, link)
	return model.Map(documents, nicDocument.nic), err
}
