package drain

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

const (
	maxInFlight    = 32
	firstBackoff   = 100 * time.Millisecond
	longestBackoff = 10 * time.Second
	// probeEvery is how often an eviction is tried although the watched budget
	// says no, since only the API server's answer counts.
	probeEvery = 30 * time.Second
	// patience is how long a budget may hold a pod back before the user's attention is called.
	patience = time.Minute
	// maxReturns is how many successors of one workload are evicted when they come straight back.
	maxReturns = 2
)

// bypassFact binds each bypass control, by its place in the journal, to one pod's UID.
const bypassFact ops.Fact[string] = "bypass"

// answer is how an eviction was answered.
type answer struct {
	move *move
	err  error
}

// evictWhatCanGo sends an eviction for each waiting pod that nothing holds back.
func (n *nodeDrain) evictWhatCanGo(ctx context.Context, judge *judge, now time.Time) error {
	slots := n.rules.MaxVolumePods
	for _, m := range n.moves {
		if m.serial && (m.asking || m.stage != stageWaiting && m.stage != stageGone) {
			slots--
		}
	}
	bypasses := n.job.Controls(ops.VerbBypass)
	clear(n.spent)
	for _, m := range n.moves {
		if m.stage != stageWaiting || m.asking {
			continue
		}
		verdict := judge.verdict(m.pod)
		bypasser, err := n.bypassedBy(m.pod, bypasses)
		if err != nil {
			return err
		}
		if bypasser != "" {
			verdict = PodVerdict{Pod: m.pod, Verdict: Evict, Reason: "bypass confirmed by " + bypasser}
		}
		if !n.due(m, verdict, now) {
			continue
		}
		if n.Gentle && n.dead == "" && bypasser == "" && len(verdict.budgets) == 0 && n.waitsForPeers(judge, m, now) {
			continue
		}
		if m.serial && slots <= 0 && n.dead == "" && bypasser == "" {
			if m.detail == "" {
				m.detail = "waits its turn among the pods with disks"
			}
			continue
		}
		if n.send(ctx, m, verdict, bypasser != "") && m.serial {
			slots--
		}
	}
	return nil
}

// due says whether to ask for the eviction now, and notes what the pod waits on.
func (n *nodeDrain) due(m *move, verdict PodVerdict, now time.Time) bool {
	m.detail, m.budget, m.until, m.blocked = "", "", time.Time{}, false
	switch {
	case verdict.Verdict == NeedsConsent:
		m.detail, m.blocked = fmt.Sprintf("needs consent that the plan did not have (%s); bypass this pod, or start again and %s", verdict.Reason, verdict.Remedy), true
		return false
	case m.bounced:
		m.detail, m.blocked = "its workload tolerates the cordon and keeps landing back here; narrow its tolerations", true
		return false
	case verdict.Verdict == Blocked:
		m.detail, m.budget, m.blocked = verdict.Reason, verdict.block.Budget, verdict.block.Lasting || now.Sub(m.since) >= patience
		m.refusal, m.backoff, m.retryAt = nil, 0, time.Time{} // the budget's next change is the cue
		return n.clock.elapsed-n.asked[verdict.budgets[0].Ref()] >= probeEvery
	case m.refusal != nil:
		m.detail, m.until = "refused: "+m.refusal.Error(), m.retryAt
		m.blocked = m.refusal.Class == model.FaultDenied || m.refusal.Class == model.FaultForbidden || now.Sub(m.since) >= patience
	}
	return !now.Before(m.retryAt)
}

