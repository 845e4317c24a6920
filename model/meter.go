package model

import (
	"cmp"
	"fmt"
	"strings"
)

// MeterKind is what a Meter measures.
type MeterKind uint8

// The kinds of meter.
const (
	MeterUnknown MeterKind = iota // too little is known of the resource to find its price
	MeterFree                     // Azure bills nothing, as for a NIC or a deallocated VM
	MeterVM
	MeterDisk
	MeterPublicIP // a Standard, regional IPv4 address
)

// Meter is one thing that Azure has a list price for. The zero Meter has none.
type Meter struct {
	Region string
	// SKU is a VM's size, or a disk's tier and redundancy, such as P15 LRS.
	SKU           string
	Kind          MeterKind
	Windows, Spot bool
}

// VMMeter is the meter of a running VM. Its os is Linux or Windows, in any case.
func VMMeter(size, region, os string, spot bool) Meter {
	windows := strings.EqualFold(os, "windows")
	if size == "" || region == "" || !windows && !strings.EqualFold(os, "linux") {
		return Meter{}
	}
	return Meter{Kind: MeterVM, Region: region, SKU: size, Windows: windows, Spot: spot}
}

// Meter is what Azure bills for the VM itself. A stopped VM is billed until it is deallocated.
func (vm *VM) Meter() Meter {
	if vm.deallocated() {
		return Meter{Kind: MeterFree}
	}
	return VMMeter(vm.Size, vm.Location, vm.OS, vm.Spot)
}

func (vm *VM) deallocated() bool {
	return vm != nil && (vm.Power == PowerDeallocated || vm.Power == PowerDeallocating)
}

// MeterOf is what Azure bills for the VM of one of the pool's machines. The owner's state
// has what a scale set's instance does not say of itself, such as that it is spot.
func (p *PoolRef) MeterOf(m *Machine, state PoolState) Meter {
	switch {
	case m.Phase == PhaseNoVM || m.VM.deallocated() || m.AKS != nil && m.AKS.VMGone:
		return Meter{Kind: MeterFree}
	case m.InAzure():
	case m.Node != nil && (m.Node.VirtualKubelet() || m.Node.Hosted()):
		return Meter{Kind: MeterFree}
	case state.Agent == nil:
		return Meter{} // only a Node says that it is in Azure, and not in which cloud
	}
	size, os, spot := m.Size, "", m.Spot || state.ScaleSet != nil && state.ScaleSet.Spot
	if m.VM != nil {
		os = m.VM.OS
	}
	if os == "" {
		os = m.Labels()["kubernetes.io/os"]
	}
	if agent := state.Agent; agent != nil {
		os, spot = cmp.Or(os, agent.OS), spot || agent.Spot
		if p.Kind.Has(GrowsByCount) {
			size = cmp.Or(size, agent.Size)
		}
	}
	return VMMeter(size, cmp.Or(m.Region, p.Location), os, spot)
}

// diskTiers are the numbers of the managed disk tiers. The first holds 4 GiB, and each twice the one before.
var diskTiers = []int{1, 2, 3, 4, 6, 10, 15, 20, 30, 40, 50, 60, 70, 80}

// Meter is the smallest tier that holds the disk. Ultra and Premium v2 disks, which are billed by their performance too, have none.
func (d *Disk) Meter() Meter {
	kind, redundancy, _ := strings.Cut(strings.ToUpper(d.SKU), "_")
	letter := map[string]string{"PREMIUM": "P", "STANDARDSSD": "E", "STANDARD": "S"}[kind]
	if letter == "" || d.SizeGB <= 0 {
		return Meter{}
	}
	for i, number := range diskTiers {
		if d.SizeGB > 4<<i || letter == "S" && number < 4 {
			continue
		}
		tier := fmt.Sprint(letter, number)
		if letter == "P" {
			tier = cmp.Or(strings.ToUpper(d.Tier), tier)
		}
		return Meter{Kind: MeterDisk, Region: d.Location, SKU: tier + " " + redundancy}
	}
	return Meter{}
}

// Meter is known for a Standard, regional IPv4 address, which is the kind that clusters make.
func (ip *PublicIP) Meter() Meter {
	if !strings.EqualFold(ip.SKU, "Standard") || strings.EqualFold(ip.Tier, "Global") || strings.EqualFold(ip.Version, "IPv6") {
		return Meter{}
	}
	return Meter{Kind: MeterPublicIP, Region: ip.Location}
}

// Bill counts resources by their meters.
type Bill map[Meter]int

// Plus is a new bill with the resources of both.
func (b Bill) Plus(other Bill) Bill {
	sum := make(Bill, len(b)+len(other))
	for _, part := range []Bill{b, other} {
		for meter, count := range part {
			sum[meter] += count
		}
	}
	return sum
}

// OS is the operating system of the machines that the pool makes, or "" if nothing says.
func (p *PoolRef) OS(state PoolState, machines []*Machine) string {
	if !p.Kind.Has(GrowsByCount) {
		return "Linux" // no template asks for another
	}
	if state.Agent != nil && state.Agent.OS != "" {
		return state.Agent.OS
	}
	for _, m := range machines {
		if m.VM != nil && m.VM.OS != "" {
			return m.VM.OS
		}
	}
	return ""
}
