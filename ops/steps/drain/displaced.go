package drain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// shrunkAfter is how long a workload must be short of pods, with none on the
// way, before it counts as scaled down or superseded.
const shrunkAfter = time.Minute

// Workload is the controller of pods that a drain displaced.
type Workload struct {
	Namespace string `json:"namespace"`
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	UID       string `json:"uid"`
	Ready     int    `json:"ready"` // before the drain touched it
}

func (w Workload) String() string { return w.Kind + " " + w.Namespace + "/" + w.Name }

func workloadOf(pod *model.Pod) Workload {
	return Workload{Namespace: pod.Namespace, Kind: pod.Owner.Kind, Name: pod.Owner.Name, UID: pod.Owner.UID}
}

func (w Workload) owns(pod *model.Pod) bool { return pod.Owner != nil && pod.Owner.UID == w.UID }

// displacedFact holds the workloads that each drain displaced, by Node UID.
const displacedFact ops.Fact[[]Workload] = "displaced"

// recordDisplaced counts each workload's Ready pods once, before the first of them is evicted.
// It leaves out the stranded ones, which no wait would bring back.
func (d *Drainer) recordDisplaced(judge *judge, machine model.MachineRef, pods []*model.Pod, stranded func(*model.Pod) bool) ([]Workload, error) {
	workloads, _ := displacedFact.Get(d.job, machine.NodeUID)
	known := len(workloads)
	serving := func(pod *model.Pod) bool { return pod.Ready && !pod.Terminating() && !stranded(pod) }
	for _, pod := range pods {
		if pod.Owner == nil || pod.Owner.Kind == "Job" || !serving(pod) || slices.ContainsFunc(workloads, func(w Workload) bool { return w.owns(pod) }) {
			continue
		}
		workload, ready := workloadOf(pod), map[string]bool{}
		for _, peers := range [][]*model.Pod{pods, judge.podsIn(pod.Namespace)} {
			for _, peer := range peers {
				if workload.owns(peer) && serving(peer) {
					ready[peer.UID] = true
				}
			}
		}
		workload.Ready = len(ready)
		workloads = append(workloads, workload)
	}
	if len(workloads) == known {
		return workloads, nil
	}
	return workloads, displacedFact.Set(d.job, machine.NodeUID, workloads)
}

// AwaitDisplaced waits until each workload that the machine's drain displaced has
// as many Ready pods as it had before. After limit it returns a *TimeoutError.
func (d *Drainer) AwaitDisplaced(ctx context.Context, machine model.MachineRef, limit time.Duration) error {
	workloads, _ := displacedFact.Get(d.job, machine.NodeUID)
	return d.awaitReady(ctx, machine, workloads, machine.Node, limit)
}

// awaitReady shows its wait on the machine's step. Pods on the emptied node do not count.
func (d *Drainer) awaitReady(ctx context.Context, machine model.MachineRef, workloads []Workload, emptied string, limit time.Duration) error {
	if len(workloads) == 0 {
		return nil
	}
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	changes, err := d.Watch(ctx)
	if err != nil {
		return err
	}
	var clock stopwatch
	lastActive := map[string]time.Duration{} // when each workload last had a pod on the way
	for {
		clock.lap(d.job, time.Now())
		judge := newJudge(d.rules, d.cluster)
		var waiting []string
		workloads = slices.DeleteFunc(workloads, func(w Workload) bool {
			ready, coming := w.countReady(d.withoutStuck(judge.podsIn(w.Namespace)), func(pod *model.Pod) bool { return pod.Node == emptied })
			if len(coming) > 0 {
				lastActive[w.UID] = clock.elapsed
			}
			switch {
			case ready >= w.Ready:
				return true
			case clock.elapsed-lastActive[w.UID] >= shrunkAfter:
				d.job.Logf("%s has %d of its %d pods and has started no other for %s, so it counts as scaled down", w, ready, w.Ready, model.Short(shrunkAfter))
				return true
			}
			waiting = append(waiting, w.describe(ready, coming))
			return false
		})
		if len(waiting) == 0 {
			return nil
		}
		if clock.elapsed >= limit {
			return &TimeoutError{Node: machine.Name, Goal: "see the displaced pods Ready again", Limit: limit, Waiting: waiting}
		}
		d.Show(ops.Step{Target: machine.Name, State: ops.StepActive, Stage: "settling", Detail: "waits for displaced pods: " + Some(waiting)})
		select {
		case <-ctx.Done():
		case <-changes:
		case <-time.After(tick):
		}
		if err := ops.Sleep(ctx, 10*gather); err != nil {
			return err
		}
	}
}

// withoutStuck leaves out the pods of ReplicaSets that are terminating on a NotReady node. They may stay for
// good, and a ReplicaSet starts a successor without waiting for them, so they show nothing to be on its way.
func (d *Drainer) withoutStuck(pods []*model.Pod) []*model.Pod {
	down := map[string]bool{}
	for _, node := range d.cluster.CachedNodes() {
		if !node.Ready() {
			down[node.Name] = true
		}
	}
	if len(down) == 0 {
		return pods
	}
	return slices.DeleteFunc(slices.Clone(pods), func(pod *model.Pod) bool {
		return down[pod.Node] && pod.Terminating() && pod.Owner != nil && pod.Owner.Kind == "ReplicaSet"
	})
}

// countReady counts the workload's Ready pods, and names those on their way to being so.
func (w Workload) countReady(pods []*model.Pod, evicted func(*model.Pod) bool) (ready int, coming []string) {
	for _, pod := range pods {
		switch {
		case !w.owns(pod) || pod.Finished():
		case pod.Ready && !pod.Terminating() && evicted(pod):
			coming = append(coming, pod.Name+" evicted")
		case pod.Ready && !pod.Terminating():
			ready++
		default:
			coming = append(coming, pod.Name+" "+ailment(pod))
		}
	}
	slices.Sort(coming)
	return ready, coming
}

func (w Workload) describe(ready int, coming []string) string {
	text := fmt.Sprintf("%s has %d of %d Ready", w, ready, w.Ready)
	if len(coming) > 0 {
		text += " (" + Some(coming) + ")"
	}
	return text
}

// settleLimit bounds the wait, before a node's drain, for workloads that it shares with the nodes before it.
const settleLimit = 2 * time.Minute

// Settle holds a node's drain while a workload with a pod on it has not yet
// recovered from another node's, so that replicas with no budget do not all go at once.
func (d *Drainer) Settle(ctx context.Context, machine model.MachineRef) error {
	if d.Skipped(machine) {
		return ErrSkipped
	}
	pods := d.cluster.CachedPodsOn(machine.Node)
	var shared []Workload
	for uid, workloads := range displacedFact.All(d.job) {
		if uid == machine.NodeUID {
			return nil // its drain has begun
		}
		for _, workload := range workloads {
			if slices.ContainsFunc(pods, workload.owns) && !slices.Contains(shared, workload) {
				shared = append(shared, workload)
			}
		}
	}
	if d.maxDraining() > 1 {
		return nil // the user has asked for nodes to go together
	}
	err := d.awaitReady(ctx, machine, shared, "", min(settleLimit, d.timeout()))
	if late, ok := errors.AsType[*TimeoutError](err); ok {
		d.job.Logf("warning: draining %s although %s", machine.Name, Some(late.Waiting))
		return nil
	}
	return err
}
