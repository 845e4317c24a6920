package upgrade

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

// merge adds the drafts to the job's plan, and returns the parts that have work.
func merge(plan *ops.Plan, drafts []*draft) []partSpec {
	inStages := len(plan.Stages) > 1
	var parts []partSpec
	several := len(slices.DeleteFunc(slices.Clone(drafts), (*draft).idle)) > 1
	for _, d := range drafts {
		own := d.plan
		own.Bounds, own.Clusters = nil, nil // mergeBounds compares the bounds first
		if d.unread == nil && (len(drafts) == 1 || !d.idle() || own.Refused()) {
			own.AddCluster(d.pool.Cluster)
		}
		if several {
			d.label(&own, inStages)
		}
		if d.idle() {
			own.Locks = nil
		} else {
			parts, own.Work = append(parts, d.part), []ops.Work{d.work(inStages)}
		}
		if d.idle() && len(drafts) > 1 && d.unread == nil && !own.Refused() {
			own.Left = append(own.Left, ops.Target{Name: d.pool.String(), Action: "leave", Details: []string{ops.UpToDate}})
		}
		plan.Merge(&own)
	}
	mergeBounds(plan, drafts)
	checkSharedNeeds(plan, drafts)
	return parts
}

// work is the draft's row in the plan's summary.
func (d *draft) work(inStages bool) ops.Work {
	row := ops.Work{Where: d.pool.String(), What: "new machines get " + d.goal}
	if inStages {
		row.Stage = d.part.Stage + 1
	}
	planned := d.part
	if planned.Turn != nil {
		planned = planned.Turn.Planned
	}
	switch count := len(planned.part().machines()); {
	case planned.ControlPlane != nil:
		row.Where, row.What = d.pool.Cluster.Name, fmt.Sprintf("control plane from %s to %s", planned.ControlPlane.From, planned.ControlPlane.To)
	case count > 0 && planned.AKS != nil:
		row.What = fmt.Sprintf("AKS reimages %d%s: %s", count, d.pace(), d.goal)
	case count > 0 && d.goal == "":
		row.What = fmt.Sprintf("replace %d%s: %s", count, d.pace(), model.List(model.Map(planned.part().machines(), func(m model.MachineRef) string { return m.Name }), 3))
	case count > 0:
		row.What = fmt.Sprintf("replace %d%s: %s", count, d.pace(), d.goal)
	case d.goal == "":
		row.What = d.plan.Targets[0].Action + " " + d.plan.Targets[0].Name
	}
	return row
}

// pace is the draft's surge and unavailable bounds in a few words, leaving out one that is 0.
func (d *draft) pace() (text string) {
	for _, bound := range d.plan.Bounds {
		var machines int
		name, _ := strings.CutPrefix(bound.Name, "max ")
		if _, err := fmt.Sscanf(bound.Value, "%d", &machines); err == nil && machines > 0 && (name == "surge" || name == "unavailable") {
			text += fmt.Sprintf(", %s %d", name, machines)
		}
	}
	return text
}

// label makes a draft one of several: own, a copy of its plan, names the pool, and its step leaves the summary to the job.
func (d *draft) label(own *ops.Plan, inStages bool) {
	name := d.pool.String()
	if d.part.ControlPlane != nil {
		name = d.pool.Cluster.Name
	}
	group := strings.TrimSuffix(name+", to "+d.goal, ", to ")
	if inStages {
		group = "stage " + strconv.Itoa(d.part.Stage+1) + ": " + group
	}
	own.Targets, own.Needs = slices.Clone(own.Targets), slices.Clone(own.Needs)
	for i := range own.Targets {
		own.Targets[i].Group = group
	}
	for i := range own.Needs {
		own.Needs[i].What += ", for " + d.pool.String()
	}
	d.quieten()
}

// quieten leaves the summary to the job.
func (d *draft) quieten() {
	if d.part.AKS != nil {
		d.part.AKS.Quiet = true
	} else if d.part.Rollout != nil {
		d.part.Rollout.Quiet = true
	}
}

