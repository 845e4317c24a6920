package ops

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/mirror"
)

const (
	// leaseGrace covers the moments at a run's start and end when it has the record and no Lease.
	leaseGrace = 5 * time.Second
	// sharedPoll is how often a job that runs elsewhere is read while it is followed.
	sharedPoll = time.Second
)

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

// followShared is Follow for a job that runs elsewhere.
func (e *Engine) followShared(ctx context.Context, status Status, show func(Status)) (Status, error) {
	// A run gives up its Leases just before it records its end, and looks interrupted in between.
	var patience time.Duration
	if status.State == StateInterrupted {
		patience = leaseGrace
	}
	for owned := time.Now(); ; {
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
			if job.record.Runner != (model.Runner{}) && !job.status.State.Final() {
				patience = leaseGrace
			}
			status = job.status
		case model.FaultOf(err) == nil || mirror.Closed(err):
			return status, err
		}
	}
}
