package controlplane

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/aksroll"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

// The writes of a hop, as its journal names them.
const (
	actionInsights ops.Action = "upgrade-insights"
	actionUpgrade  ops.Action = "upgrade-cluster"
	actionAbort    ops.Action = "abort-cluster-upgrade"
)

const (
	// showsWithin is how long a write whose answer was lost may take to show in a read.
	showsWithin = 5 * time.Second
	// answerWithin is how long an API server may go on giving the old version after AKS is done.
	answerWithin = 2 * time.Minute
	// busyPause keeps a cluster that is busy for long within its one PUT a minute.
	busyPause = time.Minute
	// oursFor applies when there is no operation to poll: for this long, an upgrade to the PUT's version counts as the job's own.
	oursFor     = 24 * time.Hour
	slowestPoll = 10 * time.Second
	mostSends   = 5
)

// runState is how far the hop has come, as its journal holds it.
type runState struct {
	Writes  int    `json:"writes"`
	Version string `json:"version"` // that the latest PUT asked for
	// Pending means that the operation of that PUT has not been seen to end.
	Pending bool `json:"pending,omitempty"`
	// Failed means that it ended badly. The job has said so, and a resume asks again.
	Failed bool `json:"failed,omitempty"`
}

const stateFact ops.Fact[runState] = "control-plane/state"

type runner struct {
	job     *ops.Job
	spec    Spec
	cluster ops.Cluster // nil if there is no context
	state   runState
}

func newRunner(job *ops.Job, spec Spec) *runner {
	r := &runner{job: job, spec: spec}
	r.state, _ = stateFact.Get(job, "")
	return r
}

func (r *runner) save() error { return stateFact.Set(r.job, "", r.state) }

func (r *runner) target() string { return r.spec.Cluster.Name + "#" + strconv.Itoa(r.state.Writes) }

// ownFailure reports whether the cluster still shows the version of this hop's own failed PUT.
func (r *runner) ownFailure(cluster *model.AKSCluster) bool {
	return r.state.Failed && cluster.Version == r.state.Version
}

func (r *runner) show(state ops.StepState, stage, detail string) {
	r.job.Step(ops.Step{Target: r.spec.Name(), State: state, Stage: stage, Detail: detail})
}

// Name is the hop's among a job's targets.
func (s Spec) Name() string { return s.Cluster.Name + " control plane " + s.Goal() }

// Run brings the control plane to the hop's version. It takes the cluster's Lease and leaves it held.
func Run(ctx context.Context, job *ops.Job, spec Spec) (err error) {
	ctx, unbind := context.WithCancel(ctx)
	defer unbind()
	r := newRunner(job, spec)
	if !spec.azureOnly() {
		if r.cluster, err = job.TakePool(ctx, spec.Lock()); err != nil {
			return err
		}
	}
	switch err = r.run(ctx); {
	case err != nil && ctx.Err() == nil:
		r.show(ops.StepFailed, "failed", "")
	case err != nil && r.state.Pending && !job.Cancelling():
		job.Logf("AKS goes on with the upgrade of %s to %s; no further step starts until the job is resumed", spec.Cluster.Name, r.state.Version)
	}
	return err
}

func (r *runner) run(ctx context.Context) error {
	for sends := 0; ; {
		if err := r.follow(ctx, &sends); err != nil {
			return err
		}
		cluster, err := r.awaitIdle(ctx)
		switch {
		case err != nil:
			return err
		case model.AtLeast(cluster.Version, r.spec.Goal()) && cluster.State == model.StateSucceeded && !r.ownFailure(cluster):
			return r.awaitAPIServer(ctx, cluster.Version)
		case sends >= mostSends:
			return fmt.Errorf("%s was asked %d times to upgrade to %s, and is at %s; resume the job to ask again", r.spec.subject(), sends, r.state.Version, cluster.Version)
		case rollout.Closed(r.job, r.spec.Windows):
			r.show(ops.StepPending, "waiting", "")
			err = r.awaitWindow(ctx)
		default:
			err = r.start(ctx, cluster)
		}
		if err != nil {
			return err
		}
	}
}

