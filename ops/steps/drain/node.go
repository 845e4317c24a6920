package drain

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

const (
	// tick is the longest that the loop sleeps, so that deadlines are seen without an event.
	tick = time.Second
	// gather makes one pass of a burst of events.
	gather = 5 * time.Millisecond
	// relistEvery bounds how long a watch that has silently stalled can mislead a drain.
	relistEvery = 10 * time.Second
)

// nodeDrain is one attempt at one node. Only its loop touches its fields.
type nodeDrain struct {
	*Drainer
	machine model.MachineRef
	node    *model.Node
	volumes volumeIndex

	present  []*model.Pod          // on the node now, those that stay included
	unseen   map[string]*model.Pod // listed, but not yet in the cache
	vanished map[string]bool       // still in the cache, but known to be gone
	listed   time.Time             // of the last direct listing
	cordoned bool                  // the cache has shown the cordon

	moves    []*move
	byUID    map[string]*move
	started  bool                     // pods that appear from now on are newcomers
	returns  map[string]int           // newcomers, by owner
	asked    map[string]time.Duration // when each budget was last asked, on the clock
	spent    map[string]bool          // the budgets asked in this pass, whose verdicts rest on a status from before that
	inFlight int
	answers  chan answer
	sending  sync.WaitGroup

	clock     stopwatch
	dead      string        // why the kubelet cannot be counted on, or ""
	deadSince time.Duration // on the clock
	result    Result
}

func newNodeDrain(d *Drainer, machine model.MachineRef) *nodeDrain {
	return &nodeDrain{
		Drainer: d, machine: machine, vanished: map[string]bool{}, byUID: map[string]*move{},
		returns: map[string]int{}, asked: map[string]time.Duration{}, spent: map[string]bool{}, answers: make(chan answer, maxInFlight),
	}
}

func (n *nodeDrain) run(ctx context.Context, marks []model.Mark) error {
	n.job.DropSteps(n.machine.Name)
	n.Show(ops.Step{Target: n.machine.Name, State: ops.StepActive, Stage: stageDraining})
	changes, err := n.Watch(ctx)
	if err != nil {
		return err
	}
	if err := n.Mark(ctx, n.machine, marks...); err != nil {
		return err
	}
	if err := n.readVolumes(ctx); err != nil {
		return err
	}
	// The cache drives the loop, but the first look and the last are direct listings.
	for confirm := true; ; {
		woken := n.job.Woken()
		if n.Skipped(n.machine) {
			return ErrSkipped
		}
		direct := confirm || n.shouldRelist()
		if err := n.observe(ctx, direct); err != nil || n.result.NodeGone {
			return err
		}
		if !n.started && slices.Contains(marks, model.MarkTerminating) {
			if err := n.checkLocalData(); err != nil {
				return err
			}
		}
		err := n.advance(ctx, direct)
		n.show()
		if err != nil {
			return err
		}
		if confirm = n.settled(); confirm && direct {
			n.finish()
			return nil
		}
		if confirm {
			continue
		}
		// A dead node's drain ends well at its limit, once the evictions in flight are answered.
		if n.clock.elapsed >= n.timeout() && (n.dead == "" || n.inFlight == 0) {
			return n.timedOut()
		}
		if err := n.wait(ctx, changes, woken); err != nil {
			return err
		}
	}
}

// advance brings every pod's stage up to date and sends the evictions that can go.
func (n *nodeDrain) advance(ctx context.Context, direct bool) error {
	now := time.Now()
	lost := n.clock.lap(n.job, now)
	n.checkDead(now)
	judge := newJudge(n.rules, n.cluster)
	here, err := n.track(judge, now)
	if err != nil {
		return err
	}
	if direct && n.dead == "" {
		n.adoptStrayDisks(now)
	}
	for _, m := range n.moves {
		m.since = m.since.Add(lost)
		if m.stage.onNode() && !here[m] {
			m.enter(stageDetaching, now)
		}
		switch {
		case m.stage == stageGone || m.stage == stageWaiting:
		case m.stage.onNode():
			n.describeStopping(m, now)
		case n.dead != "":
			m.enter(stageGone, now)
		default:
			if err := n.followDisks(m, now); err != nil {
				return err
			}
		}
	}
	return n.evictWhatCanGo(ctx, judge, now)
}

