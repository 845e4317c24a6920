package ops

import (
	"context"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
)

const pingEvery = 5 * time.Second

// Bind connects to a cluster and, until ctx ends, freezes this scope whenever
// the API server has not answered for FreezeAfter, the login has expired, or the job's watch is down.
func (j *Job) Bind(ctx context.Context, ref model.ClusterRef) (Cluster, error) {
	cluster, err := j.Cluster(ref)
	if err != nil {
		return nil, err
	}
	j.run.helpers.Go(func() {
		j.run.protect(func() { j.guard(ctx, ref.Name, cluster) })
	})
	return cluster, nil
}

func (j *Job) guard(ctx context.Context, name string, cluster Cluster) {
	cause := "cluster " + name + " " + Token(8)
	defer j.Release(cause)
	answered := time.Now()
	for Sleep(ctx, pingEvery) == nil {
		err := cluster.Ping(ctx) // it has its own time limit, which tells a slow server from a dead one
		if model.ClassOf(err) == model.FaultUnreachable {
			j.run.noteOutage()
		}
		switch class := model.ClassOf(err); {
		case ctx.Err() != nil:
		case err == nil || class == model.FaultForbidden || class == model.FaultThrottled:
			answered = time.Now()
			if fault := cluster.WatchFault(); fault != nil {
				j.Hold(cause, Hold{Frozen: true, Reason: fmt.Sprintf("the watch of cluster %s is down, and the job goes on when it is back: %v", name, fault)})
			} else {
				j.Release(cause)
			}
		case class == model.FaultLogin:
			j.Hold(cause, Hold{Frozen: true, Reason: fmt.Sprintf("login needed for cluster %s: %v", name, err)})
		case time.Since(answered) >= FreezeAfter:
			j.Hold(cause, Hold{Frozen: true, Reason: fmt.Sprintf("the API server of %s is unreachable; the job goes on when it answers", name)})
		}
	}
}

func (r *run) noteOutage() { r.outage.Store(new(time.Now())) }

// justRestarted reports whether a server may have come back too lately to have
// loaded its roles. Until it has, it forbids everything.
func (r *run) justRestarted() bool {
	outage := r.outage.Load()
	return outage != nil && time.Since(*outage) < FreezeAfter
}
