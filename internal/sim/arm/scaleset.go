package arm

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

const maxScaleSet = 1000

type scaleSet struct {
	envelope
	SKU        sku `json:"sku"`
	Properties struct {
		OrchestrationMode     string            `json:"orchestrationMode,omitempty"`
		UpgradePolicy         map[string]string `json:"upgradePolicy,omitempty"`
		Overprovision         *bool             `json:"overprovision,omitempty"`
		VirtualMachineProfile struct {
			vmProfile
			NetworkProfile scaleSetNetwork `json:"networkProfile"`
		} `json:"virtualMachineProfile"`
		ProvisioningState string    `json:"provisioningState,omitempty"`
		UniqueID          string    `json:"uniqueId,omitempty"`
		TimeCreated       time.Time `json:"timeCreated,omitzero"`
	} `json:"properties"`

	pool     *pool
	model    int // Rises with each change to the profile or size.
	nextID   int
	updating int // Operations in progress.
}

type scaleSetNetwork struct {
	NetworkInterfaceConfigurations []nicConfiguration `json:"networkInterfaceConfigurations"`
}

type nicConfiguration struct {
	Name       string `json:"name"`
	Properties struct {
		Primary          bool              `json:"primary"`
		IPConfigurations []ipConfiguration `json:"ipConfigurations"`
	} `json:"properties"`
}

func (s *scaleSet) view(detail) any {
	shown := *s
	shown.SKU.Capacity = new(len(s.pool.live()))
	profile := &shown.Properties.VirtualMachineProfile
	profile.vmProfile = profile.withoutSecrets()
	profile.StorageProfile.ImageReference.ExactVersion = ""
	shown.Properties.ProvisioningState = s.state()
	return shown
}

func (s *scaleSet) state() string {
	if s.updating > 0 {
		return stateUpdating
	}
	return s.Properties.ProvisioningState
}

func (c *Cloud) newScaleSet(p *pool, name string, tags map[string]string) {
	set := &scaleSet{envelope: newEnvelope(resourceID(p.Subscription, p.group, typeScaleSet, name), p.Location, c.started.Add(-p.Age)), pool: p}
	set.Tags, set.Zones, set.SKU = tags, p.Zones, sku{Name: p.size.name, Tier: "Standard"}
	properties := &set.Properties
	properties.OrchestrationMode, properties.UpgradePolicy = "Flexible", map[string]string{"mode": "Manual"}
	if !p.Flexible {
		properties.OrchestrationMode, properties.Overprovision = "Uniform", new(false)
	}
	properties.ProvisioningState, properties.UniqueID, properties.TimeCreated = stateSucceeded, c.guid(), set.created

	profile := &properties.VirtualMachineProfile
	profile.vmProfile = p.profile(p.imageVersion, p.Spot)
	profile.OSProfile.ComputerNamePrefix = name
	nic := nicConfiguration{Name: name}
	nic.Properties.Primary, nic.Properties.IPConfigurations = true, ipConfigurations(p.subnet, p.addressesPerNode(p.MaxPods))
	nic.Properties.IPConfigurations[0].Properties.Primary = true
	profile.NetworkProfile.NetworkInterfaceConfigurations = []nicConfiguration{nic}
	p.set = set
	c.add(set)
}

// operate starts an operation on a scale set, and returns the callback that ends it.
func (c *Cloud) operate(set *scaleSet) (*operation, func(*failure)) {
	op := c.newOperation(set)
	set.updating++
	c.touch(set)
	return op, func(f *failure) {
		set.updating--
		set.Properties.ProvisioningState = stateSucceeded
		if outcome(f) == stateFailed {
			set.Properties.ProvisioningState = stateFailed
		}
		c.touch(set)
		op.finish(f)
	}
}

func (c *Cloud) findScaleSet(id string) (*scaleSet, *failure) {
	if set := find[*scaleSet](c, id); set != nil {
		return set, nil
	}
	if find[resource](c, id) != nil {
		return nil, notAllowed("The simulator changes only the scale sets of a scenario's pools.")
	}
	return nil, notFound(parseAddress(id))
}

