package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/mirror"
)

const (
	// leaseGrace covers the moments at a run's start and end when it has the record and no Lease.
	leaseGrace = 5 * time.Second
	// sharedPoll is how often a job that runs elsewhere is read while it is followed.
	sharedPoll = time.Second
	// teamReadLimit bounds the reading of one cluster's jobs.
	teamReadLimit = time.Minute
	// mostListed is how many bytes of journals one listing takes from a cluster.
	mostListed = 4 * mirror.MaxSize
)

// sharedJob is one reading of a job's record in a cluster. It does not change.
type sharedJob struct {
	cluster model.ClusterRef // as this machine reaches it
	record  *model.SharedJob
	read    time.Time
	err     error // why it cannot be used; nothing below is then set

	data    []byte           // nil if the journal is in another cluster
	history *journal.History // the same
	status  Status
	holder  model.Lease // its runner's, if status.Owned
}

// team holds the latest readings, by context and job.
type team struct {
	mu     sync.Mutex
	jobs   map[string]map[string]*sharedJob
	failed map[string]time.Time // when CatchUp last got no answer, by job
}

func (t *team) get(context, id string) *sharedJob {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.jobs[context][id]
}

func (t *team) edit(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.jobs == nil {
		t.jobs, t.failed = map[string]map[string]*sharedJob{}, map[string]time.Time{}
	}
	change()
}

// forget drops the readings of a job that this process is about to run.
func (t *team) forget(id string) {
	t.edit(func() {
		for _, jobs := range t.jobs {
			delete(jobs, id)
		}
	})
}

func (t *team) ids() (ids []string) {
	t.edit(func() {
		for _, jobs := range t.jobs {
			ids = slices.AppendSeq(ids, maps.Keys(jobs))
		}
	})
	return ids
}

// find picks among a job's records: the journal before a pointer to it. Records that differ in their spec are an error.
func (t *team) find(id string) (best *sharedJob) {
	rank := func(job *sharedJob) int {
		switch {
		case job.err != nil:
			return 1
		case job.data == nil:
			return 0
		}
		return 2
	}
	t.edit(func() {
		for _, context := range slices.Sorted(maps.Keys(t.jobs)) {
			switch job := t.jobs[context][id]; {
			case job == nil:
			case best == nil || rank(job) > rank(best):
				best = job
			case rank(job) == 2 && job.record.Header != best.record.Header:
				best = &sharedJob{cluster: job.cluster, record: job.record,
					err: fmt.Errorf("clusters %s and %s hold different jobs with the ID %s; name one with --cluster", best.cluster.Name, job.cluster.Name, id)}
				return
			case rank(job) == 2 && job.read.After(best.read):
				best = job
			}
		}
	})
	return best
}

// ReadTeam reads the jobs that the clusters hold, for AllJobs and Status, and brings this machine's
// copies up to date. It leaves out those that ended before since. There is a source for each cluster.
func (e *Engine) ReadTeam(ctx context.Context, clusters []model.ClusterRef, since time.Time) []model.Source {
	return e.readTeam(ctx, clusters, func(job *model.SharedJob) bool { return !job.Ended || job.Changed.After(since) })
}

// ReadTeamJob is ReadTeam for the jobs that the start or another part of an ID may mean.
func (e *Engine) ReadTeamJob(ctx context.Context, clusters []model.ClusterRef, id string) []model.Source {
	return e.readTeam(ctx, clusters, func(job *model.SharedJob) bool { return matchesID(job.ID, id) })
}

func (e *Engine) readTeam(ctx context.Context, clusters []model.ClusterRef, wanted func(*model.SharedJob) bool) []model.Source {
	ctx, cancel := context.WithTimeout(ctx, teamReadLimit)
	defer cancel()
	sources := make([]model.Source, len(clusters))
	var reading sync.WaitGroup
	for i, ref := range clusters {
		reading.Go(func() {
			err := Safely(func() error { return e.readCluster(ctx, ref, wanted) })()
			sources[i] = model.Source{Context: ref.Context, Feed: "jobs", State: model.StateAfter(err), Updated: time.Now()}
			if err != nil {
				sources[i].Error = err.Error()
			}
		})
	}
	reading.Wait()
	e.changed.signal()
	return sources
}

