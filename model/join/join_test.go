package join_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
	"github.com/fleettui/fleettui/model/modeltest"
)

func TestEachKindIsKnownFromEitherSide(t *testing.T) {
	for _, kind := range modeltest.AllKinds {
		for _, side := range []string{"both", "azure", "kubernetes"} {
			t.Run(string(kind)+"/"+side, func(t *testing.T) {
				fleet, _, parts := modeltest.OnePool(kind, 1)
				store, phase := fleet.EmptyStore(), model.PhaseRunning
				if side != "kubernetes" {
					fleet.TellAzure(store)
				}
				if side != "azure" {
					fleet.TellKubernetes(store)
				} else {
					phase = model.PhaseUnknown
				}
				m := modeltest.Only(t, store.Snapshot().Machines())
				modeltest.Equal(t, "kind", m.Kind, kind)
				modeltest.Equal(t, "name", m.Name, parts[0].Node.Name)
				modeltest.Equal(t, "ID", m.ID.Key(), parts[0].VM.ID.Key())
				modeltest.Equal(t, "size and zone", m.Size+m.Zone, "Standard_D16s_v51")
				modeltest.Equal(t, "phase", m.Phase, phase)
				modeltest.Equal(t, "NIC", m.NIC != nil, side != "kubernetes" && parts[0].NIC != nil)
				if kind != model.KindForeign || side != "azure" { // Cluster API's tags name no pool
					modeltest.Equal(t, "pool", modeltest.Only(t, store.Snapshot().Pools()).String(), "prod/apps")
				}
			})
		}
	}
}

func TestOwnersWithoutConfig(t *testing.T) {
	type labels = map[string]string
	const nodeGroup = "/subscriptions/" + modeltest.Subscription + "/resourceGroups/MC_rg-prod_prod_eastus2/providers/Microsoft.Compute/"
	const capi = "sigs.k8s.io_cluster-api-provider-azure_cluster_prod"
	for _, c := range []struct {
		name, vm            string
		tags                model.Tags
		labels, annotations labels
		want                string
	}{
		{name: "tag names ignore case", vm: "virtualMachines/x", tags: model.Tags{"KARPENTER.SH_NODEPOOL": "p"}, want: "p karpenter Karpenter"},
		{name: "Karpenter outranks AKS", labels: labels{model.LabelAgentPool: "aksmanagedap", model.LabelNodePool: "p"}, want: "p karpenter Karpenter"},
		{name: "Cluster API outranks AKS", vm: "virtualMachines/x", tags: model.Tags{capi: "owned", "aks-managed-poolName": "p"}, want: "p foreign Cluster API"},
		{name: "Cluster API's annotation", labels: labels{model.LabelAgentPool: "p"}, annotations: labels{"cluster.x-k8s.io/machine": "m"}, want: "p foreign Cluster API"},
		{name: "Gardener's tags", vm: "virtualMachines/x", tags: model.Tags{"kubernetes.io-cluster-shoot": "1"}, want: "gardener foreign Gardener"},
		{name: "Gardener's labels", labels: labels{"worker.gardener.cloud/pool": "p"}, want: "p foreign Gardener"},
		{name: "FlexNodes", labels: labels{model.LabelAgentPool: "p", "kubernetes.azure.com/nodepool-type": "FlexNodes"}, want: "p foreign AKS FlexNodes"},
		{name: "aks-flex", labels: labels{"aks.azure.com/stretch-managed": "true"}, want: "aks-flex foreign aks-flex"},
		{name: "a machine's bare VM", vm: "virtualMachines/aks-p-a-b-12345678-vm", want: "p aks-machines AKS"},
		{name: "a VM pool's name", vm: "virtualMachines/aks-p-12345678-vms3", want: "p aks-vms AKS"},
		{name: "the old pool tag", vm: "virtualMachineScaleSets/aks-q-12345678-vmss/virtualMachines/0", tags: model.Tags{"poolName": "p"}, want: "p aks-scaleset AKS"},
		{name: "another tool's pool tag", vm: "virtualMachineScaleSets/k8s-p-vmss/virtualMachines/0", tags: model.Tags{"poolName": "p"}, want: "k8s-p-vmss foreign unknown"},
		{name: "our tags", vm: "virtualMachines/x", tags: model.Tags{model.TagCluster: "prod", model.TagPool: "p"}, want: "p vms fleettui"},
		{name: "our label", labels: labels{model.LabelPool: "p"}, want: "p vms fleettui"},
		{name: "a control plane", labels: labels{"node-role.kubernetes.io/control-plane": ""}, want: "control-plane foreign unknown"},
		{name: "no marks", want: "other foreign unknown"},
	} {
		t.Run(c.name, func(t *testing.T) {
			fleet := &modeltest.Fleet{Now: time.Now()}
			parts := &modeltest.Machine{Node: &model.Node{Name: "n", Labels: c.labels, Annotations: c.annotations}}
			if c.vm != "" {
				parts = &modeltest.Machine{VM: &model.VM{Resource: model.Resource{ID: model.ID(nodeGroup + c.vm), Tags: c.tags}}}
			}
			fleet.AddCluster("prod").Machines = []*modeltest.Machine{parts}
			pool := modeltest.Only(t, fleet.Store().Snapshot().Pools())
			modeltest.Equal(t, "pool", pool.Name+" "+string(pool.Kind)+" "+pool.Owner, c.want)
			modeltest.Equal(t, "undeclared", pool.Undeclared(), pool.Kind.Has(model.Declared))
		})
	}
}

