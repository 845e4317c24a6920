package kube_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
)

// user is an operator with rights of their own.
type user struct {
	*kube.Cluster
	lab   *lab
	lease model.Lease
	// closed forbids writes in kube-system, and narrow everything in default, as the shipped roles do.
	closed, narrow, blind atomic.Bool
	lag                   func() time.Duration
}

func (l *lab) user(name, rights string, options kube.Options) *user {
	u := &user{lab: l, lease: model.Lease{Name: "pool-apps", Job: name, Runner: model.Runner{ID: name}, Duration: 45 * time.Second}}
	u.closed.Store(rights == "closed")
	u.narrow.Store(rights == "narrow")
	options.Transport, options.Sink = u, l.sink
	u.Cluster = must(must(kube.ParseConfig(fmt.Appendf(nil, labConfig, l.server.Config().Host, "{}"))).Connect("lab", options))
	l.Cleanup(u.Close)
	return u
}

func (u *user) RoundTrip(r *http.Request) (*http.Response, error) {
	if u.lag != nil {
		time.Sleep(u.lag())
	}
	system := strings.Contains(r.URL.Path, "/kube-system/")
	if system && (u.blind.Load() || u.closed.Load() && r.Method != http.MethodGet) || u.narrow.Load() && strings.Contains(r.URL.Path, "/default/") {
		return &http.Response{StatusCode: http.StatusForbidden, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("forbidden")), Request: r}, nil
	}
	return u.lab.server.Config().Transport.RoundTrip(r)
}

func (u *user) hold() model.Lease { return must(u.HoldLease(u.lab.ctx, u.lease)) }
func (u *user) release()          { u.lab.ok(u.ReleaseLease(u.lab.ctx, u.lease)) }

// keep renews as a job does, and fails the test if the Lease is lost or taken afresh.
func (u *user) keep(period time.Duration, since model.Lease) {
	u.lab.Helper()
	for end := time.Now().Add(period); time.Now().Before(end); {
		time.Sleep(3 * time.Second)
		if now := u.hold(); now.Job != u.lease.Job || now.Acquired.Sub(since.Acquired) >= time.Second {
			u.lab.Fatalf("the Lease went from %+v to %+v", since, now)
		}
	}
}

// oldVersionTakes acts as a version that knows only kube-system, and names no run.
func (l *lab) oldVersionTakes() bool {
	leases := l.client.CoordinationV1().Leases(kube.DefaultNamespace)
	if stored, err := leases.Get(l.ctx, "fleettui-pool-apps", metav1.GetOptions{}); err == nil {
		if time.Since(stored.Spec.RenewTime.Time) < 45*time.Second {
			return false
		}
		l.ok(leases.Delete(l.ctx, stored.Name, metav1.DeleteOptions{}))
	}
	must(leases.Create(l.ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: "fleettui-pool-apps", Labels: map[string]string{"app.kubernetes.io/managed-by": "fleettui"}},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("old"), RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(45))},
	}, metav1.CreateOptions{}))
	return true
}

func (l *lab) carriers() (names []string) {
	for _, node := range must(l.client.CoreV1().Nodes().List(l.ctx, metav1.ListOptions{})).Items {
		if strings.Contains(fmt.Sprint(node.Annotations), "lease.fleettui.io/") {
			names = append(names, node.Name)
		}
	}
	return names
}

func withNodes(t *testing.T, run func(*lab)) {
	t.Helper()
	embedded(t, kube.Options{}, func(l *lab) {
		for _, name := range []string{"a", "b", "c", "d"} {
			l.boot(name)
		}
		run(l)
	})
}

func eachPair(t *testing.T, run func(l *lab, a, b *user)) {
	all := []string{"full", "narrow", "closed"}
	for _, first := range all {
		for _, second := range all {
			t.Run(first+" and "+second, func(t *testing.T) {
				withNodes(t, func(l *lab) { run(l, l.user("a", first, kube.Options{}), l.user("b", second, kube.Options{})) })
			})
		}
	}
}

func TestAHolderKeepsOutOperatorsOfAnyRights(t *testing.T) {
	eachPair(t, func(l *lab, a, b *user) {
		a.keep(2*time.Minute, a.hold())
		equal(l, "holder", b.hold().Job, "a")
		listed := must(b.ListLeases(l.ctx))
		equal(l, "a's is the one Lease listed", len(listed) == 1 && listed[0].Job == "a" && listed[0].Live(time.Now()), true)
		a.release()
		equal(l, "next holder", b.hold().Job, "b")
		b.release()
		equal(l, "left behind", len(must(l.client.CoordinationV1().Leases("").List(l.ctx, metav1.ListOptions{LabelSelector: "app.kubernetes.io/managed-by"})).Items)+len(l.carriers()), 0)
	})
}

func TestOfTwoWhoTakeAtOnceOneWins(t *testing.T) {
	eachPair(t, func(l *lab, a, b *user) {
		for seed := range uint64(20) {
			var winners atomic.Int32
			var racing sync.WaitGroup
			for i, u := range []*user{a, b} {
				var mu sync.Mutex
				random := rand.New(rand.NewPCG(seed, uint64(i)))
				u.lag = func() time.Duration {
					mu.Lock()
					defer mu.Unlock()
					return time.Duration(random.IntN(400)) * time.Millisecond
				}
				racing.Go(func() {
					if !u.closed.Load() {
						time.Sleep(time.Duration(seed) * 60 * time.Millisecond) // the fallback takes more requests
					}
					if taken := u.hold(); taken.Job == u.lease.Job {
						winners.Add(1)
						u.keep(20*time.Second, taken)
					}
				})
			}
			racing.Wait()
			equal(l, fmt.Sprint("winners of seed ", seed), winners.Load(), 1)
			a.release()
			b.release()
		}
	})
}

