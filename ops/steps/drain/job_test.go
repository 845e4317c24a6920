package drain_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

func TestTheNextEvictionGoesAsSoonAsTheBudgetAllows(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(workload.Spec{Name: "web", Replicas: 8, StartDelay: 7 * time.Second, Budget: oneAtATime})
		status := l.drained(l.start(drain.Options{}, node), node)
		took := status.Changed.Sub(status.Started)
		l.expect(took < 7*7*time.Second+time.Second, "seven starts of 7s took %s", took)
		l.expect(len(l.sent()) == 8, "%d evictions were sent for 8 pods", len(l.sent()))
	})
}

// slowPasses holds a drain's loop up each time it looks at a namespace's pods.
type slowPasses struct{ ops.Cluster }

func (c slowPasses) CachedPodsIn(namespace string) []*model.Pod {
	time.Sleep(time.Millisecond)
	return c.Cluster.CachedPodsIn(namespace)
}

func TestAnEvictionThatIsAnsweredInMidPassLetsNoOtherUseItsBudget(t *testing.T) {
	inMemory(t, func(l *lab) {
		// The pod that can never go is judged between web-1 and web-2.
		node := l.loaded(
			workload.Spec{Name: "web", Kind: workload.StatefulSet, Replicas: 3, StartDelay: 3 * time.Second, Budget: oneAtATime},
			workload.Spec{Name: "web-1x", Budget: atLeastOne},
		)
		l.engine.Env().Connect = func(model.ClusterRef) (ops.Cluster, error) { return slowPasses{l.cluster}, nil }
		l.start(drain.Options{WaitBlocked: true}, node)
		l.until("one pod is left", func() bool { return len(l.podsOn(node)) == 1 })
		l.expect(len(l.sent()) == 3, "for 3 pods it sent %v", l.sent())
	})
}

func TestWarnings(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(
			workload.Spec{Name: "pair", Replicas: 2},
			workload.Spec{Name: "sticky", Tolerate: []string{"*"}},
			workload.Spec{Name: "marked", Annotations: map[string]string{"karpenter.sh/do-not-disrupt": "true", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}},
			workload.Spec{Name: "big", CPU: "3"},
		)
		l.apply(workload.Spec{Name: "hog", CPU: "3"})
		rig.Must(l, l.kubelet.Event(l.ctx, node, "Reboot", "by \x1b[31msomeone"))
		want := []string{"holds every replica of", "lab/pair", "may land straight back", "do-not-disrupt", "safe-to-evict", "lab/big-", "none has room"}
		rig.Says(l, l.plan(drain.Options{}, node).Warnings, want...)

		inspection := must(drain.Inspect(l.ctx, l.engine.Env(), l.store.Snapshot().Clusters[0].ClusterRef, node))
		rig.Says(l, inspection.Warnings, want...)
		rig.Says(l, inspection.Events, "by someone")
		stored := slices.DeleteFunc(l.server.Writes(), func(write kubeapi.Request) bool { return write.DryRun })
		l.expect(len(inspection.Pods) == 5 && len(stored) == 0, "pods %v; writes %v", inspection.Pods, stored)
	})
}

func TestAnAdvisoryPreflightRefusesNothing(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(workload.Spec{Name: "solo", EmptyDir: true, Budget: atLeastOne})
		l.server.Deny(kubeapi.Rule{Resource: "pods/eviction"})
		var plan ops.Plan
		must(drain.Preflight(l.ctx, l.cluster, &plan, []*model.Node{l.node(node)}, drain.Check{Advisory: true}))
		l.expect(!plan.Refused(), "blockers: %v", plan.Blockers)
		rig.Says(l, plan.Warnings, "can never pass")
		rig.Says(l, plan.Irreversible, "emptyDir data is lost")
	})
}

func TestPermissions(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(workload.Spec{Name: "web"})
		l.server.Deny(kubeapi.Rule{Resource: "pods/eviction"}, kubeapi.Rule{Verb: "patch", Resource: "nodes"})
		rig.Says(l, l.plan(drain.Options{}, node).Blockers, "create pods/eviction in lab", "patch nodes")

		l.server.Deny(kubeapi.Rule{Resource: "leases"}, kubeapi.Rule{Resource: "persistentvolumes"}, kubeapi.Rule{Resource: "volumeattachments"})
		l.drained(l.start(drain.Options{}, node), node)
	})
}

