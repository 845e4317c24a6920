package arm

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

func (c *Cloud) seedDocuments() error {
	// Networks go first, so that NICs find the subnets that they describe.
	for _, networks := range []bool{true, false} {
		for i, document := range c.scn.Resources {
			if parseAddress(document.ID()).is(typeVNet) != networks {
				continue
			}
			if err := c.addDocument(document); err != nil {
				return c.scn.MistakeAt(fmt.Sprintf("resources[%d]", i), err)
			}
		}
	}
	return nil
}

// encodeDocument returns a document as ARM serves it, which is without its age.
func encodeDocument(document scenario.Document) []byte {
	document = maps.Clone(document)
	delete(document, "createdTime")
	return must(json.Marshal(document))
}

// AddResource adds an ARM document, as a scenario's resources are added.
func (c *Cloud) AddResource(document scenario.Document) error {
	if err := document.Validate(); err != nil {
		return err
	}
	return locked(c, func() error { return c.addDocument(document) })
}

// addDocument stores a valid document. VMs, NICs, disks and public IPs behave as any other of their type.
func (c *Cloud) addDocument(document scenario.Document) error {
	a := parseAddress(document.ID())
	var r resource = &generic{}
	switch {
	case c.resources[a.key] != nil:
		return fmt.Errorf("%s exists already", document.ID())
	case a.is(typeVM):
		r = &virtualMachine{}
	case a.is(typeNIC):
		r = &networkInterface{}
	case a.is(typeDisk):
		r = &disk{}
	case a.is(typePublicIP):
		r = &publicIP{}
	}
	original := encodeDocument(document)
	if err := json.Unmarshal(original, r); err != nil {
		return fmt.Errorf("%s is not a valid %s: %w", a.name, a.resourceType, err)
	}

	// From here on, whatever changes is laid over the original. That includes the fields that Azure always has.
	e := r.head()
	e.given = &given{original: original, typed: must(json.Marshal(r))}
	e.address, e.created = a, must(document.Created(time.Now())).UTC()
	e.Name, e.Type = cmp.Or(e.Name, a.name), cmp.Or(e.Type, a.resourceType)
	c.subscriptions[a.subscription] = true
	if a.group != "" {
		group := c.addGroup(a.subscription, a.group, cmp.Or(e.Location, scenario.DefaultLocation))
		if tableOf(a.kind) != "" {
			e.Location = cmp.Or(e.Location, group.Location)
		}
	}
	_, dated := document["createdTime"]
	switch r := r.(type) {
	case *virtualMachine:
		e.settleAge(&r.Properties.TimeCreated, dated)
		c.adoptVM(r)
	case *disk:
		e.settleAge(&r.Properties.TimeCreated, dated)
		r.Properties.ProvisioningState = cmp.Or(r.Properties.ProvisioningState, stateSucceeded)
	case *publicIP:
		r.Properties.ProvisioningState = cmp.Or(r.Properties.ProvisioningState, stateSucceeded)
	case *networkInterface:
		c.adoptNIC(r)
	}
	if a.is(typeVNet) {
		return c.adoptNetwork(e)
	}
	c.add(r)
	return nil
}

// settleAge makes a resource's own timeCreated and the age that ARM gives agree, where only one is known.
func (e *envelope) settleAge(timeCreated *time.Time, dated bool) {
	if timeCreated.IsZero() {
		*timeCreated = e.created
	} else if !dated {
		e.created = *timeCreated
	}
}

func (c *Cloud) adoptVM(vm *virtualMachine) {
	p := &vm.Properties
	p.ProvisioningState, vm.power = cmp.Or(p.ProvisioningState, stateSucceeded), powerRunning
	for _, s := range append(p.InstanceView.Statuses, p.Extended.InstanceView.PowerState) {
		if power, found := strings.CutPrefix(s.Code, "PowerState/"); found {
			vm.power = power
		}
	}
	vm.offer = offering{subscription: vm.subscription, location: scenario.Region(vm.Location), zone: vm.zone(), spot: p.spot()}
	if p.HardwareProfile.VMSize != "" {
		vm.offer.size = c.offerSize(p.HardwareProfile.VMSize)
	}
	c.charge(vm.offer, 1)
}

func (c *Cloud) adoptNIC(nic *networkInterface) {
	nic.Properties.ProvisioningState = cmp.Or(nic.Properties.ProvisioningState, stateSucceeded)
	for i, config := range nic.Properties.IPConfigurations {
		if ref := config.Properties.Subnet; ref != nil && parseAddress(ref.ID).is(typeVNet+"/subnets") {
			name := cmp.Or(config.Name, fmt.Sprint("ipconfig", i+1))
			nic.lease(c.addSubnet(ref.ID, scenario.Region(nic.Location)), nic.ID+"/ipConfigurations/"+name)
		}
	}
}

// adoptNetwork turns a virtual network's document into subnets that count their addresses.
func (c *Cloud) adoptNetwork(e *envelope) error {
	var document struct {
		Properties struct{ Subnets []subnetWire }
	}
	if err := json.Unmarshal(e.given.original, &document); err != nil {
		return fmt.Errorf("%s is not a valid %s: %w", e.Name, typeVNet, err)
	}
	network := &virtualNetwork{envelope: *e}
	c.add(network)
	for _, wire := range document.Properties.Subnets {
		prefix, err := netip.ParsePrefix(wire.Properties.AddressPrefix)
		if err != nil || !prefix.Addr().Is4() || prefix.Bits() < widestPrefix {
			return fmt.Errorf("each subnet of %s needs an IPv4 addressPrefix such as 10.0.0.0/24, no wider than /%d", e.Name, widestPrefix)
		}
		c.addSubnet(e.ID+"/subnets/"+cmp.Or(wire.Name, parseAddress(wire.ID).name), scenario.Region(e.Location)).prefix = prefix
	}
	e.given.typed = must(json.Marshal(network.view(forGraph)))
	return nil
}