func (r *runner) awaitWindow(ctx context.Context) error {
	for rollout.Closed(r.job, r.spec.Windows) {
		if err := ops.Sleep(ctx, slowestPoll); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) read(ctx context.Context) (*model.AKSCluster, error) {
	cluster, err := ops.Retry(ctx, r.job, func(ctx context.Context) (*model.AKSCluster, error) {
		return r.job.Cloud.ReadCluster(ctx, r.spec.Cluster.ID)
	})
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", r.spec.subject(), err)
	}
	return cluster, nil
}

// poll calls look, less and less often, until it is done.
func poll(ctx context.Context, look func() (done bool, err error)) error {
	for wait := 500 * time.Millisecond; ; wait = min(wait*5/4, slowestPoll) {
		if done, err := look(); done || err != nil {
			return err
		}
		if err := ops.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// awaitIdle reads the cluster until AKS has no operation on it or on its pools.
func (r *runner) awaitIdle(ctx context.Context) (cluster *model.AKSCluster, err error) {
	const cause = "busy"
	defer r.job.Release(cause)
	err = poll(ctx, func() (bool, error) {
		if cluster, err = r.read(ctx); err != nil || busy(cluster) == "" {
			return true, err
		}
		r.job.Hold(cause, ops.Hold{Reason: fmt.Sprintf("AKS is busy with %s (%s)", r.spec.subject(), busy(cluster))})
		return false, nil
	})
	return cluster, err
}

// start checks the hop and sends its PUT once. follow learns its fate from the journal, as it would after a crash.
func (r *runner) start(ctx context.Context, cluster *model.AKSCluster) error {
	r.show(ops.StepActive, "checking", "")
	if err := r.checkPlan(cluster); err != nil {
		return err
	}
	version, err := r.chooseVersion(ctx, cluster)
	if err != nil {
		return err
	}
	if !r.ownFailure(cluster) {
		if err := r.checkInsights(ctx, version); err != nil {
			return err
		}
		// Storing the insights may have changed the cluster's ETag.
		before := cluster.Version
		if cluster, err = r.read(ctx); err != nil || cluster.Version != before || busy(cluster) != "" {
			return err
		}
	}
	if err := errors.Join(r.checkPlan(cluster), r.checkSkew(ctx, cluster, version)); err != nil {
		return err
	}
	for _, pool := range r.spec.Pools {
		if passed, err := aksroll.PassGate(ctx, r.job, pool); !passed {
			return err
		}
	}
	if rollout.Closed(r.job, r.spec.Windows) {
		return nil
	}
	r.state.Writes, r.state.Version, r.state.Pending = r.state.Writes+1, version, true
	if err := r.save(); err != nil {
		return err
	}
	upgrade := model.ClusterUpgrade{ETag: cluster.ETag, Version: version, WithPools: r.spec.WithPools != ""}
	_, err = r.job.DoChecked(ctx, ops.Intent{Action: actionUpgrade, Target: r.target(), Detail: r.describe()}, func(ctx context.Context) (model.Receipt, error) {
		return r.job.Cloud.UpgradeCluster(ctx, cluster.ID, upgrade)
	})
	if model.FaultOf(err) != nil || errors.Is(err, ops.ErrWaited) {
		return nil
	}
	return err
}

func (r *runner) describe() string {
	if r.spec.WithPools != "" {
		return "to Kubernetes " + r.state.Version + ", with its pools"
	}
	return "to Kubernetes " + r.state.Version
}

// follow takes the result of the pending PUT, if there is one. sends counts those that may have been in vain.
func (r *runner) follow(ctx context.Context, sends *int) (err error) {
	if !r.state.Pending {
		return nil
	}
	switch write, sent := r.job.Written(actionUpgrade, r.target()); {
	case !sent:
	case write.Accepted() || write.Unclear():
		*sends++
		r.show(ops.StepActive, "upgrading", r.describe())
		end, err := r.awaitEnd(ctx, nil)
		if err != nil {
			return err
		}
		if r.state.Failed = end != ""; r.state.Failed {
			r.state.Pending = false
			return errors.Join(fmt.Errorf("the upgrade of %s %s ended as %s; resuming this job has AKS try it again", r.spec.subject(), r.describe(), end), r.save())
		}
	case write.Outcome.Fault.Class == model.FaultBusy:
		err = r.job.Wait(ctx, time.Until(write.Time.Add(busyPause)), fmt.Sprintf("AKS is busy: %v", write.Outcome.Fault))
	case write.Outcome.Fault.Class == model.FaultConflict && write.Outcome.Fault.Code != "OperationNotAllowed":
		*sends++
		err = ops.Sleep(ctx, time.Second)
	case write.Outcome.Fault.Class != model.FaultThrottled && write.Outcome.Fault.Class != model.FaultLogin:
		err = r.refusal(*write.Outcome.Fault)
	}
	r.state.Pending = false
	return errors.Join(err, r.save())
}

// awaitEnd follows the pending PUT, calling meanwhile at each look that finds it under way, and says how it ended if that was badly.
// AKS shows the new version from the start, so the operation decides. Without one, the cluster's state does.
func (r *runner) awaitEnd(ctx context.Context, meanwhile func() error) (end string, err error) {
	defer r.showPools(ctx)()
	write, _ := r.job.Written(actionUpgrade, r.target())
	var operation model.Operation
	if write.Accepted() {
		operation = write.Outcome.Operation
	} else if err := ops.Sleep(ctx, time.Until(write.Time.Add(showsWithin))); err != nil {
		return "", err
	}
	err = poll(ctx, func() (done bool, err error) {
		if operation != "" {
			state, err := r.job.Poll(ctx, operation)
			if model.FaultOf(err) != nil && ctx.Err() == nil {
				operation = ""
				return false, nil
			} else if err != nil {
				return false, err
			}
			if done = state.Done; state.Fault != nil {
				end = state.Status + ": " + state.Fault.Error()
			}
		} else {
			cluster, err := r.read(ctx)
			if err != nil || cluster.Version != r.state.Version {
				return true, err
			}
			if done = model.Settled(cluster.State); done && cluster.State != model.StateSucceeded {
				end = cluster.State
			}
		}
		if done || meanwhile == nil || operation == "" && time.Since(write.Time) >= oursFor {
			return done, nil
		}
		return false, meanwhile()
	})
	return end, err
}

// showPools shows the nodes that AKS rolls within the cluster's operation, until stop is called.
func (r *runner) showPools(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var showing sync.WaitGroup
	for _, pool := range r.spec.Pools {
		pool.Goal.Version = r.state.Version
		showing.Go(func() {
			err := ops.Safely(func() error { return aksroll.Show(ctx, r.job.Scope(pool.Pool.Name), pool) })()
			if ctx.Err() == nil {
				r.job.Logf("the nodes of pool %s are no longer shown: %v", pool.Pool, err)
			}
		})
	}
	return func() { cancel(); showing.Wait() }
}

// awaitAPIServer waits until the API server runs the hop's version. It may be away meanwhile.
func (r *runner) awaitAPIServer(ctx context.Context, version string) error {
	if r.cluster == nil {
		r.show(ops.StepDone, "upgraded", "Azure has it at "+version)
		return nil
	}
	r.show(ops.StepActive, "verifying", "waits for an API server at "+r.spec.Goal())
	var oldSince time.Time
	return poll(ctx, func() (bool, error) {
		running, err := ops.Retry(ctx, r.job, r.cluster.Version)
		switch {
		case err != nil:
			return false, fmt.Errorf("reading the version of the API server of %s: %w", r.spec.Cluster.Name, err)
		case model.AtLeast(running, r.spec.Goal()):
			r.show(ops.StepDone, "upgraded", "its API server runs "+running)
			return true, nil
		case oldSince.IsZero():
			oldSince = time.Now()
		case time.Since(oldSince) >= answerWithin:
			return false, fmt.Errorf("AKS has %s at %s, yet its API server still runs %s; check that context %s is this cluster's, then resume the job",
				r.spec.subject(), version, running, r.spec.Cluster.Context)
		}
		return false, nil
	})
}