func (e *Engine) readCluster(ctx context.Context, ref model.ClusterRef, wanted func(*model.SharedJob) bool) error {
	records, cluster, err := e.env.records(ref)
	if records == nil {
		return err
	}
	listed, err := records.ListJobs(ctx)
	if err != nil {
		return err
	}
	leases := sync.OnceValues(func() ([]model.Lease, error) { return cluster.ListLeases(ctx) })
	// If there is too much, it is the small and the unfinished that are read.
	slices.SortFunc(listed, func(a, b *model.SharedJob) int { return cmp.Compare(a.Size, b.Size) })
	jobs, size := map[string]*sharedJob{}, 0
	for _, record := range slices.DeleteFunc(listed, func(job *model.SharedJob) bool { return !wanted(job) }) {
		if size += min(max(record.Size, 0), mirror.MaxSize); size > mostListed && record.Size <= mirror.MaxSize {
			jobs[record.ID] = &sharedJob{cluster: ref, record: record,
				err: fmt.Errorf("job %s was not read, since cluster %s holds over %d MiB of journals; `fleettui job show` reads one", model.Clean(record.ID), ref.Name, mostListed>>20)}
		} else if jobs[record.ID], err = e.load(ctx, ref, records, record, leases); err != nil {
			return err
		}
	}
	e.team.edit(func() { e.team.jobs[ref.Context] = jobs })
	for _, job := range jobs {
		e.catchUpWith(job)
	}
	return nil
}

// readShared reads one job's record in one cluster. It is nil if there is none.
func (e *Engine) readShared(ctx context.Context, ref model.ClusterRef, id string) (job *sharedJob, err error) {
	records, cluster, err := e.env.records(ref)
	if records == nil {
		return nil, err
	}
	record, err := records.ReadJob(ctx, id)
	if err == nil && record != nil {
		job, err = e.load(ctx, ref, records, record, func() ([]model.Lease, error) { return cluster.ListLeases(ctx) })
	}
	if err != nil {
		return nil, err
	}
	e.team.edit(func() {
		if e.team.jobs[ref.Context] == nil {
			e.team.jobs[ref.Context] = map[string]*sharedJob{}
		}
		if e.team.jobs[ref.Context][id] = job; job == nil {
			delete(e.team.jobs[ref.Context], id)
		}
	})
	if job != nil {
		e.catchUpWith(job)
	}
	return job, nil
}

// load reads a record's journal. Its error is a fault; what is wrong with the record itself is in the result.
func (e *Engine) load(ctx context.Context, ref model.ClusterRef, records mirror.Records, record *model.SharedJob, leases func() ([]model.Lease, error)) (*sharedJob, error) {
	job := &sharedJob{cluster: ref, record: record, read: time.Now()}
	name := fmt.Sprintf("ConfigMap %s/%s in cluster %s", record.Place.Namespace, record.Place.Name, ref.Name)
	if record.Home != nil && mirror.ValidID(record.ID) {
		job.status = pointerStatus(record, name)
		return job, nil
	}
	var plan *Plan
	var err error
	known := cmp.Or(e.team.get(ref.Context, record.ID), &sharedJob{})
	if job.data, err = mirror.Load(ctx, records, record, known.data); model.FaultOf(err) != nil || ctx.Err() != nil {
		return nil, cmp.Or(err, context.Cause(ctx))
	}
	switch {
	case err != nil:
	case known.history != nil && known.record.Digest == record.Digest:
		job.history, plan = known.history, known.status.Plan
	default:
		if job.history, err = journal.Parse(job.data, decodePlan(&plan)); err == nil && job.history.Header.ID != record.ID {
			err = mirror.Damage("is corrupt: it is another job's")
		} else if err == nil {
			cleanStrings(plan)
		}
	}
	if err != nil {
		return &sharedJob{cluster: ref, record: record, read: job.read, err: unusableJournal(record, name, err)}, nil
	}
	if record.Runner != (model.Runner{}) && !job.history.Last.State.Final() {
		all, err := leases()
		if err != nil {
			return nil, err
		}
		job.holder = e.holderOf(record, all)
	}
	job.status = sharedStatus(job, plan, name)
	return job, nil
}

