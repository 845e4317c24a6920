package nodepool

import (
	"context"
	"fmt"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// AzureProtections words what Azure has been told about keeping each of the machines:
// scale set instance protection, and management locks. Locks that cannot be read get a note in the plan.
func (s *Survey) AzureProtections(ctx context.Context, plan *ops.Plan, machines []*model.Machine) map[*model.Machine][]string {
	s.WarnOfHiddenVMs(plan)
	reasons := map[*model.Machine][]string{}
	for _, machine := range machines {
		vm := machine.VM
		if vm == nil {
			continue
		}
		if vm.Protection != "" {
			reasons[machine] = append(reasons[machine], "its VM has the instance protection "+vm.Protection)
		}
		for _, lock := range s.locksOf(ctx, plan, model.GroupID(vm.ID.Subscription(), vm.ID.Group())) {
			if vm.ID.Within(lock.Scope) {
				reasons[machine] = append(reasons[machine], fmt.Sprintf("its VM is under the %s lock %s", lock.Level, lock.Name))
			}
		}
	}
	return reasons
}

// WarnOfAzureProtections warns of the machines that Azure has been told to keep.
func (s *Survey) WarnOfAzureProtections(ctx context.Context, plan *ops.Plan, machines []*model.Machine) {
	reasons := s.AzureProtections(ctx, plan, machines)
	var protected ops.Findings
	for _, machine := range machines {
		for _, reason := range reasons[machine] {
			protected.Add(machine.Name, reason, "ask whoever set it; a lock makes Azure refuse the delete, and instance protection does not")
		}
	}
	protected.Report(plan.Warn, 3)
}

func (s *Survey) locksOf(ctx context.Context, plan *ops.Plan, group model.ID) []model.Lock {
	locks, read := s.locks[group.Key()]
	if read {
		return locks
	}
	locks, err := ops.RetryBriefly(ctx, func(ctx context.Context) ([]model.Lock, error) { return s.Env.Cloud.Locks(ctx, group) })
	if err != nil {
		plan.Notef("The management locks of resource group %s could not be read: %v", group.Group(), err)
	}
	if s.locks == nil {
		s.locks = map[model.ID][]model.Lock{}
	}
	s.locks[group.Key()] = locks
	return locks
}
