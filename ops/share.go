package ops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/mirror"
)

const (
	// lastWriteLimit is how long a job that has ended waits for a cluster that was answering to take its last lines.
	lastWriteLimit = releaseTimeout
	// leavingLimit is the same for a process that has been told to stop.
	leavingLimit = 5 * time.Second
	pointerRetry = 10 * time.Second

	mostSharedSteps    = 200
	mostSharedProgress = 128 << 10
)

// sharing is a run's part in its clusters: the journal in the first, and a pointer to that in each of the others.
type sharing struct {
	*mirror.Mirror
	home model.ClusterRef

	stop     context.CancelFunc
	working  sync.WaitGroup
	pointing sync.WaitGroup // until each pointer has been tried once
	closing  chan struct{}
	changed  broadcast // the job's state
	running  atomic.Bool
	checked  atomic.Pointer[time.Time] // when Azure was last asked whether home exists
}

// mirroredLock gives each line of the journal to the mirror too.
type mirroredLock struct {
	journal.Lock
	run *run
}

func (l mirroredLock) Append(line []byte) error {
	err := l.Lock.Append(line)
	if err == nil && l.run.sharing != nil {
		l.run.sharing.Add(line)
	}
	return err
}

// home is the cluster that holds a job's journal.
func (p *Plan) home() (model.ClusterRef, bool) {
	at := slices.IndexFunc(p.Clusters, func(ref model.ClusterRef) bool { return ref.Context != "" })
	if at < 0 || p.Unshared {
		return model.ClusterRef{}, false
	}
	return p.Clusters[at], true
}

// records connects to a cluster's store of jobs. It is nil, with no error, for a Cluster that has none.
func (e *Env) records(ref model.ClusterRef) (mirror.Records, Cluster, error) {
	cluster, err := e.Cluster(ref)
	records, _ := cluster.(mirror.Records)
	return records, cluster, err
}

// prepareSharing sends nothing.
func (r *run) prepareSharing() error {
	home, shared := r.plan.home()
	if !shared {
		return nil
	}
	records, _, _ := r.engine.env.records(home) // the job itself reports a cluster that it cannot reach
	if records == nil {
		return nil
	}
	data, _, err := r.engine.store.Read(r.id, journal.Position{})
	if err != nil {
		return err
	}
	r.sharing = &sharing{home: home, closing: make(chan struct{}), Mirror: mirror.New(mirror.Options{
		Records: records, ID: r.id, Runner: r.runner, MayClaim: r.checkSoleRunner, Receive: r.receivePosted, Fenced: r.fence,
		Describe: func() model.SharedJob { return r.describe(home) },
	}, data)}
	return nil
}

// describe is the job's summary for its record in one cluster.
func (r *run) describe(in model.ClusterRef) model.SharedJob {
	return journal.View(r.journal, func(h *journal.History) model.SharedJob {
		return model.SharedJob{
			ID: r.id, Cluster: in.Name, Kind: string(r.plan.Kind), Title: r.plan.Title, Operator: operatorOf(h), Pools: r.pools,
			State: string(h.Last.State), Started: h.Started, Changed: h.Changed, Ended: h.Last.State.Final() || h.Last.Refused,
		}
	})
}

// startSharing outlives the engine's context, so that an interrupted job can still let go.
func (r *run) startSharing() {
	s := r.sharing
	if s == nil {
		return
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(r.ctx))
	s.stop = stop
	s.working.Go(func() { r.protect(func() { s.Run(ctx) }) })
	for _, ref := range r.plan.Clusters {
		if records, _, _ := r.engine.env.records(ref); records != nil && ref != s.home && !r.root.AzureOnly(ref) {
			s.pointing.Add(1)
			s.working.Go(func() { r.protect(func() { r.keepPointer(ctx, records, ref) }) })
		}
	}
}

