// Package upgrade holds the upgrade and replace jobs. It settles each pool's
// goal and takes the pools through their stages. Package rollout replaces the
// machines, or package aksroll follows AKS as it does so. The upgrade of a
// whole cluster puts the hops of package controlplane among its pools.
package upgrade

import (
	"cmp"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

type spec struct {
	Parts   []partSpec    `json:"parts"` // by stage, then by cluster
	Soak    time.Duration `json:"soak,omitempty"`
	Approve bool          `json:"approve,omitempty"`
	// Version is the target of an upgrade of whole clusters, and "" in a job on pools.
	Version string `json:"version,omitempty"`
	// Unknown lists what could not be read when the plan was made, and so is not known to be done.
	Unknown []unknown `json:"unknown,omitempty"`
}

// unknown is a pool, or with no Pool a whole cluster, that could not be read.
type unknown struct {
	Cluster string `json:"cluster"`
	Pool    string `json:"pool,omitempty"` // cluster/pool
	Reason  string `json:"reason"`
}

func (s spec) countMachines() (count int) {
	for _, p := range s.Parts {
		count += len(p.part().machines())
	}
	return count
}

func accept(s spec, control ops.Control) error {
	switch {
	case control.Verb == ops.VerbApprove && s.Approve:
		return nil
	case control.Verb == ops.VerbApprove:
		return ops.Usagef("this job waits for no approval; --stages with --approve asks for one between stages")
	case control.Verb == ops.VerbBypass:
		return drain.Accept(control, nil)
	case control.Verb == ops.VerbPause && len(s.Parts) > 1:
		return nil // AKS finishes the pools that it is rolling, and no other starts
	}
	// A part that has the named machine must take its control.
	// Otherwise one part is enough, and a mistake in the control says more than a part's refusal.
	var taken bool
	var mistake, refusal error
	for _, stored := range s.Parts {
		p := stored.part()
		named := slices.ContainsFunc(p.machines(), func(ref model.MachineRef) bool { return ref.Name == control.Target })
		switch err := p.accept(control); {
		case err == nil:
			taken = true
		case named:
			return err
		case ops.IsRefusal(err):
			refusal = cmp.Or(refusal, err)
		default:
			mistake = cmp.Or(mistake, err)
		}
	}
	if taken {
		return nil
	}
	return cmp.Or(mistake, refusal)
}

func checkBounds(s spec, sets []ops.Control) error {
	for _, p := range s.Parts {
		if p.Turn != nil {
			p = p.Turn.Planned
		}
		if p.Rollout != nil {
			if err := p.Rollout.CheckBounds(sets); err != nil {
				return err
			}
		}
	}
	return nil
}
