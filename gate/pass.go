package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

// passLife is how long a Pass holds without a second look.
const passLife = time.Second

// Pass is the gate's answer that machines may be destroyed. The zero Pass has none.
type Pass struct {
	cluster Cluster
	request Request
	checked time.Time
}

// Pool is the machines' pool, or zero for VMs in none.
func (p Pass) Pool() model.PoolRef { return p.request.Pool }

// Machines lists those that may be deleted.
func (p Pass) Machines() []*model.Machine {
	if p.request.Action != "" {
		return nil
	}
	return slices.Clone(p.request.Machines)
}

// Action is what may be done to a machine that stays. The machine is nil unless exactly one passed, for an action.
func (p Pass) Action() (model.VMAction, *model.Machine) {
	if p.request.Action == "" || len(p.request.Machines) != 1 {
		return "", nil
	}
	return p.request.Action, p.request.Machines[0]
}

// Confirm checks the machines again if the Pass has grown old, or the write has waited for the journal.
// A driver calls it last of all,
// after any wait for a login or a rate limit. Its fault is a conflict, since nothing was sent.
func (p Pass) Confirm(ctx context.Context) error {
	// The wall clock, unlike the monotonic one, runs on while a laptop sleeps.
	if len(p.request.Machines) == 0 || time.Since(p.checked.Round(0)) < passLife && !model.Delayed(ctx) {
		return nil
	}
	_, holds, err := Check(ctx, p.cluster, p.request)
	for _, hold := range holds {
		err = hold
	}
	if err != nil {
		return notSent(cmp.Or(string(p.request.Action), "delete"), err)
	}
	return nil
}

func notSent(action string, cause error) error {
	return &model.Fault{Class: model.FaultConflict, Message: fmt.Sprintf("the %s waited its turn, and was then not sent: %v", action, cause)}
}
