package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

const namesShown = 5

// moving lists the pods that leave an old machine and are started again elsewhere.
func (p *planner) moving(machine *model.Machine) []*model.Pod {
	if machine.Node == nil {
		return nil
	}
	return slices.DeleteFunc(p.report.PodsOn(machine.Node.Name), func(pod *model.Pod) bool { return !isWorkload(pod) || pod.Owner == nil })
}

// isWorkload leaves out the pods that every node has, and those that are over.
func isWorkload(pod *model.Pod) bool {
	return !pod.Daemon() && !pod.Mirror && !pod.Finished() && !pod.Terminating()
}

func (p *planner) volumesOf(pod *model.Pod) (volumes []*model.Volume) {
	for _, claim := range pod.Claims() {
		if volume := p.volumes[pod.Namespace+"/"+claim]; volume != nil {
			volumes = append(volumes, volume)
		}
	}
	return volumes
}

// tiedByZone counts, for each of the new pool's zones, the old machines there with a pod that can run in no other.
func (p *planner) tiedByZone() []int {
	tied := make([]int, len(p.New.Zones))
	for _, machine := range p.Seen.Machines {
		at := slices.Index(p.New.Zones, machine.Zone)
		if at >= 0 && machine.InAzure() && slices.ContainsFunc(p.moving(machine), func(pod *model.Pod) bool {
			return pod.Placement != nil && rollout.OneZone(pod.Placement.AnyOf) ||
				slices.ContainsFunc(p.volumesOf(pod), func(v *model.Volume) bool { return rollout.OneZone(v.AnyOf) })
		}) {
			tied[at]++
		}
	}
	return tied
}

// checkPods refuses a new pool that would strand a pod. It knows nothing of pod affinity or spread constraints.
func (p *planner) checkPods(ctx context.Context) error {
	sample := p.sampleNode()
	if sample == nil {
		return nil
	}
	nodes := p.newNodes(sample)
	var stranded ops.Findings
	var demands []demand
	for _, machine := range p.Seen.Machines {
		for _, pod := range p.moving(machine) {
			volumes := p.volumesOf(pod)
			if slices.ContainsFunc(volumes, func(v *model.Volume) bool { return v.Local || slices.Contains(p.plan.LocalData.Volumes, v.Name) }) {
				continue // it is lost with its machine, which takes a consent of its own
			}
			d := demand{pod: pod, disks: countDisks(volumes)}
			for i, node := range nodes {
				if pod.Placement.Allows(node) && !slices.ContainsFunc(volumes, func(v *model.Volume) bool { return !model.MatchesAny(v.AnyOf, node.Labels) }) {
					d.zones = append(d.zones, i)
				}
			}
			if len(d.zones) > 0 {
				demands = append(demands, d)
			} else {
				problem, remedy := p.whyStranded(pod, machine, nodes)
				stranded.Add(pod.Ref(), problem, remedy)
			}
		}
	}
	p.checkPacking(&stranded, sample, nodes, demands)
	stranded.Report(p.plan.Block, namesShown)
	return p.checkDaemonSets(ctx, sample, nodes)
}

func countDisks(volumes []*model.Volume) (count int) {
	for _, volume := range volumes {
		if volume.Driver == "disk.csi.azure.com" || model.ID(volume.Handle).Type() == model.TypeDisk {
			count++
		}
	}
	return count
}

// unmet is a label by which the terms select the old node and none of the new ones, or "".
func unmet(terms []labels.Selector, old *model.Node, nodes []*model.Node) string {
	if slices.ContainsFunc(nodes, func(node *model.Node) bool { return model.MatchesAny(terms, node.Labels) }) {
		return ""
	}
	key := ""
	for _, term := range terms {
		requirements, _ := term.Requirements()
		for _, r := range requirements {
			if !slices.ContainsFunc(nodes, func(node *model.Node) bool { return r.Matches(labels.Set(node.Labels)) }) && (key == "" || term.Matches(labels.Set(old.Labels))) {
				key = r.Key()
			}
		}
	}
	return key
}

func (p *planner) whyStranded(pod *model.Pod, machine *model.Machine, nodes []*model.Node) (problem, remedy string) {
	old := machine.Node
	for _, volume := range p.volumesOf(pod) {
		switch key := unmet(volume.AnyOf, old, nodes); {
		case isZoneLabel(key) && machine.Zone == "":
			return "its volume is in no zone, and cannot be attached to a machine that is in one", "leave out --zone, or move the data to a zonal disk first"
		case isZoneLabel(key):
			return fmt.Sprintf("its volume is in zone %s, where the new pool has no machine", machine.Zone), "add --zone " + machine.Zone + ", or move the data first"
		case key != "":
			return fmt.Sprintf("its volume needs the node label %s=%s, which the new nodes lack", key, old.Labels[key]), "move the data first"
		}
	}
	if key := unmet(cmp.Or(pod.Placement, &model.Placement{}).AnyOf, old, nodes); key != "" {
		return p.whyUnselected(key, old)
	}
	for _, taint := range p.New.Taints {
		if !pod.Placement.Tolerates(taint) {
			return "it does not tolerate the pool's taint " + taint.String(), "add the toleration, or move it to another pool first"
		}
	}
	return "its node selector, affinity and volumes match no node of the new pool", "widen them, or move it to another pool first"
}

func (p *planner) whyUnselected(key string, old *model.Node) (problem, remedy string) {
	label := key + "=" + old.Labels[key]
	const both = "select a label that both pools have (the new pool copies those set with az aks nodepool update --labels), or allow "
	switch {
	case slices.Contains(nameLabels, key):
		return "its node selector or affinity names the old pool (" + label + ")", both + p.New.Name + " in its affinity too"
	case slices.Contains(sizeLabels, key):
		return "its node selector or affinity names the old size (" + label + ")", both + p.New.Size + " in its affinity too"
	case isZoneLabel(key):
		return "its node selector or affinity needs a zone that the new pool lacks (" + label + ")", "add that zone with --zone"
	case !isPlatformLabel(key) && old.Labels[key] != "":
		return "its node selector or affinity needs the label " + label + ", which is on the Node and not on its pool", "add it to the pool with az aks nodepool update --labels"
	}
	return "its node selector or affinity on " + key + " matches no node of the new pool", "widen it, or move the pod to another pool first"
}

// checkDaemonSets finds those that run in the old pool and would not in the new, which no drain would show.
func (p *planner) checkDaemonSets(ctx context.Context, sample *model.Node, nodes []*model.Node) error {
	sets, err := ops.RetryBriefly(ctx, p.Cluster.ListDaemonSets)
	if err != nil {
		return fmt.Errorf("reading the cluster's DaemonSets: %w", err)
	}
	for _, set := range sets {
		key := unmet(set.Placement.AnyOf, sample, nodes)
		if key == "" || !model.MatchesAny(set.Placement.AnyOf, sample.Labels) {
			continue
		}
		// One that goes by the OS or the hardware is meant to stay behind.
		report := p.plan.Warn
		if slices.Contains(nameLabels, key) || slices.Contains(sizeLabels, key) {
			report = p.plan.Block
		}
		problem, remedy := p.whyUnselected(key, sample)
		report("DaemonSet "+set.Namespace+"/"+set.Name, "it would not run in the new pool: "+problem, remedy)
	}
	return nil
}
