package ops

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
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
