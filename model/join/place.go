package join

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/fleettui/fleettui/model"
)

const (
	// ReservedAgentPool holds the machines of AKS's managed Karpenter.
	ReservedAgentPool = "aksmanagedap"
	// otherPool holds the machines that no label or tag places.
	otherPool = "other"
)

// PoolKey tells pools apart: a Karpenter NodePool may share its name with an agent pool.
type PoolKey struct {
	Name string
	Kind model.PoolKind
}

// Place is the pool that a machine belongs to.
type Place struct {
	PoolKey
	Owner string
	Agent bool // the pool is one of the cluster's agent pools, whoever drives it
}

// Owners is what is known of a cluster's pools before its machines are placed.
type Owners struct {
	Agents   map[string]Place // by name
	Specs    []model.PoolSpec
	ScaleSet func(model.ID) *model.ScaleSet
}

// AgentPlace classes an agent pool.
func AgentPlace(agent *model.AgentPool) Place {
	at := Place{PoolKey{agent.Name, model.KindAKSScaleSet}, model.OwnerAKS, true}
	switch {
	case agent.Name == ReservedAgentPool:
		at.Kind, at.Owner = model.KindKarpenter, model.OwnerKarpenter
	case strings.EqualFold(agent.Mode, model.ModeMachines):
		at.Kind = model.KindAKSMachines
	case strings.EqualFold(agent.Type, model.AgentFlex):
		at.Kind, at.Owner = model.KindForeign, model.OwnerFlexNodes
	case strings.EqualFold(agent.Type, model.AgentVMs):
		at.Kind = model.KindAKSVMs
	case agent.Type != "" && !strings.EqualFold(agent.Type, model.AgentScaleSet):
		at.Kind = model.KindForeign // availability sets, and types yet to come
	}
	return at
}

// SpecPlace is the pool that config declares. What AKS says of an agent pool's kind outranks config.
func (o *Owners) SpecPlace(spec *model.PoolSpec) Place {
	key := PoolKey{spec.Name, spec.Kind}
	if spec.Kind.Has(model.MadeByAKS) {
		return cmp.Or(o.Agents[spec.Name], Place{key, model.OwnerAKS, true})
	}
	return Place{key, model.OwnerFleettui, false}
}

func foreignPlace(name, owner string) Place {
	return Place{PoolKey: PoolKey{name, model.KindForeign}, Owner: owner}
}

// PlaceOf finds a machine's pool from whichever of its parts are known. The
// labels and tags of other controllers come first, since AKS's are on their machines too.
func (o *Owners) PlaceOf(r *Row) Place {
	var labels, annotations map[string]string
	if r.Node != nil {
		labels, annotations = r.Node.Labels, r.Node.Annotations
	}
	set := r.ScaleSetID()
	tags := o.tagsOf(r, set)
	agent := cmp.Or(r.listedIn, labels[model.LabelAgentPool], o.taggedAgent(tags, set))

	switch {
	case tags.ClusterAPI != "" && tags.NodePool == "" || annotations["cluster.x-k8s.io/machine"] != "":
		at := foreignPlace(cmp.Or(agent, set.Name(), annotations["cluster.x-k8s.io/owner-name"], "cluster-api"), model.OwnerClusterAPI)
		at.Agent = agent != ""
		return at
	case tags.Gardener != "" || labels["node.gardener.cloud/machine-name"] != "" || labels["worker.gardener.cloud/pool"] != "":
		return foreignPlace(cmp.Or(labels["worker.gardener.cloud/pool"], tags.WorkerPool, "gardener"), model.OwnerGardener)
	case r.Claim != nil:
		tags.NodePool = cmp.Or(r.Claim.Pool, tags.NodePool, otherPool)
	}
	if name := cmp.Or(labels[model.LabelNodePool], tags.NodePool); name != "" {
		return Place{PoolKey: PoolKey{name, model.KindKarpenter}, Owner: model.OwnerKarpenter}
	}
	if at, ok := o.declaredPlace(r, set, cmp.Or(tags.Pool, labels[model.LabelPool]), agent); ok {
		return at
	}
	switch _, listed := o.Agents[agent]; {
	case r.Node.Hosted() && !listed:
		return foreignPlace(cmp.Or(agent, "hostedpool"), model.OwnerAKSHosted)
	case strings.EqualFold(labels["kubernetes.azure.com/nodepool-type"], model.AgentFlex):
		return Place{PoolKey{cmp.Or(agent, "flexnodes"), model.KindForeign}, model.OwnerFlexNodes, agent != ""}
	case labels["aks.azure.com/stretch-managed"] == "true":
		return foreignPlace("aks-flex", model.OwnerAKSFlex)
	}
	if at, ok := o.aksPlace(r, set, agent, tags); ok {
		return at
	}
	name := cmp.Or(labels["eks.amazonaws.com/nodegroup"], labels["cloud.google.com/gke-nodepool"], labels["agentpool"], set.Name(), otherPool)
	if _, control := labels["node-role.kubernetes.io/control-plane"]; control {
		name = "control-plane"
	}
	return foreignPlace(name, model.OwnerUnknown)
}

