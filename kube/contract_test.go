package kube_test

import (
	"encoding/pem"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleettui/fleettui/internal/sim/karpenter"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/gatetest"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
)

// contract holds the cases that run against both the embedded and the real control plane.
var contract = []struct {
	name string
	run  func(*lab)
}{
	{"watches feed the cache and the sink", watchesFeedCacheAndSink},
	{"edits keep what others set", editsKeepWhatOthersSet},
	{"a replaced node is left alone", replacedNodeIsLeftAlone},
	{"eviction tells its refusals apart", evictionRefusals},
	{"a lease has one holder", leaseHasOneHolder},
	{"a deleted lease is taken afresh", deletedLeaseIsTakenAfresh},
	{"goal records are shared", goalRecordsAreShared},
	{"claims are none until Karpenter is there", claimsFollowKarpenter},
	{"the first token under an ID stands", firstTokenStands},
}

func TestContract(t *testing.T) {
	for _, tc := range contract {
		t.Run(tc.name, func(t *testing.T) { embedded(t, kube.Options{}, tc.run) })
	}
}

func watchesFeedCacheAndSink(l *lab) {
	node := l.boot("a")
	l.run(workload.Spec{Name: "web", Replicas: 3, CPU: "250m", Memory: "1Gi", EmptyDir: true, Budget: &workload.Budget{MaxUnavailable: "1"}})
	changes := must(l.cluster.Watch(l.ctx))
	l.eventually("the budget is computed", func() bool { return l.cluster.CachedBudgets(l.name)[0].Allowed == 1 })

	want := model.Load{Pods: 3, Requests: model.Amounts{MilliCPU: 750, Memory: 3 << 30}}
	equal(l, "cached load", l.cluster.CachedLoad(node), want)
	equal(l, "published load", l.sink.view().loads[node], want)
	cached := l.cluster.CachedNode(node)
	if !cached.Ready() || cached.Version != "1.34.3" || cached.Allocatable.GPUs != 2 || cached.MaxPods != 110 {
		l.Errorf("node = %+v", cached)
	}
	pods := l.cluster.CachedPodsOn(node)
	if !pods[0].Ready || !pods[0].EmptyDir || pods[0].Owner.Kind != "ReplicaSet" || !l.cluster.CachedBudgets(l.name)[0].Covers(pods[0]) {
		l.Errorf("pod = %+v", pods[0])
	}
	if pods[0].Owner != pods[2].Owner || pods[0].Placement != pods[2].Placement {
		l.Error("replicas do not share their owner and placement")
	}

	l.run(workload.Spec{Name: "db", Kind: workload.StatefulSet, Volume: &workload.Volume{}})
	<-changes
	volumes := must(l.cluster.ListVolumes(l.ctx))
	l.eventually("the disk is attached", func() bool {
		attachments := must(l.cluster.CachedAttachments(volumes[0].Name))
		return len(attachments) == 1 && attachments[0].Attached && attachments[0].Node == node && l.sink.view().loads[node].Pods == 4
	})
	db := l.cluster.CachedPodsIn(l.name)[0]
	equal(l, "the volume's claim", volumes[0].Claim, l.name+"/"+db.Claims()[0])
	equal(l, "single attach", volumes[0].SingleAttach, true)

	l.ok(l.cluster.DeleteNode(l.ctx, node, cached.UID))
	l.eventually("the node is dropped", func() bool { return l.sink.view().nodes[node] == nil && l.cluster.CachedNode(node) == nil })
}

func editsKeepWhatOthersSet(l *lab) {
	name := l.boot("a")
	nodes := l.client.CoreV1().Nodes()
	theirs := corev1.Taint{Key: "theirs", Effect: corev1.TaintEffectNoExecute, TimeAdded: new(metav1.NewTime(time.Unix(900_000_000, 0)))}
	node := must(nodes.Get(l.ctx, name, metav1.GetOptions{}))
	node.Spec.Taints = []corev1.Taint{theirs}
	must(nodes.Update(l.ctx, node, metav1.UpdateOptions{}))

	calls := 0
	l.ok(l.cluster.EditNode(l.ctx, name, string(node.UID), func(edit *model.NodeEdit) {
		if calls++; calls == 1 {
			l.ok(l.kubelet.Label(l.ctx, name, "raced", "yes"))
		}
		edit.Mark("job1", model.MarkCordon, model.MarkSteer)
	}))
	marked := must(l.cluster.ReadNode(l.ctx, name))
	if calls != 2 || !marked.Unschedulable || marked.MarkedBy(model.MarkSteer) != "job1" || marked.Labels["raced"] != "yes" {
		l.Errorf("after %d tries the node is %+v", calls, marked)
	}

	unmark := func(edit *model.NodeEdit) { edit.Unmark("job1", model.AllMarks...) }
	l.ok(l.cluster.EditNode(l.ctx, name, "", unmark))
	node = must(nodes.Get(l.ctx, name, metav1.GetOptions{}))
	if node.Spec.Unschedulable || node.Annotations[string(model.MarkCordon)] != "" || len(node.Spec.Taints) != 1 || !node.Spec.Taints[0].TimeAdded.Equal(theirs.TimeAdded) {
		l.Errorf("unmarked node = %+v, %v", node.Spec, node.Annotations)
	}

	l.ok(l.kubelet.Event(l.ctx, name, "Drain", "draining"))
	l.ok(l.kubelet.Event(l.ctx, l.boot("b"), "Surge", "another node's"))
	events := must(l.cluster.NodeEvents(l.ctx, name))
	if len(events) != 1 || events[0].Reason != "Drain" || events[0].Time.IsZero() {
		l.Errorf("events = %+v", events)
	}
}