func TestTheNodesStatusServesWhenAttachmentsCannotBeWatched(t *testing.T) {
	inMemory(t, func(l *lab) {
		l.server.Deny(kubeapi.Rule{Resource: "volumeattachments"})
		node := l.loaded(workload.Spec{Name: "db", Kind: workload.StatefulSet, Volume: &workload.Volume{DetachHangs: true}})
		rig.Says(l, l.ends(l.start(drain.Options{}, node), ops.StateFailed).Error, "did not detach its disks within 5m")
	})
}

func TestAPassingRefusalToListVolumesHidesNoDisk(t *testing.T) {
	inMemory(t, func(l *lab) {
		plan := l.plan(drain.Options{}, l.loaded(workload.Spec{Name: "db", Kind: workload.StatefulSet, Volume: &workload.Volume{DetachHangs: true}}))
		l.server.SetHook(func(request kubeapi.Request) error {
			if request.Resource != "persistentvolumes" {
				return nil
			}
			l.server.SetHook(nil)
			return apierrors.NewForbidden(corev1.Resource(request.Resource), "", errors.New("no role is loaded yet"))
		})
		l.shows(must(l.engine.Start(plan)), "still attached")
	})
}

func TestAMissingReattachIsAWarning(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.boot("a")
		l.apply(workload.Spec{Name: "db", Kind: workload.StatefulSet, Volume: &workload.Volume{}})
		id := l.start(drain.Options{}, node)
		l.shows(id, "reattaching")
		rig.Says(l, l.drained(id, node).Progress.Summary, "warning: lab/db-0", "not attached to another node within 2m")
	})
}

func TestPodsThatShareADiskDoNotWaitForEachOther(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(workload.Spec{Name: "pair", Volume: &workload.Volume{}})
		pods := l.client.CoreV1().Pods(l.name)
		spec := must(pods.Get(l.ctx, l.podsOn(node)[0].Name, metav1.GetOptions{})).Spec
		must(pods.Create(l.ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "reader"}, Spec: spec}, metav1.CreateOptions{}))
		status := l.drained(l.start(drain.Options{Force: true}, node), node)
		l.expect(status.Changed.Sub(status.Started) < 10*time.Second, "it took %s", status.Changed.Sub(status.Started))
		l.expect(!slices.Contains(l.attachedTo("pv-lab-data-pair"), node), "the disk is still attached")
	})
}

func TestANodeThatDiesInMidDrain(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(workload.Spec{Name: "slow", StopDelay: time.Hour})
		id := l.start(drain.Options{}, node)
		l.shows(id, "terminating")
		rig.Must(l, l.kubelet.Halt(l.ctx, node, time.Time{}))
		status := l.ends(id, ops.StateSucceeded)
		rig.Says(l, status.Progress.Summary, "1 pod not confirmed stopped")
		took := status.Changed.Sub(status.Started)
		l.expect(took > 5*time.Minute && took < 6*time.Minute, "it took %s", took)
	})
}

func TestADeadNodesDrainOutwaitsAnEvictionInFlightAtItsLimit(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(workload.Spec{Name: "web"})
		rig.Must(l, l.kubelet.Halt(l.ctx, node, time.Now().Add(-time.Hour)))
		l.onEviction(func(*http.Request) *http.Response {
			time.Sleep(3 * time.Second)
			return nil
		})
		status := l.ends(l.start(drain.Options{Timeout: time.Second}, node), ops.StateSucceeded)
		rig.Says(l, status.Progress.Summary, "1 pod evicted", "1 pod not confirmed stopped")
	})
}

func TestABudgetStillGuardsAServingPodOnAReadOnlyNode(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(workload.Spec{Name: "solo", Budget: atLeastOne})
		rig.Must(l, l.kubelet.SetCondition(l.ctx, node, corev1.NodeCondition{Type: "ReadonlyFilesystem", Status: corev1.ConditionTrue}))
		time.Sleep(6 * time.Minute)
		rig.Says(l, l.plan(drain.Options{}, node).Blockers, "can never pass")
		rig.Says(l, l.ends(l.start(drain.Options{WaitBlocked: true, Timeout: 2 * time.Minute}, node), ops.StateFailed).Error, "can never pass")
	})
}

