package kube_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
)

var followed = []model.Feed{model.FeedNodes, model.FeedBudgets, model.FeedClaims, model.FeedRecords}

func (l *lab) countRequests(verb, resource string) *atomic.Int32 {
	var count atomic.Int32
	l.server.SetHook(func(request kubeapi.Request) error {
		if request.Verb == verb && request.Resource == resource {
			count.Add(1)
		}
		return nil
	})
	return &count
}

func TestFirstNodesShowBeforeTheRestAndBeforePods(t *testing.T) {
	embedded(t, kube.Options{}, func(l *lab) {
		for i := range 250 {
			must(l.client.CoreV1().Nodes().Create(l.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("n", i)}}, metav1.CreateOptions{}))
		}
		l.server.SetHook(func(request kubeapi.Request) error {
			if request.Resource == "pods" {
				<-l.ctx.Done()
			}
			return nil
		})
		defer l.cluster.HoldPods()()
		synctest.Wait()
		view := l.sink.view()
		equal(l, "batches", fmt.Sprint(view.batches), "[100 150]")
		equal(l, "nodes", view.sources[model.FeedNodes].State, model.SourceLive)
		equal(l, "pods", view.sources[model.FeedPods].State, model.SourceSyncing)
	})
}

func TestHeartbeatsReachNobody(t *testing.T) {
	embedded(t, kube.Options{}, func(l *lab) {
		nodes := l.client.CoreV1().Nodes()
		node := must(nodes.Get(l.ctx, l.boot("a"), metav1.GetOptions{}))
		l.cluster.Follow()
		time.Sleep(time.Minute)
		node.Status.Conditions[0].LastHeartbeatTime = metav1.Now()
		must(nodes.UpdateStatus(l.ctx, node, metav1.UpdateOptions{}))
		synctest.Wait()
		equal(l, "updates after a heartbeat", len(l.sink.view().batches), 1)
		l.ok(l.kubelet.Cordon(l.ctx, node.Name, true))
		synctest.Wait()
		equal(l, "updates after a cordon", len(l.sink.view().batches), 2)
	})
}

func TestDroppedWatchResumesAndLostHistoryRelists(t *testing.T) {
	embedded(t, kube.Options{}, func(l *lab) {
		gone := l.boot("gone")
		lists := l.countRequests("list", "nodes")
		l.cluster.Follow()
		time.Sleep(20 * time.Minute)
		l.server.DropWatches()
		kept := l.boot("kept")
		l.within(time.Second, "the node shows", func() bool { return l.sink.view().nodes[kept] != nil })
		equal(l, "lists while history lasts", lists.Load(), 1)

		l.server.SetOutage(kubeapi.Refuse)
		l.ok(l.kubelet.Remove(l.ctx, gone))
		l.server.Compact()
		l.server.SetOutage(kubeapi.Up)
		l.eventually("the missed delete is found", func() bool { return l.sink.view().nodes[gone] == nil })
		equal(l, "nodes", len(l.cluster.CachedNodes()), 1)
	})
}

func TestOutageShowsWithItsAgeAndHeals(t *testing.T) {
	for name, outage := range map[string]kubeapi.Outage{"hung": kubeapi.Hang, "dead": kubeapi.Refuse} {
		t.Run(name, func(t *testing.T) {
			embedded(t, kube.Options{}, func(l *lab) {
				node := l.boot("a")
				l.cluster.Follow()
				time.Sleep(time.Hour + time.Second)
				began := time.Now()
				l.server.SetOutage(outage)
				time.Sleep(15 * time.Second)
				l.awaitState(0, model.SourceFailed, followed...)
				l.fault(model.FaultUnreachable, l.cluster.Ping(l.ctx))
				l.fault(model.FaultUnreachable, errorOf(l.cluster.Watch(l.ctx)))

				time.Sleep(10 * time.Minute)
				view := l.sink.view()
				if age := began.Sub(view.sources[model.FeedNodes].Updated); age < 0 || age > 5*time.Second || view.nodes[node] == nil {
					l.Errorf("data from %s before the outage, nodes %v", age, view.nodes)
				}
				l.server.SetOutage(kubeapi.Up)
				l.awaitState(6*time.Second, model.SourceLive, followed...)
			})
		})
	}
}

func TestPodsAreWatchedOnlyWhileHeld(t *testing.T) {
	embedded(t, kube.Options{}, func(l *lab) {
		node := l.boot("a")
		l.run(workload.Spec{Name: "web", Replicas: 2})
		lists := l.countRequests("list", "pods")
		l.cluster.Follow()
		time.Sleep(time.Minute)
		equal(l, "lists before anyone asks", lists.Load(), 0)

		for round := range int32(2) {
			release := l.cluster.HoldPods()
			job, endJob := context.WithCancel(l.ctx)
			must(l.cluster.Watch(job))
			release()
			release()
			time.Sleep(time.Minute)
			equal(l, "pods under the job", l.sink.view().loads[node].Pods, 2)
			endJob()
			time.Sleep(time.Minute)
			_, shown := l.sink.view().sources[model.FeedPods]
			if shown || len(l.cluster.CachedPodsOn(node)) > 0 || errorOf(l.cluster.CachedAttachments("any")) == nil {
				l.Error("pods or attachments are still cached")
			}
			equal(l, "lists", lists.Load(), round+1)
		}
	})
}

