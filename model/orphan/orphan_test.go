package orphan

import (
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
)

func TestOrphanVerdicts(t *testing.T) {
	const (
		nodes  = model.ID("/subscriptions/s/resourceGroups/MC_prod")
		away   = model.ID("/subscriptions/s/resourceGroups/away")
		subnet = away + "/providers/Microsoft.Network/virtualNetworks/v/subnets/nodes"
	)
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	old := now.Add(-time.Hour)
	karpenter := model.Tags{"karpenter.sh_nodepool": "default", "karpenter.azure.com_cluster": "prod"}
	clusterAPI := model.Tags{"sigs.k8s.io_cluster-api-provider-azure_cluster_prod": "owned"}
	in := func(group model.ID, name string, tags model.Tags) model.Resource {
		return model.Resource{ID: group + "/providers/P/things/" + model.ID(name), Name: name, Tags: tags, Created: old, State: model.StateSucceeded}
	}
	nic := func(group model.ID, name string, tags model.Tags) Candidate {
		return Candidate{NIC: &model.NIC{Resource: in(group, name, tags)}}
	}
	disk := func(name string, change func(*model.Disk)) Candidate {
		d := &model.Disk{Resource: in(nodes, name, model.Tags{"karpenter.sh_nodepool": "default"}), OS: "Linux", DiskState: "Unattached"}
		change(d)
		return Candidate{Disk: d}
	}
	vm := func(name string, tags model.Tags, change func(*model.VM)) Candidate {
		v := &model.VM{Resource: in(nodes, name, tags), Power: model.PowerRunning}
		change(v)
		return Candidate{VM: v}
	}
	asIs, asIsVM := func(*model.Disk) {}, func(*model.VM) {}

	references := NewReferences()
	references.AddNodes([]*model.Node{
		{Name: "ready", ProviderID: "azure://" + string(nodes.Key()) + "/providers/microsoft.compute/virtualmachines/aks-ready", Conditions: []model.Condition{{Type: "Ready", Status: "True"}}},
		{Name: "aks-dead"},
	})
	references.AddNodeClaims([]*model.NodeClaim{{Name: "coming"}})
	references.AddVolumes([]*model.Volume{{Name: "pv-1", Handle: strings.ToUpper(string(in(nodes, "by-hand", nil).ID))}})
	references.AddAKSMachines("apps", []*model.AKSMachine{{Name: "m1", NodeName: "aks-apps-m1-12345678-vm"}})
	references.AddLeases([]model.Lease{
		{Job: "theirs", Operator: "bob", Renewed: now, Duration: time.Minute},
		{Job: "lapsed", Renewed: old, Duration: time.Minute},
	}, now)
	references.AddJob("mine", "interrupted", []model.ID{in(nodes, "wanted", nil).ID.Key()})
	site := Site{
		Cluster: model.ClusterRef{Name: "prod"}, Names: []string{"prod"}, NodeGroup: nodes, Groups: []model.ID{nodes}, Subnets: []model.ID{subnet},
		Rules: []model.OrphanRule{{ResourceGroup: "AWAY", Name: "Worker-*"}, {Tags: model.Tags{"made-by": "terraform"}}, {Name: "*"}},
	}

	for _, c := range []struct {
		name      string
		candidate Candidate
		verdict   model.Verdict
		says      string
	}{
		{"Karpenter's", nic(nodes, "aks-a", karpenter), model.VerdictOrphan, "Karpenter"},
		{"ours", nic(nodes, "a-nic", model.Tags{"FLEETTUI-CLUSTER": "prod", model.TagJob: "lapsed"}), model.VerdictOrphan, "fleettui"},
		{"a rule by place and name", nic(away, "worker-7-nic", nil), model.VerdictOrphan, "config rule"},
		{"a rule by tag", nic(away, "x", model.Tags{"Made-By": "terraform"}), model.VerdictOrphan, "config rule"},
		{"only a dead Node has its name", nic(nodes, "aks-dead", karpenter), model.VerdictOrphan, "no machine"},
		{"an OS disk", disk("aks-a", asIs), model.VerdictOrphan, "Karpenter"},
		{"a VM with no Node", vm("aks-a", karpenter, asIsVM), model.VerdictOrphan, "no Node"},

		{"young by our tag", nic(nodes, "a", model.Tags{model.TagCluster: "prod", model.TagCreated: now.Add(-time.Minute).Format(time.RFC3339)}), model.VerdictWaiting, "only 1m old"},
		{"just detached", disk("aks-a", func(d *model.Disk) { d.Detached = now.Add(-time.Second) }), model.VerdictWaiting, "detached only 1s"},
		{"being made", vm("aks-a", karpenter, func(v *model.VM) { v.State = model.StateCreating }), model.VerdictWaiting, "Creating"},

		{"untagged", nic(nodes, "a-nic", nil), model.VerdictUnknown, "unproven"},
		{"a namesake's", nic(away, "aks-a", karpenter), model.VerdictUnknown, "lies outside"},
		{"another cluster's", nic(nodes, "aks-a", model.Tags{"karpenter.sh_nodepool": "x", "karpenter.azure.com_cluster": "test", "made-by": "terraform"}), model.VerdictUnknown, "cluster test"},
		{"Cluster API's", nic(nodes, "a-nic", clusterAPI), model.VerdictUnknown, "managementContext"},
		{"Gardener's", nic(nodes, "a-nic", model.Tags{"kubernetes.io-cluster-prod": "1"}), model.VerdictUnknown, "Gardener"},

		{"attached", Candidate{NIC: &model.NIC{Resource: in(nodes, "a", karpenter), VM: "/x/vm1"}}, model.VerdictProtected, "vm1"},
		{"an endpoint's", Candidate{NIC: &model.NIC{Resource: in(nodes, "a", karpenter), HeldBy: "private endpoint db"}}, model.VerdictProtected, "private endpoint db"},
		{"its VM is to come", nic(nodes, "aks-coming", karpenter), model.VerdictProtected, "NodeClaim coming"},
		{"its Node is Ready", nic(nodes, "AKS-ready-nic", karpenter), model.VerdictProtected, "Node ready"},
		{"a VM cites it", nic(nodes, "cited", karpenter), model.VerdictProtected, "VM user"},
		{"a VM has its name", disk("user_OsDisk_1_abc", asIs), model.VerdictProtected, "VM user"},
		{"a failed AKS machine's", nic(nodes, "aks-apps-m1-12345678-vm-nic", karpenter), model.VerdictProtected, "AKS machine m1"},
		{"a resumable job's", nic(nodes, "wanted", karpenter), model.VerdictProtected, "job mine (interrupted)"},
		{"another operator's", nic(nodes, "a", model.Tags{model.TagCluster: "prod", model.TagJob: "theirs"}), model.VerdictProtected, "bob"},
		{"a tagged volume", disk("a", func(d *model.Disk) { d.Tags["kubernetes.io-created-for-pv-name"] = "pv-2" }), model.VerdictProtected, "pv-2"},
		{"an untagged volume", disk("by-hand", asIs), model.VerdictProtected, "pv-1"},
		{"a replica by name", disk("a-ASRReplica", asIs), model.VerdictProtected, "Recovery"},
		{"a seed by name", disk("ms-asr-1", asIs), model.VerdictProtected, "Recovery"},
		{"a backup by tag", disk("a", func(d *model.Disk) { d.Tags["by"] = "RSVaultBackup" }), model.VerdictProtected, "Backup"},
		{"a data disk", disk("a", func(d *model.Disk) { d.OS = "" }), model.VerdictProtected, "data disk"},
		{"being exported", disk("a", func(d *model.Disk) { d.DiskState = "ActiveSAS" }), model.VerdictProtected, "ActiveSAS"},
		{"a Service's address", Candidate{IP: &model.PublicIP{Resource: in(nodes, "a", model.Tags{"k8s-azure-service": "web/front"})}}, model.VerdictProtected, "web/front"},
		{"a gateway's address", Candidate{IP: &model.PublicIP{Resource: in(nodes, "a", karpenter), HeldBy: "NAT gateway g"}}, model.VerdictProtected, "NAT"},
		{"a VM whose Node is not Ready", vm("aks-dead", karpenter, asIsVM), model.VerdictProtected, "Node aks-dead"},
		{"a stopped VM", vm("aks-a", karpenter, func(v *model.VM) { v.Power = model.PowerDeallocated }), model.VerdictProtected, "stopped"},
		{"a scale set's VM", vm("a", karpenter, func(v *model.VM) { v.ScaleSet = "/x/set" }), model.VerdictProtected, "scale set"},
		{"AKS's VM by name", vm("aks-apps-m2-12345678-vm", karpenter, asIsVM), model.VerdictProtected, "AKS owns"},
		{"AKS's VM with our tags", vm("odd", model.Tags{model.TagCluster: "prod"}, asIsVM), model.VerdictProtected, "AKS owns"},
	} {
		user := &model.VM{Resource: in(nodes, "user", nil), NICs: []model.ID{in(nodes, "cited", nil).ID.Key()}}
		got := Case{Candidate: c.candidate, Site: site, References: references, VMs: []*model.VM{user}}.Judge(30*time.Minute, now)
		if got.Verdict != c.verdict || !strings.Contains(got.Reason, c.says) || got.Unproven != strings.HasPrefix(got.Reason, "of unproven origin:") {
			t.Errorf("%s: %s (%s), want %s (%s)", c.name, got.Verdict, got.Reason, c.verdict, c.says)
		}
		if blind := (Case{Candidate: c.candidate, Site: site, Doubt: "down"}).Judge(0, now); blind.Verdict == model.VerdictOrphan || blind.Unproven {
			t.Errorf("%s: deletable with no references read", c.name)
		}
	}

	references.AddManagedMachines("mgmt", []model.ManagedMachine{{Name: "m", ProviderID: "azure:///eastus2/live"}})
	for name, want := range map[string]model.Verdict{"live-nic": model.VerdictProtected, "dead-nic": model.VerdictOrphan} {
		if got := (Case{Candidate: nic(nodes, name, clusterAPI), Site: site, References: references}).Judge(0, now); got.Verdict != want {
			t.Errorf("with the management cluster read, %s is %s, want %s", name, got.Verdict, want)
		}
	}
}