func TestAWorkloadThatKeepsLandingBackIsNotEvictedForever(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.boot("a")
		l.apply(workload.Spec{Name: "sticky", Tolerate: []string{"*"}, StopDelay: time.Second})
		rig.Says(l, l.ends(l.start(drain.Options{Timeout: time.Minute}, node), ops.StateFailed).Error, "keeps landing back")
		l.expect(len(l.sent()) == 3, "sent %v", l.sent())
	})
}

func TestTheSelectorAndGracePeriodAreHonoured(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(workload.Spec{Name: "slow", StopDelay: time.Hour}, workload.Spec{Name: "bare", Kind: workload.Pod})
		l.ends(l.start(drain.Options{PodSelector: "app=slow", GracePeriod: new(0), Timeout: time.Minute}, node), ops.StateSucceeded)
		left := l.podsOn(node)
		l.expect(len(left) == 1 && left[0].Name == "bare", "left %v", left)
	})
}

func TestAnUncordonInMidDrainStopsIt(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(workload.Spec{Name: "solo", Budget: atLeastOne})
		id := l.start(drain.Options{WaitBlocked: true}, node)
		l.shows(id, "can never pass")
		rig.Says(l, l.plan(drain.Options{WaitBlocked: true}, node).Blockers, "held by job "+id)
		rig.Must(l, l.kubelet.Cordon(l.ctx, node, false))
		rig.Says(l, l.ends(id, ops.StateFailed).Error, "someone uncordoned")
	})
}

func TestALaterNodeOfTheSameNameIsLeftAlone(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(workload.Spec{Name: "solo", Budget: atLeastOne})
		id := l.start(drain.Options{WaitBlocked: true}, node)
		l.shows(id, "can never pass")
		rig.Must(l, l.kubelet.Reimage(l.ctx, kubelet.Node{Name: node}))
		rig.Says(l, l.ends(id, ops.StateFailed).Progress.Summary, "0 of 1 node drained", "1 gone or replaced")
		l.hasMarks(node, "")
	})
}

func TestAnOutageDoesNotCountAgainstTheTimeLimit(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(workload.Spec{Name: "solo", Budget: atLeastOne})
		id := l.start(drain.Options{WaitBlocked: true, Timeout: 2 * time.Minute}, node)
		l.shows(id, "can never pass")
		l.server.SetOutage(kubeapi.Refuse)
		time.Sleep(10 * time.Minute)
		l.expect(must(l.engine.Status(id)).Progress.Frozen() != "", "the job is not frozen")
		l.server.SetOutage(kubeapi.Up)
		l.scale("solo", 2)
		l.drained(id, node)
	})
}

func TestADrainCanHaveNoTimeLimit(t *testing.T) {
	inMemory(t, func(l *lab) {
		first, second := l.boot("a"), l.boot("b")
		l.apply(workload.Spec{Name: "pair", Replicas: 2, Budget: &workload.Budget{MinAvailable: "2"}})
		l.boot("spare")
		unlimited := drain.Options{WaitBlocked: true, Timeout: ops.NoLimit}
		rig.Says(l, l.plan(unlimited, first).Bounds, "drain time-out none")
		byFlag, bySetting := l.start(unlimited, first), l.start(drain.Options{WaitBlocked: true}, second)
		l.setTimeout(bySetting, "0")
		time.Sleep(drain.DefaultTimeout + time.Minute)
		l.scale("pair", 3)
		l.drained(byFlag, first)
		l.drained(bySetting, second)
	})
}

func TestALostReplyIsNotEvictedTwice(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(workload.Spec{Name: "db", Kind: workload.StatefulSet, Replicas: 2, Budget: oneAtATime})
		l.server.SetAfterHook(func(request kubeapi.Request) error {
			if request.Subresource == "eviction" {
				return http.ErrAbortHandler
			}
			return nil
		})
		l.drained(l.start(drain.Options{}, node), node)
		l.expect(len(l.sent()) == 2, "sent %v", l.sent())
	})
}

