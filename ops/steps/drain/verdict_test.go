package drain

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
)

// still is a cluster that does not change.
type still struct {
	ops.Cache
	nodes   []*model.Node
	pods    []*model.Pod
	budgets []*model.PDB
	loads   map[string]model.Load
}

func (s still) CachedNodes() []*model.Node        { return s.nodes }
func (s still) CachedPodsOn(string) []*model.Pod  { return s.pods }
func (s still) CachedPodsIn(string) []*model.Pod  { return s.pods }
func (s still) CachedBudgets(string) []*model.PDB { return s.budgets }
func (s still) CachedLoad(node string) model.Load { return s.loads[node] }

func replica(name string, change func(*model.Pod)) *model.Pod {
	pod := &model.Pod{
		Namespace: "data", Name: name, UID: name, Node: "a", Phase: "Running", Ready: true,
		Labels: map[string]string{"app": "kafka"}, Owner: &model.Owner{Kind: "StatefulSet", Name: "kafka", UID: "kafka"},
	}
	if change != nil {
		change(pod)
	}
	return pod
}

func covering(budgets ...model.PDB) []*model.PDB {
	var all []*model.PDB
	for i, budget := range budgets {
		budget.Namespace, budget.Name, budget.Selector = "data", []string{"kafka", "other"}[i], labels.Everything()
		all = append(all, &budget)
	}
	return all
}

