package aksroll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// The writes of an upgrade, as its journal names them.
const (
	actionSettings ops.Action = "set-upgrade-settings"
	actionStart    ops.Action = "start-upgrade"
	actionResume   ops.Action = "resume-upgrade"
	actionRestore  ops.Action = "restore-upgrade-settings"
	actionAbort    ops.Action = "abort-upgrade"
)

const (
	// showsWithin is how long a write whose answer was lost may take to show in a read.
	showsWithin = 5 * time.Second
	// arriveWithin is how long after AKS is done the machines may take to show the goal.
	arriveWithin = 5 * time.Minute
	// busyPause keeps a pool that is busy for long within its one PUT a minute.
	busyPause = time.Minute
	mostSends = 5

	holdBusy = "busy"
)

// runState is how far the job has come, as its journal holds it.
type runState struct {
	Writes int `json:"writes"`
	// Pending is the write whose operation has not been seen to end.
	Pending ops.Action `json:"pending,omitempty"`
	// Rolled is when AKS ended the upgrade that the job started.
	Rolled time.Time `json:"rolled,omitzero"`
	// Halted is when the job stopped because that upgrade had failed, or fell short.
	Halted time.Time `json:"halted,omitzero"`
	// ConsentUsed means that the plan's consent to resume a failed upgrade has been used.
	ConsentUsed bool `json:"spent,omitempty"`
	// Recorded means that the goal record holds the pool's own upgrade settings.
	Recorded bool `json:"recorded,omitempty"`
}

const stateFact ops.Fact[runState] = "aks/course"

// Accept vets a control for a job in which AKS rolls the pool.
func Accept(spec Spec, control ops.Control) error {
	subject := "pool " + spec.Pool.String()
	switch control.Verb {
	case ops.VerbPause:
		return ops.Refuse(subject, "AKS rolls it and offers no pause", "cancel the job to abort the upgrade; the nodes that are done stay done")
	case ops.VerbSkip:
		return ops.Refuse(subject, "AKS rolls it and skips no node", "mend or bypass the PDB, or cancel the job to abort the upgrade")
	case ops.VerbSet:
		return ops.Refuse(subject, "AKS takes no new bounds while it rolls", "cancel the job, then upgrade again with --resume-failed-upgrade")
	}
	return nil
}

// Rolling reports whether AKS was still at work on the job's last write when the job last looked.
func Rolling(job *ops.Job) bool {
	state, _ := stateFact.Get(job, "")
	return state.Pending != ""
}

// Run has AKS upgrade the pool, and follows it to the end. It takes the pool's Lease and leaves it held.
func Run(ctx context.Context, job *ops.Job, spec Spec) error {
	return run(ctx, job, spec, (*runner).advance)
}

// Undo aborts the upgrade if AKS is still rolling it.
func Undo(ctx context.Context, job *ops.Job, spec Spec) error {
	if _, begun := stateFact.Get(job, ""); !begun {
		return nil
	}
	return run(ctx, job, spec, (*runner).abort)
}

type runner struct {
	job     *ops.Job
	spec    Spec
	cluster ops.Cluster
	watch   *nodepool.Watch
	state   runState
	pane    *pane

	polled  time.Time // the read for which the operation was last polled
	ended   time.Time // when the pending write's operation was seen to end
	fault   *model.Fault
	sends   map[ops.Action]int
	retryAt time.Time
	aborted bool
	foreign bool // the upgrade under way was found to be someone else's
}

func run(ctx context.Context, job *ops.Job, spec Spec, step func(*runner, context.Context, *nodepool.Observation) (bool, error)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	cluster, watch, err := attach(ctx, job, spec)
	if err != nil {
		return err
	}
	defer job.Release(holdBusy)
	r := &runner{job: job, spec: spec, cluster: cluster, watch: watch, pane: newPane(job, cluster, &spec), sends: map[ops.Action]int{}}
	r.state, _ = stateFact.Get(job, "")
	for {
		seen, err := watch.Next(ctx)
		if err != nil {
			return err
		}
		if seen.State.Agent == nil {
			return fmt.Errorf("AKS no longer lists pool %s", spec.Pool)
		}
		r.pane.show(seen)
		watch.Relax(time.Since(r.retryAt) > time.Minute && seen.State.Agent.Upgrading())
		if done, err := step(r, ctx, seen); done || err != nil {
			return err
		}
	}
}