// keepPointer tells one of the job's other clusters where the journal is. A take-over needs that in
// each of them: it shows that whoever started the job could write there.
func (r *run) keepPointer(ctx context.Context, records mirror.Records, ref model.ClusterRef) {
	s, tried := r.sharing, sync.OnceFunc(r.sharing.pointing.Done)
	defer tried()
	var written time.Time
	for last := false; ; {
		changed, pointer := s.changed.next(), r.describe(ref)
		var retry <-chan time.Time
		if fenced, _ := s.Err(); fenced == nil && !pointer.Changed.Equal(written) {
			old, err := records.ReadJob(ctx, r.id)
			// Two contexts may lead to one cluster, whose record is then the journal itself.
			if err == nil && (old == nil || old.Home != nil || old.Header != s.Header()) {
				pointer.Home, pointer.Header, pointer.Written, pointer.Place = &s.home, s.Header(), time.Now().UTC(), cmp.Or(old, &pointer).Place
				_, err = records.SaveJob(ctx, &pointer, true)
			}
			if err == nil || mirror.Closed(err) {
				written = pointer.Changed
			} else {
				retry = time.After(pointerRetry)
			}
		}
		if tried(); last {
			return
		}
		select {
		case <-s.closing:
			last = true
		case <-changed:
		case <-retry:
		}
	}
}

// claim gives the clusters a moment to take the job's records before it asks for any Lease. If they take longer, its first write waits.
func (r *run) claim(ctx context.Context) error {
	s := r.sharing
	if s == nil || s.Current() || !r.engine.answers(r.id) {
		return nil
	}
	quick, cancel := context.WithTimeout(ctx, QuickAnswer)
	defer cancel()
	if err := s.Flush(quick); mirror.Closed(err) && !r.inCluster && r.plan.InCluster == "" {
		r.goOnUnshared(err)
	}
	select {
	case <-whenDone(&s.pointing):
	case <-quick.Done():
	}
	fenced, _ := s.Err()
	return fenced
}

func whenDone(group *sync.WaitGroup) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	return done
}

func (r *run) goOnUnshared(why error) {
	if r.sharing.Waive() {
		r.root.Logf("cluster %s does not take the journal, so nobody can take this job over: %v", r.sharing.home.Name, why)
	}
}

// awaitShared returns once the cluster has the journal so far, or has refused it. troubled says that a fault had to be waited out.
func (j *Job) awaitShared(ctx context.Context) (troubled bool, err error) {
	r, s := j.run, j.run.sharing
	err = j.retry(ctx, true, func() error {
		err := s.Flush(ctx)
		if fault := model.FaultOf(err); fault != nil {
			named := *fault
			named.Message, err = "writing the journal in cluster "+s.home.Name+": "+fault.Message, &named
		}
		if troubled = troubled || err != nil; model.ClassOf(err) != model.FaultUnreachable {
			return err
		}
		// The API server of a deleted cluster never answers again, and the job's other clusters must not wait for it.
		if last := s.checked.Load(); (last == nil || time.Since(*last) > longestGoneCheck) && s.checked.CompareAndSwap(last, new(time.Now())) {
			if gone := j.CheckExists(ctx, model.PoolRef{Cluster: s.home}); gone != nil && len(r.plan.Clusters) > 1 {
				r.goOnUnshared(gone)
				return nil
			}
		}
		return err
	})
	switch {
	case ctx.Err() != nil:
		return troubled, context.Cause(ctx)
	case mirror.Closed(err) && !r.inCluster: // a pod has no other copy
		r.goOnUnshared(err)
		return troubled, nil
	case model.FaultOf(err) != nil:
		// It is not wrapped, or the job would take the fault for its write's.
		return troubled, errors.New("the job takes no further action, after " + err.Error())
	}
	return troubled, err
}

// fence stops a run whose journal is now another's.
func (r *run) fence(why error) {
	if _, taken := errors.AsType[*mirror.TakenOver](why); taken {
		why = fmt.Errorf("%w: %w", ErrLeaseLost, why)
	}
	_ = r.journal.Fail(why)
	r.abort(why)
}