func unusableJournal(record *model.SharedJob, name string, why error) error {
	remedy := "delete that ConfigMap, and whoever has a copy can resume the job from there"
	if record.Newer {
		remedy = "use a newer fleettui"
	}
	// The remedy for a corrupt file is not the one for a ConfigMap.
	problem, _, corrupt := strings.Cut(model.Clean(why.Error()), "; it was left untouched, so mend")
	if _, damaged := errors.AsType[mirror.Damage](why); damaged || corrupt {
		problem += "; " + remedy
	}
	return fmt.Errorf("the journal of job %s, in %s, %s", model.Clean(record.ID), name, problem)
}

// RunsElsewhere reports whether a Lease names a run on another state directory, which is not known to have ended.
func (e *Env) RunsElsewhere(lease model.Lease) bool {
	runner, store := lease.Runner, e.engine.store
	return runner.ID != "" && (runner.Host != e.engine.host() || runner.Folder != store.Location() && !store.Released(runner.Folder, lease.Job))
}

// holderOf is the Lease which shows that a record's runner may still be at work on another state directory, or else zero.
func (e *Engine) holderOf(record *model.SharedJob, leases []model.Lease) model.Lease {
	runner := record.Runner
	if !e.env.RunsElsewhere(model.Lease{Job: record.ID, Runner: runner}) {
		return model.Lease{}
	}
	if at := slices.IndexFunc(leases, func(l model.Lease) bool { return l.Job == record.ID && l.Runner == runner && l.Live(time.Now()) }); at >= 0 {
		return leases[at]
	}
	if time.Since(record.Claimed).Abs() < leaseGrace {
		return model.Lease{Job: record.ID, Runner: runner, Operator: record.Operator, Duration: leaseDuration}
	}
	return model.Lease{}
}

func sharedStatus(job *sharedJob, plan *Plan, name string) Status {
	h := job.history
	status := newStatus(h, plan, job.holder.Job != "")
	status.Remote, status.Foreign, status.Journal = true, true, name
	var shared []byte
	if h.Last.State == StateRunning {
		shared = []byte(job.record.Progress)
	}
	status.Progress = decodeProgress(shared, h.Last.Progress)
	distrust(&status)
	if !status.Owned {
		status.Progress.Left, status.Progress.Holds = 0, nil
	}
	if status.AwaitsPod = !status.Owned && podsTurn(h, plan); status.AwaitsPod {
		status.Progress.Holds = []Hold{{Reason: fmt.Sprintf("its pod is not running; see why with: kubectl describe job -n %s fleettui-%s", plan.InCluster, status.ID)}}
		if h.Runner.State == "" && time.Since(h.Started) < podPatience {
			status.State = StateRunning
		}
	}
	return status
}

// pointerStatus is as much as one of a job's other clusters says of it.
func pointerStatus(record *model.SharedJob, name string) Status {
	status := Status{
		ID: record.ID, Kind: Kind(record.Kind), State: State(record.State), Title: record.Title, Operator: record.Operator,
		Started: record.Started, Changed: record.Changed, Pools: slices.Clone(record.Pools), Journal: name, Remote: true, Foreign: true, Home: new(*record.Home),
		Plan:     &Plan{Kind: Kind(record.Kind), Title: record.Title, Standing: true},
		Progress: Progress{Summary: "its journal is in cluster " + record.Home.Name + ", which was not read"},
	}
	cleanStrings(&status)
	return status
}

// teamStatus is a job as this machine has it, unless it is not here or runs elsewhere.
func (e *Engine) teamStatus(id string) (Status, error) {
	local, err := e.status(id)
	if errors.Is(err, fs.ErrNotExist) {
		if job := e.team.find(id); job != nil {
			return job.status, job.err
		}
	}
	if err != nil || local.Owned || local.State.Final() {
		return local, err
	}
	e.mu.Lock()
	end, unrecorded := e.unrecorded[id]
	e.mu.Unlock()
	home, _ := local.Plan.home()
	job := e.team.get(home.Context, id)
	if job == nil || !job.status.Owned && !job.status.AwaitsPod || !job.status.Started.Equal(local.Started) || unrecorded && !job.read.After(end.Changed) {
		return local, nil
	}
	status := job.status
	status.Foreign, status.Plan, status.Journal = false, local.Plan, local.Journal
	return status, nil
}