func TestFinishedPodsAddNoLoad(t *testing.T) {
	embedded(t, kube.Options{}, func(l *lab) {
		node := l.boot("a")
		l.run(workload.Spec{Name: "batch", Kind: workload.Pod, CPU: "1"})
		must(l.cluster.Watch(l.ctx))
		pod := must(l.client.CoreV1().Pods(l.name).Get(l.ctx, "batch", metav1.GetOptions{}))
		pod.Status.Phase = corev1.PodSucceeded
		must(l.client.CoreV1().Pods(l.name).UpdateStatus(l.ctx, pod, metav1.UpdateOptions{}))
		synctest.Wait()
		equal(l, "load", l.sink.view().loads[node], model.Load{})
		equal(l, "pods bound", len(l.cluster.CachedPodsOn(node)), 1)
	})
}

func TestOnlyAttachmentsMayBeForbiddenUnderWatch(t *testing.T) {
	embedded(t, kube.Options{}, func(l *lab) {
		l.server.Deny(kubeapi.Rule{Resource: "poddisruptionbudgets"})
		l.fault(model.FaultForbidden, errorOf(l.cluster.Watch(l.ctx)))
		time.Sleep(20 * time.Second)
		l.awaitState(0, model.SourceForbidden, model.FeedBudgets)

		l.server.Deny(kubeapi.Rule{Resource: "volumeattachments"})
		must(l.cluster.Watch(l.ctx))
		l.fault(model.FaultForbidden, errorOf(l.cluster.CachedAttachments("any")))
	})
}

func TestRecordsAreLiveOnlyWhenBothHalvesAre(t *testing.T) {
	for _, resource := range []string{"leases", "configmaps"} {
		embedded(t, kube.Options{}, func(l *lab) {
			l.server.Deny(kubeapi.Rule{Resource: resource})
			l.cluster.Follow()
			time.Sleep(12 * time.Second)
			l.awaitState(0, model.SourceForbidden, model.FeedRecords)
			l.awaitState(0, model.SourceLive, slices.Delete(slices.Clone(followed), 3, 4)...)
		})
	}
}

func TestABriefRefusalAfterARestartIsSoonRetried(t *testing.T) {
	embedded(t, kube.Options{}, func(l *lab) {
		l.cluster.Follow()
		l.server.SetOutage(kubeapi.Refuse)
		time.Sleep(time.Minute)
		l.server.Deny(kubeapi.Rule{Resource: "nodes"})
		l.server.SetOutage(kubeapi.Up)
		l.awaitState(10*time.Second, model.SourceForbidden, model.FeedNodes)
		l.server.Deny()
		l.awaitState(time.Second, model.SourceLive, model.FeedNodes)
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func TestAWatchThatCannotBeReadIsNotLive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := kubeapi.New(t.Context(), kubeapi.Options{}).Config()
		garbling := roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.URL.Query().Has("watch") {
				return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("<html>Blocked</html>"))}, nil
			}
			return server.Transport.RoundTrip(request)
		})
		told := newSink()
		cluster := must(must(kube.ParseConfig(fmt.Appendf(nil, labConfig, server.Host, "{}"))).Connect("lab", kube.Options{Sink: told, Transport: garbling}))
		defer cluster.Close()
		cluster.Follow()
		time.Sleep(time.Minute)
		synctest.Wait()
		if source := told.view().sources[model.FeedNodes]; source.State != model.SourceFailed || !strings.Contains(source.Error, "cannot read the reply") {
			t.Errorf("got %+v", source)
		}
	})
}

func TestPodChangesGatherOnlyWhileNoJobWatches(t *testing.T) {
	for _, job := range []bool{false, true} {
		embedded(t, kube.Options{}, func(l *lab) {
			node, pods := l.boot("a"), l.client.CoreV1().Pods(l.name)
			l.run(workload.Spec{Name: "batch", Kind: workload.Pod})
			defer l.cluster.HoldPods()()
			if job {
				must(l.cluster.Watch(l.ctx))
			}
			time.Sleep(time.Minute)
			for round := range 200 {
				pod := must(pods.Get(l.ctx, "batch", metav1.GetOptions{}))
				pod.Labels = map[string]string{"round": fmt.Sprint(round)}
				must(pods.Update(l.ctx, pod, metav1.UpdateOptions{}))
				synctest.Wait()
			}
			current := func() bool { return l.cluster.CachedPodsOn(node)[0].Labels["round"] == "199" }
			equal(l, "current at once", current(), job)
			time.Sleep(251 * time.Millisecond)
			equal(l, "current after one pause, however long the line", current(), true)
		})
	}
}