func TestClusterAPIOwnsTheWholeOfAnAgentPool(t *testing.T) {
	for name, mark := range map[string]func(*modeltest.Cluster){
		"by the cluster's tag": func(c *modeltest.Cluster) {
			c.AKS.Tags = model.Tags{"sigs.k8s.io_cluster-api-provider-azure_cluster_prod": "owned"}
		},
		"by one Node's annotation": func(c *modeltest.Cluster) { c.Machines[1].Node.Annotations["cluster.x-k8s.io/machine"] = "m" },
	} {
		fleet, cluster, _ := modeltest.OnePool(model.KindAKSScaleSet, 3)
		mark(cluster)
		pool := modeltest.Only(t, fleet.Store().Snapshot().Pools())
		modeltest.Equal(t, name, pool.Kind == model.KindForeign && pool.Owner == model.OwnerClusterAPI && pool.Count == 3 && pool.Agent != nil, true)
	}
}

func TestPhases(t *testing.T) {
	now := time.Now()
	type parts = *modeltest.Machine
	registered := func(m parts, ago time.Duration) {
		m.Node.Created = now.Add(-ago)
		m.Node.Conditions = []model.Condition{{Type: "Ready", Status: "False", Since: m.Node.Created}}
	}
	for _, c := range []struct {
		name          string
		change        func(parts)
		graph, direct model.Phase
	}{
		{"healthy", func(parts) {}, "Running", ""},
		{"cordoned", func(m parts) { m.Node.Unschedulable = true }, "Running", ""},
		{"being made", func(m parts) { m.Node, m.VM.State = nil, model.StateCreating }, "Creating", ""},
		{"young, with no Node", func(m parts) { m.Node, m.VM.Created = nil, now.Add(-time.Minute) }, "Joining", ""},
		{"being reimaged", func(m parts) { m.Node, m.VM.State = nil, model.StateUpdating }, "Joining", ""},
		{"just registered", func(m parts) { registered(m, time.Minute) }, "Joining", ""},
		{"never became Ready", func(m parts) { registered(m, time.Hour) }, "NotReady", ""},
		{"young, then dead", func(m parts) { registered(m, time.Minute); m.Halt(now) }, "NotReady", ""},
		{"old, with no Node", func(m parts) { m.Node = nil }, "NoNode", ""},
		{"drained by a job", func(m parts) { m.Node.Annotations[string(model.MarkDraining)] = "job" }, "Draining", ""},
		{"dead in mid-drain", func(m parts) { m.Node.Annotations[string(model.MarkDraining)] = "job"; m.Halt(now) }, "NotReady", ""},
		{"drained by Karpenter", func(m parts) { m.Node.Taints = []model.Taint{{Key: "karpenter.sh/disrupted"}} }, "Draining", ""},
		{"being deleted", func(m parts) { m.VM.State = model.StateDeleting }, "Deleting", ""},
		{"deallocated", func(m parts) { m.VM.Power = model.PowerDeallocated; m.Halt(now) }, "Stopped", ""},
		{"deallocated, but Ready", func(m parts) { m.VM.Power = model.PowerDeallocated }, "Running", "Stopped"},
		{"failed", func(m parts) { m.Node, m.VM.State = nil, model.StateFailed }, "Failed", ""},
		{"failed, but joined", func(m parts) { m.VM.State = model.StateFailed }, "Running", ""},
		{"dead, with no VM", func(m parts) { m.VM = nil; m.Halt(now) }, "NoVM", ""},
		{"being removed, with no VM", func(m parts) {
			m.VM, m.Node.Annotations[string(model.MarkTerminating)] = nil, "job"
			m.Halt(now)
		}, "Deleting", "NoVM"},
		{"Ready, with no VM", func(m parts) { m.VM = nil }, "Running", "NoVM"},
	} {
		t.Run(c.name, func(t *testing.T) {
			fleet, cluster, machines := modeltest.OnePool(model.KindAKSScaleSet, 1)
			c.change(machines[0])
			pool := modeltest.Only(t, fleet.Store().Snapshot().Pools())
			modeltest.Equal(t, "from the graph", modeltest.Phases(pool.Machines), string(c.graph))
			if c.direct == "" {
				c.direct = c.graph
			}
			modeltest.Equal(t, "from a direct read", modeltest.Phases(join.Pool(pool.PoolRef, cluster.State("apps"), cluster.Nodes(), nil, pool.Goal, now)), string(c.direct))
		})
	}
}

