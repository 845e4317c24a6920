package pending

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleettui/fleettui/model"
)

const (
	labelHostname = "kubernetes.io/hostname"
	labelZone     = "topology.kubernetes.io/zone"
	labelDiskZone = "topology.disk.csi.azure.com/zone"
)

// need is what a pod asks of a node.
type need struct {
	placement      *model.Placement
	requests       model.Amounts
	volumes        [][]labels.Selector // the node affinity of each that has one
	volumesUnknown bool
	daemon         bool
}

func (e Evidence) needOf(pod *model.PendingPod) need {
	n := need{
		placement: cmp.Or(pod.Placement, &model.Placement{}), requests: pod.Requests,
		volumesUnknown: e.Volumes == nil && len(pod.Claims) > 0, daemon: pod.Workload != nil && pod.Workload.Kind == "DaemonSet",
	}
	for _, claim := range pod.Claims {
		if volume := e.Volumes[pod.Namespace+"/"+claim]; volume != nil && len(volume.AnyOf) > 0 {
			n.volumes = append(n.volumes, volume.AnyOf)
		}
	}
	return n
}

// suits reports whether the pod could run on the node, were it empty, Ready and uncordoned.
func (n need) suits(node *model.Node) bool {
	return model.MatchesAny(n.placement.AnyOf, node.Labels) &&
		!slices.ContainsFunc(node.Taints, func(t model.Taint) bool { return !passing(t) && !n.placement.Tolerates(t) }) &&
		!slices.ContainsFunc(n.volumes, func(anyOf []labels.Selector) bool { return !model.MatchesAny(anyOf, node.Labels) })
}

func (n need) fits(node *model.Node) bool {
	has := node.Allocatable
	return n.requests.MilliCPU <= has.MilliCPU && n.requests.Memory <= has.Memory && n.requests.GPUs <= has.GPUs
}

// passing reports whether a taint tells of a node's state, and not of its pool.
func passing(t model.Taint) bool {
	return strings.HasPrefix(t.Key, "node.kubernetes.io/") || strings.HasPrefix(t.Key, "node.cloudprovider.kubernetes.io/") ||
		t.Key == "ToBeDeletedByClusterAutoscaler" || t.Key == "karpenter.sh/disrupted"
}

// zones are those to which the pod's volumes are tied.
func (n need) zones() (zones []string) {
	for _, term := range slices.Concat(n.volumes...) {
		for _, r := range model.ValueRequirements(term) {
			if strings.HasSuffix(r.Key(), "/zone") {
				for _, zone := range r.ValuesUnsorted() {
					zones = model.AppendNew(zones, zone)
				}
			}
		}
	}
	slices.Sort(zones)
	return zones
}

// nextNodes are the nodes that a pool could add: one like each kind that it has, in each of its zones.
// That of an empty pool has only the labels that AKS is known to set, and no Allocatable.
func nextNodes(pool *model.Pool) (nodes []*model.Node) {
	seen := map[[2]string]bool{}
	for _, m := range pool.Machines {
		if kind := [2]string{m.Size, m.Zone}; m.Node != nil && !seen[kind] {
			seen[kind] = true
			nodes = append(nodes, relabelled(m.Node, labels.Set{labelHostname: "(new)"}))
		}
	}
	agent := pool.Agent
	if agent == nil {
		return nodes
	}
	if len(nodes) == 0 {
		nodes = append(nodes, relabelled(&model.Node{Labels: agent.Labels, Taints: agent.Taints}, labels.Set{
			"agentpool": agent.Name, model.LabelAgentPool: agent.Name, "kubernetes.azure.com/mode": strings.ToLower(agent.Mode),
			"kubernetes.io/os": strings.ToLower(cmp.Or(agent.OS, "linux")), "node.kubernetes.io/instance-type": agent.Size,
		}))
	}
	for _, zone := range agent.Zones {
		zone = strings.ToLower(pool.Location) + "-" + zone
		nodes = append(nodes, relabelled(nodes[0], labels.Set{labelZone: zone, labelDiskZone: zone}))
	}
	return nodes
}

func relabelled(node *model.Node, with labels.Set) *model.Node {
	set := map[string]string{}
	maps.Copy(set, node.Labels)
	maps.Copy(set, with)
	return &model.Node{Labels: set, Taints: node.Taints, Allocatable: node.Allocatable}
}
