package orphan

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/join"
)

// Site is what a sweep knows of a cluster: where its machines are, and what
// proves that it made a resource. Journals hold it.
type Site struct {
	Cluster       model.ClusterRef   `json:"cluster"`
	Names         []string           `json:"names"` // by which provisioners' tags call it
	NodeGroup     model.ID           `json:"nodeGroup,omitempty"`
	Groups        []model.ID         `json:"groups,omitempty"`   // that hold its machines
	VMGroups      []model.ID         `json:"vmGroups,omitempty"` // of its vms pools
	Subnets       []model.ID         `json:"subnets,omitempty"`
	Rules         []model.OrphanRule `json:"rules,omitempty"`
	Management    string             `json:"management,omitempty"`    // the context that holds Cluster API's or Gardener's Machines
	MachinesPools []string           `json:"machinesPools,omitempty"` // the agent pools in Machines mode
	Lockdown      bool               `json:"lockdown,omitempty"`
	ReadOnly      bool               `json:"readOnly,omitempty"`
	VMs           int                `json:"vms"`
}

// SiteOf sums the cluster up for a sweep.
func SiteOf(c *model.Cluster) Site {
	site := Site{Cluster: c.ClusterRef, Names: []string{c.Name}}
	if c.AKS != nil {
		site.Names = append(site.Names, c.AKS.Name)
		site.NodeGroup, site.Lockdown = c.AKS.NodeGroup(), c.AKS.Lockdown
		site.Groups = model.AppendID(site.Groups, site.NodeGroup)
		for _, agent := range c.AKS.Pools {
			if strings.EqualFold(agent.Mode, model.ModeMachines) {
				site.MachinesPools = append(site.MachinesPools, agent.Name)
			}
		}
	}
	if c.Spec != nil {
		site.Rules, site.Management, site.ReadOnly = c.Spec.OrphanRules, c.Spec.ManagementContext, c.Spec.ReadOnly
	}
	for _, pool := range c.Pools {
		site.Groups = model.AppendID(site.Groups, pool.Group)
		if pool.Kind.Has(model.StandaloneVMs) && pool.Spec != nil {
			site.VMGroups = model.AppendID(site.VMGroups, pool.Group)
		}
		for _, subnet := range pool.Subnets {
			site.Subnets = model.AppendID(site.Subnets, subnet)
		}
		// Other provisioners have their own name for the cluster, which the tags of its Nodes' VMs give.
		if i := slices.IndexFunc(pool.Machines, func(m *model.Machine) bool { return m.VM != nil && m.Node != nil }); i >= 0 {
			if name := clusterIn(pool.Machines[i].VM.Tags); name != "" && !model.ContainsFold(site.Names, name) {
				site.Names = append(site.Names, name)
			}
		}
	}
	for _, machine := range c.Machines {
		if machine.InAzure() {
			site.VMs++
		}
	}
	return site
}

func clusterIn(tags model.Tags) string {
	return cmp.Or(tags.Get(model.TagCluster), tags.Get("karpenter.azure.com_cluster"), model.TaggedCluster(tags))
}

// Tie is how closely a candidate is bound to a site.
type Tie int

// The ties, the loosest first.
const (
	TieNone   Tie = iota
	TiePlace      // it lies in the cluster's subnets or resource groups
	TieName       // its tags name a cluster of this name, but it lies elsewhere
	TieProven     // a node provisioner of this cluster made it
)

// Origin is what shows who made a candidate.
type Origin struct {
	Tie   Tie
	Maker string // an owner of pools, or "" if nothing says
	Proof string // in words; for a looser tie, why it is not proof
	// Stranger is another cluster that its tags name.
	Stranger string
}

