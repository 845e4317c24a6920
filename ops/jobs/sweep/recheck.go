package sweep

import (
	"context"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops"
)

const (
	// referencesShared is how old a reading of the references may be when a part's check takes it.
	referencesShared = time.Second
	frozenRetry      = 3 * time.Second
)

// recheck reads the target and its references directly and judges it again. The error is errCleared if
// it is gone. A target that is no longer what was planned comes back with a reason to skip it.
func (d *deletion) recheck(ctx context.Context) (now orphan.Candidate, skip string, err error) {
	// Azure itself refuses to delete a part that is in use. Nothing guards a VM
	// whose Node has just joined, so its references are read last, and for it alone.
	moment := func() time.Time {
		if isPart(d.Kind) {
			return time.Now().Add(-referencesShared)
		}
		return time.Now()
	}
	c := orphan.Case{Site: d.siteRun.site, Since: d.Since, Dated: d.Dated}
	if d.After != "" {
		c.Going = []model.ID{d.After}
	}
	if isPart(d.Kind) {
		beside, err := d.sweeper.listings.of(vmsBeside(d.ID)).after(ctx, later(moment(), d.freed))
		if err != nil {
			return now, "", err
		}
		c.VMs = beside.vms
	}
	if c.Candidate, skip, err = d.read(ctx); err != nil || skip != "" {
		return c.Candidate, skip, err
	}
	if c.References, err = d.siteRun.references.after(ctx, moment()); err != nil {
		return now, "", d.freeze(ctx, err)
	}

	verdict := c.Judge(d.sweeper.spec.MinAge, time.Now())
	d.Evidence, d.reason = verdict.Evidence, verdict.Reason
	switch {
	case c.AttachedTo() != "":
		skip = "it is attached to " + c.AttachedTo().Name()
	case verdict.Verdict != model.VerdictOrphan && (!verdict.Unproven || !d.Unproven):
		skip = "it is now " + string(verdict.Verdict) + ": " + verdict.Reason
	case c.Revision() != d.Revision && !d.changedByUs(c.Candidate):
		skip = "it has been changed or replaced since the plan"
	}
	return c.Candidate, skip, nil
}

// changedByUs reports whether the sweep explains a part's new revision: it deleted its holder, or failed to delete it.
func (d *deletion) changedByUs(now orphan.Candidate) bool {
	return isPart(d.Kind) && (d.After != "" || d.tries.Sent && now.Resource().State == model.StateFailed)
}

func later(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func (d *deletion) read(ctx context.Context) (now orphan.Candidate, skip string, err error) {
	job, id := d.siteRun.job, d.ID
	if d.Kind == model.OrphanNode {
		cluster, err := job.Cluster(d.siteRun.site.Cluster)
		if err != nil {
			return now, "", err
		}
		if now.Node, err = cluster.ReadNode(ctx, d.Name); gone(err) {
			return now, "", errCleared
		} else if err != nil {
			return now, "", d.freeze(ctx, err)
		}
		if id = now.Resource().ID; id == "" {
			return now, "it no longer names a VM", nil
		}
	}
	found, err := ops.Retry(ctx, job, func(ctx context.Context) (orphan.Candidate, error) { return ops.ReadCandidate(ctx, job.Cloud, id) })
	switch {
	case now.Node != nil && err == nil:
		return now, "its VM exists", nil
	case now.Node != nil && gone(err):
		return now, "", nil
	case gone(err):
		return now, "", errCleared
	}
	return found, "", err
}

// freeze stops the cluster's deletes until it answers, and then returns ops.ErrWaited so that
// the check starts over. A refusal to answer is returned as it is.
func (d *deletion) freeze(ctx context.Context, cause error) error {
	const hold = "claims"
	defer d.siteRun.job.Release(hold)
	for cause != nil {
		fault := model.FaultOf(cause)
		if fault == nil || !fault.Unclear() && fault.Class != model.FaultLogin && fault.Class != model.FaultThrottled {
			return cause
		}
		d.siteRun.job.Hold(hold, ops.Hold{Frozen: true, Reason: cause.Error() + "; the sweep goes on when it answers"})
		if err := ops.Sleep(ctx, max(frozenRetry, fault.RetryAfter)); err != nil {
			return err
		}
		_, cause = d.siteRun.references.after(ctx, time.Now().Add(-referencesShared))
	}
	return ops.ErrWaited
}
