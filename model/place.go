package model

import (
	"cmp"
	"regexp"
	"strings"
)

const (
	// reservedAgentPool holds the machines of AKS's managed Karpenter.
	reservedAgentPool = "aksmanagedap"
	// otherPool holds the machines that no mark places.
	otherPool = "other"
)

// poolKey tells pools apart: a Karpenter NodePool may share its name with an agent pool.
type poolKey struct {
	name string
	kind PoolKind
}

// place is the pool that a machine belongs to.
type place struct {
	poolKey
	owner string
	agent bool // the pool is one of the cluster's agent pools, whoever drives it
}

// owners is what is known of a cluster's pools before its machines are placed.
type owners struct {
	agents   map[string]place // by name
	specs    []PoolSpec
	scaleSet func(ID) *ScaleSet
}

// agentPlace classes an agent pool.
func agentPlace(agent *AgentPool) place {
	at := place{poolKey{agent.Name, KindAKSScaleSet}, OwnerAKS, true}
	switch {
	case agent.Name == reservedAgentPool:
		at.kind, at.owner = KindKarpenter, OwnerKarpenter
	case strings.EqualFold(agent.Mode, ModeMachines):
		at.kind = KindAKSMachines
	case strings.EqualFold(agent.Type, AgentFlex):
		at.kind, at.owner = KindForeign, OwnerFlexNodes
	case strings.EqualFold(agent.Type, AgentVMs):
		at.kind = KindAKSVMs
	case agent.Type != "" && !strings.EqualFold(agent.Type, AgentScaleSet):
		at.kind = KindForeign // availability sets, and types yet to come
	}
	return at
}

func specPlace(spec *PoolSpec) place {
	if spec.Kind == KindAKSMachines {
		return place{poolKey{spec.Name, spec.Kind}, OwnerAKS, true}
	}
	return place{poolKey{spec.Name, spec.Kind}, OwnerFleettui, false}
}

func foreignPlace(name, owner string) place {
	return place{poolKey: poolKey{name, KindForeign}, owner: owner}
}

// placeOf finds a machine's pool from whichever of its parts are known. The
// marks of other controllers come first, since AKS's are on their machines too.
func (o *owners) placeOf(r *row) place {
	var labels, annotations map[string]string
	if r.Node != nil {
		labels, annotations = r.Node.Labels, r.Node.Annotations
	}
	set := r.scaleSet()
	tags := o.tagsOf(r, set)
	agent := cmp.Or(r.listedIn, labels[LabelAgentPool], o.taggedAgent(tags, set))

	switch {
	case tags.ClusterAPI != "" && tags.NodePool == "" || annotations["cluster.x-k8s.io/machine"] != "":
		at := foreignPlace(cmp.Or(agent, set.Name(), annotations["cluster.x-k8s.io/owner-name"], "cluster-api"), OwnerClusterAPI)
		at.agent = agent != ""
		return at
	case tags.Gardener != "" || labels["node.gardener.cloud/machine-name"] != "" || labels["worker.gardener.cloud/pool"] != "":
		return foreignPlace(cmp.Or(labels["worker.gardener.cloud/pool"], tags.workerPool, "gardener"), OwnerGardener)
	case r.Claim != nil:
		tags.NodePool = cmp.Or(r.Claim.Pool, tags.NodePool, otherPool)
	}
	if name := cmp.Or(labels[LabelNodePool], tags.NodePool); name != "" {
		return place{poolKey: poolKey{name, KindKarpenter}, owner: OwnerKarpenter}
	}
	if at, ok := o.declaredPlace(r, set, cmp.Or(tags.Pool, labels[LabelPool]), agent); ok {
		return at
	}
	switch {
	case strings.EqualFold(labels["kubernetes.azure.com/nodepool-type"], AgentFlex):
		return place{poolKey{cmp.Or(agent, "flexnodes"), KindForeign}, OwnerFlexNodes, agent != ""}
	case labels["aks.azure.com/stretch-managed"] == "true":
		return foreignPlace("aks-flex", OwnerAKSFlex)
	}
	if at, ok := o.aksPlace(r, set, agent, tags); ok {
		return at
	}
	name := cmp.Or(labels["eks.amazonaws.com/nodegroup"], labels["cloud.google.com/gke-nodepool"], labels["agentpool"], set.Name(), otherPool)
	if _, control := labels["node-role.kubernetes.io/control-plane"]; control {
		name = "control-plane"
	}
	return foreignPlace(name, OwnerUnknown)
}

