package model

import (
	"strings"
	"testing"
	"time"
)

func TestOrphanVerdicts(t *testing.T) {
	const (
		nodes  = ID("/subscriptions/s/resourceGroups/MC_prod")
		away   = ID("/subscriptions/s/resourceGroups/away")
		subnet = away + "/providers/Microsoft.Network/virtualNetworks/v/subnets/nodes"
	)
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	old := now.Add(-time.Hour)
	karpenter := Tags{"karpenter.sh_nodepool": "default", "karpenter.azure.com_cluster": "prod"}
	clusterAPI := Tags{"sigs.k8s.io_cluster-api-provider-azure_cluster_prod": "owned"}
	in := func(group ID, name string, tags Tags) Resource {
		return Resource{ID: group + "/providers/P/things/" + ID(name), Name: name, Tags: tags, Created: old, State: StateSucceeded}
	}
	nic := func(group ID, name string, tags Tags) Suspect {
		return Suspect{NIC: &NIC{Resource: in(group, name, tags)}}
	}
	disk := func(name string, change func(*Disk)) Suspect {
		d := &Disk{Resource: in(nodes, name, Tags{"karpenter.sh_nodepool": "default"}), OS: "Linux", DiskState: "Unattached"}
		change(d)
		return Suspect{Disk: d}
	}
	vm := func(name string, tags Tags, change func(*VM)) Suspect {
		v := &VM{Resource: in(nodes, name, tags), Power: PowerRunning}
		change(v)
		return Suspect{VM: v}
	}
	asIs, asIsVM := func(*Disk) {}, func(*VM) {}

	claims := NewClaims()
	claims.AddNodes([]*Node{
		{Name: "ready", ProviderID: "azure://" + string(nodes.Key()) + "/providers/microsoft.compute/virtualmachines/aks-ready", Conditions: []Condition{{Type: "Ready", Status: "True"}}},
		{Name: "aks-dead"},
	})
	claims.AddNodeClaims([]*NodeClaim{{Name: "coming"}})
	claims.AddVolumes([]*Volume{{Name: "pv-1", Handle: strings.ToUpper(string(in(nodes, "by-hand", nil).ID))}})
	claims.AddAKSMachines("apps", []*AKSMachine{{Name: "m1", NodeName: "aks-apps-m1-12345678-vm"}})
	claims.AddLeases([]Lease{
		{Job: "theirs", Operator: "bob", Renewed: now, Duration: time.Minute},
		{Job: "lapsed", Renewed: old, Duration: time.Minute},
	}, now)
	claims.AddJob("mine", "interrupted", []ID{in(nodes, "wanted", nil).ID.Key()})
	site := Site{
		Cluster: ClusterRef{Name: "prod"}, Names: []string{"prod"}, NodeGroup: nodes, Groups: []ID{nodes}, Subnets: []ID{subnet},
		Rules: []OrphanRule{{ResourceGroup: "AWAY", Name: "Worker-*"}, {Tags: Tags{"made-by": "terraform"}}, {Name: "*"}},
	}

	for _, c := range []struct {
		name    string
		suspect Suspect
		verdict Verdict
		says    string
	}{
		{"Karpenter's", nic(nodes, "aks-a", karpenter), VerdictOrphan, "Karpenter"},
		{"ours", nic(nodes, "a-nic", Tags{"FLEETTUI-CLUSTER": "prod", TagJob: "lapsed"}), VerdictOrphan, "fleettui"},
		{"a rule by place and name", nic(away, "worker-7-nic", nil), VerdictOrphan, "config rule"},
		{"a rule by tag", nic(away, "x", Tags{"Made-By": "terraform"}), VerdictOrphan, "config rule"},
		{"only a dead Node has its name", nic(nodes, "aks-dead", karpenter), VerdictOrphan, "no machine"},
		{"an OS disk", disk("aks-a", asIs), VerdictOrphan, "Karpenter"},
		{"a VM with no Node", vm("aks-a", karpenter, asIsVM), VerdictOrphan, "no Node"},

		{"young by our tag", nic(nodes, "a", Tags{TagCluster: "prod", TagCreated: now.Add(-time.Minute).Format(time.RFC3339)}), VerdictWaiting, "only 1m old"},
		{"just detached", disk("aks-a", func(d *Disk) { d.Detached = now.Add(-time.Second) }), VerdictWaiting, "detached only 1s"},
		{"being made", vm("aks-a", karpenter, func(v *VM) { v.State = StateCreating }), VerdictWaiting, "Creating"},

		{"untagged", nic(nodes, "a-nic", nil), VerdictUnknown, "unproven"},
		{"a namesake's", nic(away, "aks-a", karpenter), VerdictUnknown, "lies outside"},
		{"another cluster's", nic(nodes, "aks-a", Tags{"karpenter.sh_nodepool": "x", "karpenter.azure.com_cluster": "test", "made-by": "terraform"}), VerdictUnknown, "cluster test"},
		{"Cluster API's", nic(nodes, "a-nic", clusterAPI), VerdictUnknown, "managementContext"},
		{"Gardener's", nic(nodes, "a-nic", Tags{"kubernetes.io-cluster-prod": "1"}), VerdictUnknown, "Gardener"},

		{"attached", Suspect{NIC: &NIC{Resource: in(nodes, "a", karpenter), VM: "/x/vm1"}}, VerdictProtected, "vm1"},
		{"an endpoint's", Suspect{NIC: &NIC{Resource: in(nodes, "a", karpenter), HeldBy: "private endpoint db"}}, VerdictProtected, "private endpoint db"},
		{"its VM is to come", nic(nodes, "aks-coming", karpenter), VerdictProtected, "NodeClaim coming"},
		{"its Node is Ready", nic(nodes, "AKS-ready-nic", karpenter), VerdictProtected, "Node ready"},
		{"a VM cites it", nic(nodes, "cited", karpenter), VerdictProtected, "VM user"},
		{"a VM has its name", disk("user_OsDisk_1_abc", asIs), VerdictProtected, "VM user"},
		{"a failed AKS machine's", nic(nodes, "aks-apps-m1-12345678-vm-nic", karpenter), VerdictProtected, "AKS machine m1"},
		{"a resumable job's", nic(nodes, "wanted", karpenter), VerdictProtected, "job mine (interrupted)"},
		{"another operator's", nic(nodes, "a", Tags{TagCluster: "prod", TagJob: "theirs"}), VerdictProtected, "bob"},
		{"a tagged volume", disk("a", func(d *Disk) { d.Tags["kubernetes.io-created-for-pv-name"] = "pv-2" }), VerdictProtected, "pv-2"},
		{"an untagged volume", disk("by-hand", asIs), VerdictProtected, "pv-1"},
		{"a replica by name", disk("a-ASRReplica", asIs), VerdictProtected, "Recovery"},
		{"a seed by name", disk("ms-asr-1", asIs), VerdictProtected, "Recovery"},
		{"a backup by tag", disk("a", func(d *Disk) { d.Tags["by"] = "RSVaultBackup" }), VerdictProtected, "Backup"},
		{"a data disk", disk("a", func(d *Disk) { d.OS = "" }), VerdictProtected, "data disk"},
		{"being exported", disk("a", func(d *Disk) { d.DiskState = "ActiveSAS" }), VerdictProtected, "ActiveSAS"},
		{"a Service's address", Suspect{IP: &PublicIP{Resource: in(nodes, "a", Tags{"k8s-azure-service": "web/front"})}}, VerdictProtected, "web/front"},
		{"a gateway's address", Suspect{IP: &PublicIP{Resource: in(nodes, "a", karpenter), HeldBy: "NAT gateway g"}}, VerdictProtected, "NAT"},
		{"a VM whose Node is not Ready", vm("aks-dead", karpenter, asIsVM), VerdictProtected, "Node aks-dead"},
		{"a stopped VM", vm("aks-a", karpenter, func(v *VM) { v.Power = PowerDeallocated }), VerdictProtected, "stopped"},
		{"a scale set's VM", vm("a", karpenter, func(v *VM) { v.ScaleSet = "/x/set" }), VerdictProtected, "scale set"},
		{"AKS's VM by name", vm("aks-apps-m2-12345678-vm", karpenter, asIsVM), VerdictProtected, "AKS owns"},
		{"AKS's VM with our tags", vm("odd", Tags{TagCluster: "prod"}, asIsVM), VerdictProtected, "AKS owns"},
	} {
		user := &VM{Resource: in(nodes, "user", nil), NICs: []ID{in(nodes, "cited", nil).ID.Key()}}
		got := Case{Suspect: c.suspect, Site: site, Claims: claims, VMs: []*VM{user}}.Judge(30*time.Minute, now)
		if got.Verdict != c.verdict || !strings.Contains(got.Reason, c.says) || got.Unproven != strings.HasPrefix(got.Reason, "of unproven origin:") {
			t.Errorf("%s: %s (%s), want %s (%s)", c.name, got.Verdict, got.Reason, c.verdict, c.says)
		}
		if blind := (Case{Suspect: c.suspect, Site: site, Doubt: "down"}).Judge(0, now); blind.Verdict == VerdictOrphan || blind.Unproven {
			t.Errorf("%s: deletable with no claims read", c.name)
		}
	}

	claims.AddManagedMachines("mgmt", []ManagedMachine{{Name: "m", ProviderID: "azure:///eastus2/live"}})
	for name, want := range map[string]Verdict{"live-nic": VerdictProtected, "dead-nic": VerdictOrphan} {
		if got := (Case{Suspect: nic(nodes, name, clusterAPI), Site: site, Claims: claims}).Judge(0, now); got.Verdict != want {
			t.Errorf("with the management cluster read, %s is %s, want %s", name, got.Verdict, want)
		}
	}
}
