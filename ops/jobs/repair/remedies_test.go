package repair_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/mend"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
)

// remedyPools has each kind of pool, and those that have a minimum at it. N is the pool's count.
var remedyPools = []string{
	"aks-scaleset", "aks-vms", "aks-machines", "vms", "scaleset", "karpenter", "foreign",
	"aks-scaleset, system: true", "vms, min: N", "vms, undeclared: true",
	"aks-scaleset, autoscaled: true, min: N, max: N", "aks-vms, autoscaled: true, min: N, max: 20",
}

// trouble is one way to bring about a kind of problem.
type trouble struct {
	name               string
	kind               diagnose.ProblemKind
	count              int
	pool, cluster, top string // additions to the scenario
	cause              func(*testing.T, *rig.Rig)
	// only, if set, says on which pools it can arise.
	only func(pool string) bool
	// inPlace is the remedy on the pools that inPlaceOn picks, and on no other.
	inPlace   diagnose.Action
	inPlaceOn func(pool string) bool
}

func annotated(name string) string {
	return "health: [{pool: apps, machine: 0, type: resourceannotations, properties: {annotationName: VirtualMachine" + name + ", occurredTime: 20m}}]"
}

func kill(count int, ago time.Duration) func(*testing.T, *rig.Rig) {
	return func(t *testing.T, r *rig.Rig) {
		for _, vm := range r.World.VMs("apps")[:count] {
			rig.Must(t, r.World.Kubelet("prod").Halt(t.Context(), vm.Node, time.Now().Add(-ago)))
		}
	}
}

func kindIn(kinds ...string) func(string) bool {
	return func(pool string) bool {
		return slices.ContainsFunc(kinds, func(kind string) bool { return strings.HasPrefix(pool, kind) })
	}
}

func owned(pool string) bool { return pool != "foreign" && !strings.Contains(pool, "undeclared") }

var troubles = []trouble{
	{name: "a dead node", kind: diagnose.ProblemMachine, count: 3, cause: kill(1, time.Hour)},
	{name: "the only node dead", kind: diagnose.ProblemMachine, count: 1, cause: kill(1, time.Hour)},
	{name: "two dead nodes", kind: diagnose.ProblemMachine, count: 3, cause: kill(2, time.Hour)},
	{name: "most nodes dead", kind: diagnose.ProblemMachine, count: 5, cause: kill(4, 2*time.Hour)},
	{name: "many nodes just dead", kind: diagnose.ProblemMachine, count: 10, cause: kill(4, time.Minute)},
	{name: "many nodes long dead", kind: diagnose.ProblemMachine, count: 10, cause: kill(4, 2*time.Hour)},
	{name: "a VM with no Node", kind: diagnose.ProblemMachine, count: 3, pool: "noNode: 1", only: func(pool string) bool { return pool != "foreign" }},
	{name: "a Node with no VM", kind: diagnose.ProblemMachine, count: 3, pool: "noVM: 1", only: func(pool string) bool { return pool != "foreign" }},
	{name: "a kernel deadlock", kind: diagnose.ProblemMachine, count: 3, top: "conditions: [{pool: apps, machine: 0, type: KernelDeadlock}]", only: owned,
		inPlace: diagnose.ActionRestart, inPlaceOn: kindIn("vms", "scaleset")},
	{name: "a read-only file system", kind: diagnose.ProblemMachine, count: 3, top: "conditions: [{pool: apps, machine: 0, type: ReadonlyFilesystem}]", only: owned,
		inPlace: diagnose.ActionReimage, inPlaceOn: kindIn("scaleset")},
	{name: "a failed host", kind: diagnose.ProblemMachine, count: 1, pool: "notReady: 1", top: annotated("HostCrashed"),
		inPlace: diagnose.ActionRedeploy, inPlaceOn: kindIn("vms", "scaleset")},
	{name: "a degraded host under an ephemeral disk", kind: diagnose.ProblemMachine, count: 2, pool: "ephemeralOSDisk: true", top: annotated("PossiblyDegradedDueToHardwareFailure"), only: owned,
		inPlace: diagnose.ActionRedeploy, inPlaceOn: kindIn("scaleset")},
	{name: "an old image", kind: diagnose.ProblemOutdated, count: 2, pool: "outdated: true", only: owned},
	{name: "a pool far behind", kind: diagnose.ProblemVersion, count: 2, pool: "version: 1.31.1", only: kindIn("aks-scaleset", "aks-vms")},
	{name: "a dead job's marks", kind: diagnose.ProblemMarks, count: 2, cause: func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.Kubelet("prod").Annotate(t.Context(), r.World.VMs("apps")[0].Node, string(model.MarkDraining), "gone"))
	}},
	{name: "leaked NICs", kind: diagnose.ProblemOrphans, count: 1, cluster: "leakedNICs: [{count: 2, origin: karpenter}]"},
	{name: "a subnet full of leaked NICs", kind: diagnose.ProblemSubnet, count: 1, only: owned,
		cluster: "subnets: [{name: nodes, prefixLength: 28, free: 0}]\n  leakedNICs: [{count: 5, origin: karpenter}]"},
	{name: "a full quota", kind: diagnose.ProblemQuota, count: 2, top: "quotas: [{name: cores, limit: 8}]", only: owned},
	{name: "a budget that never passes", kind: diagnose.ProblemBudget, count: 1, cluster: "workloads: [{name: db, pool: apps, budget: {minAvailable: 1}}]"},
	{name: "a failed read", kind: diagnose.ProblemSource, count: 1, cause: func(t *testing.T, r *rig.Rig) {
		rig.Must(t, r.World.AddFault(scenario.Fault{Path: "ResourceGraph", Status: 403, Code: "AuthorizationFailed"}))
	}},
	{name: "a failed operation", kind: diagnose.ProblemPool, count: 2, top: "stockouts: [{size: Standard_D4s_v5}]", only: kindIn("aks-scaleset", "aks-vms"),
		cause: func(t *testing.T, r *rig.Rig) {
			rig.Must(t, r.World.ScalePool("apps", 3))
			r.Until("the pool has failed", func() bool { return r.World.Pool("apps").State == model.StateFailed })
		}},
}