// attach takes the pool's Lease and watches the pool. With no context there is neither a cluster
// nor a Lease: AKS runs one operation at a time, and each PUT carries the pool's ETag.
func attach(ctx context.Context, job *ops.Job, spec Spec) (ops.Cluster, *nodepool.Watch, error) {
	if spec.AzureOnly {
		return nil, nodepool.NewAzureWatch(job, spec.Pool, spec.Goal), nil
	}
	cluster, err := job.TakePool(ctx, spec.Pool)
	if err != nil {
		return nil, nil, err
	}
	watch, err := nodepool.NewWatch(ctx, job, cluster, spec.Pool, spec.Goal)
	return cluster, watch, err
}

func (r *runner) save() error { return stateFact.Set(r.job, "", r.state) }

func (r *runner) target() string { return r.spec.Pool.Name + "#" + strconv.Itoa(r.state.Writes) }

// advance takes the next step toward the goal.
func (r *runner) advance(ctx context.Context, seen *nodepool.Observation) (done bool, err error) {
	if r.state.Pending != "" {
		if err := r.bypass(ctx, seen); err != nil {
			return false, err
		}
		if over, err := r.follow(ctx, seen); !over || err != nil {
			return false, err
		}
		if err := r.conclude(seen); err != nil {
			return false, err
		}
	}
	if !r.mayWrite(seen) {
		return false, nil
	}
	agent := seen.State.Agent
	behind := slices.DeleteFunc(slices.Clone(seen.Machines), func(m *model.Machine) bool { return !m.InAzure() || !r.spec.behind(m, agent) })
	switch {
	case agent.State != model.StateSucceeded && !r.consented():
		return false, ops.Refuse("pool "+r.spec.Pool.String(), nodepool.CutShort(agent.State),
			"cancel this job, and upgrade again with --resume-failed-upgrade to accept that")
	case agent.State == model.StateSucceeded && len(behind) == 0 && !r.spec.lacksVersion(agent):
		return r.restore(ctx, agent)
	case r.state.Rolled.IsZero() || r.resumed():
		if passed, err := r.askGate(ctx, seen, r.spec.mayReimage(seen.Machines, agent)); !passed {
			return false, err
		}
		return false, r.start(ctx, agent)
	case len(behind) == 0:
		return false, r.job.PoolChanged(r.spec.Pool, "someone else set its Kubernetes version to "+agent.Version)
	case time.Since(r.state.Rolled) >= arriveWithin:
		r.state.Halted = time.Now()
		return false, errors.Join(fmt.Errorf("AKS reports that the upgrade of pool %s succeeded, yet %s, such as %s, stayed out of date; resume the job to ask again",
			r.spec.Pool, model.Count(len(behind), "machine"), behind[0].Name), r.save())
	}
	return false, nil
}

// mayWrite reports whether the pool is idle, by a read that is newer than the last write and any back-off.
func (r *runner) mayWrite(seen *nodepool.Observation) bool {
	if state := seen.State.Agent.State; !model.Settled(state) {
		r.job.Hold(holdBusy, ops.Hold{Reason: fmt.Sprintf("AKS is busy with pool %s (%s)", r.spec.Pool, state)})
		return false
	}
	if seen.Read.Before(r.retryAt) {
		return false
	}
	r.job.Release(holdBusy)
	return true
}

// consented reports whether a write may resume a failed upgrade: the plan said
// so, or the user resumed the job after it had said what that would do.
func (r *runner) consented() bool { return r.spec.ResumeFailed && !r.state.ConsentUsed || r.resumed() }

func (r *runner) resumed() bool {
	return !r.state.Halted.IsZero() &&
		slices.ContainsFunc(r.job.Controls(ops.VerbResume), func(c ops.Control) bool { return !c.Time.Before(r.state.Halted) })
}