func (o *Owners) tagsOf(r *Row, set model.ID) model.OwnerTags {
	var tags model.OwnerTags
	if set != "" {
		if known := o.ScaleSet(set); known != nil {
			tags.Read(known.Tags)
		}
	}
	if r.VM != nil {
		tags.Read(r.VM.Tags)
	}
	if r.AKS != nil {
		tags.Read(r.AKS.Tags)
	}
	return tags
}

// taggedAgent is the agent pool that tags name. Other tools use the old tag
// too, so it counts only for a known pool or under a name of AKS's making.
func (o *Owners) taggedAgent(tags model.OwnerTags, set model.ID) string {
	if _, known := o.Agents[tags.AgentPool]; known || set == "" || AKSName.MatchString(set.Name()) {
		return tags.AgentPool
	}
	return ""
}

// declaredPlace finds the vms or scaleset pool, declared or once declared.
func (o *Owners) declaredPlace(r *Row, set model.ID, marked, agent string) (Place, bool) {
	for i := range o.Specs {
		spec := &o.Specs[i]
		if spec.Kind == model.KindScaleSet && spec.ScaleSet.Is(set) ||
			spec.Name == marked && r.listedIn == "" && (spec.Kind != model.KindScaleSet || r.ID == "") {
			return o.SpecPlace(spec), true
		}
	}
	if marked == "" || r.listedIn != "" {
		return Place{}, false
	}
	if at, known := o.Agents[marked]; known && at.Kind == model.KindAKSMachines {
		return at, true
	}
	if match := AKSName.FindStringSubmatch(r.ID.Name()); agent == marked && (match != nil || set != "") {
		return Place{}, false
	}
	if set != "" {
		return Place{PoolKey: PoolKey{marked, model.KindScaleSet}, Owner: model.OwnerFleettui}, true
	}
	return Place{PoolKey: PoolKey{marked, model.KindVMs}, Owner: model.OwnerFleettui}, true
}

// AKSName matches the names that AKS gives to scale sets, VMs and their Nodes.
// Its groups are the pool, the machine if any, and the ending.
var AKSName = regexp.MustCompile(`(?i)^aks-([a-z0-9]+)-(?:(.+)-)?\d{8}-(vmss(?:[0-9a-z]{6})?|vms\d+|vm)$`)

func (o *Owners) aksPlace(r *Row, set model.ID, agent string, tags model.OwnerTags) (Place, bool) {
	if at, known := o.Agents[agent]; known {
		return at, true
	}
	var ending string
	if match := AKSName.FindStringSubmatch(cmp.Or(set.Name(), r.ID.Name(), r.guessName())); match != nil {
		agent, ending = cmp.Or(agent, strings.ToLower(match[1])), strings.ToLower(match[3])
	}
	if at, known := o.Agents[agent]; known || agent == "" {
		return at, known
	}
	pool := model.AgentPool{Name: agent, Type: tags.AgentType}
	switch {
	case set != "":
	case ending == "vm" || r.AKS != nil && r.AKS.State != "" || o.Declares(PoolKey{agent, model.KindAKSMachines}) != nil:
		pool.Mode = model.ModeMachines
	case r.ID != "" || strings.HasPrefix(ending, "vms") && !strings.HasPrefix(ending, "vmss"):
		pool.Type = model.AgentVMs
	}
	return AgentPlace(&pool), true
}

// Declares is config's entry for the pool, or nil.
func (o *Owners) Declares(key PoolKey) *model.PoolSpec {
	for i := range o.Specs {
		if spec := &o.Specs[i]; spec.Name == key.Name && spec.Kind == key.Kind {
			return spec
		}
	}
	return nil
}