// updateScaleSet serves PUT and PATCH: tags, capacity, size, image and user data.
func (c *Cloud) updateScaleSet(r *call) (reply, *failure) {
	set, f := c.findScaleSet(r.id)
	if f != nil {
		return reply{}, f
	}
	var body scaleSet
	if f := r.decodeUpdate(&body, set.ETag); f != nil {
		return reply{}, f
	}
	if r.Method == put {
		if f := checkLocation(&body.envelope, set.Location); f != nil {
			return reply{}, f
		}
	}
	p := set.pool
	wanted := body.Properties.VirtualMachineProfile.vmProfile
	s, known := c.sizes[strings.ToLower(cmp.Or(body.SKU.Name, set.SKU.Name))]
	change := *cmp.Or(body.SKU.Capacity, new(len(p.live()))) - len(p.live())
	switch capacity := len(p.live()) + change; {
	case !known:
		f = invalidParameter("The value '%s' provided for the VM size is not valid.", body.SKU.Name)
	case capacity < 0 || change > 0 && capacity > maxScaleSet:
		f = invalidParameter("The capacity must be from 0 to %d.", maxScaleSet)
	case change > 0:
		f = c.checkRoom(p, s, change)
	}
	if f == nil && wanted.StorageProfile.ImageReference != (imageReference{}) {
		_, _, f = c.resolveImage(wanted.StorageProfile.ImageReference)
	}
	if f := cmp.Or(f, checkUserData(wanted)); f != nil {
		return reply{}, f
	}

	if body.Tags != nil || r.Method == put {
		set.Tags = body.Tags
		for _, vm := range p.vms {
			if vm.InstanceID != "" {
				vm.Tags = merged(set.Tags)
				c.touch(vm)
			}
		}
	}
	c.remodel(set, s, wanted)
	op, done := c.operate(set)
	c.addOrRemove(p, change, done)
	r.track(op, set.Location)
	return r.serve(http.StatusOK, set)
}

// remodel changes what new instances are made from. Under the Manual policy, old ones are left alone.
func (c *Cloud) remodel(set *scaleSet, s size, wanted vmProfile) {
	profile := &set.Properties.VirtualMachineProfile.vmProfile
	fingerprint := func() string { return set.SKU.Name + string(must(json.Marshal(profile))) }
	wanted.StorageProfile.ImageReference.ExactVersion, profile.StorageProfile.ImageReference.ExactVersion = "", ""
	before := fingerprint()
	set.SKU.Name, set.pool.size = s.name, s
	profile.StorageProfile.ImageReference = cmp.Or(wanted.StorageProfile.ImageReference, profile.StorageProfile.ImageReference)
	profile.UserData = cmp.Or(wanted.UserData, profile.UserData)
	profile.OSProfile.CustomData = cmp.Or(wanted.OSProfile.CustomData, profile.OSProfile.CustomData)
	if fingerprint() == before {
		return
	}
	set.model++
	c.touch(set)
	for _, vm := range set.pool.vms {
		c.touch(vm)
	}
}

// addOrRemove adds VMs to a pool, or removes the newest with no drain.
func (c *Cloud) addOrRemove(p *pool, change int, done func(*failure)) {
	if change == 0 {
		done(nil)
		return
	}
	each := joinAll(max(change, -change), done)
	for range change {
		c.provision(c.buildMember(p, p.size, c.pickZone(p, p.size), time.Now()), each)
	}
	if live := p.live(); change < 0 {
		for _, vm := range live[len(live)+change:] {
			c.destroy(vm, each)
		}
	}
}

func (c *Cloud) deleteInstances(r *call) (reply, *failure) {
	set, f := c.findScaleSet(parent(r.id, 1))
	var body struct {
		InstanceIDs []string `json:"instanceIds"`
	}
	if f := cmp.Or(f, r.decode(&body)); f != nil {
		return reply{}, f
	}
	doomed := slices.DeleteFunc(slices.Clone(set.pool.vms), func(vm *virtualMachine) bool {
		return !slices.Contains(body.InstanceIDs, cmp.Or(vm.InstanceID, vm.Name))
	})
	if len(doomed) == 0 || len(doomed) < len(body.InstanceIDs) {
		f := invalidParameter("One of the provided instanceIds %v is not an active Virtual Machine Scale Set VM instanceId.", body.InstanceIDs)
		f.Target = "instanceIds"
		return reply{}, f
	}
	op, done := c.operate(set)
	each := joinAll(len(doomed), done)
	for _, vm := range doomed {
		c.destroy(vm, each)
	}
	return r.accepted(op, set.Location)
}

func (c *Cloud) listInstances(r *call) (reply, *failure) {
	set := find[*scaleSet](c, parent(r.id, 1))
	if set == nil || !set.pool.Flexible {
		return c.listChildren(r)
	}
	if r.expands("instanceView") {
		return reply{}, badRequest("BadRequest", "Operation 'VirtualMachineScaleSets.virtualMachines.GET' with instanceView is not allowed on a Flexible scale set.")
	}
	// A Flexible set lists little more than the IDs of its VMs.
	members := slices.SortedFunc(slices.Values(set.pool.vms), func(a, b *virtualMachine) int { return strings.Compare(a.key, b.key) })
	return paginate(c, r, members, func(vm *virtualMachine) json.RawMessage {
		return must(json.Marshal(struct {
			envelope
			InstanceID string `json:"instanceId"`
		}{envelope{ID: vm.ID, Name: vm.Name, Type: vm.Type, Location: vm.Location, Zones: vm.Zones}, vm.Name}))
	})
}
