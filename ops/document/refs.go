package document

import (
	"cmp"

	"github.com/fleettui/fleettui/model"
)

const karpenterAPI = "karpenter.sh/v1"

var azureKinds = map[string]string{
	model.TypeCluster: "AKS cluster", model.TypeAgentPool: "agent pool", model.TypeAKSMachine: "AKS machine",
	model.TypeVM: "VM", model.TypeInstance: "VM", model.TypeScaleSet: "scale set",
	model.TypeDisk: "disk", model.TypeNIC: "NIC", model.TypePublicIP: "public IP", model.TypeSubnet: "subnet",
}

// OfResources names the documents of those IDs that are well formed.
func OfResources(ids ...model.ID) (refs []Ref) {
	for _, id := range ids {
		if id.Type() != "" {
			refs = append(refs, Ref{Kind: cmp.Or(azureKinds[id.Type()], "resource"), ID: id, Name: id.Name()})
		}
	}
	return refs
}

// OfNode names a Node.
func OfNode(cluster model.ClusterRef, name string) Ref {
	return Ref{Kind: "Node", Cluster: cluster, APIVersion: "v1", Resource: "nodes", Name: name}
}

// OfPod names a pod.
func OfPod(cluster model.ClusterRef, namespace, name string) Ref {
	return Ref{Kind: "Pod", Cluster: cluster, APIVersion: "v1", Resource: "pods", Namespace: namespace, Name: name}
}

// OfPDB names a PodDisruptionBudget.
func OfPDB(cluster model.ClusterRef, namespace, name string) Ref {
	return Ref{Kind: "PDB", Cluster: cluster, APIVersion: "policy/v1", Resource: "poddisruptionbudgets", Namespace: namespace, Name: name}
}

// OfMachine names the documents of each part that a machine has, its Node first.
func OfMachine(cluster model.ClusterRef, m *model.Machine) (refs []Ref) {
	if m.Node != nil {
		refs = append(refs, OfNode(cluster, cmp.Or(m.Node.Name, m.Name)))
	}
	refs = append(refs, OfResources(m.ID)...)
	if m.AKS != nil && m.AKS.ID.Type() == model.TypeAKSMachine && !m.AKS.ID.Is(m.ID) {
		refs = append(refs, OfResources(m.AKS.ID)...)
	}
	if m.Claim != nil {
		refs = append(refs, Ref{Kind: "NodeClaim", Cluster: cluster, APIVersion: karpenterAPI, Resource: "nodeclaims", Name: m.Claim.Name})
	}
	return refs
}

// OfPool names the documents of a pool, its owner's first. A pool of standalone VMs has none.
func OfPool(pool *model.Pool) (refs []Ref) {
	if pool.Owner == model.OwnerKarpenter {
		refs = append(refs, Ref{Kind: "NodePool", Cluster: pool.Cluster, APIVersion: karpenterAPI, Resource: "nodepools", Name: pool.Name})
	}
	if pool.Agent != nil && pool.Cluster.ID != "" {
		refs = append(refs, OfResources(pool.Cluster.ID+"/agentPools/"+model.ID(pool.Agent.Name))...)
	}
	return append(refs, OfResources(pool.ScaleSet)...)
}
