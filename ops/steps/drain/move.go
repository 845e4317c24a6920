package drain

import (
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// stageDraining is the stage of a machine's own step.
const stageDraining = "draining"

// stage is how far a pod has got.
type stage string

const (
	stageWaiting     stage = "waiting"
	stageEvicted     stage = "evicted"
	stageDeleted     stage = "deleted"
	stageTerminating stage = "terminating"
	stageDetaching   stage = "detaching"
	stageReattaching stage = "reattaching"
	stageGone        stage = "gone"
)

func (s stage) onNode() bool {
	return s == stageWaiting || s == stageEvicted || s == stageDeleted || s == stageTerminating
}

// move is one pod's way off the node, or a disk's whose pod went earlier.
type move struct {
	name      string
	pod       *model.Pod // as last seen; nil for a disk alone
	priority  int32
	recreated bool            // a controller will start a successor
	serial    bool            // it has single-attach volumes, so it takes a slot
	disks     []*model.Volume // those of them that were seen attached here

	stage   stage
	since   time.Time
	detail  string
	budget  string // that refuses its eviction
	until   time.Time
	blocked bool // it may need the user
	hidden  bool // a successor of the same name has taken over its step

	bounced    bool      // its workload keeps landing back here
	asking     bool      // an eviction is in flight
	deleting   bool      // the latest request was a delete, and no eviction
	lastActive time.Time // when its workload last had a pod on the way
	refusal    *model.Fault
	backoff    time.Duration
	retryAt    time.Time
}

func (m *move) enter(next stage, now time.Time) {
	m.stage, m.since, m.detail, m.until, m.blocked = next, now, "", time.Time{}, false
}

func (m *move) String() string {
	switch m.detail {
	case "":
		return m.name + " is " + string(m.stage)
	case stopping:
		return m.name + " is terminating, still stopping"
	}
	return m.name + ": " + m.detail
}

// stopping is the detail of a pod that is within its grace period.
const stopping = "stopping"

// overdue is how long past its grace period a pod may take before that is worth a word.
const overdue = 30 * time.Second

func (n *nodeDrain) describeStopping(m *move, now time.Time) {
	m.detail, m.until, m.blocked = "", time.Time{}, false
	if m.stage != stageTerminating {
		return
	}
	late, held := now.Sub(m.pod.Deleted()) > overdue, m.pod.HeldBy(now)
	switch {
	case !n.node.Ready():
		m.detail = "the node is NotReady, so nothing confirms that it has stopped"
	case len(held) > 0:
		m.detail, m.blocked = heldBy(held), late
	case late:
		m.detail, m.blocked = "its grace period is over, and the kubelet has not stopped it", true
	default:
		m.detail, m.until = stopping, m.pod.Deleted()
	}
}

// byUrgency lists the unfinished moves, those that best explain the wait first.
func (n *nodeDrain) byUrgency() []*move {
	rank := func(m *move) int {
		switch {
		case m.blocked:
			return 0
		case m.detail == "" || m.detail == stopping:
			return 3
		case m.stage == stageWaiting && m.serial:
			return 2
		}
		return 1
	}
	open := slices.DeleteFunc(slices.Clone(n.moves), func(m *move) bool { return m.stage == stageGone })
	slices.SortStableFunc(open, func(a, b *move) int { return rank(a) - rank(b) })
	return open
}

func (n *nodeDrain) show() {
	for _, m := range n.moves {
		if m.hidden {
			continue
		}
		step := ops.Step{Parent: n.machine.Name, Target: m.name, State: ops.StepActive, Stage: string(m.stage), Detail: m.detail, Until: m.until}
		switch {
		case m.stage == stageGone:
			step.State = ops.StepDone
		case m.blocked:
			step.State = ops.StepBlocked
		}
		if m.stage == stageWaiting {
			step.Budget = m.budget
		}
		if m.blocked && m.stage == stageWaiting && !m.bounced {
			step.Offer = ops.VerbBypass
		}
		n.job.Step(step)
	}
	step := ops.Step{Target: n.machine.Name, State: ops.StepActive, Stage: stageDraining}
	if open := n.byUrgency(); len(open) > 0 {
		step.Detail = model.Count(len(open), "pod") + " left"
		if open[0].detail != "" && open[0].detail != stopping {
			step.Detail = fmt.Sprintf("%s; %s", step.Detail, open[0])
		}
		if open[0].blocked {
			step.State, step.Offer = ops.StepBlocked, ops.VerbSkip
		}
	}
	n.Show(step)
}
