package chaos

import (
	"strconv"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/judge"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/mend"
	"github.com/fleettui/fleettui/ops/jobs/migrate"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

type jobKind struct {
	weight int
	// draw returns a request, and says in the judge's terms what the operator means by it.
	draw func(*order) ops.Request
	// pools, if set, are the only kinds of pool that the job can change.
	pools []string
}

// jobKinds has an entry for each job that operators run.
var jobKinds = []jobKind{
	{weight: 2, draw: func(o *order) ops.Request {
		o.Add, o.Goals = 1+o.below(2), []judge.Goal{judge.AddedItself}
		return resize.CreateRequest{Pool: o.Pools[0], Count: o.Add, Grow: grow.Options{JoinTimeout: joinTimeout}}
	}},
	{weight: 4, draw: func(o *order) ops.Request {
		o.To, o.Goals = new(1+o.below(5)), []judge.Goal{judge.HasSize, judge.CordonedWentFirst}
		return resize.ScaleRequest{
			Pool: o.Pools[0], To: o.To, DeletePolicy: pick(o.dice, "oldest", "newest"), Grow: grow.Options{JoinTimeout: joinTimeout}, Drain: o.removal(),
		}
	}},
	{weight: 3, draw: func(o *order) ops.Request {
		o.Deletes, o.Goals = true, []judge.Goal{judge.Gone}
		return deletejob.Request{Machines: o.machines(), Drain: o.removal()}
	}},
	{weight: 3, draw: func(o *order) ops.Request {
		o.Goals = []judge.Goal{judge.Gone, judge.NotShrunk}
		return upgrade.ReplaceRequest{Machines: o.machines(), Rollout: o.rollout(pick(o.dice, 1, 1, 2)), Drain: o.removal()}
	}},
	{weight: 4, draw: func(o *order) ops.Request {
		if o.Goals = []judge.Goal{judge.UpToDate, judge.NotShrunk}; o.percent(60) {
			o.Pools = o.shift.pools
		}
		return upgrade.Request{Pools: o.Pools, Rollout: o.rollout(pick(o.dice, 1, 1, 2)), Drain: o.removal()}
	}},
	{weight: 2, draw: func(o *order) ops.Request {
		if o.Goals = []judge.Goal{judge.Repaired(time.Second), judge.NotShrunk}; o.percent(60) {
			o.shift.killNode()
			time.Sleep(3 * time.Second)
		}
		return repair.Request{
			Pool: o.Pools[0], UnhealthyFor: new(time.Second), AKSGrace: new(time.Second), MaxUnhealthy: "2", Rollout: o.rollout(1), Drain: o.removal(),
		}
	}},
	{weight: 3, draw: func(o *order) ops.Request {
		o.Cordons, o.Goals = true, []judge.Goal{judge.Cordoned, judge.Drained}
		return drainjob.Request{Machines: o.machines(), Drain: o.drain()}
	}},
	{weight: 1, draw: func(o *order) ops.Request {
		o.Cordons, o.Goals = true, []judge.Goal{judge.Cordoned}
		return cordon.Request{Machines: o.machines()}
	}},
	{weight: 1, draw: func(o *order) ops.Request {
		o.Uncordons, o.Goals = true, []judge.Goal{judge.Uncordoned}
		return cordon.UncordonRequest{Machines: o.machines()}
	}},
	{weight: 1, draw: func(o *order) ops.Request {
		o.Pools, o.Goals = o.shift.pools, []judge.Goal{judge.Swept}
		return sweep.Request{Kinds: []string{"nic", "disk", "ip", "vm", "node"}, MinAge: new(pick(o.dice, 20*time.Second, time.Hour))}
	}},
}

// mendKind is not among jobKinds, where it would change what every seed draws, those that once found a fault too.
// TestTwoOperators adds it to every fourth seed.
var mendKind = jobKind{draw: func(o *order) ops.Request {
	if o.Goals = []judge.Goal{judge.Rebooted}; o.percent(40) {
		o.shift.killNode()
	}
	request := mend.Request{Machines: o.machines(), Drain: o.removal(), Options: mend.Options{
		OutsideAKS: true, MaxUnavailable: pick(o.dice, "1", "2", "2"), MinReady: new(time.Second), NoticeTimeout: 30 * time.Second, JoinTimeout: joinTimeout,
	}}
	return pick[ops.Request](o.dice, mend.RestartRequest(request), mend.ReimageRequest(request), mend.RedeployRequest(request))
}}

// clusterKind is added to another quarter of the seeds, for the same reason.
var clusterKind = jobKind{draw: func(o *order) ops.Request {
	o.Pools, o.Version = o.shift.pools, pick(o.dice, "1.33.5", "1.34.3")
	o.ControlPlaneOnly, o.Goals = o.percent(20), []judge.Goal{judge.AtVersion, judge.NotShrunk}
	return upgrade.Request{Pools: []string{cluster}, Version: o.Version, ControlPlaneOnly: o.ControlPlaneOnly, Rollout: o.rollout(pick(o.dice, 1, 1, 2)), Drain: o.removal()}
}}

// migrateKind is added in the same way, to seeds whose pools are all AKS's.
var migrateKind = jobKind{pools: []string{"aks-scaleset", "aks-vms"}, draw: func(o *order) ops.Request {
	o.To, o.Into, o.Goals = new(0), o.Pools[0]+pick(o.dice, "2", "2", "3"), []judge.Goal{judge.Moved}
	bounds := o.rollout(pick(o.dice, 1, 1, 2))
	bounds.ProgressDeadline = 2 * time.Minute
	return migrate.Request{Pool: o.Pools[0], To: o.Into, Size: "Standard_D4s_v6", Rollout: bounds, Drain: o.removal()}
}}

const (
	joinTimeout = 40 * time.Second
	// drainTimeout is a whole number of minutes, as AKS needs.
	drainTimeout = time.Minute
)

// order is a request being drawn. Its methods draw options, and note in the Ask what they allow.
type order struct {
	*dice
	judge.Ask
	shift *shift
}

// machines names one or two of the pool's oldest, so that jobs often want the same ones.
func (o *order) machines() (names []string) {
	vms := o.shift.vms(o.Pools[0])
	o.Machines = some(o.dice, vms[:min(len(vms), 3)], pick(o.dice, 1, 1, 2))
	for _, vm := range o.Machines {
		names = append(names, vm.Node)
	}
	return names
}

func (o *order) drain() drain.Options {
	o.EmptyDirData = o.percent(50)
	return drain.Options{DeleteEmptyDirData: o.EmptyDirData, Force: o.percent(70), WaitBlocked: o.percent(60), Timeout: drainTimeout}
}

// removal is drain for a job that goes on to delete the machine.
func (o *order) removal() drain.Options {
	options := o.drain()
	o.LocalData = o.percent(25)
	options.DeleteLocalData = o.LocalData
	return options
}

func (o *order) rollout(surge int) rollout.Options {
	o.Surge, o.Unavailable = surge, 0
	// With no surge, an autoscaled pool is left to an autoscaler that adds machines for pending pods, which the simulator lacks.
	if _, autoscaled := o.shift.limits[o.Pools[0]]; o.percent(25) && !autoscaled {
		o.Surge, o.Unavailable = 0, 1
	}
	return rollout.Options{
		MaxSurge: strconv.Itoa(o.Surge), MaxUnavailable: strconv.Itoa(o.Unavailable), MinReady: new(time.Second), JoinTimeout: joinTimeout,
	}
}

// vms lists a pool's VMs that are not being deleted, oldest first.
func (s *shift) vms(pool string) (vms []arm.VM) {
	for _, vm := range s.rig.World.VMs(pool) {
		if vm.State != "Deleting" {
			vms = append(vms, vm)
		}
	}
	return vms
}
