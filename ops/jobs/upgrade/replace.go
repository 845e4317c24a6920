package upgrade

import (
	"context"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

func planReplace(ctx context.Context, env *ops.Env, request ReplaceRequest, plan *ops.Plan) (spec, error) {
	if err := request.Rollout.Check(); err != nil {
		return spec{}, err
	}
	picks, err := nodepool.PickMachines(env, request.Machines)
	if err != nil {
		return spec{}, err
	}
	drain.Title(plan, picks)
	plan.UsesAzure = true
	var drafts []*draft
	for _, pick := range picks {
		d := &draft{pool: pick.Pool, part: partSpec{Pool: pick.Pool.PoolRef}}
		if err := d.replace(ctx, env, request, pick.Machines); err != nil && !d.plan.BlockOn(err) {
			return spec{}, err
		}
		drafts = append(drafts, d)
	}
	s := spec{Parts: merge(plan, drafts)}
	if machines := s.countMachines(); machines > 0 {
		plan.Summary = fmt.Sprintf("Replace %s.", model.Count(machines, "machine"))
	}
	return s, nil
}

func (d *draft) replace(ctx context.Context, env *ops.Env, request ReplaceRequest, chosen []*model.Machine) error {
	if err := env.CheckPool(d.pool.PoolRef, ReplaceRequest{}.Kind()); err != nil {
		return err
	}
	survey, err := nodepool.Inspect(ctx, env, d.pool.PoolRef, d.pool.Goal)
	if err != nil {
		return err
	}
	var picked []*model.Machine
	for _, machine := range chosen {
		if now := survey.Seen.Find(machine.Ref()); now != nil && now.Phase != model.PhaseDeleting {
			picked = append(picked, now)
		} else if err := survey.Seen.CheckGone(machine); err != nil {
			return err
		} else {
			d.plan.Left = append(d.plan.Left, ops.Target{Name: machine.Name, ID: string(machine.ID), Action: "leave", Details: []string{"it is gone, or being deleted"}})
		}
	}
	if len(picked) == 0 {
		return nil
	}
	if d.pool.Kind.Has(model.GrowsByCount) && slices.ContainsFunc(d.pool.Machines, func(m *model.Machine) bool { return len(m.Drift) > 0 }) {
		d.plan.Notef("New machines of %s get the image that the pool has now; `fleettui upgrade` moves it to the latest.", d.pool)
	}
	return d.roll(ctx, rollout.Request{Survey: survey, Rollout: request.Rollout, Drain: request.Drain, Pick: func(machine *model.Machine) string {
		if !slices.Contains(picked, machine) {
			return ""
		}
		return "chosen; it is " + string(machine.Phase)
	}})
}
