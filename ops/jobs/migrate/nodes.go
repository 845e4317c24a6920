package migrate

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/nodepool"
)

const aksLabel = "kubernetes.azure.com/"

var (
	nameLabels = []string{"agentpool", model.LabelAgentPool}
	sizeLabels = []string{"node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"}
	// hostLabels tell one node, or one image, from another.
	hostLabels = []string{"kubernetes.io/hostname", model.LabelImage}
	// platformDomains hold the labels that AKS, the kubelet and node agents put on every node by themselves.
	platformDomains = []string{"kubernetes.io", "k8s.io", "azure.com", "nvidia.com", "amd.com"}
)

func isZoneLabel(key string) bool { return strings.HasSuffix(key, "/zone") }

func isPlatformLabel(key string) bool {
	domain, _, found := strings.Cut(key, "/")
	if !found {
		return slices.Contains([]string{"agentpool", "storageprofile", "storagetier", "accelerator"}, key)
	}
	return domain != "node-role.kubernetes.io" && slices.ContainsFunc(platformDomains, func(known string) bool { return domain == known || strings.HasSuffix(domain, "."+known) })
}

// sampleNode is the old pool's Node that the new ones are foretold from, or nil if it has none.
func (p *planner) sampleNode() *model.Node {
	nodes := nodepool.NodesOf(p.Seen.Machines)
	if len(nodes) == 0 {
		return nil
	}
	return nodes[max(slices.IndexFunc(nodes, (*model.Node).Ready), 0)]
}

// newNodes foretells a Node of the new pool for each of its zones.
func (p *planner) newNodes(sample *model.Node) (nodes []*model.Node) {
	labels := maps.Clone(sample.Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return !isPlatformLabel(key) || slices.Contains(hostLabels, key) })
	maps.Copy(labels, p.New.Labels)
	replace := func(value string, keys ...string) {
		for _, key := range keys {
			if _, has := labels[key]; has {
				labels[key] = value
			}
		}
	}
	replace(p.New.Name, nameLabels...)
	if !strings.EqualFold(p.Old.Size, p.New.Size) {
		replace(p.New.Size, sizeLabels...)
		replace(strconv.Itoa(p.newSize.VCPUs), aksLabel+"sku-cpu")
		replace(strconv.Itoa(int(p.newSize.MemoryGB*1024)), aksLabel+"sku-memory")
	}
	if p.Old.OSSKU != p.New.OSSKU {
		replace(p.New.OSSKU, aksLabel+"os-sku", aksLabel+"os-sku-requested", aksLabel+"os-sku-effective")
	}
	if p.newSize.GPUs == 0 {
		maps.DeleteFunc(labels, func(key, _ string) bool {
			return strings.HasSuffix(key, "accelerator") || strings.HasPrefix(key, "nvidia.com/")
		})
	}
	like := model.Node{Labels: labels, Taints: p.New.Taints, Allocatable: p.newAllocatable(sample), MaxPods: sample.MaxPods}
	if p.New.MaxPods != p.Old.MaxPods {
		like.MaxPods = p.New.MaxPods
	}
	for _, zone := range p.New.Zones {
		node := like
		node.Labels = maps.Clone(labels)
		for key := range labels {
			if isZoneLabel(key) {
				node.Labels[key] = p.aks.Location + "-" + zone
			}
		}
		nodes = append(nodes, &node)
	}
	if len(nodes) == 0 {
		return []*model.Node{&like}
	}
	return nodes
}

// newAllocatable takes AKS to reserve as much CPU on a new node as on an old one, and the same share of its memory.
func (p *planner) newAllocatable(sample *model.Node) model.Amounts {
	from, to, has := p.oldSize, p.newSize, sample.Allocatable
	if from.VCPUs == 0 { // Azure no longer lists it
		const cpuShare, memoryShare = 950, 0.85
		return model.Amounts{MilliCPU: int64(to.UsableVCPUs() * cpuShare), Memory: int64(to.MemoryGB * memoryShare * (1 << 30)), GPUs: int64(to.GPUs)}
	}
	amounts := model.Amounts{
		MilliCPU: has.MilliCPU + 1000*int64(to.UsableVCPUs()-from.UsableVCPUs()), Memory: int64(float64(has.Memory) * (to.MemoryGB / from.MemoryGB)), GPUs: int64(to.GPUs),
	}
	if from.GPUs > 0 && has.GPUs > 0 { // each may be shared or partitioned
		amounts.GPUs = has.GPUs * int64(to.GPUs) / int64(from.GPUs)
	}
	return amounts
}
