package rollout

import "context"

// addCost shows a change where the new machines differ from the old in size or number. The surge does not last, and is left out.
// An owner that makes the new machines also decides what they are, so then nothing can be said.
func (p *planner) addCost(context.Context) error {
	if p.spec.Order != nil {
		p.plan.AddCost(p.Bill(), p.Bill(p.olds...).Plus(p.spec.Order.Bill(p.lacking(), p.OS())))
	}
	return nil
}
