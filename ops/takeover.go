package ops

import (
	"cmp"
	"context"
	"slices"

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
	shown    journal.Confirmation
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
	return e.importJournal(now, journal.Record{Import: &journal.Import{Clusters: t.clusters, Confirmed: &t.shown}, Log: who + " took the job over from " + now.status.Operator}, func([]byte) bool { return false })
}