func (r *runner) start(ctx context.Context, agent *model.AgentPool) error {
	if what := r.changed(agent); what != "" {
		return r.job.PoolChanged(r.spec.Pool, what)
	}
	change := model.PoolChange{ETag: agent.ETag}
	if settings := r.spec.Settings; settings != nil && filled(agent.Upgrade) != filled(settings.Value) {
		change.Upgrade = &settings.Value
	}
	failed := agent.State != model.StateSucceeded
	if r.spec.Mode != ToImage && (agent.Version != r.spec.Goal.Version || r.spec.Mode == ToPrevious && !r.spec.ImageMayStay && !agent.Image.Is(r.spec.Goal.Image)) {
		change.Version = r.spec.Goal.Version
		if r.spec.Mode == ToPrevious {
			change.Image = r.spec.Goal.Image
		}
	}
	// A resumed upgrade keeps its target, whatever has come out since.
	if r.spec.Mode != ToPrevious && !r.spec.AnyImage && (!failed || change.Version != "") {
		if err := r.checkLatest(ctx); err != nil {
			return err
		}
	}
	if err := r.checkForced(ctx); err != nil {
		return err
	}
	if err := r.recordSettings(ctx); err != nil {
		return err
	}
	put := func(ctx context.Context) (model.Receipt, error) {
		return r.job.Cloud.ChangePool(ctx, r.spec.Pool, change)
	}
	switch {
	case change.Version != "":
		return r.send(ctx, actionStart, "to Kubernetes "+change.Version, put)
	case failed:
		return r.send(ctx, actionResume, "", put)
	case change.Upgrade != nil:
		return r.send(ctx, actionSettings, fmt.Sprintf("(max surge %d, max unavailable %d)", r.spec.Surge, r.spec.Unavailable), put)
	}
	return r.send(ctx, actionStart, "to image "+r.spec.Goal.Image.Version(), func(ctx context.Context) (model.Receipt, error) {
		return r.job.Cloud.UpgradeImage(ctx, r.spec.Pool)
	})
}

// changed says what others have done that alters the plan, or "". AKS upgrades
// whatever machines the pool has, so one more or fewer does not.
func (r *runner) changed(agent *model.AgentPool) string {
	spec, settings := r.spec, r.spec.Settings
	switch {
	case spec.Mode != ToImage && spec.From != "" && agent.Version != spec.From && !model.VersionMatches(agent.Version, spec.Goal.Version):
		return "someone else set its Kubernetes version to " + agent.Version
	// A write would resume that upgrade, which takes machines that this job has not checked.
	case spec.Mode != ToPrevious && agent.NextVersion != "" && !model.AtLeast(spec.Goal.Version, agent.NextVersion):
		return "someone else began its upgrade to Kubernetes " + agent.NextVersion + ", which was cut short"
	case r.state.Writes > 0:
	case settings != nil && agent.Upgrade != settings.Value && agent.Upgrade != settings.Config && agent.Upgrade != spec.Found && spec.From != "":
		return "someone else changed its upgrade settings"
	case agent.Count < spec.Count && spec.Unavailable >= agent.Count:
		return fmt.Sprintf("its count went from %d to %d, so that max-unavailable %d would take every machine at once", spec.Count, agent.Count, spec.Unavailable)
	}
	return ""
}

func (r *runner) checkLatest(ctx context.Context) error {
	profile, err := ops.Retry(ctx, r.job, func(ctx context.Context) (model.UpgradeProfile, error) {
		return r.job.Cloud.UpgradeProfile(ctx, r.spec.Pool)
	})
	if err != nil {
		return fmt.Errorf("reading the latest image of pool %s: %w", r.spec.Pool, err)
	}
	if !profile.LatestImage.Is(r.spec.Goal.Image) {
		return ops.Refuse("pool "+r.spec.Pool.String(),
			fmt.Sprintf("AKS's latest image has moved from %s to %s since the plan, and AKS takes no other", r.spec.Goal.Image.Short(), profile.LatestImage.Short()),
			"cancel this job and plan the upgrade again")
	}
	return nil
}

func (r *runner) failure(seen *nodepool.Observation) error {
	text := fmt.Sprintf("the upgrade of pool %s ended as %s", r.spec.Pool, seen.State.Agent.State)
	if r.fault != nil {
		text += ": " + r.fault.Error()
	}
	if r.pane.lastBlock != "" {
		text += "; it last waited on " + r.pane.lastBlock
	}
	return fmt.Errorf("%s; %s; resuming this job has AKS resume the upgrade", text, r.leftovers(seen))
}

func (r *runner) leftovers(seen *nodepool.Observation) string {
	text := fmt.Sprintf("%d of %s upgraded", r.pane.done, model.Count(len(r.spec.Machines), "machine"))
	var cordoned []string
	for _, machine := range seen.Machines {
		if r.pane.draining(machine) {
			cordoned = append(cordoned, machine.Name)
		}
	}
	if len(cordoned) > 0 {
		text += "; left cordoned by AKS: " + model.List(cordoned, 5)
	}
	if settings := r.spec.Settings; settings != nil && settings.Value != settings.Config && seen.State.Agent.Upgrade == settings.Value {
		text += "; the pool keeps this job's surge settings, since any write to it would resume the upgrade (its own were " + describeSettings(settings.Config) + ")"
		if !r.spec.AzureOnly { // else no goal record keeps them for a later job
			text += fmt.Sprintf("; `fleettui upgrade %s --resume-failed-upgrade` puts them back", r.spec.Pool)
		}
	}
	return text
}
