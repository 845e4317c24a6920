package remove

import (
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// CheckMinimum refuses to remove machines that the pool cannot spare.
func CheckMinimum(pool model.PoolRef, seen *nodepool.Observation, going []*model.Machine) error {
	staying := func(machines []*model.Machine) (count int) {
		for _, m := range machines {
			if m.InAzure() && !leaving(m) {
				count++
			}
		}
		return count
	}
	has, takes, least := staying(seen.Machines), staying(going), model.MinOf(pool, seen.State)
	if takes == 0 || has-takes >= least {
		return nil
	}
	remedy := "add machines first, or use fleettui replace"
	switch {
	case pool.Spec != nil && pool.Spec.Min == least:
		remedy += ", or lower min in the config"
	case seen.State.Agent != nil && seen.State.Agent.Autoscaled && seen.State.Agent.Min == least:
		remedy = "lower its autoscaler's minimum first, with az aks nodepool update --update-cluster-autoscaler"
	}
	return ops.Refuse("pool "+pool.String(), fmt.Sprintf("removing %d of its %s would take it below its minimum of %d", takes, model.Count(has, "machine"), least), remedy)
}

// keepMinimum is asked before each drain and each delete whether the pool can spare the machines.
func (r *Remover) keepMinimum(seen *nodepool.Observation, going []*model.Machine) error {
	if !r.KeepMinimum {
		return nil
	}
	if r.check != nil {
		if err := r.check(seen); err != nil {
			return err
		}
	}
	return CheckMinimum(r.pool, seen, going)
}

// spared returns the deletes that may go now. With AwaitMinimum, those that would take the pool below its minimum wait.
func (r *Remover) spared(seen *nodepool.Observation, due []*request) (spared []*request) {
	if !r.AwaitMinimum {
		return due
	}
	var going []*model.Machine
	for _, req := range due {
		if with := append(slices.Clip(going), find(seen, req.machine)); CheckMinimum(r.pool, seen, with) == nil {
			going, spared = with, append(spared, req)
		} else {
			r.showBusy([]*request{req}, fmt.Sprintf("it is at its minimum of %d", model.MinOf(r.pool, seen.State)))
		}
	}
	return spared
}
