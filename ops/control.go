package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/journal"
	"github.com/fleettui/fleettui/ops/mirror"
)

const (
	deliveryPoll    = 50 * time.Millisecond
	deliveryTimeout = 15 * time.Second
)

// Send gives a control to a job, whichever process has it, and returns once it
// is in the journal. If none has it, a resume or a cancel runs it in this one.
// Resuming or cancelling a job that has ended does nothing. For a foreign job, those two take a TakeOver.
func (e *Engine) Send(ctx context.Context, id string, control Control) error {
	return e.send(ctx, id, control, false)
}

// current is Status after a look at the job's cluster. shared is its record there, if it is to be steered through that.
func (e *Engine) current(ctx context.Context, id string) (status Status, shared *sharedJob, err error) {
	if status, err = e.Status(id); err != nil || status.State.Final() {
		return status, nil, err
	}
	if id = status.ID; status.Foreign {
		if shared, err = e.reread(ctx, status.ID); err != nil {
			return status, nil, err
		}
		return shared.status, shared, nil
	}
	if shared = e.catchUp(ctx, status.ID); shared != nil && shared.err != nil {
		return status, nil, Refusing(shared.err)
	}
	if status, err = e.status(status.ID); errors.Is(err, fs.ErrNotExist) && e.team.find(id) != nil {
		return e.current(ctx, id) // the cluster's copy has taken the place of one that was lost
	}
	if err != nil || shared == nil || !shared.status.Owned && !shared.status.AwaitsPod {
		return status, nil, err
	}
	status.State, status.Owned = shared.status.State, shared.status.Owned
	return status, shared, nil
}

func (e *Engine) send(ctx context.Context, id string, control Control, confirmed bool) error {
	status, shared, err := e.current(ctx, id)
	if err != nil {
		return err
	}
	if status.Home != nil && !status.State.Final() {
		return homeUnread(status)
	}
	runs := control.Verb.NeedsProcess()
	switch {
	case status.State.Final() && runs:
		return nil
	case status.State.Final() || status.State == StateFailed && control.Verb == VerbPause:
		return Refuse("job "+status.ID, fmt.Sprintf("it has %s, so there is nothing to %s", status.State, control.Verb), "")
	}
	switch {
	case status.Foreign && runs && !confirmed:
		return Refuse("job "+status.ID, "it is not this machine's", fmt.Sprintf("see its plan and confirm it with: fleettui job %s %s", control.Verb, status.ID))
	case runs && !status.Owned && !status.Foreign:
		shared = nil // this machine takes it back from a pod that is not running
	}
	if status.JournalLost && shared == nil {
		// A journal that cannot be listed cannot be opened either.
		if ids, _ := e.store.IDs(); !slices.Contains(ids, status.ID) {
			return Refuse("job "+status.ID, status.Error, "")
		}
	}
	if err := e.CheckWritable(status.Plan.Clusters); err != nil {
		return err
	}
	if runs && status.Plan.UsesAzure && !status.Owned {
		if err := e.env.NeedAzure(); err != nil {
			return err
		}
	}
	if control.Verb == VerbBypass {
		if control, err = aimBypass(status, control); err != nil {
			return err
		}
	}
	definition, known := e.definitions.Find(status.Kind)
	if !known {
		return Refuse("job "+status.ID, fmt.Sprintf("this fleettui has no %s job", status.Kind), "use the newer one that started it")
	}
	if shared != nil {
		status.Controls, status.atApproval = slices.Concat(shared.status.Controls, mirror.Pending(shared.record)), shared.status.atApproval
	}
	if err := definition.vet(status, control); err != nil {
		return err
	}
	if control.Verb == VerbHandover {
		if err := e.checkHandover(ctx, status, shared != nil); err != nil {
			return err
		}
	}
	control.Operator, control.Time = e.env.Operator, time.Now().UTC()
	if shared != nil {
		control.Identity = e.identity(ctx, shared.cluster, identityTimeout)
		return e.steer(ctx, shared, control)
	}
	if home, ok := status.Plan.home(); ok && e.answers(status.ID) {
		control.Identity = e.identity(ctx, home, time.Second)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, deliveryTimeout,
		fmt.Errorf("the process that has job %s does not answer; end that process, then try again", status.ID))
	defer cancel()
	for {
		if delivered, err := e.deliver(ctx, status.ID, control); delivered || err != nil {
			return err
		}
		if err := Sleep(ctx, deliveryPoll); err != nil {
			return err
		}
	}
}

// deliver tries once. It does not deliver when the job changes hands meanwhile.
func (e *Engine) deliver(ctx context.Context, id string, control Control) (bool, error) {
	if r := e.local(id); r != nil {
		err := r.receive(control)
		if errors.Is(err, errRunEnded) {
			return false, nil
		}
		return true, err
	}
	lock, err := e.store.Lock(id)
	if err != nil {
		return false, err
	}
	if lock == nil {
		return e.store.Post(ctx, id, control)
	}
	r, err := e.open(id, lock)
	if err != nil {
		lock.Close()
		return false, err
	}
	if r.last().State.Final() {
		r.close()
		return true, nil
	}
	if e.answers(id) || len(r.plan.Clusters) > 1 {
		err = r.checkSoleRunner(ctx)
	}
	if err == nil {
		err = r.receive(control)
	}
	if err == nil && control.Verb.NeedsProcess() {
		r.identity = cmp.Or(control.Identity, r.identity)
		return true, e.launch(r)
	}
	if err == nil && control.Verb == VerbHandover {
		err = r.freeLeases(ctx)
	}
	if err == nil && control.Verb == VerbPause {
		err = r.journal.Commit(journal.Record{Change: &journal.StateChange{State: StatePaused, Operator: control.Operator, Identity: control.Identity, Progress: r.last().Progress}})
	}
	if err == nil && e.answers(id) {
		r.startSharing()
		err = r.finishSharing(QuickAnswer)
	}
	r.close()
	return true, err
}

// aimBypass ties a bypass to the one part of the job that shows its pod. Clusters
// often run pods of the same name, and a confirmation is for one pod only.
// The target may start with the cluster's name.
func aimBypass(status Status, control Control) (Control, error) {
	clusters := status.Plan.Clusters
	for _, cluster := range clusters {
		if pod, named := strings.CutPrefix(control.Target, cluster.Name+"/"); named && strings.Count(pod, "/") == 1 {
			control.Target, clusters = pod, []model.ClusterRef{cluster}
			break
		}
	}
	if len(status.Plan.Clusters) <= 1 {
		return control, nil
	}
	var choices []string
	for _, cluster := range clusters {
		at := slices.IndexFunc(status.Progress.Steps, func(step Step) bool {
			// The scopes of such a job are named after a cluster, or a pool as cluster/pool.
			return step.Target == control.Target && !step.State.Over() && strings.HasPrefix(step.Scope+"/", cluster.Name+"/")
		})
		if at >= 0 {
			control.Scope, choices = status.Progress.Steps[at].Scope, append(choices, cluster.Name+"/"+control.Target)
		}
	}
	switch len(choices) {
	case 0:
		return control, Usagef("job %s is not waiting for a pod %q; `fleettui job show` lists those that it is", status.ID, control.Target)
	case 1:
		return control, nil
	}
	return control, Usagef("job %s is waiting for a pod of that name in several clusters; name one: %s", status.ID, strings.Join(choices, ", "))
}