// requestFor is the job that the console starts for a remedy, or nil if the remedy only shows something.
func requestFor(t *testing.T, remedy diagnose.Remedy) ops.Request {
	switch remedy.Action {
	case diagnose.ActionReplace:
		return upgrade.ReplaceRequest{Machines: remedy.Machines}
	case diagnose.ActionDelete:
		return deletejob.Request{Machines: remedy.Machines}
	case diagnose.ActionDrain:
		return drainjob.Request{Machines: remedy.Machines}
	case diagnose.ActionRestart:
		return mend.RestartRequest{Machines: remedy.Machines}
	case diagnose.ActionReimage:
		return mend.ReimageRequest{Machines: remedy.Machines}
	case diagnose.ActionRedeploy:
		return mend.RedeployRequest{Machines: remedy.Machines}
	case diagnose.ActionRepair:
		return repair.Request{Pool: remedy.Pool}
	case diagnose.ActionUpgrade:
		return upgrade.Request{Pools: []string{remedy.Pool}, Version: remedy.Version}
	case diagnose.ActionSweep:
		return sweep.Request{Clusters: remedy.Clusters, Kinds: remedy.Kinds, Subnet: remedy.Subnet}
	case diagnose.ActionClearMarks:
		return cordon.UncordonRequest{Machines: remedy.Machines, Abandoned: true}
	case diagnose.ActionInspect, diagnose.ActionRefresh, diagnose.ActionCapacity:
	default:
		t.Errorf("no job is known for the remedy %q", remedy.Action)
	}
	return nil
}

func TestEveryRemedyCanBeCarriedOut(t *testing.T) {
	for _, kind := range diagnose.ProblemKinds() {
		// A blocked job is in no snapshot, and its remedy starts nothing.
		if kind != diagnose.ProblemJob && !slices.ContainsFunc(troubles, func(c trouble) bool { return c.kind == kind }) {
			t.Errorf("no trouble brings about a problem of kind %s", kind)
		}
	}
	for _, c := range troubles {
		for _, pool := range remedyPools {
			if c.only != nil && !c.only(pool) {
				continue
			}
			text := fmt.Sprintf("clusters:\n- name: prod\n  context: lab\n  pools: [{name: apps, count: %d, kind: %s, %s}]\n  %s\n%s\n",
				c.count, strings.ReplaceAll(pool, "N", fmt.Sprint(c.count)), c.pool, c.cluster, c.top)
			t.Run(c.name+" in "+pool, func(t *testing.T) {
				t.Parallel()
				rig.Run(t, text, func(t *testing.T, r *rig.Rig) { c.mend(t, r, pool) })
			})
		}
	}
}

// mend carries out the remedy of each problem of the kind, and expects it to end the problem.
func (c trouble) mend(t *testing.T, r *rig.Rig, pool string) {
	if c.cause != nil {
		c.cause(t, r)
	}
	problems := func() []*diagnose.Problem {
		r.Restart()
		if c.kind == diagnose.ProblemOrphans || c.kind == diagnose.ProblemSubnet {
			r.Load()
			orphans, err := sweep.Survey(t.Context(), r.App.Engine.Env(), sweep.Options{})
			rig.Must(t, err)
			r.App.Store.SetOrphans(orphans)
		}
		r.Load()
		_, err := r.App.Load(t.Context(), model.AllFeeds...)
		rig.Must(t, err)
		return slices.DeleteFunc(diagnose.Problems(r.App.Store.Snapshot()), func(p *diagnose.Problem) bool { return p.Kind != c.kind })
	}
	found := problems()
	if len(found) == 0 {
		t.Fatal("no such problem is shown")
	}
	for _, problem := range found {
		if c.inPlace != "" && c.inPlaceOn(pool) != (problem.Remedy.Action == c.inPlace) {
			t.Errorf("the remedy is %s", problem.Remedy.Action)
		}
		request := requestFor(t, problem.Remedy)
		if request == nil {
			continue
		}
		r.Succeed(request)
		time.Sleep(time.Minute) // Resource Graph catches up
		if slices.ContainsFunc(problems(), func(p *diagnose.Problem) bool { return p.Key == problem.Key }) {
			t.Errorf("%s has not mended: %s", problem.Remedy.Action, problem.What)
		}
	}
}
