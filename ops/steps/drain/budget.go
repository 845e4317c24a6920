package drain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Block is a budget's refusal to let a pod go.
type Block struct {
	Pod    string // namespace/name
	Budget string // likewise; several, comma-separated, when they overlap
	Reason string
	Remedy string
	// Lasting tells a block that only a person can end from one that waits on a workload.
	Lasting bool
}

func (b Block) String() string { return b.Pod + ": " + b.Reason }

// Blocks lists the pods of a node whose eviction a budget refuses now, lasting blocks first.
func Blocks(cache ops.Cache, node string) []Block {
	judge := newJudge(newRules(Options{}), cache)
	var lasting, waiting []Block
	for _, pod := range sortedByRef(cache.CachedPodsOn(node)) {
		switch block := judge.verdict(pod).block; {
		case block == nil:
		case block.Lasting:
			lasting = append(lasting, *block)
		default:
			waiting = append(waiting, *block)
		}
	}
	return append(lasting, waiting...)
}

// budgetsOver lists the budgets that an eviction must pass. The API server asks
// none about a pod that is not running.
func (j *judge) budgetsOver(pod *model.Pod) []*model.PDB {
	if pod.Finished() || pod.Phase == "Pending" {
		return nil
	}
	var over []*model.PDB
	for _, budget := range memo(j.budgets, pod.Namespace, j.budgetsIn) {
		if budget.Covers(pod) {
			over = append(over, budget)
		}
	}
	slices.SortFunc(over, func(a, b *model.PDB) int { return strings.Compare(a.Name, b.Name) })
	return over
}

// block makes the API server's checks in the API server's order.
func (j *judge) block(pod *model.Pod, budgets []*model.PDB) *Block {
	if len(budgets) == 0 {
		return nil
	}
	if len(budgets) > 1 {
		return overlap(pod, budgets)
	}
	budget := budgets[0]
	block := &Block{Pod: pod.Ref(), Budget: budget.Ref()}
	switch {
	case !pod.Ready && (budget.AlwaysAllow || budget.Desired > 0 && budget.Healthy >= budget.Desired):
		return nil
	case budget.Stale && budget.Failure == "":
		block.Reason = fmt.Sprintf("waits on PDB %s: the disruption controller has not seen its latest change", budget.Ref())
		block.Remedy = "if it lasts, check kube-controller-manager"
	case budget.Allowed > 0 && !budget.Stale:
		return nil
	case budget.Failure != "":
		block.never("its status cannot be computed: "+model.Clean(budget.Failure), "give it a whole number as minAvailable, or select only pods whose controller can be scaled")
	case budget.MinAvailable == "" && budget.MaxUnavailable == "":
		block.neverUnaided(budget, "it sets neither minAvailable nor maxUnavailable", "set one of them")
	case budget.Expected == 0 && pod.Owner == nil && !wholeMinimum(budget):
		block.neverUnaided(budget, limitOf(budget)+" counts only pods that a controller scales", "give it a whole number as minAvailable")
	case budget.Expected > 0 && budget.Desired >= j.mostHealthy(budget):
		remedy := "add a replica or relax the PDB"
		if budget.MaxUnavailable != "" || !wholeMinimum(budget) {
			remedy = "relax the PDB"
		}
		why := fmt.Sprintf("%s needs %d healthy of %s", limitOf(budget), budget.Desired, model.Count(j.mostHealthy(budget), "pod"))
		if standby := j.standbyOf(pod, budget); standby != "" {
			block.Reason = fmt.Sprintf("PDB %s waits for its operator to move the primary to a replica, such as %s: %s", block.Budget, standby, why)
			block.Remedy = "if no operator does so once the node is cordoned, switch over by hand"
		} else {
			block.neverUnaided(budget, why, remedy)
		}
	default:
		block.Reason = fmt.Sprintf("waits on PDB %s: %s", budget.Ref(), memo(j.health, budget, j.describeHealth))
		block.Remedy = "bring the workload's other pods back to Ready"
		if !pod.Ready {
			block.Remedy = "mend the workload, or set the PDB's unhealthyPodEvictionPolicy to AlwaysAllow"
		}
	}
	return block
}

func (b *Block) never(why, remedy string) {
	b.Lasting, b.Reason, b.Remedy = true, fmt.Sprintf("PDB %s can never pass: %s", b.Budget, why), remedy
}

// neverUnaided is never, unless an operator owns the budget. Operators keep such a budget on purpose,
// and move the primary, or relax the budget, once they see the cordon.
func (b *Block) neverUnaided(budget *model.PDB, why, remedy string) {
	if budget.Operator == nil {
		b.never(why, remedy)
		return
	}
	owner := model.Clean(budget.Operator.Kind + " " + budget.Operator.Name)
	b.Reason = fmt.Sprintf("PDB %s waits for its operator (%s) to act on the cordon: %s", b.Budget, owner, why)
	b.Remedy = "if it lasts, check the operator's log, and that " + owner + " has a replica to switch to"
}

