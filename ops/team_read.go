package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/mirror"
)

const (
	// teamReadLimit bounds the reading of one cluster's jobs.
	teamReadLimit = time.Minute
	// mostListed is how many bytes of journals one listing takes from a cluster.
	mostListed = 4 * mirror.MaxSize
)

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

// ReadJobIn reads one job in one cluster, for Status. If it cannot, Status has what it had.
func (e *Engine) ReadJobIn(ctx context.Context, cluster model.ClusterRef, id string) {
	ctx, cancel := context.WithTimeout(ctx, pointerLimit)
	defer cancel()
	_, _ = e.readShared(ctx, cluster, id)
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