// mergeBounds gives a bound once if all the pools that have it agree, and else for each pool.
func mergeBounds(plan *ops.Plan, drafts []*draft) {
	values := map[string][]string{}
	for _, d := range drafts {
		for _, bound := range d.plan.Bounds {
			if !slices.Contains(values[bound.Name], bound.Value) {
				values[bound.Name] = append(values[bound.Name], bound.Value)
			}
		}
	}
	for _, shared := range []bool{false, true} {
		for _, d := range drafts {
			for _, bound := range d.plan.Bounds {
				if same := len(values[bound.Name]) == 1; same && shared {
					plan.Bound(bound.Name, bound.Value)
				} else if !same && !shared {
					plan.Bound(d.pool.String()+" "+bound.Name, bound.Value)
				}
			}
		}
	}
}

// checkSharedNeeds adds up the surges of the clusters that roll side by side.
func checkSharedNeeds(plan *ops.Plan, drafts []*draft) {
	type scarce struct {
		stage              int
		subscription, what string
	}
	needs, free := map[scarce]map[string]int{}, map[scarce]int{}
	var order []scarce
	for _, d := range drafts {
		for _, need := range d.plan.Needs {
			key := scarce{d.part.Stage, strings.ToLower(grow.Subscription(d.pool.PoolRef)), need.What}
			if needs[key] == nil {
				needs[key], free[key], order = map[string]int{}, need.Free, append(order, key)
			}
			needs[key][d.pool.Cluster.Name] = max(needs[key][d.pool.Cluster.Name], need.Need)
		}
	}
	for _, key := range order {
		total := 0
		for _, need := range needs[key] {
			total += need
		}
		if len(needs[key]) > 1 && total > free[key] {
			plan.Block(key.what, fmt.Sprintf("%d clusters surge at once and need %d, with %d free", len(needs[key]), total, free[key]),
				"use a smaller --max-surge, or --stages with fewer clusters in each")
		}
	}
}

func summarise(plan *ops.Plan, s spec, drafts []*draft) {
	machines, clusters := s.countMachines(), map[string]bool{}
	for _, p := range s.Parts {
		clusters[p.Pool.Cluster.Name] = true
	}
	switch len(s.Parts) {
	case 0:
		if !plan.Refused() && len(drafts) == 1 {
			plan.Summary = fmt.Sprintf("%s is up to date.", drafts[0].pool)
		} else if !plan.Refused() {
			plan.Summary = "Every pool that fleettui can upgrade is up to date."
		}
		return
	case 1:
		d := drafts[slices.IndexFunc(drafts, func(d *draft) bool { return !d.idle() })]
		plan.Summary = fmt.Sprintf("Roll %s of %s to %s.", model.Count(machines, "machine"), d.pool, d.goal)
		if machines == 0 {
			plan.Summary = fmt.Sprintf("Give new machines of %s %s.", d.pool, d.goal)
		}
		return
	}
	stages := s.Parts[len(s.Parts)-1].Stage + 1
	plan.Summary = fmt.Sprintf("Roll %s in %d pools of %s, in %s.", model.Count(machines, "machine"), len(s.Parts), model.Count(len(clusters), "cluster"), model.Count(stages, "stage"))
	plan.Notef("The clusters of a stage roll side by side, and the pools of a cluster one after another. After a failure no further pool starts.")
	if slices.ContainsFunc(s.Parts, func(p partSpec) bool { return p.AKS != nil }) {
		plan.Notef("A pause lets AKS finish the pools that it is rolling, and starts no other.")
	}
	boundStages(plan, s, stages)
}

func boundStages(plan *ops.Plan, s spec, stages int) {
	if stages > 1 && s.Soak > 0 {
		plan.Bound("soak between stages", model.Short(s.Soak))
	}
	if stages > 1 && s.Approve {
		plan.Bound("approval between stages", "fleettui job approve ID")
	}
}
