package join_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/join"
	"github.com/fleettui/fleettui/model/modeltest"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/model/store"
)

const (
	matchGroup = "/subscriptions/s/resourceGroups/G/providers/Microsoft.Compute"
	matchSet   = matchGroup + "/virtualMachineScaleSets/set"
	otherUUID  = "99999999-8888-4777-a666-555555555555"
)

func TestProviderIDsInAnySpelling(t *testing.T) {
	const vm, instance = matchGroup + "/virtualMachines/vm", matchSet + "/virtualMachines/3"
	for providerID, id := range map[string]model.ID{
		"azure:/" + vm:                   vm,
		"azure://" + vm:                  vm,
		"azure:///" + vm:                 vm,
		"AZURE://" + strings.ToUpper(vm): vm,
		" azure://" + vm + "/ ":          vm,
		vm:                               vm,
		"azure://" + instance + "//":     instance,
		"azure://" + matchSet + "/virtualMachines/set_3":        instance,
		"azure://" + matchSet + "/virtualMachines/set_1a2b3c4d": matchGroup + "/virtualMachines/set_1a2b3c4d",
		"azure://" + matchSet + "/virtualMachines/set_12345678": matchGroup + "/virtualMachines/set_12345678",
		"azure:///eastus2/vm": "", "rke2://vm": "", "azure://": "", "": "", "azure://" + matchSet: "",
	} {
		modeltest.Equal(t, providerID, model.ProviderVM(providerID).Key(), id.Key())
	}
}

// matchWorld is a scale set of the instances 0 and 1, whose first has a Ready Node that only its name matches.
type matchWorld struct {
	vms   []*model.VM
	nodes []*model.Node
}

func newMatchWorld() *matchWorld {
	w := &matchWorld{}
	for i := range 2 {
		w.vms = append(w.vms, &model.VM{
			Resource: model.Resource{
				ID: model.ID(fmt.Sprint(matchSet, "/virtualMachines/", i)), Name: fmt.Sprint("set_", i), Location: "eastus2",
				State: model.StateSucceeded, Created: time.Now().Add(-time.Hour),
			},
			UID: fmt.Sprint("0a1b2c3d-4e5f-4071-a293-a4b5c6d7e8f", i), ComputerName: fmt.Sprint("Set00000", i), ScaleSet: matchSet,
			Addresses: []string{fmt.Sprint("10.0.0.", i+4)}, Power: model.PowerRunning,
		})
	}
	w.add(model.Node{Name: "set000000", ProviderID: "rke2://set000000"}, true)
	return w
}

func (w *matchWorld) add(node model.Node, ready bool) {
	if node.Created.IsZero() {
		node.Created = time.Now().Add(-50 * time.Minute)
	}
	node.UID = node.Name
	node.Conditions = []model.Condition{{Type: "Ready", Status: map[bool]string{true: "True", false: "Unknown"}[ready], Since: time.Now()}}
	w.nodes = append(w.nodes, &node)
}

func (w *matchWorld) join() []*model.Machine {
	pool := model.PoolRef{Name: "apps", Kind: model.KindScaleSet, ScaleSet: matchSet}
	return join.Pool(pool, model.PoolState{VMs: w.vms}, w.nodes, nil, model.Goal{}, time.Now())
}

func (w *matchWorld) store(pools ...model.PoolSpec) *store.Store {
	store := store.New(store.Options{Specs: []model.ClusterSpec{{Name: "prod", Context: "lab", Pools: pools}}})
	store.AddPage(model.Pass{Feed: model.FeedInstances, Started: time.Now()}, model.Resources{VMs: w.vms})
	store.SetSource(model.Source{Feed: model.FeedNodes, Context: "lab", State: model.SourceLive})
	store.PutNodes("lab", w.nodes...)
	return store
}

var matchSpec = model.PoolSpec{Name: "apps", Kind: model.KindScaleSet, ScaleSet: matchSet}

