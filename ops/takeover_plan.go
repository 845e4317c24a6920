package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/mirror"
)

// PlanRelay is Plan for a TakeOver that needs no read of the fleet, since the job has a runner, has ended, or is
// out of reach. The plan is nil if the job would have to be taken over.
func (e *Engine) PlanRelay(ctx context.Context, request TakeOver) (*Plan, error) {
	plan, settled, err := e.planRelay(ctx, request)
	if !settled {
		return nil, err
	}
	return plan, err
}

func (e *Engine) planRelay(ctx context.Context, request TakeOver) (plan *Plan, settled bool, err error) {
	job, err := e.reread(ctx, request.ID)
	if err == nil && job.status.Owned && job.holder.Name == "" { // only leaseGrace speaks for its runner
		if err = Sleep(ctx, leaseGrace); err == nil {
			job, err = e.reread(ctx, request.ID)
		}
	}
	if err != nil {
		return nil, false, err
	}
	status := job.status
	plan = &Plan{
		Kind: status.Kind, Title: fmt.Sprintf("%s job %s", request.Verb, status.ID), Command: request.Draft().Args(), Targets: []Target{},
		takeOver: &takeOver{TakeOver: request, job: job},
	}
	switch _, known := e.definitions.Find(status.Kind); {
	case status.State.Final():
		plan.Summary = fmt.Sprintf("The job has just %s.", status.State)
	case status.Home != nil:
		plan.BlockOn(homeUnread(status))
	case !known:
		plan.Block("job "+status.ID, fmt.Sprintf("this fleettui has no %.40s job", status.Kind), "use the newer one that started it")
	case status.Owned: // nothing is done with this user's rights
		plan.BlockOn(e.checkSteerable(job, request.Verb))
		plan.Clusters, plan.Targets = []model.ClusterRef{job.cluster}, []Target{{Name: status.ID, Action: string(request.Verb)}}
		plan.Summary = fmt.Sprintf("Tell the runner of this %s job to %s it. It stays with that runner.", status.Kind, request.Verb)
		plan.Notef("Its journal calls it %.80q, run by %.80q. `fleettui job show %s` has its plan and progress.", status.Title, status.Operator, status.ID)
	default:
		return plan, false, nil
	}
	plan.Identities = e.identities(ctx, plan)
	return plan, true, context.Cause(ctx)
}

// planTakeOver shows what a job from a cluster would do with this user's rights. Of the stored
// plan it takes only what the job itself acts on, and none of its words.
func (e *Engine) planTakeOver(ctx context.Context, request TakeOver) (*Plan, error) {
	plan, settled, err := e.planRelay(ctx, request)
	if settled || err != nil {
		return plan, err
	}
	t := plan.takeOver
	stored := t.job.status.Plan
	plan.UsesAzure, plan.Standing = stored.UsesAzure, stored.Standing
	definition, _ := e.definitions.Find(stored.Kind) // planRelay has found it
	t.describe(plan)
	if t.clusters = e.bindClusters(ctx, plan, t.job); !plan.Refused() {
		e.reviewJob(ctx, plan, definition)
	}
	e.checkTakeOver(ctx, plan, definition)
	plan.Identities = e.identities(ctx, plan)
	return plan, context.Cause(ctx)
}

// PoolsNamed lists the names of the pools in a job's spec, so that a take-over need read no others.
func (e *Engine) PoolsNamed(job Status) []string {
	review := newReview(e.newTies(job.ID, nil, false), &Plan{}, "")
	if definition, known := e.definitions.Find(job.Kind); known {
		_, _ = definition.review(review, job.Plan.spec) // the plan refuses a spec that cannot be read
	}
	return review.poolNames
}

func (t *takeOver) undoes() bool { return t.Verb == VerbCancel || t.job.history.Cancelling }

// controls lists what the job has been told, and what waits for its next runner.
func (t *takeOver) controls() []Control {
	return slices.Concat(t.job.history.Controls, mirror.Pending(t.job.record))
}