func replacedNodeIsLeftAlone(l *lab) {
	name := l.boot("a")
	l.fault(model.FaultNotFound, l.cluster.EditNode(l.ctx, name, "earlier", func(edit *model.NodeEdit) { edit.Unschedulable = true }))
	l.ok(l.cluster.DeleteNode(l.ctx, name, "earlier"))
	l.ok(l.cluster.DeleteNode(l.ctx, "never-there", ""))
	equal(l, "cordoned", must(l.cluster.ReadNode(l.ctx, name)).Unschedulable, false)
}

func evictionRefusals(l *lab) {
	node := l.boot("a")
	l.run(workload.Spec{Name: "guarded", Budget: &workload.Budget{MinAvailable: "1"}})
	l.run(workload.Spec{Name: "plain", Kind: workload.Pod})
	pods := must(l.cluster.ListPodsOn(l.ctx, node))
	guarded, plain := pods[0], pods[1]

	started := time.Now()
	refusal := l.fault(model.FaultBudget, l.cluster.Evict(l.ctx, guarded, -1))
	if !strings.Contains(refusal.Message, "guarded") || time.Since(started) > 9*time.Second {
		l.Errorf("after %s the refusal was %q", time.Since(started), refusal.Message)
	}

	must(l.client.PolicyV1().PodDisruptionBudgets(l.name).Create(l.ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: "second"},
		Spec:       policyv1.PodDisruptionBudgetSpec{MaxUnavailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "guarded"}}},
	}, metav1.CreateOptions{}))
	equal(l, "code", l.fault(model.FaultInvalid, l.cluster.Evict(l.ctx, guarded, -1)).Code, "OverlappingBudgets")
	l.ok(l.cluster.DeletePod(l.ctx, guarded, 0))

	namesake := *plain
	namesake.UID = "earlier"
	l.fault(model.FaultNotFound, l.cluster.Evict(l.ctx, &namesake, -1))
	l.fault(model.FaultNotFound, l.cluster.DeletePod(l.ctx, &namesake, -1))
	equal(l, "the namesake is terminating", must(l.client.CoreV1().Pods(l.name).Get(l.ctx, plain.Name, metav1.GetOptions{})).DeletionTimestamp != nil, false)
	l.ok(l.cluster.Evict(l.ctx, plain, 0))
	l.fault(model.FaultNotFound, l.cluster.Evict(l.ctx, plain, 0))
}

func leaseHasOneHolder(l *lab) {
	l.cluster.Follow()
	hold := func(name, job string, duration time.Duration) string {
		return must(l.cluster.HoldLease(l.ctx, model.Lease{Name: name, Job: job, Operator: job + "@host", Duration: duration})).Job
	}
	const pool = "pool-GPU_1"
	equal(l, "first holder", hold(pool, "first", time.Hour), "first")
	equal(l, "holder while it is live", hold(pool, "second", time.Hour), "first")
	equal(l, "holder of a like name", hold("pool-gpu-1", "second", time.Hour), "second")
	l.ok(l.cluster.ReleaseLease(l.ctx, model.Lease{Name: pool, Job: "second"}))
	acquired := func() time.Time {
		leases := must(l.cluster.ListLeases(l.ctx))
		return leases[slices.IndexFunc(leases, func(lease model.Lease) bool { return lease.Name == pool })].Acquired
	}
	taken := acquired()
	l.eventually("time has passed", func() bool { return time.Since(taken) > time.Millisecond })
	equal(l, "renewed holder", hold(pool, "first", time.Second), "first")
	equal(l, "acquired, after a renewal", acquired(), taken)
	l.eventually("the lapsed lease is taken", func() bool { return hold(pool, "second", time.Hour) == "second" })
	equal(l, "acquired anew by the next holder", acquired().After(taken), true)
	l.eventually("the sink sees the holder", func() bool {
		return slices.ContainsFunc(l.sink.view().leases, func(lease model.Lease) bool { return lease.Name == pool && lease.Operator == "second@host" })
	})
	for range 2 {
		l.ok(l.cluster.ReleaseLease(l.ctx, model.Lease{Name: pool, Job: "second"}))
	}
	equal(l, "leases left", len(must(l.cluster.ListLeases(l.ctx))), 1)
}