func TestAHolderThatLapsedLearnsWhetherAnotherCameAndWent(t *testing.T) {
	eachPair(t, func(l *lab, a, b *user) {
		taken := a.hold()
		time.Sleep(2 * time.Minute)
		a.keep(time.Second, taken)
		time.Sleep(2 * time.Minute)
		equal(l, "holder after the lapse", b.hold().Job, "b")
		time.Sleep(time.Second)
		b.release()
		equal(l, "taken afresh", a.hold().Acquired.After(taken.Acquired), true)
		time.Sleep(2 * time.Minute)
		b.keep(10*time.Second, b.hold())
		equal(l, "holder when a wakes", a.hold().Job, "b")
	})
}

func TestALeaseFollowsThePolicy(t *testing.T) {
	withNodes(t, func(l *lab) {
		a, b := l.user("a", "full", kube.Options{}), l.user("b", "narrow", kube.Options{})
		taken := a.hold()
		a.closed.Store(true)
		a.keep(2*time.Minute, taken)
		equal(l, "holder once kube-system has closed", b.hold().Job, "a")

		for _, name := range l.carriers() {
			l.ok(l.client.CoreV1().Nodes().Delete(l.ctx, name, metav1.DeleteOptions{}))
			a.keep(15*time.Second, taken)
			equal(l, "holder once a Node has gone", b.hold().Job, "a")
		}

		a.closed.Store(false)
		a.keep(2*time.Minute, taken)
		equal(l, "an older version gets in once it has opened", l.oldVersionTakes(), false)
	})
}

func TestAnOlderVersionIsYieldedTo(t *testing.T) {
	withNodes(t, func(l *lab) {
		a := l.user("a", "closed", kube.Options{})
		l.oldVersionTakes()
		equal(l, "holder", a.hold().Job, "old")
		time.Sleep(time.Minute)
		equal(l, "holder after the lapse", a.hold().Job, "a")
		l.oldVersionTakes()
		equal(l, "holder at the next renewal", a.hold().Job, "old")
		equal(l, "Nodes that carry it", len(l.carriers()), 0)
	})
}

func TestALeaseThatOthersCouldNotSeeIsNotTaken(t *testing.T) {
	withNodes(t, func(l *lab) {
		a := l.user("a", "closed", kube.Options{})
		a.blind.Store(true)
		l.fault(model.FaultForbidden, errorOf(a.HoldLease(l.ctx, a.lease)))
		a.blind.Store(false)
		l.server.Deny(kubeapi.Rule{Verb: "patch", Resource: "nodes"})
		expectFault(t, errorOf(a.HoldLease(l.ctx, a.lease)), model.FaultForbidden, "shown on a Node")
		equal(l, "Leases left", len(must(l.cluster.ListLeases(l.ctx))), 0)
	})
}

func TestTheGoalRecordThatWasWrittenLastCounts(t *testing.T) {
	withNodes(t, func(l *lab) {
		full, narrow, closed := l.user("a", "full", kube.Options{}), l.user("b", "narrow", kube.Options{}), l.user("c", "closed", kube.Options{})
		full.Follow()
		for count, writer := range []*user{closed, full, closed, closed, narrow, closed, full} {
			l.ok(writer.EditGoal(l.ctx, "apps", func(record *model.GoalRecord) { record.Count = &model.Override[int]{Value: count, Config: 9} }))
			for _, reader := range []*user{full, closed} {
				equal(l, "count", must(reader.ReadGoal(l.ctx, "apps")).Count.Over(9), count)
			}
			l.eventually("the watch agrees", func() bool {
				record := l.sink.view().records["apps"]
				return record != nil && record.Count.Over(9) == count
			})
		}
		equal(l, "records in default", len(must(l.client.CoreV1().ConfigMaps(corev1.NamespaceDefault).List(l.ctx, metav1.ListOptions{})).Items), 0)
	})
}

func TestRecordsAreLiveUnderRolesForKubeSystemAlone(t *testing.T) {
	withNodes(t, func(l *lab) {
		l.user("a", "narrow", kube.Options{}).Follow()
		l.awaitState(time.Second, model.SourceLive, model.FeedRecords)
	})
}

func TestAnImageFromElsewhereIsNotTakenFromDefault(t *testing.T) {
	withNodes(t, func(l *lab) {
		closed := l.user("c", "closed", kube.Options{})
		set := func(image model.Image) {
			l.ok(closed.EditGoal(l.ctx, "apps", func(record *model.GoalRecord) {
				record.Image = &model.Override[model.Image]{Value: image, Config: "a:b:c:1"}
			}))
		}
		set("a:b:c:2")
		must(l.cluster.ReadGoal(l.ctx, "apps"))
		set("x:y:z:1")
		must(closed.ReadGoal(l.ctx, "apps"))
		expectFault(t, errorOf(l.cluster.ReadGoal(l.ctx, "apps")), model.FaultInvalid, "x:y:z:1")
	})
}

func TestANamespaceInTheConfigHasNoFallback(t *testing.T) {
	withNodes(t, func(l *lab) {
		l.server.Deny(kubeapi.Rule{Verb: "create", Namespace: l.name})
		a := l.user("a", "full", kube.Options{Namespace: l.name})
		l.fault(model.FaultForbidden, errorOf(a.HoldLease(l.ctx, a.lease)))
	})
}