// standbyOf names a replica that could take a primary's role, and so its place under a budget with no owner.
// Some operators, such as Zalando's for Postgres, put no owner reference on their budgets.
func (j *judge) standbyOf(pod *model.Pod, budget *model.PDB) (name string) {
	if budget.Operator != nil || !wholeMinimum(budget) || !budget.SelectsPrimary() || pod.Owner == nil || pod.Owner.Kind == "Job" {
		return ""
	}
	for _, other := range j.podsIn(pod.Namespace) {
		sibling := other.Owner != nil && other.Owner.UID == pod.Owner.UID && !other.Finished() && !other.Terminating()
		if sibling && !budget.Covers(other) && (name == "" || other.Name < name) {
			name = other.Name
		}
	}
	return name
}

// mostHealthy is how many pods the budget would count as healthy once every workload has recovered.
func (j *judge) mostHealthy(budget *model.PDB) int {
	return memo(j.best, budget, func(budget *model.PDB) int {
		pods, most := j.podsIn(budget.Namespace), budget.Expected
		if wholeMinimum(budget) {
			// The controller expects every pod that is selected, even one that has ended for good.
			for _, pod := range pods {
				if endedForGood(pod) && budget.Covers(pod) {
					most--
				}
			}
			return max(most, budget.Healthy)
		}
		// It expects every replica of the selected pods' controllers, selected or not, and no pod without one.
		owners := map[string]bool{}
		for _, pod := range pods {
			switch {
			case !budget.Covers(pod):
			case pod.Owner != nil:
				owners[pod.Owner.UID] = true
			case !endedForGood(pod):
				most++
			}
		}
		for _, pod := range pods {
			if pod.Owner != nil && owners[pod.Owner.UID] && !pod.Terminating() && !endedForGood(pod) && !budget.Covers(pod) {
				most--
			}
		}
		return max(most, budget.Healthy)
	})
}

// endedForGood reports whether no pod will take this one's place. A ReplicaSet starts a
// successor at once beside a finished pod, and so does a Job, unless it is backing off from a failure.
func endedForGood(pod *model.Pod) bool {
	if pod.Owner == nil {
		return pod.Finished() || pod.Terminating()
	}
	return pod.Finished() && !pod.Terminating() && (pod.Owner.Kind == "ReplicaSet" || pod.Owner.Kind == "Job" && pod.Phase == "Succeeded")
}

func overlap(pod *model.Pod, budgets []*model.PDB) *Block {
	var names []string
	for _, budget := range budgets {
		names = append(names, budget.Ref())
	}
	return &Block{
		Pod: pod.Ref(), Budget: strings.Join(names, ", "), Lasting: true,
		Reason: fmt.Sprintf("configuration error: PDBs %s overlap, and Kubernetes evicts no pod that has more than one", strings.Join(names, " and ")),
		Remedy: "change their selectors so that one PDB covers each pod",
	}
}

func wholeMinimum(budget *model.PDB) bool {
	return budget.MinAvailable != "" && !strings.HasSuffix(budget.MinAvailable, "%")
}

func limitOf(budget *model.PDB) string {
	if budget.MaxUnavailable != "" {
		return "maxUnavailable " + budget.MaxUnavailable
	}
	return "minAvailable " + budget.MinAvailable
}

// describeHealth gives the count and the pods at fault, as in "2 of 3 healthy (kafka-1 Pending)".
func (j *judge) describeHealth(budget *model.PDB) string {
	var unhealthy []string
	for _, pod := range j.podsIn(budget.Namespace) {
		if (!pod.Ready || pod.Terminating()) && !pod.Finished() && budget.Covers(pod) {
			unhealthy = append(unhealthy, pod.Name+" "+ailment(pod))
		}
	}
	text := fmt.Sprintf("%d of %d healthy", budget.Healthy, budget.Expected)
	if len(unhealthy) == 0 {
		return text
	}
	slices.Sort(unhealthy)
	return text + " (" + Some(unhealthy) + ")"
}

func ailment(pod *model.Pod) string {
	switch {
	case pod.Terminating():
		return "Terminating"
	case pod.Phase == "Running":
		return "not Ready"
	}
	return model.Clean(pod.Phase)
}

// blockUnreplaced marks the pods that a budget lets go today but will not once
// others have gone before them, because nothing recreates those.
func (j *judge) blockUnreplaced(verdicts []*PodVerdict) {
	spent := map[*model.PDB]int{}
	for _, v := range verdicts {
		if v.Verdict != Evict || v.Pod.Owner != nil || !v.Pod.Ready || len(v.budgets) != 1 || !wholeMinimum(v.budgets[0]) {
			continue
		}
		budget := v.budgets[0]
		if spent[budget]++; spent[budget] > j.mostHealthy(budget)-budget.Desired {
			v.block = &Block{Pod: v.Pod.Ref(), Budget: budget.Ref()}
			v.block.neverUnaided(budget, limitOf(budget)+" would be broken, since nothing recreates the pods that go first", "start pods elsewhere that it selects, or relax the PDB")
			v.Verdict, v.Reason, v.Remedy = Blocked, v.block.Reason, v.block.Remedy
		}
	}
}
