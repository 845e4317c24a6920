package remove

import (
	"context"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// What removing machines takes. Access includes their drains and their pool's Lease.
var (
	NodeAccess  = ops.Access{Action: ops.ChangePools, Role: "operator", Permissions: ops.Allow("", "nodes", "delete"), ByStep: true}
	claimAccess = ops.Access{
		Action: ops.ChangePools, Role: "operator", Permissions: ops.Allow("karpenter.sh", "nodeclaims", "delete"), ByStep: true,
		For: func(pool model.PoolRef) bool { return pool.Kind.Has(model.NodeClaims) },
	}
	Access = slices.Concat(drain.Access, []ops.Access{NodeAccess, claimAccess}, ops.PoolAccess)
)

// Check adds to a plan what stands in the way of removing machines: the verdicts of
// their drains, missing permissions, and other jobs that have them in hand.
func Check(ctx context.Context, survey *nodepool.Survey, plan *ops.Plan, machines []*model.Machine, check drain.Check) (*drain.Report, error) {
	holders := drain.ReadHolders(ctx, survey.Env, survey.Cluster)
	var nodes []*model.Node
	for _, machine := range machines {
		if machine.Node == nil {
			continue
		}
		holders.RefuseIfHeld(plan, machine.Node)
		if machine.Phase != model.PhaseNoVM || machine.Node.Ready() {
			nodes = append(nodes, machine.Node)
		}
	}
	check.Volumes = survey.Volumes
	report, err := drain.Preflight(ctx, survey.Cluster, plan, nodes, check)
	if err != nil {
		return nil, err
	}
	if err := CheckLosses(ctx, survey.Cluster, plan, machines, report, check); err != nil {
		return nil, err
	}
	survey.WarnOfAzureProtections(ctx, plan, machines)
	plan.Require(ctx, survey.Cluster, NodeAccess)
	if claimAccess.For(survey.Pool) {
		plan.Require(ctx, survey.Cluster, claimAccess)
	}
	return report, nil
}

// Preflight is Check for machines that go with no replacement. It also adds them as
// targets, and returns them frozen. The count to type, the lock and the minimum are the caller's.
func Preflight(ctx context.Context, survey *nodepool.Survey, plan *ops.Plan, machines []*model.Machine, options drain.Options) ([]model.MachineRef, error) {
	report, err := Check(ctx, survey, plan, machines, drain.Check{Options: options})
	if err != nil {
		return nil, err
	}
	plan.AddCost(survey.Bill(), survey.Bill(machines...))
	pool := survey.Pool
	var refs []model.MachineRef
	var doomed []string
	for _, machine := range machines {
		target := ops.Target{Name: machine.Name, ID: string(machine.ID), Group: survey.Subject(), Action: actionOn(pool, machine)}
		if machine.Node != nil {
			target.Details = report.Details(machine.Node.Name)
		}
		if pool.Kind.Has(model.NodeClaims) && machine.Claim == nil && machine.InAzure() {
			plan.Block(machine.Name, "Karpenter has no NodeClaim for it", "Karpenter deletes such a VM itself within minutes; if it stays, see fleettui sweep --kinds vm")
		}
		if machine.InAzure() {
			doomed = append(doomed, machine.Name)
		}
		plan.Targets, refs = append(plan.Targets, target), append(refs, machine.Ref())
	}
	if len(doomed) > 0 {
		plan.Lose(drain.Some(doomed)+": the VM is deleted, with its OS disk and all that is on it", Deletion(len(doomed)))
	}
	return refs, nil
}

// Deletion is the loss of so many machines.
func Deletion(machines int) ops.Loss {
	return ops.Loss{Count: machines, Noun: "machine", Effect: "will be deleted, OS disks included"}
}

func actionOn(pool model.PoolRef, machine *model.Machine) string {
	deletion := "delete through " + deleter(pool)
	if machine.Claim != nil {
		deletion = "delete NodeClaim " + machine.Claim.Name
	}
	switch {
	case len(machine.Unmatched) > 0 || machine.Ambiguous:
		return "held: the match of VM and Node is unknown"
	case !machine.InAzure() && machine.Claim == nil:
		return "delete its Node (its VM is gone)"
	case machine.Node == nil:
		return fmt.Sprintf("%s (it has no Node)", deletion)
	case machine.Phase == model.PhaseNoVM:
		return fmt.Sprintf("%s (its VM is gone)", deletion)
	}
	return "drain, then " + deletion
}

// deleter names who carries out a delete in the pool.
func deleter(pool model.PoolRef) string {
	if pool.Kind.Has(model.Declared) && !pool.Kind.Has(model.MadeByAKS) {
		return "Azure"
	}
	return pool.Owner
}