// describe gives the plan what needs no read of the fleet.
func (t *takeOver) describe(plan *Plan) {
	h, stored := t.job.history, t.job.status.Plan
	plan.Summary = fmt.Sprintf("Take over this %s job, which is %s, and finish it with your own rights.", stored.Kind, t.job.status.State)
	if t.undoes() {
		plan.Summary = fmt.Sprintf("Take over this %s job, which is %s, and undo what can be undone with your own rights.", stored.Kind, t.job.status.State)
	}
	plan.Notef("Its journal says that it was started at %s and last run by %.80q. Anyone who may write that journal could say so.",
		h.Started.UTC().Format(time.RFC3339), t.job.status.Operator)
	if stored.Standing {
		plan.Notef("It runs until it is cancelled, and picks its own targets as it goes.")
	}
	if local := stored.LocalData; local.Any {
		plan.Irreversible = append(plan.Irreversible, "any volume that is pinned to one of its machines is lost with it")
	} else if len(local.Volumes) > 0 {
		plan.Irreversible = append(plan.Irreversible, fmt.Sprintf("these volumes are lost with their machines: %.40q", local.Volumes))
	}
	for _, control := range t.controls() {
		if control.Verb == VerbSkip || control.Verb == VerbApprove {
			plan.Notef("It has been told: %s", strings.TrimSpace(fmt.Sprintf("%s %s", control.Verb, showText(control.Target))))
		}
	}
	if place := t.job.record.Place; place.Fallback {
		plan.Warn("job "+t.ID, "its journal is in the namespace "+place.Namespace+", where more people may write than in kube-system", "check with its operator that this is their job")
	}
}

// reviewJob shows the job's spec against fresh reads, with every machine that its progress could have it remove.
func (e *Engine) reviewJob(ctx context.Context, plan *Plan, definition Definition) {
	t := plan.takeOver
	stored := t.job.status.Plan
	t.shown.Time = time.Now().UTC()
	if plan.UsesAzure && e.env.Cloud != nil {
		first := newReview(e.newTies(t.ID, t.clusters, true), &Plan{}, "")
		_, _ = definition.review(first, stored.spec) // the second reports what is wrong
		if err := first.ties.readMade(ctx); err != nil {
			plan.BlockOn(Refusing(err))
		}
	}
	review := newReview(e.newTies(t.ID, t.clusters, stored.UsesAzure), plan, string(stored.Kind))
	review.ctx, review.options, review.undoing = ctx, definition.Draft(nil).Options, t.undoes()
	// An earlier start only lists more machines. A later one must not hide those that will pass for new.
	review.ties.since = model.Sooner(t.job.history.Started, t.shown.Time)
	if _, err := definition.review(review, stored.spec); err != nil {
		plan.Block("job "+t.ID, model.Clean(err.Error()), "")
	}
	plan.sumLosses()
	review.showSettings(t.controls())
	review.showPools()
	t.shown.Machines = review.listReach()
	groupTargets(plan.Targets)
}

// groupTargets brings the targets of each group together, and otherwise keeps their order.
func groupTargets(targets []Target) {
	rank := map[string]int{}
	for i, target := range slices.Backward(targets) {
		rank[target.Group] = i
	}
	slices.SortStableFunc(targets, func(a, b Target) int { return cmp.Compare(rank[a.Group], rank[b.Group]) })
}

// checkTakeOver is what Plan checks of any job.
func (e *Engine) checkTakeOver(ctx context.Context, plan *Plan, definition Definition) {
	if plan.UsesAzure {
		plan.BlockOn(e.env.NeedAzure())
	}
	plan.BlockOn(cmp.Or(e.CheckWritable(plan.Clusters), e.CheckWritable(plan.takeOver.clusters)))
	for i, ref := range plan.Clusters {
		access := definition.Access
		if i == 0 {
			access = append(slices.Clip(access), JournalAccess)
		}
		e.checkAccess(ctx, plan, access, ref)
	}
	if plan.Refused() {
		return
	}
	// A run that cannot write the journal could not fence out the last one.
	if err := e.tryJournal(ctx, plan.Clusters[0]); refusesJournal(err) {
		plan.Block("cluster "+plan.Clusters[0].Name, "it refuses your writes of the job's journal: "+err.Error(), "")
	}
}