func TestVerdicts(t *testing.T) {
	var (
		full     = model.PDB{MinAvailable: "1", Expected: 1, Desired: 1, Healthy: 1}
		open     = model.PDB{MaxUnavailable: "1", Expected: 3, Desired: 2, Healthy: 3, Allowed: 1}
		spent    = model.PDB{MaxUnavailable: "1", Expected: 3, Desired: 2, Healthy: 2}
		broken   = model.PDB{MaxUnavailable: "1", Expected: 3, Desired: 2, Healthy: 1}
		lenient  = model.PDB{MaxUnavailable: "1", Expected: 3, Desired: 2, Healthy: 0, AlwaysAllow: true}
		stale    = model.PDB{MaxUnavailable: "1", Expected: 3, Desired: 2, Healthy: 3, Allowed: 1, Stale: true}
		unready  = func(p *model.Pod) { p.Ready = false }
		bare     = func(p *model.Pod) { p.Owner = nil }
		scratch  = func(p *model.Pod) { p.EmptyDir = true }
		hopeless = func(p *model.Pod) { p.Owner, p.EmptyDir = nil, true }
	)
	for _, tc := range []struct {
		name    string
		pod     func(*model.Pod)
		budgets []*model.PDB
		options Options
		want    Verdict
		says    string
		lasting bool
	}{
		{name: "plain", want: Evict},
		{name: "DaemonSet", pod: func(p *model.Pod) { p.Owner.Kind, p.EmptyDir = "DaemonSet", true }, budgets: covering(full), want: Leave, says: "DaemonSet kafka"},
		{name: "mirror", pod: func(p *model.Pod) { p.Owner, p.Mirror = nil, true }, want: Leave, says: "mirror"},
		{name: "not selected", pod: bare, options: Options{PodSelector: "app!=kafka"}, want: Leave, says: "--pod-selector"},
		{name: "emptyDir", pod: scratch, options: Options{Force: true}, want: NeedsConsent, says: "--delete-emptydir-data"},
		{name: "no controller", pod: bare, options: Options{DeleteEmptyDirData: true}, want: NeedsConsent, says: "--force"},
		{name: "both losses", pod: hopeless, want: NeedsConsent, says: "--delete-emptydir-data and --force"},
		{name: "a consented loss is still named", pod: scratch, options: Options{DeleteEmptyDirData: true}, want: Evict, says: "data is lost"},
		{name: "finished", pod: func(p *model.Pod) { hopeless(p); p.Phase = "Succeeded" }, budgets: covering(full, full), want: Evict, says: "finished"},
		{name: "pending", pod: func(p *model.Pod) { p.Phase, p.Ready = "Pending", false }, budgets: covering(full, full), want: Evict},
		{name: "terminating", pod: func(p *model.Pod) {
			hopeless(p)
			p.Rare = &model.RarePodFields{Deleted: time.Now(), Finalizers: []string{"x/\x1b[2Jy"}}
		}, budgets: covering(full), want: Evict, says: "finalizer x/y"},
		{name: "budget with room", budgets: covering(open), want: Evict, says: "data/kafka allows"},
		{name: "budget spent", budgets: covering(spent), want: Blocked, says: "waits on PDB data/kafka: 2 of 3 healthy (kafka-1 Pending)"},
		{name: "single replica", budgets: covering(full), want: Blocked, says: "can never pass: minAvailable 1", lasting: true},
		{name: "maxUnavailable 0", budgets: covering(model.PDB{MaxUnavailable: "0", Expected: 3, Desired: 3, Healthy: 2}), want: Blocked, says: "can never pass", lasting: true},
		{name: "an operator's", budgets: covering(model.PDB{MinAvailable: "1", Expected: 1, Desired: 1, Healthy: 1, Operator: &model.Owner{Kind: "Cluster", Name: "db"}}), want: Blocked, says: "waits for its operator (Cluster db)"},
		{name: "no limit", budgets: covering(model.PDB{Healthy: 1}), want: Blocked, says: "sets neither", lasting: true},
		{name: "a Job's pod at the end of its grace period", pod: func(p *model.Pod) {
			p.Rare = &model.RarePodFields{Deleted: time.Now(), Finalizers: []string{"batch.kubernetes.io/job-tracking"}}
		}, want: Evict, says: "stopping"},
		{name: "overlap", budgets: covering(open, open), want: Blocked, says: "data/kafka and data/other", lasting: true},
		{name: "overlap outranks AlwaysAllow", pod: unready, budgets: covering(lenient, lenient), want: Blocked, says: "configuration error", lasting: true},
		{name: "unready, budget met", pod: unready, budgets: covering(spent), want: Evict},
		{name: "unready, budget broken", pod: unready, budgets: covering(broken), want: Blocked, says: "AlwaysAllow"},
		{name: "unready, AlwaysAllow", pod: unready, budgets: covering(lenient), want: Evict},
		{name: "ready, AlwaysAllow", budgets: covering(lenient), want: Blocked, says: "waits"},
		{name: "stale status", budgets: covering(stale), want: Blocked, says: "has not seen"},
		{name: "failed status", budgets: covering(model.PDB{MaxUnavailable: "1", Stale: true, Failure: "no scale"}), want: Blocked, says: "no scale", lasting: true},
		{name: "unmanaged pod", pod: bare, options: Options{Force: true}, budgets: covering(model.PDB{MaxUnavailable: "1"}), want: Blocked, says: "can never pass", lasting: true},
		{name: "eviction disabled", budgets: covering(full), options: Options{DisableEviction: true}, want: Evict, says: "without regard"},
		{name: "no selector", budgets: []*model.PDB{{Namespace: "data", Expected: 1, Desired: 1}}, want: Evict},
	} {
		t.Run(tc.name, func(t *testing.T) {
			pod, peer := replica("kafka-0", tc.pod), replica("kafka-1", func(p *model.Pod) { p.Phase, p.Ready = "Pending", false })
			got := newJudge(newRules(tc.options), still{pods: []*model.Pod{pod, peer}, budgets: tc.budgets}).verdict(pod)
			if got.Verdict != tc.want || !strings.Contains(got.Reason+"; "+got.Remedy, tc.says) || (got.block != nil && got.block.Lasting) != tc.lasting {
				t.Errorf("got %s; remedy %q; block %+v\nwant %s, saying %q, lasting %t", got, got.Remedy, got.block, tc.want, tc.says, tc.lasting)
			}
		})
	}
}