func deletedLeaseIsTakenAfresh(l *lab) {
	lease := model.Lease{Name: "pool-deleted", Job: "job", Duration: time.Hour}
	first := must(l.cluster.HoldLease(l.ctx, lease))
	l.ok(l.client.CoordinationV1().Leases(kube.DefaultNamespace).Delete(l.ctx, "fleettui-pool-deleted", metav1.DeleteOptions{}))
	l.eventually("time has passed", func() bool { return time.Since(first.Acquired) > time.Millisecond })
	equal(l, "acquired anew", must(l.cluster.HoldLease(l.ctx, lease)).Acquired.After(first.Acquired), true)
	l.ok(l.cluster.ReleaseLease(l.ctx, lease))
}

func goalRecordsAreShared(l *lab) {
	l.cluster.Follow()
	equal(l, "an absent record", *must(l.cluster.ReadGoal(l.ctx, "apps")), model.GoalRecord{})
	raced := false
	l.ok(l.cluster.EditGoal(l.ctx, "apps", func(record *model.GoalRecord) {
		if !raced {
			raced = true
			l.ok(l.cluster.EditGoal(l.ctx, "apps", func(other *model.GoalRecord) { other.Job = "other" }))
		}
		record.Count = &model.Override[int]{Value: 5, Config: 3}
	}))
	l.eventually("the sink has both edits", func() bool {
		record := l.sink.view().records["apps"]
		return record != nil && record.Job == "other" && record.Count.Over(3) == 5
	})

	configMaps := l.client.CoreV1().ConfigMaps(kube.DefaultNamespace)
	stored := must(configMaps.Get(l.ctx, "fleettui-pool-apps", metav1.GetOptions{}))
	stored.Annotations["fleettui.io/format"] = "2"
	must(configMaps.Update(l.ctx, stored, metav1.UpdateOptions{}))
	refusal := l.fault(model.FaultInvalid, l.cluster.EditGoal(l.ctx, "apps", func(record *model.GoalRecord) { record.Count = nil }))
	equal(l, "remedy", refusal.Remedy, "upgrade fleettui")
}

func claimsFollowKarpenter(l *lab) {
	equal(l, "claims without the API", len(must(l.cluster.ListNodeClaims(l.ctx))), 0)
	l.fault(model.FaultNotFound, errorOf(l.cluster.ListManagedMachines(l.ctx)))

	controller := must(karpenter.Start(l.ctx, l.admin, l.kubelet))
	l.Cleanup(controller.Wait)
	l.cluster.Follow()
	l.awaitState(time.Minute, model.SourceLive, model.FeedClaims)
	l.ok(controller.AddPool(l.ctx, karpenter.Pool{Name: "burst", Budgets: []karpenter.Budget{{Nodes: "2", Schedule: "@daily", Duration: "90m"}}}))
	l.ok(controller.AddClaim(l.ctx, karpenter.Claim{Name: "burst-1", Pool: "burst", NodeName: l.boot("a"), Drifted: "ImageDrift"}))
	l.eventually("the claim shows as drifted", func() bool {
		claims := l.sink.view().claims
		return len(claims) == 1 && claims[0].Drift == "ImageDrift" && claims[0].Pool == "burst"
	})
	equal(l, "budget duration", must(l.cluster.ReadNodePool(l.ctx, "burst")).Budgets[0].Duration, 90*time.Minute)

	l.ok(l.cluster.DeleteNodeClaims(l.ctx, gatetest.Claim(l, "burst-1", "earlier")))
	claim := must(l.cluster.ListNodeClaims(l.ctx))[0]
	equal(l, "deleting a namesake", claim.Deleting, false)
	l.ok(l.cluster.DeleteNodeClaims(l.ctx, gatetest.Claim(l, claim.Name, claim.UID)))
	l.eventually("the claim is gone", func() bool { return len(l.sink.view().claims) == 0 })
}

// anyCA is made outside any synctest bubble, since it opens a socket.
var anyCA = func() []byte {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}()

func firstTokenStands(l *lab) {
	equal(l, "missing prerequisites", len(must(l.cluster.JoinInfo(l.ctx)).Missing), 4)
	l.ok(l.kubelet.PublishJoinInfo(l.ctx, "https://join.invalid", anyCA))
	info := must(l.cluster.JoinInfo(l.ctx))
	if len(info.Missing) > 0 || info.Server != "https://join.invalid" || len(info.CACertHash) != len("sha256:")+64 {
		l.Errorf("join info = %+v", info)
	}

	token := model.BootstrapToken{ID: "abc123", Secret: "0123456789abcdef", Expires: time.Now().Add(time.Hour).UTC().Truncate(time.Second), For: "vm1"}
	equal(l, "stored token", must(l.cluster.EnsureToken(l.ctx, token)), token)
	later := token
	later.Secret = "fedcba9876543210"
	equal(l, "token after a repeat", must(l.cluster.EnsureToken(l.ctx, later)), token)
	for range 2 {
		l.ok(l.cluster.DeleteToken(l.ctx, token.ID))
	}
	equal(l, "token after a delete", must(l.cluster.EnsureToken(l.ctx, later)), later)
}
