package ops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/mirror"
)

// podPatience is how long a command that follows a job waits for its pod to start.
const podPatience = 5 * time.Minute

// podsTurn reports whether the job's own pod is to run it: nobody has taken it over, or been offered it.
func podsTurn(h *journal.History, plan *Plan) bool {
	return plan.InCluster != "" && (h.Runner.State == "" || h.Runner.InCluster) && !h.HandedOver && !h.Last.State.Final() && h.Last.State != StateFailed
}

// UsesCloudInit reports whether the job's spec has a template whose text is in the config alone.
func (p *Plan) UsesCloudInit() bool { return bytes.Contains(p.spec, []byte(`"cloudInitDigest":`)) }

// Publish puts a confirmed plan's journal in its cluster, and calls launch to start the pod that
// runs it. header is what that pod gives to RunPinned. If either fails, nothing is left.
func (e *Engine) Publish(ctx context.Context, plan *Plan, launch func(id string, header []byte) error) (id string, err error) {
	if id, err = e.Submit(plan); err != nil {
		return "", err
	}
	home, _ := plan.home()
	records, _, err := e.env.records(home)
	defer func() {
		if err != nil && records != nil {
			// A pod that was made after all finds no journal, and does nothing.
			undoing, cancel := context.WithTimeout(context.WithoutCancel(ctx), leavingLimit)
			defer cancel()
			_ = records.DeleteJob(undoing, id)
		}
		if err != nil {
			_ = e.store.Remove(id)
		}
	}()
	if records == nil {
		return id, cmp.Or(err, errors.New("the job has no cluster that could hold its journal"))
	}
	lock, err := e.store.Lock(id)
	if lock == nil {
		return id, cmp.Or(err, fmt.Errorf("another process has taken job %s", id))
	}
	r, err := e.open(id, lock)
	if err != nil {
		lock.Close()
		return id, err
	}
	r.startSharing()
	err = cmp.Or(r.sharing.Flush(ctx), r.finishSharing(lastWriteLimit))
	r.close()
	if err != nil {
		return id, fmt.Errorf("writing the journal in cluster %s: %w", home.Name, err)
	}
	header, _, err := e.store.Read(id, journal.Position{})
	if err == nil {
		err = launch(id, header)
	}
	if err != nil {
		return id, err
	}
	if job, _ := e.readShared(ctx, home, id); job != nil && job.data != nil { // without it, the job reads as interrupted until it is next looked up
		_ = e.importJournal(job, journal.Record{Import: &journal.Import{Clusters: plan.Clusters, Runner: "its pod"}, Log: "it runs in the cluster"}, func([]byte) bool { return true })
	}
	return id, nil
}

// PinnedPlan reads the plan in a header that Publish gave out.
func PinnedPlan(header []byte) (id string, plan *Plan, err error) {
	h, err := journal.Parse(header, decodePlan(&plan))
	if err != nil {
		return "", nil, fmt.Errorf("the job in this pod's template %w", err)
	}
	return h.Header.ID, plan, nil
}

// RunPinned runs a job in its own pod, once an earlier pod's Lease has lapsed. The header is fixed in the pod's
// template, and the cluster's journal supplies only what follows it. It reports false if the job is no longer the pod's to run.
func (e *Engine) RunPinned(ctx context.Context, header []byte, waiting func(why string)) (started bool, err error) {
	id, plan, err := PinnedPlan(header)
	if err != nil {
		return false, Refusing(err)
	}
	var clusters []model.ClusterRef
	for _, ref := range plan.Clusters {
		view := e.env.Fleet.Snapshot().Cluster(ref.Name)
		if view == nil || view.Context == "" || plan.UsesAzure && ref.ID != "" && view.AKS == nil {
			return false, fmt.Errorf("the pod's identity cannot see cluster %s; give it the roles of examples/roles there", ref.Name)
		}
		clusters = append(clusters, view.ClusterRef)
	}
	if _, known := e.definitions.Find(plan.Kind); !known || len(clusters) == 0 {
		return false, Refuse("job "+id, fmt.Sprintf("this image's fleettui has no %s job", plan.Kind), "use an image of the version that planned it")
	}
	for {
		job, err := e.readShared(ctx, clusters[0], id)
		switch {
		case err != nil:
			return false, err
		case job == nil:
			return false, Refuse("job "+id, "its journal is gone, so nothing shows how far it got", "look at the fleet, and give the command again")
		case job.err != nil:
			return false, Refusing(job.err)
		case job.data == nil || job.record.Header != mirror.HeaderDigest(header):
			return false, Refuse("job "+id, "its journal no longer starts with the spec that was confirmed", "find out who changed "+job.status.Journal)
		case !podsTurn(job.history, plan):
			return false, nil
		case job.status.Owned:
			err = alreadyRunning(job.holder)
		default:
			if err = e.launchPinned(ctx, job, clusters); !IsRefusal(err) {
				return err == nil, err
			}
		}
		waiting(err.Error())
		if err := Sleep(ctx, leaseRenewal); err != nil {
			return false, err
		}
	}
}

func (e *Engine) launchPinned(ctx context.Context, job *sharedJob, clusters []model.ClusterRef) error {
	id := job.record.ID
	if err := e.importJournal(job, journal.Record{Import: &journal.Import{Clusters: clusters}, Log: e.env.Operator + " runs the job"}, func([]byte) bool { return true }); err != nil {
		return err
	}
	lock, err := e.store.Lock(id)
	if lock == nil {
		return cmp.Or(err, fmt.Errorf("another process has job %s", id))
	}
	r, err := e.open(id, lock)
	if err != nil {
		lock.Close()
		return err
	}
	r.inCluster, r.paused, r.identity = true, job.history.Paused, e.identity(ctx, clusters[0], identityTimeout)
	if err := r.checkSoleRunner(ctx); err != nil {
		r.close()
		return err
	}
	return e.launch(r)
}