func TestPodsThatNothingRecreatesSpendTheirBudgetForGood(t *testing.T) {
	pods := []*model.Pod{replica("one", func(p *model.Pod) { p.Owner = nil }), replica("two", func(p *model.Pod) { p.Owner = nil })}
	judge := newJudge(newRules(Options{Force: true}), still{pods: pods, budgets: covering(model.PDB{MinAvailable: "1", Expected: 2, Desired: 1, Healthy: 2, Allowed: 1})})
	verdicts := []*PodVerdict{new(judge.verdict(pods[0])), new(judge.verdict(pods[1]))}
	judge.blockUnreplaced(verdicts)
	if verdicts[0].Verdict != Evict || verdicts[1].Verdict != Blocked || !verdicts[1].block.Lasting {
		t.Errorf("got %v, want the first evicted and the second blocked for good", verdicts)
	}
}

func TestBlocksPutsLastingOnesFirst(t *testing.T) {
	budgets := covering(model.PDB{MaxUnavailable: "1", Expected: 3, Desired: 2, Healthy: 2}, model.PDB{})
	budgets[1].Selector = modeltest.AnyOf("twice")[0]
	pods := []*model.Pod{replica("a", func(p *model.Pod) { p.EmptyDir = true }), replica("b", func(p *model.Pod) { p.Labels["twice"] = "" })}
	blocks := Blocks(still{pods: pods, budgets: budgets}, "a")
	if len(blocks) != 2 || blocks[0].Pod != "data/b" || blocks[1].String() != "data/a: waits on PDB data/kafka: 2 of 3 healthy" {
		t.Errorf("got %v", blocks)
	}
}

func TestFit(t *testing.T) {
	zone := func(name string) []labels.Selector { return modeltest.AnyOf("zone=" + name) }
	for _, tc := range []struct {
		name string
		node func(*model.Node)
		pod  func(*model.Pod)
		want string
	}{
		{name: "both fit"},
		{name: "cordoned", node: func(n *model.Node) { n.Unschedulable = true }, want: "data/one, data/two: will not fit on the other nodes: none is Ready"},
		{name: "selector", pod: func(p *model.Pod) { p.Placement = &model.Placement{AnyOf: zone("3")} }, want: "node selector"},
		{name: "taint", node: func(n *model.Node) { n.Taints = []model.Taint{{Key: "gpu", Effect: model.NoSchedule}} }, want: "taints"},
		{name: "soft taint", node: func(n *model.Node) { n.Taints = []model.Taint{{Key: "gpu", Effect: model.PreferNoSchedule}} }},
		{name: "volume zone", pod: func(p *model.Pod) { p.Rare = &model.RarePodFields{Claims: []string{"disk"}} }, want: "zone of its volume"},
		{name: "room for one", pod: func(p *model.Pod) { p.Requests.MilliCPU = 2000 }, want: "data/two: will not fit on the other nodes: none has room"},
		{name: "GPUs", pod: func(p *model.Pod) { p.Requests.GPUs = 1 }, want: "none has room"},
		{name: "pod limit", node: func(n *model.Node) { n.MaxPods = 6 }, want: "data/two: will not fit"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			node := func(name string) *model.Node {
				return &model.Node{
					Name: name, Labels: map[string]string{"zone": "1"}, Allocatable: model.Amounts{MilliCPU: 4000}, MaxPods: 30,
					Conditions: []model.Condition{{Type: "Ready", Status: "True"}},
				}
			}
			going, staying := node("a"), node("b")
			if tc.node != nil {
				tc.node(staying)
			}
			cluster := still{nodes: []*model.Node{going, staying}, loads: map[string]model.Load{"b": {Pods: 5, Requests: model.Amounts{MilliCPU: 1000}}}}
			report := &Report{nodes: []*model.Node{going}, judge: newJudge(newRules(Options{}), cluster), volumes: volumeIndex{"data/disk": {AnyOf: zone("3")}}}
			report.others = &elsewhere{cache: cluster}
			for _, name := range []string{"one", "two"} {
				report.all = append(report.all, new(report.judge.verdict(replica(name, tc.pod))))
			}
			var plan ops.Plan
			report.misfits = report.pack()
			report.warnOfFit(&plan)
			if tc.want == "" && len(plan.Warnings) > 0 || tc.want != "" && (len(plan.Warnings) != 1 || !strings.Contains(plan.Warnings[0].String(), tc.want)) {
				t.Errorf("got %v, want %q", plan.Warnings, tc.want)
			}
		})
	}
}

