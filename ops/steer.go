package ops

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/mirror"
)

const postPoll = 250 * time.Millisecond

// steer sends a control through the cluster. If the job has a runner, it returns once that has recorded it.
func (e *Engine) steer(ctx context.Context, job *sharedJob, control Control) error {
	status := job.status
	if err := e.checkSteerable(job, control.Verb); err != nil {
		return err
	}
	records, _, err := e.env.records(job.cluster)
	if err != nil {
		return err
	}
	control.ID = fmt.Sprintf("%020d-%s", control.Time.UnixNano(), Token(4))
	if err := mirror.Post(ctx, records, status.ID, control); mirror.Closed(err) {
		return Refuse("job "+status.ID, "you may not steer it: "+err.Error(), "have an administrator bind the roles of examples/rbac/operator.yaml to you")
	} else if err != nil || !status.Owned {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	for Sleep(waiting, postPoll) == nil {
		if record, err := records.ReadJob(waiting, status.ID); err == nil && (record == nil || record.Controls[control.ID] == "" || record.Runner != job.record.Runner) {
			break
		}
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), leavingLimit)
	defer cancel()
	withdrawErr := mirror.Withdraw(last, records, status.ID, control)
	now, err := e.reread(last, status.ID)
	switch {
	case err == nil && slices.ContainsFunc(now.history.Controls, func(c Control) bool { return c.ID == control.ID }):
		return nil
	case err == nil && now.status.State.Final():
		return Refuse("job "+status.ID, fmt.Sprintf("it has just %s, so there is nothing to %s", now.status.State, control.Verb), "")
	case err == nil && errors.Is(withdrawErr, mirror.ErrTaken):
		return fmt.Errorf("the runner of job %s did not accept that; `fleettui job logs %[1]s` says why", status.ID)
	case withdrawErr != nil:
		return fmt.Errorf("job %s may yet be told to %s; `fleettui job logs %[1]s` will show it: %[3]w", status.ID, control.Verb, withdrawErr)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return Refuse("job "+status.ID, "its runner, "+status.Operator+", does not answer",
		fmt.Sprintf("if that process has died, its Lease lapses within %s, and you can then resume or cancel the job", model.Short(leaseDuration)))
}

func (e *Engine) checkSteerable(job *sharedJob, verb Verb) error {
	status := job.status
	switch {
	case status.Home != nil:
		return homeUnread(status)
	case verb == VerbResume && status.Owned && !job.history.Paused:
		return alreadyRunning(job.holder)
	case verb.NeedsProcess() && !status.Owned:
		return Refuse("job "+status.ID, "it is not this machine's, and nobody is running it", "take it over with: fleettui job "+string(verb)+" "+status.ID)
	case (verb == VerbPause || verb == VerbHandover) && !status.Owned && !status.AwaitsPod:
		return Refuse("job "+status.ID, "nobody is running it", "take it over with: fleettui job resume "+status.ID)
	}
	if err := checkPostable(verb); err != nil {
		return err
	}
	return e.CheckWritable([]model.ClusterRef{job.cluster})
}

func homeUnread(status Status) error {
	return Refuse("job "+status.ID, "its journal is in cluster "+status.Home.Name+", which was not read",
		"give your kubeconfig a context for it, and name that with --context beside this cluster's")
}

// namesNobody matches the users that Kubernetes sees under AKS's local accounts, and those that it knows only by an object ID.
var namesNobody = regexp.MustCompile(`^$|^(masterclient|clusterUser|clusterAdmin|an unknown user)$|^the user of context |^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// pickIdentity prefers the user that the cluster sees, unless only Azure's name tells people apart.
func pickIdentity(inCluster string, inAzure func() string) string {
	if namesNobody.MatchString(inCluster) {
		if name := inAzure(); !namesNobody.MatchString(name) {
			return name
		}
	}
	if inCluster == unknownUser {
		return ""
	}
	return inCluster
}

// identity names this user for a job's journal. It is "" if nothing answers in time, and the journal then has user@host alone.
func (e *Engine) identity(ctx context.Context, ref model.ClusterRef, limit time.Duration) string {
	if known, ok := e.identityIn.Load(ref.Context); ok {
		return fmt.Sprint(known)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cluster, err := e.env.Cluster(ref)
	if err != nil {
		return ""
	}
	name, err := cluster.Identity(ctx)
	if err != nil {
		return ""
	}
	name = pickIdentity(name, func() (name string) {
		if e.env.Cloud != nil {
			name, _ = e.env.Cloud.Identity(ctx) // the cluster's name for the user will do
		}
		return name
	})
	e.identityIn.Store(ref.Context, name)
	return name
}