// receivePosted takes a control from the cluster. The sender's checks count for nothing here.
func (r *run) receivePosted(control Control, early bool) bool {
	if !r.sharing.running.Load() {
		return false
	}
	recorded := journal.View(r.journal, func(h *journal.History) bool {
		return slices.ContainsFunc(h.Controls, func(c Control) bool { return c.ID == control.ID })
	})
	// Whoever starts this run has decided later than those who stopped or started the last.
	outdated := early && !r.inCluster && (control.Verb.NeedsProcess() || control.Verb == VerbPause || control.Verb == VerbHandover)
	if recorded || outdated {
		return true
	}
	if _, fault := r.sharing.Err(); control.Verb == VerbHandover && mirror.Closed(fault) {
		return false // the cluster lacks its latest lines, so the sender withdraws this
	}
	if control.Verb == VerbApprove && !early {
		control.Time = time.Now().UTC() // a sender's slow clock must not date it before the stage's end
	}
	if err := cmp.Or(checkPostable(control.Verb), r.definition.vet(r.status(), control)); err != nil {
		r.root.Logf("ignored a control from %s: %v", journal.Who(control.Operator, control.Identity), err)
		return true
	}
	return r.receive(control) == nil
}

// checkPostable leaves out bypass, which would lend the runner's right to delete pods to whoever may write a ConfigMap.
func checkPostable(verb Verb) error {
	switch verb {
	case VerbPause, VerbResume, VerbCancel, VerbHandover, VerbApprove, VerbSkip, VerbSet:
		return nil
	}
	return Refuse("", fmt.Sprintf("%.20s does not go through the cluster", verb), "give it where the job runs, or take the job over first")
}

// showProgress gives the cluster as much of the progress as a colleague needs, since each write carries all of it.
func (s *sharing) showProgress(progress Progress) {
	progress.Report, progress.Left = nil, progress.Left.Round(time.Minute)
	if len(progress.Steps) > mostSharedSteps {
		var steps []Step
		for _, states := range [][]StepState{{StepBlocked, StepFailed}, {StepActive}} {
			steps = append(steps, slices.DeleteFunc(slices.Clone(progress.Steps), func(step Step) bool { return !slices.Contains(states, step.State) })...)
		}
		progress.Steps = steps[:min(len(steps), mostSharedSteps)]
	}
	data, _ := json.Marshal(progress) // only a display depends on it
	if len(data) > mostSharedProgress {
		progress.Steps, progress.Table, progress.Holds = nil, nil, progress.Holds[:min(len(progress.Holds), 1)]
		data, _ = json.Marshal(progress)
	}
	s.SetProgress(data)
}

// finishSharing writes the last lines and lets go of the record. It returns why the run was fenced out, if it was.
func (r *run) finishSharing(limit time.Duration) error {
	s := r.sharing
	if s == nil {
		return nil
	}
	defer s.stop()
	if _, fault := s.Err(); fault != nil || !s.Current() {
		limit = QuickAnswer
	}
	close(s.closing)
	s.Close()
	timer := time.AfterFunc(limit, s.stop)
	defer timer.Stop()
	leave := context.AfterFunc(r.ctx, func() { timer.Reset(min(limit, leavingLimit)) })
	defer leave()
	s.working.Wait()
	fenced, _ := s.Err()
	return fenced
}

// pruneShared has a job that has ended clear old records from its clusters. The next job does what this one leaves.
func (r *run) pruneShared() {
	ctx, cancel := context.WithTimeout(r.ctx, QuickAnswer)
	defer cancel()
	var pruning sync.WaitGroup
	for _, ref := range r.plan.Clusters {
		if records, cluster, _ := r.engine.env.records(ref); records != nil && !r.root.AzureOnly(ref) {
			leases := sync.OnceValues(func() ([]model.Lease, error) { return cluster.ListLeases(ctx) })
			pruning.Go(func() {
				_ = mirror.Prune(ctx, records, func(id string) bool {
					all, err := leases()
					return err != nil || slices.ContainsFunc(all, func(l model.Lease) bool { return l.Job == id && l.Live(time.Now()) })
				})
			})
		}
	}
	pruning.Wait()
}