// outcome is a VM's Node, or after a question mark those that might be.
func outcome(own *model.Node, unmatched []*model.Node) (text string) {
	if own != nil {
		text = own.Name
	}
	for _, node := range unmatched {
		text += "?" + node.Name
	}
	return text
}

func machineOf(machines []*model.Machine, vm *model.VM) *model.Machine {
	return machines[slices.IndexFunc(machines, func(m *model.Machine) bool { return m.VM == vm })]
}

func TestAVMIsMatchedByAllTheEvidence(t *testing.T) {
	const own, address = "set000001", "10.0.0.5"
	type labels = map[string]string
	long := time.Now().Add(-48 * time.Hour)
	for name, c := range map[string]struct {
		node model.Node
		down bool
		want string
	}{
		"rke2":                      {node: model.Node{Name: own, ProviderID: "rke2://" + own}, want: own},
		"k3s, not Ready":            {node: model.Node{Name: own, ProviderID: "k3s://" + own}, down: true, want: own},
		"an FQDN":                   {node: model.Node{Name: own + ".internal.cloudapp.net"}, want: own + ".internal.cloudapp.net"},
		"the Hostname address":      {node: model.Node{Name: "n", Hostname: "SET000001"}, want: "n"},
		"the hostname label":        {node: model.Node{Name: "n", Labels: labels{"kubernetes.io/hostname": own}}, want: "n"},
		"the name in a providerID":  {node: model.Node{Name: "n", ProviderID: "other://" + own + "/"}, want: "n"},
		"the standalone form of ID": {node: model.Node{Name: "n", ProviderID: "azure://" + matchGroup + "/virtualMachines/set_1"}, want: "n"},
		"the UUID":                  {node: model.Node{Name: "n", SystemUUID: "0A1B2C3D-4E5F-4071-A293-A4B5C6D7E8F1"}, want: "n"},
		"the UUID, swapped":         {node: model.Node{Name: "n", SystemUUID: "3d2c1b0a-5f4e-7140-a293-a4b5c6d7e8f1"}, want: "n"},
		"the UUID, and a wrong ID":  {node: model.Node{Name: "n", SystemUUID: "0a1b2c3d-4e5f-4071-a293-a4b5c6d7e8f1", ProviderID: "azure://" + matchGroup + "/virtualMachines/x"}, want: "n"},
		"the address":               {node: model.Node{Name: "n", Address: "fd00::5", OtherAddresses: []string{address}}, want: "n"},
		"the address as a name":     {node: model.Node{Name: address}, want: address},

		"no evidence":                {node: model.Node{Name: "n", ProviderID: "rke2://n"}, want: "?n"},
		"a filler for a UUID":        {node: model.Node{Name: "n", SystemUUID: "00000000-0000-0000-0000-000000000000"}, want: "?n"},
		"an overlay's address":       {node: model.Node{Name: "n", Address: "100.64.0.1"}, want: "?n"},
		"the name, another address":  {node: model.Node{Name: own, Address: "100.64.0.1"}, want: "?" + own},
		"the name, another UUID":     {node: model.Node{Name: own, SystemUUID: otherUUID}, want: "?" + own},
		"the name, another VM's ID":  {node: model.Node{Name: own, ProviderID: "azure://" + matchSet + "/virtualMachines/9"}, want: "?" + own},
		"the address, an older Node": {node: model.Node{Name: "n", Address: address, Created: long}, want: "?n"},

		"no evidence, not Ready":    {node: model.Node{Name: "n"}, down: true},
		"an earlier VM's name":      {node: model.Node{Name: own, Created: long}, down: true},
		"an earlier VM's address":   {node: model.Node{Name: "n", Address: address, Created: long}, down: true},
		"an earlier VM's ID":        {node: model.Node{Name: own, ProviderID: "azure://" + matchSet + "/virtualMachines/1", SystemUUID: otherUUID, Created: long}, down: true},
		"the address, another UUID": {node: model.Node{Name: "n", Address: address, SystemUUID: otherUUID}},
		"another cloud's namesake":  {node: model.Node{Name: own, Address: address, ProviderID: "aws:///us-east-1a/i-1"}},
		"a virtual node":            {node: model.Node{Name: "n", Labels: labels{"type": "virtual-kubelet"}}},
		"a control-plane node":      {node: model.Node{Name: "n", Labels: labels{"node-role.kubernetes.io/control-plane": "true"}}},
		"another region's":          {node: model.Node{Name: "n", Labels: labels{"topology.kubernetes.io/region": "on-premises"}}},
		"another instance's":        {node: model.Node{Name: "set000007"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newMatchWorld()
			w.add(c.node, !c.down)
			modeltest.Equal(t, "NodeOf", outcome(join.NodeOf(w.vms[1], w.nodes)), c.want)
			for source, machines := range map[string][]*model.Machine{"JoinPool": w.join(), "the store": w.store(matchSpec).Snapshot().Machines()} {
				m := machineOf(machines, w.vms[1])
				modeltest.Equal(t, source, outcome(m.Node, m.Unmatched), c.want)
				modeltest.Equal(t, source+": the other VM's Node", machineOf(machines, w.vms[0]).Node, w.nodes[0])
				switch {
				case m.Node != nil:
					modeltest.Equal(t, source+": rows", len(machines), 2)
				case c.want == "":
					modeltest.Equal(t, source+": phase", m.Phase, model.PhaseNoNode)
				default:
					modeltest.Equal(t, source+": phase", m.Phase, model.PhaseUnknown)
					modeltest.Equal(t, source+": a NoVM row", strings.Contains(modeltest.Phases(machines), "NoVM"), false)
				}
			}
		})
	}
}

func TestAmbiguousEvidenceMatchesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*matchWorld)
		want   string
	}{
		"two VMs with one host name": {func(w *matchWorld) { w.vms[1].ComputerName = "set000000" }, "?set000000 ?set000000"},
		"which a UUID tells apart": {func(w *matchWorld) {
			w.vms[1].ComputerName, w.nodes[0].SystemUUID = "set000000", w.vms[1].UID
		}, " set000000"},
		"one VM's name and the other's address": {func(w *matchWorld) {
			w.vms[0].Addresses, w.nodes[0].Address = nil, w.vms[1].Addresses[0]
		}, "?set000000 ?set000000"},
		"two Ready Nodes with one host name": {func(w *matchWorld) { w.add(model.Node{Name: "set000000.corp"}, true) }, "?set000000?set000000.corp "},
		"of which one is not Ready":          {func(w *matchWorld) { w.add(model.Node{Name: "set000000.corp"}, false) }, "set000000 "},
		"a dead Node has the ID of a live one's VM": {func(w *matchWorld) {
			w.add(model.Node{Name: "old", ProviderID: "azure://" + string(w.vms[0].ID)}, false)
		}, "set000000 "},
	} {
		w := newMatchWorld()
		c.change(w)
		for source, machines := range map[string][]*model.Machine{"JoinPool": w.join(), "the store": w.store(matchSpec).Snapshot().Machines()} {
			first, second := machineOf(machines, w.vms[0]), machineOf(machines, w.vms[1])
			modeltest.Equal(t, name+", in "+source, outcome(first.Node, first.Unmatched)+" "+outcome(second.Node, second.Unmatched), c.want)
		}
	}
}

func TestAFailedVMThatMightHaveANodeIsUnknownUntilTheNodeChanges(t *testing.T) {
	w := newMatchWorld()
	w.vms[1].State = model.StateFailed
	w.add(model.Node{Name: "n"}, true)
	store := w.store(matchSpec)
	problem := modeltest.Only(t, diagnose.Problems(store.Snapshot()))
	modeltest.Contains(t, problem.Subject+": "+problem.What+"; "+problem.Remedy.Text, "set000001", "Ready Node n matches no VM", "providerID")

	for _, step := range []struct {
		change func(*model.Node)
		want   model.Phase
	}{
		{func(n *model.Node) { n.Conditions = nil }, model.PhaseFailed},
		{func(*model.Node) {}, model.PhaseUnknown},
		{func(n *model.Node) { n.Labels = map[string]string{"topology.kubernetes.io/region": "rack"} }, model.PhaseFailed},
		{func(n *model.Node) { n.SystemUUID = w.vms[1].UID }, model.PhaseRunning},
	} {
		node := new(*w.nodes[1])
		step.change(node)
		store.PutNodes("lab", node)
		modeltest.Equal(t, "phase", machineOf(store.Snapshot().Machines(), w.vms[1]).Phase, step.want)
	}
}

