package syncjob

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

const machinesAtOnce = 4

// syncSpec takes what is to be applied from the pool's template, as it was when planned.
type syncSpec struct {
	Pool    model.PoolRef `json:"pool"`
	Targets []syncTarget  `json:"targets"`
}

// syncTarget is a machine, or with only a name the scale set itself.
type syncTarget struct {
	Machine model.MachineRef `json:"machine"`
	Node    bool             `json:"node,omitempty"`
	Tags    bool             `json:"tags,omitempty"`
}

func planSync(ctx context.Context, env *ops.Env, request Request, plan *ops.Plan) (syncSpec, error) {
	pool, err := nodepool.Find(env, plan, request.Pool)
	if err != nil {
		return syncSpec{}, err
	}
	s, template := syncSpec{Pool: pool.PoolRef}, pool.Spec.Template
	survey, err := nodepool.InspectMachines(ctx, env, s.Pool, model.Goal{})
	if err != nil {
		return s, err
	}
	seen := survey.Seen
	tagChanges, err := readTagChanges(ctx, env, s.Pool, seen.Machines)
	if err != nil {
		return s, err
	}
	add := func(ref model.MachineRef, onNode, inTags []string) {
		if len(onNode)+len(inTags) > 0 {
			s.Targets = append(s.Targets, syncTarget{Machine: ref, Node: len(onNode) > 0, Tags: len(inTags) > 0})
			plan.Targets = append(plan.Targets, ops.Target{Name: ref.Name, ID: string(ref.ID), Action: "update in place", Details: slices.Concat(onNode, inTags)})
		}
	}
	if set := seen.State.ScaleSet; set != nil {
		add(model.MachineRef{Name: "scale set " + set.Name}, nil, changesToTags(set.Tags, template.Tags))
	}
	for i, machine := range seen.Machines {
		if why := unsettled(machine); why != "" {
			plan.Left = append(plan.Left, ops.Target{Name: machine.Name, ID: string(machine.ID), Action: why})
			continue
		}
		add(machine.Ref(), changesToNode(plan, machine.Node, template), tagChanges[i])
	}
	if slices.ContainsFunc(s.Targets, func(t syncTarget) bool { return t.Node }) {
		plan.Require(ctx, survey.Cluster, drain.MarkAccess)
	}
	plan.Summary = fmt.Sprintf("Bring the labels, annotations, taints and tags that the config declares to the machines of %s. Only what fleettui applied before is removed.", pool)
	if plan.Empty() {
		plan.Summary = fmt.Sprintf("The machines of %s have the labels, annotations, taints and tags that the config declares.", pool)
	}
	return s, nil
}

// unsettled says why a machine cannot take a write now, or "". A write to a failed one would provision it again.
func unsettled(machine *model.Machine) string {
	state := model.StateSucceeded
	if machine.AKS != nil {
		state = machine.AKS.State
	} else if machine.VM != nil {
		state = machine.VM.State
	}
	switch {
	case machine.Phase == model.PhaseNoVM:
		return "it has lost its VM"
	case state != model.StateSucceeded:
		return "its provisioning state is " + state
	}
	return ""
}

// readTagChanges gives the changes for each machine, in their order. A standalone
// VM whose own tags are right may have a NIC or an extension whose tags are not.
func readTagChanges(ctx context.Context, env *ops.Env, pool model.PoolRef, machines []*model.Machine) ([][]string, error) {
	declared, changes := pool.Spec.Template.Tags, make([][]string, len(machines))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(2 * machinesAtOnce)
	for i, machine := range machines {
		if unsettled(machine) != "" || machine.ID.Type() == model.TypeInstance {
			continue // a Uniform instance has its scale set's tags
		}
		if changes[i] = changesToTags(machine.Tags(), declared); len(changes[i]) > 0 || len(declared) == 0 || machine.AKS != nil {
			continue
		}
		reads.Go(ops.Safely(func() error {
			parts, err := ops.RetryBriefly(ctx, func(ctx context.Context) ([]model.Tags, error) {
				return env.Cloud.MachineTags(ctx, pool, machine.Ref())
			})
			if err != nil && model.ClassOf(err) != model.FaultNotFound {
				return fmt.Errorf("reading the tags of %s: %w", machine.Name, err)
			}
			if slices.ContainsFunc(parts, func(tags model.Tags) bool { return len(changesToTags(tags, declared)) > 0 }) {
				changes[i] = []string{"bring its tags to its NIC and extensions"}
			}
			return nil
		}))
	}
	return changes, reads.Wait()
}

// changesToTags compares values as a pool's list gives them, cleaned, or a tag with a line break would never be done.
func changesToTags(have, declared model.Tags) []string {
	cleaned := func(tags model.Tags) model.Tags {
		clean := make(model.Tags, len(tags))
		for name, value := range tags {
			clean[name] = model.Clean(value)
		}
		return clean
	}
	return differences("tag", cleaned(have), cleaned(model.ApplyTags(have, declared)), model.TagApplied)
}

func changesToNode(plan *ops.Plan, node *model.Node, template model.Template) []string {
	if node == nil {
		return nil
	}
	edit := model.NodeEdit{Labels: map[string]string{}, Annotations: map[string]string{}, Taints: slices.Clone(node.Taints)}
	maps.Copy(edit.Labels, node.Labels)
	maps.Copy(edit.Annotations, node.Annotations)
	edit.ApplyTemplate(template)
	changes := differences("label", node.Labels, edit.Labels, "")
	for _, taint := range node.Taints {
		if !slices.Contains(edit.Taints, taint) {
			changes = append(changes, "remove taint "+taint.String())
		}
	}
	for _, taint := range edit.Taints {
		if slices.Contains(node.Taints, taint) {
			continue
		}
		changes = append(changes, "set taint "+taint.String())
		if taint.Effect == model.NoExecute {
			plan.Warn("taint "+taint.String(), "it stops every pod that does not tolerate it, at once and whatever its PDB", "use NoSchedule, and drain the machines")
		}
	}
	if len(changes) > 0 {
		edit.Annotations[model.AnnotationApplied] = node.Annotations[model.AnnotationApplied]
	}
	return append(changes, differences("annotation", node.Annotations, edit.Annotations, model.AnnotationApplied)...)
}

// differences puts an edit into words. The key that records what was applied is mentioned only if nothing else changes.
func differences(noun string, have, want map[string]string, record string) []string {
	var changes []string
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if value, present := have[key]; key != record && (!present || value != want[key]) {
			changes = append(changes, fmt.Sprintf("set %s %s=%s", noun, key, want[key]))
		}
	}
	for _, key := range slices.Sorted(maps.Keys(have)) {
		if _, stays := want[key]; key != record && !stays {
			changes = append(changes, fmt.Sprintf("remove %s %s", noun, key))
		}
	}
	if len(changes) == 0 && have[record] != want[record] {
		return []string{fmt.Sprintf("record in the %s %s what the config declares", noun, record)}
	}
	return changes
}