// waitsForPeers holds a pod back while too many of its workload's replicas are down.
func (n *nodeDrain) waitsForPeers(judge *judge, m *move, now time.Time) bool {
	at := slices.IndexFunc(n.result.Displaced, func(w Workload) bool { return w.owns(m.pod) })
	if at < 0 || !m.pod.Ready {
		return false
	}
	workload := n.result.Displaced[at]
	ready, coming := workload.countReady(judge.podsIn(workload.Namespace), func(pod *model.Pod) bool {
		peer := n.byUID[pod.UID]
		return peer != nil && (peer.asking || peer.stage != stageWaiting)
	})
	if len(coming) > 0 || m.lastActive.IsZero() {
		m.lastActive = now
	}
	if workload.Ready-ready < max(1, workload.Ready/4) || now.Sub(m.lastActive) >= shrunkAfter {
		return false
	}
	m.detail, m.blocked = "has no PDB, so it waits for its peers: "+workload.describe(ready, coming), now.Sub(m.since) >= 5*patience
	return true
}

// bypassedBy names who confirmed that this very pod may be deleted. A confirmation
// never passes to a later pod of the same name.
func (n *nodeDrain) bypassedBy(pod *model.Pod, bypasses []ops.Control) (string, error) {
	for i, control := range slices.Backward(bypasses) {
		if control.Target != pod.Ref() || pod.Created.After(control.Time) {
			continue
		}
		if uid, bound := bypassFact.Get(n.job, strconv.Itoa(i)); !bound || uid == pod.UID {
			return control.Operator + " at " + control.Time.Format(time.RFC3339), bypassFact.Set(n.job, strconv.Itoa(i), pod.UID)
		}
	}
	return "", nil
}

// send starts an eviction, unless too many are in flight, or one under the same budget is or was sent in this pass.
func (n *nodeDrain) send(ctx context.Context, m *move, verdict PodVerdict, bypass bool) bool {
	budget := ""
	if len(verdict.budgets) > 0 {
		budget = verdict.budgets[0].Ref()
	}
	if n.inFlight >= maxInFlight || n.spent[budget] {
		return false
	}
	if _, taken := n.asking.LoadOrStore(budget, true); taken && budget != "" {
		return false
	}
	m.asking, n.asked[budget], n.spent[budget] = true, n.clock.elapsed, budget != ""
	n.inFlight++
	intent, remove, pod := ops.Intent{Action: ActionEvict, Target: m.name}, n.cluster.Evict, m.pod
	if bypass || n.rules.DisableEviction {
		intent.Action, remove = ActionDeletePod, n.cluster.DeletePod
	}
	m.deleting = intent.Action == ActionDeletePod
	if intent.Action == ActionDeletePod || len(verdict.losses) > 0 {
		intent.Detail = "(" + verdict.Reason + ")"
	}
	n.sending.Go(func() {
		err := ops.Safely(func() error {
			_, err := n.job.Do(ctx, intent, ops.Plain(func(ctx context.Context) error { return remove(ctx, pod, n.rules.grace()) }))
			return err
		})()
		n.asking.Delete(budget)
		n.answers <- answer{m, err}
	})
	return true
}

// take applies an answer. Every refusal is tried again, since whoever refused may relent.
func (n *nodeDrain) take(a answer) error {
	m, fault, now := a.move, model.FaultOf(a.err), time.Now()
	m.asking = false
	n.inFlight--
	if a.err == nil {
		next, count := stageEvicted, &n.result.Evicted
		if m.deleting {
			next, count = stageDeleted, &n.result.Deleted
		}
		*count++
		if m.stage == stageWaiting {
			m.enter(next, now)
		}
		return nil
	}
	if fault == nil || fault.Class == model.FaultReadOnly {
		return fmt.Errorf("evicting %s: %w", m.name, a.err)
	}
	if fault.Class == model.FaultNotFound {
		n.vanished[m.pod.UID] = true
		delete(n.unseen, m.pod.UID)
	}
	m.refusal, m.backoff = fault, min(max(2*m.backoff, firstBackoff), longestBackoff)
	m.retryAt = now.Add(m.backoff)
	if fault.Class != model.FaultBudget {
		m.retryAt = now.Add(max(m.backoff, fault.RetryAfter))
	}
	return nil
}