func TestANodeWithNoIDIsPlacedAmongItsSiblings(t *testing.T) {
	w := newMatchWorld()
	w.add(model.Node{Name: "set000001"}, true)
	w.add(model.Node{Name: "set000002", ProviderID: "rke2://set000002"}, false)
	w.add(model.Node{Name: "set000003", ProviderID: "rke2://set000003"}, true)
	w.add(model.Node{Name: "elsewhere"}, false)
	modeltest.Equal(t, "phases", modeltest.Phases(w.join()), "NoVM Running Running Running")
}

func TestASystemUUIDFindsTheVMsOfAnUndeclaredScaleSet(t *testing.T) {
	w := newMatchWorld()
	w.nodes[0].SystemUUID = w.vms[0].UID
	modeltest.Equal(t, "phases", modeltest.Phases(w.store().Snapshot().Machines()), "NoNode Running")
}

func TestAResourceIsClaimedByWhatItsOwnerRefersTo(t *testing.T) {
	const disk, aksVM = matchGroup + "/disks/data", "aks-aksmanagedap-m1-12345678-vm"
	named := func(name string) model.Resource {
		return model.Resource{ID: model.ID(matchGroup + "/things/" + name), Name: name}
	}
	nic := func(name string) orphan.Candidate { return orphan.Candidate{NIC: &model.NIC{Resource: named(name)}} }
	references := orphan.NewReferences()
	references.AddNodes([]*model.Node{{Name: "n", SystemUUID: otherUUID}})
	references.AddNodeClaims([]*model.NodeClaim{
		{Name: "by-id", ProviderID: "azure://" + matchGroup + "/virtualMachines/ODD/"},
		{Name: "by-machine", AKSMachine: "/subscriptions/s/resourceGroups/g/providers/Microsoft.ContainerService/managedClusters/c/agentPools/aksmanagedap/machines/m1"},
	})
	references.AddManagedMachines("hub", []model.ManagedMachine{{Name: "capi", Infrastructure: "workers-template-x7k2p"}, {Name: "shoot", ProviderID: "azure:///eastus2/garden"}})
	references.AddVolumes([]*model.Volume{{Name: "pv", Handle: "https://management.azure.com/" + strings.ToUpper(disk) + "/"}})
	references.AddServices([]model.Service{{Name: "web/front", PublicIPs: []string{"Front-IP", "20.1.2.3"}}})
	for _, c := range []struct {
		candidate orphan.Candidate
		want      string
	}{
		{orphan.Candidate{VM: &model.VM{Resource: named("any"), UID: otherUUID}}, "Node n"},
		{nic("odd-nic"), "NodeClaim by-id"},
		{nic(aksVM + "-nic"), "NodeClaim by-machine"},
		{nic("workers-template-x7k2p-public-nic"), "Machine capi in context hub"},
		{nic("workers-t-x7k2p-nic"), "Machine capi in context hub"},
		{nic("garden-nic"), "Machine shoot in context hub"},
		{orphan.Candidate{Disk: &model.Disk{Resource: model.Resource{ID: disk, Name: "data"}}}, "persistent volume pv"},
		{orphan.Candidate{IP: &model.PublicIP{Resource: named("front-ip")}}, "Service web/front"},
		{orphan.Candidate{IP: &model.PublicIP{Resource: named("other"), Address: "20.1.2.3"}}, "Service web/front"},
		{nic("aks-aksmanagedap-m2-12345678-vm-nic"), ""},
	} {
		modeltest.Equal(t, c.candidate.Resource().Name, references.On(c.candidate), c.want)
	}
}
