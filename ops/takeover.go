package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/mirror"
	"github.com/fleettui/fleettui/ops/option"
)

// TakeOver asks to resume or cancel a job that Status calls Foreign. Its plan is confirmed and started as any other is.
type TakeOver struct {
	ID   string
	Verb Verb // resume or cancel
}

// Kind implements Request.
func (TakeOver) Kind() Kind { return "job" }

// Draft is the request for a form, which has nothing to ask.
func (t TakeOver) Draft() Draft {
	return Draft{Params: Params{Names: option.WholeStrings(&[]string{string(t.Verb), t.ID})}, Request: func() Request { return t }}
}

// takeOver is what a TakeOver's plan was made from.
type takeOver struct {
	TakeOver
	job      *sharedJob
	clusters []model.ClusterRef // the job's, as this machine reaches them
}

// planTakeOver shows what a job from a cluster would do with this user's rights. Of the stored
// plan it takes only what the job itself acts on, and none of its words.
func (e *Engine) planTakeOver(ctx context.Context, request TakeOver) (*Plan, error) {
	job, err := e.reread(ctx, request.ID)
	if err == nil && job.status.Owned && job.holder.Name == "" { // only leaseGrace speaks for its runner
		if err = Sleep(ctx, leaseGrace); err == nil {
			job, err = e.reread(ctx, request.ID)
		}
	}
	if err != nil {
		return nil, err
	}
	status, stored := job.status, job.status.Plan
	plan := &Plan{
		Kind: stored.Kind, Title: fmt.Sprintf("%s job %s", request.Verb, status.ID), Command: request.Draft().Args(), Targets: []Target{},
		UsesAzure: stored.UsesAzure, Standing: stored.Standing && status.Home == nil, takeOver: &takeOver{TakeOver: request, job: job},
	}
	definition, known := e.definitions.Find(stored.Kind)
	switch {
	case status.State.Final():
		plan.Summary, plan.Standing = fmt.Sprintf("The job has just %s.", status.State), false
	case status.Home != nil:
		plan.BlockOn(homeUnread(status))
	case !known:
		plan.Block("job "+status.ID, fmt.Sprintf("this fleettui has no %.40s job", stored.Kind), "use the newer one that started it")
	case status.Owned:
		plan.BlockOn(e.checkSteerable(job, request.Verb))
		// Nothing is done with this user's rights, so what the review finds is no obstacle.
		var review Plan
		e.reviewJob(ctx, &review, definition, &takeOver{TakeOver: request, job: job})
		plan.Clusters, plan.Bounds, plan.Notes = []model.ClusterRef{job.cluster}, review.Bounds, review.Notes
		plan.Targets, plan.UsesAzure, plan.Standing = review.Targets, false, false
		if len(plan.Targets) == 0 {
			plan.Targets = []Target{{Name: status.ID, Action: string(request.Verb)}}
		}
		plan.Summary = fmt.Sprintf("Tell the runner of this %s job to %s it. It stays with that runner.", stored.Kind, request.Verb)
	default:
		e.reviewJob(ctx, plan, definition, plan.takeOver)
		e.checkTakeOver(ctx, plan, definition)
	}
	plan.Identities = e.identities(ctx, plan)
	return plan, context.Cause(ctx)
}

func (e *Engine) reviewJob(ctx context.Context, plan *Plan, definition Definition, t *takeOver) {
	h, stored := t.job.history, t.job.status.Plan
	plan.Summary = fmt.Sprintf("Take over this %s job, which is %s, and finish it with your own rights.", stored.Kind, t.job.status.State)
	if t.Verb == VerbCancel || h.Cancelling {
		plan.Summary = fmt.Sprintf("Take over this %s job, which is %s, and undo what can be undone with your own rights.", stored.Kind, t.job.status.State)
	}
	plan.Notef("Its journal says that it was started at %s and last run by %.80q. Anyone who may write that journal could say so.",
		h.Started.UTC().Format(time.RFC3339), t.job.status.Operator)
	if t.clusters = e.bindClusters(ctx, plan, t.job); plan.Refused() {
		return
	}
	review := newReview(e.newTies(t.clusters, stored.UsesAzure, h.Started), plan, string(stored.Kind))
	review.ctx, review.undoing = ctx, t.Verb == VerbCancel || h.Cancelling
	if _, err := definition.review(review, stored.spec); err != nil {
		plan.Block("job "+t.ID, model.Clean(err.Error()), "")
	}
	review.finish()

	if stored.Standing {
		plan.Notef("It runs until it is cancelled, and picks its own targets as it goes.")
	}
	if local := stored.LocalData; local.Any {
		plan.Irreversible = append(plan.Irreversible, "any volume that is pinned to one of its machines is lost with it")
	} else if len(local.Volumes) > 0 {
		plan.Irreversible = append(plan.Irreversible, fmt.Sprintf("these volumes are lost with their machines: %.40q", local.Volumes))
	}
	for _, control := range slices.Concat(h.Controls, mirror.Pending(t.job.record)) {
		if control.Verb == VerbSet || control.Verb == VerbSkip || control.Verb == VerbApprove {
			plan.Notef("It has been told: %s", strings.Join(strings.Fields(fmt.Sprintf("%s %s %s", control.Verb, showText(control.Target), showText(control.Value))), " "))
		}
	}
	if place := t.job.record.Place; place.Fallback {
		plan.Warn("job "+t.ID, "its journal is in the namespace "+place.Namespace+", where more people may write than in kube-system", "check with its operator that this is their job")
	}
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
}

// startTakeOver carries out a confirmed TakeOver.
func (e *Engine) startTakeOver(plan *Plan) (string, error) {
	t := plan.takeOver
	if t.job.status.Owned && !plan.Refused() {
		return t.ID, e.send(e.ctx, t.ID, Control{Verb: t.Verb}, true)
	}
	if err := e.adopt(plan); err != nil {
		return "", err
	}
	return t.ID, e.Send(e.ctx, t.ID, Control{Verb: t.Verb})
}

// adopt makes a confirmed job this machine's, if it still is as it was shown.
func (e *Engine) adopt(plan *Plan) error {
	t := plan.takeOver
	if plan.Refused() || t.clusters == nil {
		return cmp.Or(plan.Err(), Refuse("job "+t.ID, "it cannot be taken over now", "plan again"))
	}
	ctx, cancel := context.WithTimeout(e.ctx, teamReadLimit)
	defer cancel()
	now, err := e.reread(ctx, t.ID)
	switch {
	case err != nil:
		return err
	case now.status.Owned:
		return alreadyRunning(now.holder)
	case now.record.Digest != t.job.record.Digest || !slices.Equal(mirror.Pending(now.record), mirror.Pending(t.job.record)):
		return Refuse("job "+t.ID, "its journal has changed since the plan", "give the command again")
	}
	who := journal.Who(e.env.Operator, plan.identity)
	return e.importJournal(now, journal.Record{Import: &journal.Import{Clusters: t.clusters}, Log: who + " took the job over from " + now.status.Operator}, func([]byte) bool { return false })
}
