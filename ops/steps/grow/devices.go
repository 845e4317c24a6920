package grow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// Devices are a node's extended resources, such as nvidia.com/gpu or nvidia.com/mig-1g.10gb, by name.
type Devices map[string]int64

func isGPU(resource string) bool {
	return strings.HasPrefix(resource, "nvidia.com/") || strings.HasPrefix(resource, "amd.com/")
}

// lacks names a resource of which the node offers less, as "for ...", or "".
func (d Devices) lacks(offered Devices) string {
	for _, name := range slices.Sorted(maps.Keys(d)) {
		if offered[name] >= d[name] {
			continue
		}
		what := name
		if isGPU(name) && strings.HasSuffix(name, "/gpu") {
			what = "GPUs"
		}
		return fmt.Sprintf("for its %s: %d of %d", what, offered[name], d[name])
	}
	return ""
}

// WorkingDevices lists, by size in lower case, what the Ready nodes offer. GPUs may be partitioned in several ways,
// and each way is listed, unless it is only part of another, as on a node that has lost a GPU. Any other
// resource counts only if every node offers it, since someone may have added it to a few by hand.
func WorkingDevices(machines []*model.Machine) map[string][]Devices {
	bySize := map[string][]Devices{}
	for _, machine := range machines {
		if size := strings.ToLower(machine.Size); machine.Node.Ready() && machine.InAzure() {
			bySize[size] = append(bySize[size], machine.Node.Devices)
		}
	}
	for size, nodes := range bySize {
		common := Devices{}
		maps.Copy(common, nodes[0])
		for _, node := range nodes {
			for name, amount := range common {
				common[name] = min(amount, node[name])
			}
		}
		var ways []Devices
		for _, node := range nodes {
			way := Devices{}
			for name, amount := range node {
				if isGPU(name) {
					way[name] = amount
				} else if common[name] > 0 {
					way[name] = common[name]
				}
			}
			if !slices.ContainsFunc(ways, func(other Devices) bool { return way.lacks(other) == "" }) {
				ways = append(slices.DeleteFunc(ways, func(other Devices) bool { return other.lacks(way) == "" }), way)
			}
		}
		bySize[size] = ways
	}
	return bySize
}

// lacksDevices says what a new node does not offer yet, as "for ...", or "". Where
// no working node of its size shows what to expect, it needs that many GPUs, whole or partitioned.
func (s *Spec) lacksDevices(node *model.Node, size string, gpus int64) string {
	ways := s.Devices[strings.ToLower(size)]
	if slices.ContainsFunc(ways, func(way Devices) bool { return way.lacks(node.Devices) == "" }) {
		return ""
	}
	if len(ways) > 0 {
		return ways[0].lacks(node.Devices)
	}
	var offered int64
	for name, amount := range node.Devices {
		if isGPU(name) {
			offered += amount
		}
	}
	if offered < gpus {
		return fmt.Sprintf("for its GPUs: %d of %d", offered, gpus)
	}
	return ""
}
