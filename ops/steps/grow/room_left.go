package grow

import (
	"context"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Allowance is what one machine of a choice takes of a quota or a subnet, and what the plan found free there.
type Allowance struct {
	What string `json:"what"` // the same for choices that share it
	Free int    `json:"free"`
	Each int    `json:"each"`
	// Subnet marks addresses, as against vCPUs.
	Subnet bool `json:"subnet,omitempty"`
}

// usage is how much the job's own machines take of each quota and subnet, by Allowance.What.
type usage map[string]int

func (u usage) add(choice Choice) {
	for _, allowance := range choice.Allowances {
		u[allowance.What] += allowance.Each
	}
}

// lack says why one more machine of the choice does not fit, or is nil.
func (u usage) lack(choice Choice) *model.Fault {
	for _, a := range choice.Allowances {
		if u[a.What]+a.Each <= a.Free {
			continue
		}
		fault := &model.Fault{Class: model.FaultQuota, Code: "QuotaExceeded", Message: fmt.Sprintf(
			"no room for another %s in the %s: %d were free, and this job has taken %d", choice.Size, a.What, a.Free, u[a.What])}
		if a.Subnet {
			fault.Class, fault.Code = model.FaultSubnetFull, "SubnetIsFull"
		}
		return fault
	}
	return nil
}

// used counts the machines that the job has asked for and Azure may hold, failed ones too until they are removed.
// A rollout frees room as it goes, so it leaves the counting to Azure.
func (p *Provisioner) used() usage {
	used := usage{}
	for _, slot := range p.slots {
		if slot.Stage.reached(Requested) || slot.Stage == Cleaning {
			used.add(p.spec.choiceOf(slot.Offering))
		}
	}
	return used
}

// ReadRoom reads quota and subnets again for a job that is resumed. Usage may trail the job's own machines, so
// room only grows if mayGrow says that the user may have made some. What cannot be read stays as the plan found it.
func (p *Provisioner) ReadRoom(ctx context.Context, mayGrow bool) {
	if !p.supplier.picksOffering() || !slices.ContainsFunc(p.slots, func(s *Slot) bool { return s.Stage == Wanted }) {
		return
	}
	now := p.spec
	now.Choices = slices.Clone(now.Choices)
	if _, err := now.Fit(ctx, p.job.Env, new(ops.Plan), 0); err != nil {
		return
	}
	used := p.used()
	for i, choice := range now.Choices {
		planned := p.spec.Choices[i].Allowances
		for j, a := range choice.Allowances {
			choice.Allowances[j].Free = a.Free + used[a.What]
			if at := slices.IndexFunc(planned, func(old Allowance) bool { return old.What == a.What }); at >= 0 && !mayGrow {
				choice.Allowances[j].Free = min(choice.Allowances[j].Free, planned[at].Free)
			}
		}
		for _, old := range planned {
			if !slices.ContainsFunc(choice.Allowances, func(a Allowance) bool { return a.What == old.What }) {
				now.Choices[i].Allowances = append(now.Choices[i].Allowances, old)
			}
		}
	}
	p.spec.Choices = now.Choices
}