// Origin weighs a candidate's tags and place.
func (s Site) Origin(candidate Candidate) Origin {
	if candidate.Node != nil {
		return s.nodeOrigin(candidate.Node)
	}
	resource := candidate.Resource()
	placed := slices.ContainsFunc(s.Groups, resource.ID.Within) || candidate.NIC != nil && slices.ContainsFunc(s.Subnets, candidate.NIC.Subnet.Is)
	maker, tag := makerIn(resource.Tags)
	named := clusterIn(resource.Tags)
	origin := Origin{Maker: maker, Proof: "no tag or rule in config says who made it"}
	if placed {
		origin.Tie = TiePlace
	}
	switch {
	case named != "" && !model.ContainsFold(s.Names, named):
		origin.Stranger, origin.Proof = named, "its tags name cluster "+named
		return origin
	case named != "" && placed, maker == model.OwnerKarpenter && resource.ID.Within(s.NodeGroup):
		origin.Tie, origin.Proof = TieProven, fmt.Sprintf("made by %s for cluster %s, by its tag %s", maker, s.Cluster.Name, tag)
		return origin
	case named != "":
		// Names are not unique: another team may have a cluster of this name.
		origin.Tie, origin.Proof = TieName, "its tags name a cluster "+named+", but it lies outside this one's resource groups and subnets"
	case maker != "":
		origin.Proof = "its tags are " + maker + "'s, but name no cluster"
	}
	if i := slices.IndexFunc(s.Rules, func(rule model.OrphanRule) bool { return matchesRule(rule, candidate) }); i >= 0 {
		origin.Tie, origin.Maker = TieProven, cmp.Or(maker, "config rule")
		origin.Proof = fmt.Sprintf("made for cluster %s, by orphan rule %d in its config", s.Cluster.Name, i+1)
	}
	return origin
}

func makerIn(tags model.Tags) (maker, tag string) {
	switch owners := tags.Owners(); {
	case owners.NodePool != "":
		return model.OwnerKarpenter, "karpenter.sh_nodepool=" + owners.NodePool
	case tags.Get("karpenter.azure.com_cluster") != "":
		return model.OwnerKarpenter, "karpenter.azure.com_cluster"
	case owners.ClusterAPI != "":
		return model.OwnerClusterAPI, "sigs.k8s.io_cluster-api-provider-azure_cluster_" + owners.ClusterAPI
	case owners.Gardener != "":
		return model.OwnerGardener, "kubernetes.io-cluster-" + owners.Gardener
	case owners.Cluster != "":
		return model.OwnerFleettui, model.TagCluster + "=" + owners.Cluster
	}
	return "", ""
}

func (s Site) nodeOrigin(node *model.Node) Origin {
	unplaced := join.Owners{ScaleSet: func(model.ID) *model.ScaleSet { return nil }}
	at := unplaced.PlaceOf(&join.Row{Machine: model.Machine{Node: node}})
	return Origin{Tie: TieProven, Maker: at.Owner, Proof: "registered in cluster " + s.Cluster.Name}
}

// Bar says what would refuse the delete of a resource, or is "".
func (s Site) Bar(kind model.OrphanKind, id model.ID, locks []model.Lock) string {
	switch i := slices.IndexFunc(locks, func(lock model.Lock) bool { return id.Within(lock.Scope) }); {
	case s.ReadOnly:
		return "the config makes cluster " + s.Cluster.Name + " read-only"
	case kind == model.OrphanNode:
	case s.Lockdown && id.Within(s.NodeGroup):
		return "node resource group " + s.NodeGroup.Name() + " is under lockdown"
	case i >= 0:
		return fmt.Sprintf("%s lock %s is on %s", locks[i].Level, locks[i].Name, locks[i].Scope.Name())
	}
	return ""
}

// matchesRule reports whether the candidate meets every condition of the rule. A rule
// without tags needs both a place and a name, or it matches nothing.
func matchesRule(r model.OrphanRule, candidate Candidate) bool {
	if len(r.Tags) == 0 && (r.Name == "" || r.ResourceGroup == "" && r.Subnet == "") {
		return false
	}
	resource := candidate.Resource()
	for name, want := range r.Tags {
		if have, tagged := resource.Tags.Lookup(name); !tagged || have != want {
			return false
		}
	}
	named, _ := path.Match(strings.ToLower(cmp.Or(r.Name, "*")), strings.ToLower(resource.Name)) // a malformed glob matches nothing
	return named &&
		(r.ResourceGroup == "" || strings.EqualFold(r.ResourceGroup, resource.ID.Group()) || resource.ID.Within(model.ID(r.ResourceGroup))) &&
		(r.Subnet == "" || candidate.NIC != nil && r.Subnet.Is(candidate.NIC.Subnet))
}
