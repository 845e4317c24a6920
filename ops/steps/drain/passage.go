package drain

import (
	"cmp"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Passage is how a budget would treat a drain now.
type Passage struct {
	// Block is the worst refusal that a drain would meet, or nil if it could evict any one of the pods.
	Block *Block
	Pods  []CoveredPod
}

// CoveredPod is an unfinished pod that a budget selects.
type CoveredPod struct {
	Pod *model.Pod
	// Ailment says why the budget does not count it as healthy, or is "".
	Ailment string
	Block   *Block
}

// Passages judges each budget's pods as a drain of their nodes would.
func Passages(cache ops.Cache, budgets []*model.PDB) []Passage {
	judge := newJudge(newRules(Options{}), cache)
	return model.Map(budgets, func(budget *model.PDB) (p Passage) {
		var lasting, waiting *Block
		for _, pod := range judge.podsIn(budget.Namespace) {
			if pod.Finished() || !budget.Covers(pod) {
				continue
			}
			covered := CoveredPod{Pod: pod, Block: judge.verdict(pod).block}
			if !pod.Ready || pod.Terminating() {
				covered.Ailment = ailment(pod)
			}
			if covered.Block != nil && covered.Block.Lasting {
				lasting = cmp.Or(lasting, covered.Block)
			}
			waiting, p.Pods = cmp.Or(waiting, covered.Block), append(p.Pods, covered)
		}
		p.Block = cmp.Or(lasting, waiting)
		return p
	})
}