func TestWhenANodeCountsAsDead(t *testing.T) {
	now := time.Now()
	condition := func(kind, status string, age time.Duration) model.Condition {
		return model.Condition{Type: kind, Status: status, Since: now.Add(-age)}
	}
	for want, conditions := range map[string][]model.Condition{
		"":                            {condition("Ready", "Unknown", 299*time.Second), condition("ReadonlyFilesystem", "True", time.Hour)},
		"it has been NotReady for 5m": {condition("Ready", "Unknown", 5*time.Minute)},
		"it has been NotReady for 3h": nil,
	} {
		if got := whyDead(&model.Node{Created: now.Add(-3 * time.Hour), Conditions: conditions}, now); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestBadOptionsAndControls(t *testing.T) {
	for _, options := range []Options{{PodSelector: "a in b"}, {Timeout: -1}, {MaxDraining: -1}, {MaxVolumePods: -2}, {DetachTimeout: -1}} {
		if !slices.ContainsFunc(options.Bind(Use{}), func(o option.Option) bool { return o.Value.Replace(o.Value.Texts()...) != nil }) {
			t.Errorf("%+v was accepted", options)
		}
	}
	for control, valid := range map[ops.Control]bool{
		{Verb: ops.VerbPause}:                                     true,
		{Verb: ops.VerbApprove}:                                   false,
		{Verb: ops.VerbSkip, Target: "a"}:                         true,
		{Verb: ops.VerbSkip, Target: "b"}:                         false,
		{Verb: ops.VerbBypass, Target: "data/kafka-0"}:            true,
		{Verb: ops.VerbBypass, Target: "kafka-0"}:                 false,
		{Verb: ops.VerbSet, Target: "max-draining", Value: "3"}:   true,
		{Verb: ops.VerbSet, Target: "max-draining", Value: "0"}:   false,
		{Verb: ops.VerbSet, Target: "drain-timeout", Value: "1h"}: true,
		{Verb: ops.VerbSet, Target: "drain-timeout", Value: "1"}:  false,
		{Verb: ops.VerbSet, Target: "max-surge", Value: "1"}:      false,
	} {
		err := Accept(control, []model.MachineRef{{Name: "a"}})
		if control.Verb == ops.VerbSet && err == nil {
			err = errors.ErrUnsupported
			if value := new(Options).Bind(Use{}).Setting(control.Target); value != nil {
				err = value.Set(control.Value)
			}
		}
		if (err == nil) != valid {
			t.Errorf("%+v: got %v", control, err)
		}
	}
}

func TestAMisfitNamesTheCordonOnTheNodesThatWouldSuit(t *testing.T) {
	node := func(zone string) *model.Node {
		return &model.Node{Name: zone, Labels: map[string]string{"zone": zone}, Conditions: []model.Condition{{Type: "Ready", Status: "True"}}}
	}
	going, open, cordoned := node("a"), node("b"), node("c")
	cordoned.Unschedulable = true
	cluster, inC := still{nodes: []*model.Node{going, open, cordoned}}, modeltest.AnyOf("zone=c")
	report := &Report{nodes: []*model.Node{going}, judge: newJudge(newRules(Options{}), cluster), volumes: volumeIndex{"data/disk": {AnyOf: inC}}}
	report.all = []*PodVerdict{
		new(report.judge.verdict(replica("selector", func(p *model.Pod) { p.Placement = &model.Placement{AnyOf: inC} }))),
		new(report.judge.verdict(replica("volume", func(p *model.Pod) { p.Rare = &model.RarePodFields{Claims: []string{"disk"}} }))),
	}
	misfits := report.pack()
	if len(misfits) != 2 || slices.ContainsFunc(misfits, func(m misfit) bool { return !strings.Contains(m.why, "are cordoned or not Ready") }) {
		t.Errorf("got %v", misfits)
	}
}
