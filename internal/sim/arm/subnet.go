package arm

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/bits"
	"net/netip"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const (
	reservedAddresses = 5
	amplePrefixLength = 16
	widestPrefix      = 12
)

type virtualNetwork struct {
	envelope
	subnets []*subnet
}

type subnet struct {
	id      string
	network *virtualNetwork
	cluster *cluster // Nil for a subnet that only a scenario's documents speak of.
	prefix  netip.Prefix
	used    int // Includes the addresses of other tenants.
	handed  uint32
	freed   []string
	holders map[string]bool // IDs of IP configurations.
}

type subnetWire struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	Type       string `json:"type"`
	Properties struct {
		ProvisioningState string      `json:"provisioningState"`
		AddressPrefix     string      `json:"addressPrefix"`
		IPConfigurations  []reference `json:"ipConfigurations,omitempty"`
	} `json:"properties"`
}

func (n *virtualNetwork) view(level detail) any {
	var wire struct {
		envelope
		Properties struct {
			ProvisioningState string              `json:"provisioningState"`
			AddressSpace      map[string][]string `json:"addressSpace"`
			Subnets           []subnetWire        `json:"subnets"`
		} `json:"properties"`
	}
	wire.envelope = n.envelope
	wire.Properties.ProvisioningState = stateSucceeded
	wire.Properties.AddressSpace = map[string][]string{"addressPrefixes": {"10.0.0.0/8"}}
	for _, s := range n.subnets {
		wire.Properties.Subnets = append(wire.Properties.Subnets, s.wire(level != forGraph))
	}
	return wire
}

func (s *subnet) wire(withHolders bool) subnetWire {
	wire := subnetWire{ID: s.id, Name: parseAddress(s.id).name, Type: typeVNet + "/subnets"}
	wire.Properties.ProvisioningState, wire.Properties.AddressPrefix = stateSucceeded, s.prefix.String()
	if !withHolders {
		return wire
	}
	for _, id := range slices.Sorted(maps.Keys(s.holders)) {
		// Network serves these with every name in capitals.
		segments := strings.Split(id, "/")
		for i := 4; i < len(segments); i += 2 {
			if segments[i-1] != "providers" {
				segments[i] = strings.ToUpper(segments[i])
			}
		}
		wire.Properties.IPConfigurations = append(wire.Properties.IPConfigurations, reference{strings.Join(segments, "/")})
	}
	return wire
}

// addSubnet returns the subnet with that ID, making it and its network if need be. It is as wide as can be until it is sized.
func (c *Cloud) addSubnet(id, location string) *subnet {
	if s := c.subnets[strings.ToLower(id)]; s != nil {
		return s
	}
	network := find[*virtualNetwork](c, parent(id, 2))
	if network == nil {
		network = &virtualNetwork{envelope: newEnvelope(parent(id, 2), location, c.started.Add(-defaultClusterAge))}
		c.addGroup(network.subscription, network.group, location)
		c.add(network)
	}
	base := netip.AddrFrom4([4]byte{10, byte(16 * len(network.subnets)), 0, 0})
	s := &subnet{id: id, network: network, prefix: netip.PrefixFrom(base, widestPrefix), holders: map[string]bool{}}
	network.subnets = append(network.subnets, s)
	c.subnets[strings.ToLower(id)] = s
	c.locations[location] = true
	c.touch(network)
	return s
}

// size settles a subnet's prefix once the scenario's machines hold their addresses.
func (s *subnet) size(spec scenario.Subnet) error {
	need, length := s.used, spec.PrefixLength
	if spec.Free != nil {
		need += *spec.Free
	}
	if length == 0 {
		length = min(32-bits.Len(uint(need+reservedAddresses-1)), 29)
		if spec.Free == nil {
			length = min(length-1, amplePrefixLength)
		}
	}
	s.prefix = netip.PrefixFrom(s.prefix.Addr(), max(length, widestPrefix))
	if need > s.limit() {
		return fmt.Errorf("subnet %q is a /%d with %d addresses, but the scenario needs %d; widen it or lower free", spec.Name, s.prefix.Bits(), s.limit(), need)
	}
	if spec.Free != nil {
		s.used = s.limit() - *spec.Free
	}
	return nil
}

func (s *subnet) limit() int { return 1<<(32-s.prefix.Bits()) - reservedAddresses }

func (s *subnet) checkRoom(addresses int) *failure {
	if s.used+addresses > s.limit() {
		return badRequest("SubnetIsFull", "Subnet %s with address prefix %s does not have enough capacity for %d IP addresses.",
			parseAddress(s.id).name, s.prefix, addresses)
	}
	return nil
}

func (s *subnet) allocate(holder string) string {
	s.used++
	s.holders[holder] = true
	if len(s.freed) > 0 {
		ip := s.freed[0]
		s.freed = s.freed[1:]
		return ip
	}
	ip := s.prefix.Addr().As4()
	binary.BigEndian.PutUint32(ip[:], binary.BigEndian.Uint32(ip[:])+4+s.handed) // Azure keeps the first four.
	s.handed++
	return netip.AddrFrom4(ip).String()
}

func (s *subnet) release(holder, ip string) {
	s.used--
	delete(s.holders, holder)
	s.freed = append(s.freed, ip)
}

func (c *Cloud) getSubnet(r *call) (reply, *failure) {
	s := c.subnets[r.key]
	if s == nil {
		return reply{}, notFound(r.address)
	}
	return ok(s.wire(true))
}

func (c *Cloud) listSubnetUsages(r *call) (reply, *failure) {
	network := find[*virtualNetwork](c, parent(r.id, 1))
	if network == nil {
		return reply{}, notFound(parseAddress(parent(r.id, 1)))
	}
	var usages []usage
	for _, s := range network.subnets {
		entry := usage{ID: s.id, Limit: s.limit(), CurrentValue: s.used, Unit: "Count", Name: usageName{"SubnetSpace", "Subnet size and usage"}}
		if parseAddress(s.id).name == "GatewaySubnet" {
			entry.Limit, entry.CurrentValue = -1, -1
		}
		usages = append(usages, entry)
	}
	return onePage(usages)
}
