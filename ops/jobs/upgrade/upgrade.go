// Package upgrade holds the upgrade and replace jobs. It settles each pool's
// goal and takes the pools through their stages. Package rollout replaces the
// machines, or package aksroll follows AKS as it does so.
package upgrade

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/aksroll"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

type spec struct {
	Parts   []part        `json:"parts"` // by stage, then by cluster
	Soak    time.Duration `json:"soak,omitempty"`
	Approve bool          `json:"approve,omitempty"`
	// Unknown lists what could not be read when the plan was made, and so is not known to be done.
	Unknown []unknown `json:"unknown,omitempty"`
}

// part is the work on one pool. Rollout and AKS exclude each other.
type part struct {
	Pool    model.PoolRef `json:"pool"`
	Stage   int           `json:"stage"`
	Goal    *goalChange   `json:"goal,omitempty"`
	Rollout *rollout.Spec `json:"rollout,omitempty"`
	AKS     *aksroll.Spec `json:"aks,omitempty"`
}

// unknown is a pool, or with no Pool a whole cluster, that could not be read.
type unknown struct {
	Cluster string `json:"cluster"`
	Pool    string `json:"pool,omitempty"` // cluster/pool
	Reason  string `json:"reason"`
}

func (s spec) countMachines() (count int) {
	for _, p := range s.Parts {
		count += len(p.machines())
	}
	return count
}

func (p part) machines() []model.MachineRef {
	switch {
	case p.AKS != nil:
		return p.AKS.Machines
	case p.Rollout != nil:
		return p.Rollout.Olds
	}
	return nil
}

// untouched names the machines that were in the pool at the plan, and that the job leaves as they are.
func (p part) untouched() []string {
	switch {
	case p.AKS != nil:
		return p.AKS.Others
	case p.Rollout != nil:
		return p.Rollout.Others
	}
	return nil
}

func accept(s spec, control ops.Control) error {
	switch {
	case control.Verb == ops.VerbApprove && s.Approve:
		return nil
	case control.Verb == ops.VerbApprove:
		return ops.Usagef("this job waits for no approval; --stages with --approve asks for one between stages")
	case control.Verb == ops.VerbBypass:
		return drain.Accept(control, nil)
	}
	var own []rollout.Spec
	for _, p := range s.Parts {
		if p.Rollout != nil {
			own = append(own, *p.Rollout)
		}
	}
	for _, p := range s.Parts {
		named := slices.ContainsFunc(p.machines(), func(ref model.MachineRef) bool { return ref.Name == control.Target })
		if p.AKS != nil && (control.Verb == ops.VerbPause || named || len(own) == 0) {
			return aksroll.Accept(*p.AKS, control)
		}
	}
	return rollout.Accept(control, own...)
}
