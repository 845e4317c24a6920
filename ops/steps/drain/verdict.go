package drain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Verdict is what a drain does about a pod.
type Verdict string

// The verdicts.
const (
	Evict        Verdict = "evicted"
	Leave        Verdict = "left"
	NeedsConsent Verdict = "needs consent"
	Blocked      Verdict = "blocked"
)

// PodVerdict is a verdict with its grounds. Its text is safe for a terminal.
type PodVerdict struct {
	Pod     *model.Pod
	Verdict Verdict
	Reason  string
	Remedy  string

	deletes bool // with no eviction
	losses  []*loss
	budgets []*model.PDB // those that the API server consults
	block   *Block
}

func (v PodVerdict) String() string {
	word := string(v.Verdict)
	if v.Verdict == Evict && v.deletes {
		word = string(stageDeleted)
	}
	if v.Reason == "" {
		return fmt.Sprintf("%s: %s", v.Pod.Ref(), word)
	}
	return fmt.Sprintf("%s: %s (%s)", v.Pod.Ref(), word, v.Reason)
}

// loss is something that goes for good with a pod, and so takes a flag of its own.
type loss struct {
	flag, what string
	ofMany     string // what, after a count of pods
	// unconsented is the gate's test. With the zero Consent it tells whether the pod has this to lose.
	unconsented func(gate.Consent, *model.Pod) bool
}

var (
	lossOfData = &loss{"--delete-emptydir-data", "emptyDir data is lost", "will lose their emptyDir data", gate.Consent.LosesEmptyDir}
	lossOfPod  = &loss{"--force", "no controller, so nothing recreates it", "have no controller, so nothing recreates them", gate.Consent.LosesBarePod}
	allLosses  = []*loss{lossOfData, lossOfPod}
)

// judge gives verdicts on one state of a cluster. It reads each namespace once.
type judge struct {
	rules     rules
	cache     ops.Cache
	budgetsIn func(namespace string) []*model.PDB
	readPods  func(namespace string) []*model.Pod
	budgets   map[string][]*model.PDB
	pods      map[string][]*model.Pod
	health    map[*model.PDB]string
	best      map[*model.PDB]int
}

func newJudge(r rules, cache ops.Cache) *judge {
	return &judge{
		rules: r, cache: cache, budgetsIn: cache.CachedBudgets, readPods: cache.CachedPodsIn,
		budgets: map[string][]*model.PDB{}, pods: map[string][]*model.Pod{}, health: map[*model.PDB]string{}, best: map[*model.PDB]int{},
	}
}

// memo finds the value for a key once.
func memo[K comparable, V any](known map[K]V, key K, find func(K) V) V {
	value, ok := known[key]
	if !ok {
		value = find(key)
		known[key] = value
	}
	return value
}

func (j *judge) podsIn(namespace string) []*model.Pod {
	return memo(j.pods, namespace, j.readPods)
}

func (j *judge) verdict(pod *model.Pod) PodVerdict {
	if why := j.rules.consent.WhyLeft(pod); why != "" {
		return PodVerdict{Pod: pod, Verdict: Leave, Reason: model.Clean(why)}
	}
	if pod.Terminating() {
		reason := "already terminating"
		if held := pod.HeldBy(time.Now()); len(held) > 0 {
			reason += ", " + heldBy(held)
		} else if !pod.Finished() {
			reason += ", still stopping"
		}
		return PodVerdict{Pod: pod, Verdict: Evict, Reason: reason}
	}
	v := PodVerdict{Pod: pod, Verdict: Evict, deletes: j.rules.DisableEviction}
	if !j.rules.DisableEviction {
		v.budgets = j.budgetsOver(pod)
		v.block = j.block(pod, v.budgets)
	}
	var notes, lost, flags []string
	for _, loss := range allLosses {
		if loss.unconsented(gate.Consent{}, pod) {
			v.losses, notes = append(v.losses, loss), append(notes, loss.what)
		}
		if loss.unconsented(j.rules.consent, pod) {
			lost, flags = append(lost, loss.what), append(flags, loss.flag)
		}
	}
	switch {
	case len(flags) > 0:
		v.Verdict, notes, v.Remedy = NeedsConsent, lost, "pass "+strings.Join(flags, " and ")
	case v.block != nil:
		v.Verdict, notes, v.Remedy = Blocked, []string{v.block.Reason}, v.block.Remedy
	case pod.Finished():
		notes = append(notes, "it has finished")
	case j.rules.DisableEviction:
		notes = append(notes, "deleted without regard for PDBs")
	case len(v.budgets) == 1:
		notes = append(notes, "as PDB "+v.budgets[0].Ref()+" allows")
	}
	v.Reason, v.Remedy = model.Clean(strings.Join(notes, "; ")), model.Clean(v.Remedy)
	return v
}

func heldBy(finalizers []string) string {
	return model.Clean("held by finalizer " + strings.Join(finalizers, ", "))
}

// mostNames is how many names a message lists.
const mostNames = 5

// Some lists the first few of the names, and counts the rest.
func Some(names []string) string { return model.List(names, mostNames) }

func sortedByRef(pods []*model.Pod) []*model.Pod {
	return slices.SortedFunc(slices.Values(pods), func(a, b *model.Pod) int { return strings.Compare(a.Ref(), b.Ref()) })
}