// threeLoaded gives three nodes that each run a pod, beside an empty one.
func (l *lab) threeLoaded(spec workload.Spec) []string {
	nodes := []string{l.boot("a"), l.boot("b"), l.boot("c")}
	spec.Replicas = 3
	l.apply(spec)
	for _, node := range nodes {
		l.expect(len(l.podsOn(node)) == 1, "the pods are not spread")
	}
	l.boot("spare")
	return nodes
}

func TestManyNodesDrainInTurnAndEachPodMovesOnce(t *testing.T) {
	inMemory(t, func(l *lab) {
		nodes := l.threeLoaded(workload.Spec{Name: "web", StartDelay: 20 * time.Second})
		id, fewest := l.start(drain.Options{}, nodes...), 3
		l.until("the job ends", func() bool {
			fewest = min(fewest, l.readyPods("web"))
			return !must(l.engine.Status(id)).Owned
		})
		for _, node := range nodes {
			l.drained(id, node)
		}
		l.expect(len(l.sent()) == 3 && fewest == 2, "sent %v; as few as %d pods were Ready", l.sent(), fewest)
	})
}

func TestMaxDrainingCanBeRaised(t *testing.T) {
	inMemory(t, func(l *lab) {
		nodes := l.threeLoaded(workload.Spec{Name: "web", StopDelay: 10 * time.Minute})
		id := l.start(drain.Options{MaxDraining: 2}, nodes...)
		time.Sleep(time.Minute)
		l.expect(len(l.sent()) == 2, "sent %v", l.sent())
		rig.Must(l, l.engine.Send(l.ctx, id, ops.Control{Verb: ops.VerbSet, Target: "max-draining", Value: "3"}))
		time.Sleep(time.Second)
		l.expect(len(l.sent()) == 3, "sent %v", l.sent())
	})
}

func TestAFailureStopsTheRestAndASkipLetsItGoOn(t *testing.T) {
	inMemory(t, func(l *lab) {
		nodes := l.threeLoaded(workload.Spec{Name: "web"})
		l.apply(workload.Spec{Name: "solo", Kind: workload.Pod, Node: nodes[1], Budget: atLeastOne})
		id := l.start(drain.Options{WaitBlocked: true, Force: true, Timeout: time.Minute}, nodes...)
		l.ends(id, ops.StateFailed)
		for i, want := range []string{keptCordon, failedCordon, ""} {
			l.hasMarks(nodes[i], want)
		}
		l.send(id, ops.VerbSkip, nodes[1])
		l.send(id, ops.VerbResume, "")
		rig.Says(l, l.ends(id, ops.StateFailed).Error, "partly done: 2 drained, 1 held", nodes[1]+" (skipped on request")
		for i, want := range []string{keptCordon, "", keptCordon} {
			l.hasMarks(nodes[i], want)
		}
	})
}

func TestAnotherProcessResumesADrain(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(workload.Spec{Name: "web", Replicas: 4, StartDelay: 10 * time.Second, Budget: oneAtATime})
		id := l.start(drain.Options{}, node)
		l.shows(id, "waits on PDB")
		l.engine.Shutdown()
		l.engine = ops.NewEngine(l.env, journal.NewFileStore(l.env.StateDir), drainjob.Definition())
		l.ends(id, ops.StateInterrupted)
		l.send(id, ops.VerbResume, "")
		l.drained(id, node)
	})
}

func TestABypassDoesNotPassToASuccessor(t *testing.T) {
	inMemory(t, func(l *lab) {
		first := l.boot("a")
		l.apply(workload.Spec{Name: "db", Kind: workload.StatefulSet, Budget: atLeastOne})
		second := l.boot("b")
		l.apply(workload.Spec{Name: "pinned", Kind: workload.Pod, Node: second})
		rig.Must(l, l.kubelet.Cordon(l.ctx, second, true))
		id := l.start(drain.Options{WaitBlocked: true, Force: true, Timeout: 5 * time.Minute}, first, second)
		l.shows(id, "can never pass")
		rig.Must(l, l.kubelet.Cordon(l.ctx, second, false))
		l.send(id, ops.VerbBypass, "lab/db-0")
		rig.Says(l, l.ends(id, ops.StateFailed).Error, second+" did not drain", "lab/db-0")
		l.expect(l.readyPods("db") == 1, "the successor was deleted too: %v", l.sent())
	})
}

