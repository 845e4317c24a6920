package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/gate"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
)

// writeGrace lets a write in flight get its answer when the job is paused or interrupted.
const writeGrace = 3 * time.Second

// WriteFunc sends one write.
type WriteFunc func(ctx context.Context) (model.Receipt, error)

// Plain adapts a write that returns no receipt, such as a Kubernetes write.
func Plain(write func(ctx context.Context) error) WriteFunc {
	return func(ctx context.Context) (model.Receipt, error) { return model.Receipt{}, write(ctx) }
}

// Do journals the intent, sends the write and journals its outcome. It waits
// first while the job is frozen. It sends again only when the answer proves
// that nothing was written: throttled, or not logged in.
func (j *Job) Do(ctx context.Context, intent Intent, write WriteFunc) (model.Receipt, error) {
	return j.send(ctx, intent, write, false)
}

// DoIdempotent is Do for a write that is harmless to repeat, and so also retries an unclear outcome.
func (j *Job) DoIdempotent(ctx context.Context, intent Intent, write WriteFunc) (model.Receipt, error) {
	return j.send(ctx, intent, write, true)
}

// ErrWaited says that a write was not sent, and that the checks before it are stale.
var ErrWaited = errors.New("the write had to wait")

// DoChecked is Do for a write that cannot be undone and rests on checks just made. Where Do
// would wait and then send, it waits and returns ErrWaited, so that the checks are made again.
func (j *Job) DoChecked(ctx context.Context, intent Intent, write WriteFunc) (receipt model.Receipt, err error) {
	tried := false
	err = j.retry(ctx, false, func() error {
		if tried || ctx.Err() != nil || j.Frozen() || !j.leasesFresh() {
			return cmp.Or(j.awaitUnfrozen(ctx, tried), ErrWaited)
		}
		tried = true
		receipt, err = j.sendOnce(ctx, intent, write, true)
		return err
	})
	return receipt, err
}

// DoAndWait is DoIdempotent and then Await, for a write to a resource that others write to as well. It waits
// up to limit for an operation that is in the way, and tries a few times after any other conflict.
func (j *Job) DoAndWait(ctx context.Context, intent Intent, limit time.Duration, write WriteFunc) error {
	const mostConflicts, longestWait = 5, 30 * time.Second
	cause := string(intent.Action) + " " + intent.Target
	defer j.Release(cause)
	began, conflicts := time.Now(), 0
	for wait := time.Second; ; wait = min(2*wait, longestWait) {
		receipt, err := j.DoIdempotent(ctx, intent, write)
		switch class := model.ClassOf(err); {
		case err == nil:
			j.Release(cause)
			return j.Await(ctx, receipt.Operation)
		case class == model.FaultConflict && conflicts < mostConflicts:
			conflicts++
		case class != model.FaultBusy || time.Since(began) >= limit:
			return err
		}
		j.Hold(cause, Hold{Reason: fmt.Sprintf("%s is tried again after: %v", cause, err), Until: time.Now().Add(wait)})
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// EditNode is the journalled form of Cluster.EditNode. A Node that is gone is no error.
func (j *Job) EditNode(ctx context.Context, cluster Nodes, action Action, name, uid string, edit func(*model.NodeEdit)) error {
	_, err := j.DoIdempotent(ctx, Intent{Action: action, Target: name}, Plain(func(ctx context.Context) error {
		if err := cluster.EditNode(ctx, name, uid, edit); model.ClassOf(err) != model.FaultNotFound {
			return err
		}
		return nil
	}))
	return err
}

func (j *Job) send(ctx context.Context, intent Intent, write WriteFunc, repeatable bool) (receipt model.Receipt, err error) {
	retrying := false
	err = j.retry(ctx, repeatable, func() error {
		if err := j.awaitUnfrozen(ctx, retrying); err != nil {
			return err
		}
		retrying = true
		receipt, err = j.sendOnce(ctx, intent, write, false)
		return err
	})
	return receipt, err
}

func (j *Job) sendOnce(ctx context.Context, intent Intent, write WriteFunc, checked bool) (model.Receipt, error) {
	if err := j.engine.CheckWritable(j.run.plan.Clusters); err != nil {
		return model.Receipt{}, err
	}
	if err := j.run.journal.Commit(journal.Record{Scope: j.scope, Intent: &intent}); err != nil {
		return model.Receipt{}, err
	}
	if j.run.sharing != nil {
		began := time.Now()
		troubled, err := j.awaitShared(ctx)
		if err == nil && troubled && checked {
			err = ErrWaited
		}
		if err != nil {
			unsent := &model.Fault{Class: model.FaultThrottled, Message: "not sent, since it had to wait for the cluster's journal"}
			return model.Receipt{}, cmp.Or(j.run.journal.Append(journal.Record{Scope: j.scope, Outcome: &journal.Outcome{Seq: intent.Seq, Fault: unsent}}), err)
		}
		if time.Since(began) > 0 {
			ctx = model.WithDelay(ctx)
		}
	}
	graced, cancel := withGrace(j.run.confined(ctx))
	receipt, err := write(model.WithWriteCheck(model.WithJob(graced, j.ID()), j.stillMayWrite))
	cancel()
	outcome := journal.Outcome{Seq: intent.Seq, Receipt: receipt, Fault: model.FaultOf(err)}
	if err != nil && outcome.Fault == nil {
		outcome.Fault = &model.Fault{Class: model.FaultUnreachable, Message: err.Error()}
	}
	if journalErr := j.run.journal.Append(journal.Record{Scope: j.scope, Outcome: &outcome}); journalErr != nil {
		return receipt, journalErr
	}
	j.run.board.notify()
	return receipt, err
}

// stillMayWrite is called by the transports just before they send. Its faults are of classes that mean nothing was written.
func (j *Job) stillMayWrite() error {
	if err := j.run.journal.Check(); err != nil {
		return &model.Fault{Class: model.FaultInvalid, Message: err.Error()}
	}
	if !j.leasesFresh() {
		return &model.Fault{Class: model.FaultThrottled, Message: "the job's Lease has to be renewed first"}
	}
	return nil
}

// withGrace outlives ctx by writeGrace, unless ctx ends because a Lease was lost.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	graced, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		if !errors.Is(context.Cause(ctx), ErrLeaseLost) {
			_ = Sleep(graced, writeGrace)
		}
		cancel()
	})
	return graced, func() { stop(); cancel() }
}

// AskGate is gate.Check for a job. After waiting out a fault it returns
// ErrWaited, since the read of Azure that the request rests on is stale too.
func (j *Job) AskGate(ctx context.Context, cluster gate.Cluster, request gate.Request) (pass gate.Pass, holds map[*model.Machine]*gate.Hold, err error) {
	const longestWait = 10 * time.Second
	if err := j.run.checkConfirmed(request); err != nil {
		return pass, nil, err
	}
	began := time.Now()
	err = j.retry(ctx, true, func() error {
		waited := time.Since(began) > longestWait
		if pass, holds, err = gate.Check(ctx, cluster, request); err == nil && waited {
			return ErrWaited
		}
		return err
	})
	return pass, holds, err
}

// Consent adds to a consent the local data that the job's plan gave up. flag is --delete-local-data.
func (j *Job) Consent(consent gate.Consent, flag bool) gate.Consent {
	plan := j.run.plan
	consent.LocalVolumes, consent.AnyLocalData = plan.LocalData.Volumes, flag && (plan.LocalData.Any || plan.Standing)
	if flag || len(plan.LocalData.Volumes) > 0 {
		consent.Planned = j.Started()
	}
	return consent
}