func TestAnAKSMachineThatOutlivesItsVMHasNoVM(t *testing.T) {
	fleet, _, machines := modeltest.OnePool(model.KindAKSMachines, 1)
	machines[0].AKS.VMGone = true
	modeltest.Equal(t, "phase", modeltest.Phases(fleet.Store().Snapshot().Machines()), "NoVM")
}

func TestIDsThatDifferInCaseMakeOneRow(t *testing.T) {
	for _, kind := range modeltest.AllKinds {
		fleet, _, machines := modeltest.OnePool(kind, 1)
		machines[0].VM.ID, machines[0].VM.ComputerName = model.ID(strings.ToUpper(string(machines[0].VM.ID))), "unrelated"
		m := modeltest.Only(t, fleet.Store().Snapshot().Machines())
		modeltest.Equal(t, string(kind)+" is joined", m.VM != nil && m.Node != nil, true)
	}
}

func TestNodesWithNoProviderID(t *testing.T) {
	fleet, _, machines := modeltest.OnePool(model.KindVMs, 4)
	for i, m := range machines {
		if m.Node.ProviderID = ""; i > 0 {
			m.VM = nil
		}
	}
	rows := fleet.Store().Snapshot().Machines()
	modeltest.Equal(t, "rows", modeltest.Phases(rows), "Running Running Running Running")
	keys := map[string]bool{}
	for _, m := range rows {
		keys[m.Key] = true
		modeltest.Equal(t, m.Name+" is joined by name", m.VM != nil, m.Name == machines[0].Node.Name)
	}
	modeltest.Equal(t, "distinct keys", len(keys), 4)
}

func TestANodeIsNotJoinedToItsNamesake(t *testing.T) {
	fleet, _, machines := modeltest.OnePool(model.KindVMs, 1)
	machines[0].Node.ProviderID = "azure:///subscriptions/s/resourceGroups/G/providers/Microsoft.Compute/virtualMachines/vm"
	modeltest.Equal(t, "rows", modeltest.Phases(fleet.Store().Snapshot().Machines()), "Running Unknown")
}

func TestTheLaterOfTwoNodesHasTheVM(t *testing.T) {
	fleet, cluster, machines := modeltest.OnePool(model.KindAKSVMs, 1)
	earlier := &modeltest.Machine{Node: new(*machines[0].Node)}
	earlier.Node.Name, earlier.Node.Created = "earlier", earlier.Node.Created.Add(-time.Hour)
	earlier.Halt(fleet.Now)
	cluster.Machines = append(cluster.Machines, earlier)
	rows := fleet.Store().Snapshot().Machines()
	modeltest.Equal(t, "rows", modeltest.Phases(rows), "NotReady Running")
	for _, m := range rows {
		modeltest.Equal(t, m.Name+" has the VM's ID", m.ID != "", m.Name != "earlier")
	}
}

func TestAMachineWithNoVMIDYetIsJoinedByName(t *testing.T) {
	fleet, _, machines := modeltest.OnePool(model.KindAKSMachines, 1)
	machines[0].AKS.VM, machines[0].AKS.NodeName, machines[0].AKS.State, machines[0].Node = "", "", model.StateCreating, nil
	m := modeltest.Only(t, fleet.Store().Snapshot().Machines())
	modeltest.Equal(t, "joined", m.VM != nil && m.AKS != nil && m.Phase == model.PhaseCreating, true)
}

func TestJoinPoolPicksThePoolsOwnAndAgreesWithTheStore(t *testing.T) {
	fleet := &modeltest.Fleet{Now: time.Now()}
	cluster := fleet.AddCluster("prod")
	for _, kind := range modeltest.AllKinds {
		cluster.AddPool(strings.ReplaceAll(string(kind), "-", ""), kind, 3)[0].Halt(fleet.Now)
	}
	pools := fleet.Store().Snapshot().Pools()
	modeltest.Equal(t, "pools", len(pools), len(modeltest.AllKinds))
	for _, pool := range pools {
		state := cluster.State(pool.Name)
		modeltest.Equal(t, pool.Name+"'s goal", model.GoalOf(pool.PoolRef, state, nil, pool.Latest), pool.Goal)
		for what, state := range map[string]model.PoolState{"read": state, "unread": {}} {
			direct := join.Pool(pool.PoolRef, state, cluster.Nodes(), cluster.Claims(), pool.Goal, fleet.Now)
			if what == "unread" && pool.Kind == model.KindVMs {
				modeltest.Equal(t, "a vms pool with no VMs", modeltest.Phases(direct), "NoVM NoVM NoVM")
			} else if !slices.EqualFunc(direct, pool.Machines, func(a, b *model.Machine) bool { return a.Ref().Is(b) && a.Phase == b.Phase }) {
				t.Errorf("%s, %s: JoinPool gives %s, and the store %s", pool, what, modeltest.Phases(direct), modeltest.Phases(pool.Machines))
			}
		}
	}
}

func TestZoneOfLabel(t *testing.T) {
	for label, zone := range map[string]string{"eastus2-3": "3", "0": "", "2": "", "": "", "us-east-1a": "us-east-1a"} {
		modeltest.Equal(t, label, join.ZoneOfLabel(label), zone)
	}
}
