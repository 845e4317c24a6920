package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/mirror"
)

// CatchUp reads an unfinished job of this machine in its cluster, where a colleague may have taken it further.
// A cluster that does not answer at once is not waited for: a run that is behind is fenced out before it writes.
func (e *Engine) CatchUp(ctx context.Context, id string) { _ = e.catchUp(ctx, id) }

// catchUp returns the job's record if it has the header of the journal here, and so the spec that was confirmed here.
func (e *Engine) catchUp(ctx context.Context, id string) *sharedJob {
	status, err := e.status(id)
	if err != nil || status.Owned || status.State.Final() {
		return nil
	}
	home, shared := status.Plan.home()
	if !shared || !e.answers(id) {
		return nil
	}
	limit := QuickAnswer
	if status.Elsewhere {
		limit = teamReadLimit // this copy is known to be behind
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	job, err := e.readShared(ctx, home, id)
	if err != nil && !mirror.Closed(err) {
		e.team.edit(func() { e.team.failed[id] = time.Now() })
	}
	if job == nil || job.record.Newer {
		return job
	}
	// A damaged record that claims nothing beyond this copy is written anew by the next run.
	data, _, err := e.store.Read(id, journal.Position{})
	if err != nil || job.record.Home != nil || mirror.HeaderDigest(data) != job.record.Header || job.err != nil && mirror.Extends(data, job.record) {
		return nil
	}
	return job
}

// answers is false just after a job's cluster has failed to, so that one command does not wait for it again and again.
func (e *Engine) answers(id string) bool {
	var failed time.Time
	e.team.edit(func() { failed = e.team.failed[id] })
	return time.Since(failed) >= leaseGrace
}

// catchUpWith replaces this machine's copy of a journal if the cluster's has gone further.
func (e *Engine) catchUpWith(job *sharedJob) {
	if job.data == nil {
		return
	}
	id := job.record.ID
	local, err := e.readStatus(id)
	if errors.Is(err, fs.ErrNotExist) || local.Imported {
		e.forgetUnrecorded(id) // the cluster's copy has taken the place of the one that the run had
	}
	if err != nil || local.Owned || local.State.Final() || local.Elsewhere && job.status.State == StateRunning {
		return
	}
	behind := func(data []byte) bool {
		return mirror.HeaderDigest(data) == job.record.Header && (local.Elsewhere || !mirror.Extends(data, job.record))
	}
	if data, _, err := e.store.Read(id, journal.Position{}); err != nil || !behind(data) {
		return
	}
	// If it cannot be replaced, the next run of this copy is fenced out.
	_ = e.importJournal(job, e.caughtUp(job, local), behind)
}

// caughtUp is the record with which a copy ends once it has caught up. It keeps what was confirmed here.
func (e *Engine) caughtUp(job *sharedJob, local Status) journal.Record {
	imported := &journal.Import{Clusters: local.Plan.Clusters, Confirmed: local.confirmed}
	if job.status.State == StateRunning {
		imported.Runner = job.status.Operator
	}
	return journal.Record{Import: imported, Log: fmt.Sprintf("the copy of %s caught up with cluster %s", e.env.Operator, job.cluster.Name)}
}

// importJournal makes a cluster's journal this machine's, if replace agrees to lose the one that is here.
func (e *Engine) importJournal(job *sharedJob, imported journal.Record, replace func(old []byte) bool) error {
	id := job.record.ID
	lock, err := e.store.Lock(id)
	if lock == nil {
		return cmp.Or(err, Refuse("job "+id, "another process here has just taken it", "follow it with: fleettui job logs --follow "+id))
	}
	defer lock.Close()
	if old, _, err := e.store.Read(id, journal.Position{}); !errors.Is(err, fs.ErrNotExist) && (err != nil || !replace(old)) {
		return Refuse("job "+id, "this machine has another journal with that ID", "move it away: "+e.store.Name(id))
	}
	return e.replaceJournal(job, imported, lock)
}

func (e *Engine) replaceJournal(job *sharedJob, imported journal.Record, lock journal.Lock) error {
	id := job.record.ID
	err := e.store.Create(id, journal.Imported(job.data, imported))
	lock.SetProgress(nil)
	e.readMu.Lock()
	delete(e.read, id)
	e.readMu.Unlock()
	e.forgetUnrecorded(id)
	return err
}

// forgetUnrecorded keeps the end of a run for whoever is following it, and lets everyone else see the job as it is now.
func (e *Engine) forgetUnrecorded(id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if end, unrecorded := e.unrecorded[id]; unrecorded {
		e.overtaken[id] = end
		delete(e.unrecorded, id)
	}
}