// track takes in the pods that have to go, and returns the moves of those that are on the node.
func (n *nodeDrain) track(judge *judge, now time.Time) (map[*move]bool, error) {
	here := make(map[*move]bool, len(n.present))
	var arrived []*model.Pod
	for _, pod := range n.present {
		if !n.rules.consent.Moves(pod) {
			continue
		}
		m := n.byUID[pod.UID]
		if m == nil {
			m, arrived = n.admit(pod), append(arrived, pod)
		}
		m.pod, here[m] = pod, true
		switch {
		case pod.Terminating() && m.stage != stageTerminating:
			m.enter(stageTerminating, now)
		case !m.stage.onNode():
			m.enter(stageWaiting, now)
		}
		n.noteDisks(m)
	}
	n.started = true
	if len(arrived) == 0 {
		return here, nil
	}
	slices.SortStableFunc(n.moves, func(a, b *move) int { return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.name, b.name)) })
	var err error
	n.result.Displaced, err = n.recordDisplaced(judge, n.machine, arrived, n.stranded)
	return here, err
}

// admit starts to follow a pod.
func (n *nodeDrain) admit(pod *model.Pod) *move {
	m := &move{name: pod.Ref(), priority: pod.Priority, stage: stageWaiting, since: time.Now(), recreated: pod.Owner != nil && !pod.Finished() && !n.stranded(pod)}
	if n.started {
		n.job.Logf("%s arrived on %s during its drain", pod.Ref(), n.node.Name)
		if pod.Owner != nil && pod.Placement.Tolerates(cordonTaint) {
			n.returns[pod.Owner.UID]++
			m.bounced = n.returns[pod.Owner.UID] > maxReturns
		}
		// A successor under the same name takes over the step.
		for _, earlier := range n.moves {
			earlier.hidden = earlier.hidden || earlier.name == m.name
		}
	}
	n.byUID[pod.UID], n.moves = m, append(n.moves, m)
	return m
}

// settled reports whether nothing is left to wait for. On a dead node that is so
// once the short wait is over, unless the gate would still wait for a pod.
func (n *nodeDrain) settled() bool {
	givenUp := n.dead != "" && (n.clock.elapsed-n.deadSince >= deadWait || n.clock.elapsed >= n.timeout())
	return n.inFlight == 0 && !slices.ContainsFunc(n.moves, func(m *move) bool {
		if !givenUp {
			return m.stage != stageGone
		}
		return (m.stage == stageWaiting || m.stage == stageTerminating) && n.rules.consent.Awaits(m.pod, n.node, time.Now())
	})
}

func (n *nodeDrain) finish() {
	n.result.Dead = n.dead != ""
	for _, m := range n.moves {
		if m.stage != stageGone {
			n.result.Unconfirmed = append(n.result.Unconfirmed, m.name)
			n.job.Step(ops.Step{Parent: n.machine.Name, Target: m.name, State: ops.StepSkipped, Stage: string(m.stage), Detail: "not confirmed stopped"})
		}
	}
	if len(n.result.Unconfirmed) > 0 {
		n.job.Logf("%s: %s", n.node.Name, notConfirmed(n.result.Unconfirmed))
	}
}

func (n *nodeDrain) timedOut() error {
	err := &TimeoutError{Node: n.node.Name, Goal: "drain", Limit: n.timeout()}
	var stopping []string
	for _, m := range n.byUrgency() {
		if !n.node.Ready() && (m.stage == stageEvicted || m.stage == stageDeleted || m.stage == stageTerminating) {
			stopping = append(stopping, m.name)
		} else {
			err.Waiting = append(err.Waiting, m.String())
		}
	}
	if len(stopping) > 0 {
		err.Waiting = slices.Insert(err.Waiting, 0, "it is NotReady, with "+notConfirmed(stopping))
	}
	return err
}

// wait sleeps until something may have changed, and takes the answers that have come.
func (n *nodeDrain) wait(ctx context.Context, changes, woken <-chan struct{}) error {
	sleep := tick
	if left := n.timeout() - n.clock.elapsed; left > 0 {
		sleep = min(sleep, left)
	}
	for _, m := range n.moves {
		if until := time.Until(m.retryAt); m.stage == stageWaiting && until > 0 {
			sleep = min(sleep, until)
		}
	}
	var answers []answer
	select {
	case <-ctx.Done():
	case <-changes:
	case <-woken:
	case <-time.After(sleep):
	case first := <-n.answers:
		answers = append(answers, first)
	}
	if err := ops.Sleep(ctx, gather); err != nil {
		return err
	}
	for len(n.answers) > 0 {
		answers = append(answers, <-n.answers)
	}
	for _, a := range answers {
		if err := n.take(a); err != nil {
			return err
		}
	}
	return nil
}