// within runs work as a job, as a rollout would use a Drainer.
func (l *lab) within(node string, work func(context.Context, *drain.Drainer, model.MachineRef) error) string {
	l.engine = ops.NewEngine(l.env, journal.NewFileStore(l.env.StateDir), ops.Define(ops.Recipe[drainjob.Request, bool]{
		Observe: func(context.Context, *ops.Job, bool) ops.Result { return ops.Result{} },
		Plan: func(_ context.Context, _ *ops.Env, _ drainjob.Request, plan *ops.Plan) (bool, error) {
			plan.Targets = []ops.Target{{Name: node}}
			return true, nil
		},
		Run: func(ctx context.Context, job *ops.Job, _ bool) error {
			return work(ctx, drain.New(job, l.cluster, drain.Options{}), model.MachineRef{Name: node, Node: node, NodeUID: l.node(node).UID})
		},
	}))
	return l.start(drain.Options{}, node)
}

func TestAGentleDrainKeepsAReplicaServing(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(workload.Spec{Name: "web", Replicas: 2, StartDelay: 3 * time.Minute})
		var readyAtEviction []int
		l.onEviction(func(*http.Request) *http.Response {
			readyAtEviction = append(readyAtEviction, l.readyPods("web"))
			return nil
		})
		l.ends(l.within(node, func(ctx context.Context, d *drain.Drainer, machine model.MachineRef) error {
			d.Gentle = true
			_, err := d.Drain(ctx, machine)
			return err
		}), ops.StateSucceeded)
		l.expect(slices.Equal(readyAtEviction, []int{2, 2}), "Ready at each eviction: %v", readyAtEviction)
	})
}

func TestTheWaitForDisplacedPods(t *testing.T) {
	drainAndWait := func(ctx context.Context, d *drain.Drainer, machine model.MachineRef) error {
		_, err := d.Drain(ctx, machine)
		return errors.Join(err, d.AwaitDisplaced(ctx, machine, 4*time.Minute))
	}
	t.Run("is bounded, and kept across a resume", func(t *testing.T) {
		inMemory(t, func(l *lab) {
			id := l.within(l.loaded(workload.Spec{Name: "web", Replicas: 2, StartDelay: 6 * time.Minute}), drainAndWait)
			rig.Says(l, l.ends(id, ops.StateFailed).Error, "within 4m", "has 0 of 2 Ready")
			l.send(id, ops.VerbResume, "")
			l.ends(id, ops.StateSucceeded)
			l.expect(l.readyPods("web") == 2, "it ended before the pods were Ready")
		})
	})
	t.Run("ends when the workload is scaled down", func(t *testing.T) {
		inMemory(t, func(l *lab) {
			id := l.within(l.loaded(workload.Spec{Name: "web", Replicas: 2, StartDelay: time.Minute}), drainAndWait)
			l.shows(id, "waits for displaced pods")
			l.scale("web", 1)
			rig.Says(l, l.ends(id, ops.StateSucceeded).Log, "counts as scaled down")
		})
	})
}

func TestASlowAPIServerDrainsWithoutFreezing(t *testing.T) {
	inMemory(t, func(l *lab) {
		node := l.loaded(workload.Spec{Name: "web", Replicas: 2})
		l.server.SetHook(func(request kubeapi.Request) error {
			wait := 12 * time.Second // in the server's queue
			if request.Subresource == "eviction" {
				wait += 30 * time.Second // behind webhooks that hang
			}
			if request.Path != "/livez" {
				_ = ops.Sleep(l.ctx, wait)
			}
			return nil
		})
		id := l.start(drain.Options{Timeout: 10 * time.Minute}, node)
		l.until("the node is empty", func() bool {
			frozen := must(l.engine.Status(id)).Progress.Frozen()
			l.expect(frozen == "", "it froze: %s", frozen)
			return len(l.cluster.CachedPodsOn(node)) == 0
		})
		l.ends(id, ops.StateSucceeded)
	})
}