// AllJobs is Jobs with what has been read from the clusters.
func (e *Engine) AllJobs() Listing {
	listing := e.Jobs()
	ids := e.team.ids()
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		at := slices.IndexFunc(listing.Jobs, func(s Status) bool { return s.ID == id })
		if job := e.team.find(id); job != nil && job.err != nil {
			listing.Unreadable = append(listing.Unreadable, job.err)
		} else if status, err := e.teamStatus(id); err == nil && at >= 0 {
			listing.Jobs[at] = status
		} else if err == nil {
			listing.Jobs = append(listing.Jobs, status)
		}
	}
	listing.sort()
	return listing
}

// Resumable lists the unfinished jobs that were last read in the cluster of a context.
func (e *Engine) Resumable(context string) (ids []string) {
	e.team.edit(func() {
		for id, job := range e.team.jobs[context] {
			if job.err == nil && !job.record.Ended {
				ids = append(ids, id)
			}
		}
	})
	slices.Sort(ids)
	return ids
}

// SharedJob reads how a job stands in a cluster. It is not found if it has no journal there that could be resumed.
func (e *Env) SharedJob(ctx context.Context, cluster Records, id string) (status Status, found bool, err error) {
	records, shares := cluster.(mirror.Records)
	if !shares || !mirror.ValidID(id) {
		return status, false, nil
	}
	record, err := records.ReadJob(ctx, id)
	if err == nil && record != nil {
		var job *sharedJob
		if job, err = e.engine.load(ctx, model.ClusterRef{}, records, record, func() ([]model.Lease, error) { return nil, nil }); err == nil {
			return job.status, job.err == nil, nil
		}
	}
	if mirror.Closed(err) {
		err = nil
	}
	return status, false, err
}

// ReadJobIn reads one job in one cluster, for Status. If it cannot, Status has what it had.
func (e *Engine) ReadJobIn(ctx context.Context, cluster model.ClusterRef, id string) {
	ctx, cancel := context.WithTimeout(ctx, pointerLimit)
	defer cancel()
	_, _ = e.readShared(ctx, cluster, id)
}

// CheckShared says why a colleague could not take a job over from its cluster, if so.
func (e *Engine) CheckShared(ctx context.Context, id string) error {
	job, err := e.reread(ctx, id)
	if local, localErr := e.status(id); err == nil && localErr == nil && len(job.status.Transitions) < len(local.Transitions) {
		return fmt.Errorf("cluster %s has only an earlier part of its journal", job.cluster.Name)
	}
	return err
}

// RereadShared reads again a job that Status found in a cluster.
func (e *Engine) RereadShared(ctx context.Context, id string) (Status, error) {
	job, err := e.reread(ctx, id)
	if err != nil {
		return Status{}, err
	}
	e.changed.signal()
	return job.status, nil
}

func (e *Engine) reread(ctx context.Context, id string) (*sharedJob, error) {
	job := e.team.find(id)
	if local, err := e.status(id); err == nil {
		home, _ := local.Plan.home()
		job = &sharedJob{cluster: home}
	}
	if job == nil || job.err != nil {
		return nil, cmp.Or(cmp.Or(job, &sharedJob{}).err, Usagef("no cluster in view has a job %q", id))
	}
	fresh, err := e.readShared(ctx, job.cluster, id)
	switch {
	case err != nil:
		return nil, err
	case fresh == nil:
		return nil, fmt.Errorf("cluster %s has no journal of job %s", job.cluster.Name, id)
	}
	return fresh, fresh.err
}

// followShared is Follow for a job that runs elsewhere.
func (e *Engine) followShared(ctx context.Context, status Status, show func(Status)) (Status, error) {
	for owned, patience := time.Now(), time.Duration(0); ; {
		if status.AwaitsPod {
			patience = podPatience
		}
		if show(status); status.Owned {
			owned = time.Now()
		} else if time.Since(owned) >= patience {
			return status, nil
		}
		if err := Sleep(ctx, sharedPoll); err != nil {
			return status, err
		}
		switch job, err := e.reread(ctx, status.ID); {
		case err == nil:
			job := *job
			job.status.Foreign, patience = status.Foreign, 0
			// A run gives up its Leases just before it records its end.
			if job.record.Runner != (model.Runner{}) && !job.status.State.Final() {
				patience = leaseGrace
			}
			status = job.status
		case model.FaultOf(err) == nil || mirror.Closed(err):
			return status, err
		}
	}
}