func (o *owners) tagsOf(r *row, set ID) OwnerTags {
	var tags OwnerTags
	if set != "" {
		if known := o.scaleSet(set); known != nil {
			tags.read(known.Tags)
		}
	}
	if r.VM != nil {
		tags.read(r.VM.Tags)
	}
	if r.AKS != nil {
		tags.read(r.AKS.Tags)
	}
	return tags
}

// taggedAgent is the agent pool that tags name. Other tools use the old tag
// too, so it counts only for a known pool or under a name of AKS's making.
func (o *owners) taggedAgent(tags OwnerTags, set ID) string {
	if _, known := o.agents[tags.AgentPool]; known || set == "" || aksName.MatchString(set.Name()) {
		return tags.AgentPool
	}
	return ""
}

// declaredPlace finds the vms or scaleset pool, declared or once declared.
func (o *owners) declaredPlace(r *row, set ID, marked, agent string) (place, bool) {
	for i := range o.specs {
		spec := &o.specs[i]
		if spec.Kind == KindScaleSet && spec.ScaleSet.Is(set) ||
			spec.Name == marked && r.listedIn == "" && (spec.Kind != KindScaleSet || r.ID == "") {
			return cmp.Or(o.agentIf(spec), specPlace(spec)), true
		}
	}
	if marked == "" || r.listedIn != "" {
		return place{}, false
	}
	if at, known := o.agents[marked]; known && at.kind == KindAKSMachines {
		return at, true
	}
	if match := aksName.FindStringSubmatch(r.ID.Name()); agent == marked && (match != nil || set != "") {
		return place{}, false
	}
	if set != "" {
		return place{poolKey: poolKey{marked, KindScaleSet}, owner: OwnerFleettui}, true
	}
	return place{poolKey: poolKey{marked, KindVMs}, owner: OwnerFleettui}, true
}

// agentIf is the agent pool behind an aks-machines spec. What AKS says of its kind outranks config.
func (o *owners) agentIf(spec *PoolSpec) place {
	if spec.Kind == KindAKSMachines {
		return o.agents[spec.Name]
	}
	return place{}
}

// aksName matches the names that AKS gives to scale sets, VMs and their Nodes.
// Its groups are the pool, the machine if any, and the ending.
var aksName = regexp.MustCompile(`(?i)^aks-([a-z0-9]+)-(?:(.+)-)?\d{8}-(vmss(?:[0-9a-z]{6})?|vms\d+|vm)$`)

func (o *owners) aksPlace(r *row, set ID, agent string, tags OwnerTags) (place, bool) {
	if at, known := o.agents[agent]; known {
		return at, true
	}
	var ending string
	if match := aksName.FindStringSubmatch(cmp.Or(set.Name(), r.ID.Name(), r.name())); match != nil {
		agent, ending = cmp.Or(agent, strings.ToLower(match[1])), strings.ToLower(match[3])
	}
	if at, known := o.agents[agent]; known || agent == "" {
		return at, known
	}
	pool := AgentPool{Name: agent, Type: tags.agentType}
	switch {
	case set != "":
	case ending == "vm" || r.AKS != nil && r.AKS.State != "" || o.declares(poolKey{agent, KindAKSMachines}) != nil:
		pool.Mode = ModeMachines
	case r.ID != "" || strings.HasPrefix(ending, "vms") && !strings.HasPrefix(ending, "vmss"):
		pool.Type = AgentVMs
	}
	return agentPlace(&pool), true
}

func (o *owners) declares(key poolKey) *PoolSpec {
	for i := range o.specs {
		if spec := &o.specs[i]; spec.Name == key.name && spec.Kind == key.kind {
			return spec
		}
	}
	return nil
}
