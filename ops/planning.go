package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
)

// identityTimeout allows for a server that queues requests. One that is down fails sooner.
const identityTimeout = time.Minute

// planPatience is how long a plan waits out Azure's throttles before it is refused.
const planPatience = 30 * time.Second

// Plan works out what a request would do, and writes nothing. What stands in
// the way is in the plan's blockers; an error is a mistake in the request.
func (e *Engine) Plan(ctx context.Context, request Request) (*Plan, error) {
	if takeOver, ok := request.(TakeOver); ok {
		return e.planTakeOver(ctx, takeOver)
	}
	definition, known := e.definitions.Find(request.Kind())
	if !known {
		return nil, Usagef("there is no %s job", request.Kind())
	}
	draft, err := definition.complete(request)
	if err != nil {
		return nil, err
	}
	ctx = model.WithPatience(ctx, planPatience)
	plan := &Plan{Kind: request.Kind(), Title: string(request.Kind()), Command: draft.Args(), Targets: []Target{}}
	err = Safely(func() error { return definition.plan(ctx, e.env, draft.Request(), plan) })()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil && !plan.BlockOn(err) {
		return nil, err
	}
	plan.Cost = e.costOf(ctx, plan)
	plan.sumLosses()
	if !plan.Empty() || plan.Refused() {
		plan.BlockOn(e.CheckWritable(plan.Clusters))
		for _, pool := range plan.Locks {
			plan.BlockOn(e.checkFree(ctx, pool, slices.Contains(plan.AzureOnly, pool.Cluster)))
		}
		for _, cluster := range plan.Clusters {
			if !slices.Contains(plan.AzureOnly, cluster) {
				e.checkAccess(ctx, plan, definition.Access, cluster)
			}
		}
	}
	if !plan.Empty() && !plan.Refused() {
		e.checkSharing(ctx, plan)
	}
	plan.Identities = e.identities(ctx, plan)
	return plan, nil
}

// BlockOn turns a refusal or a failed read into a blocker, since unknown is
// not absent. It reports whether err was one of those.
func (p *Plan) BlockOn(err error) bool {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		p.Blockers = model.AppendNew(p.Blockers, refusal.Finding)
		return true
	}
	if model.FaultOf(err) != nil {
		p.Block("", err.Error(), "")
		return true
	}
	return false
}

// CheckWritable refuses if the flags or the config make any of the clusters read-only.
func (e *Engine) CheckWritable(clusters []model.ClusterRef) error {
	if e.env.ReadOnly {
		return errReadOnly
	}
	readOnly := e.env.Fleet.ReadOnly()
	for _, ref := range clusters {
		if entry := readOnly.Cluster(ref); entry != "" {
			return Refuse("cluster "+entry, "the config makes it read-only", "remove readonly from its entry to change it")
		}
		if entry := readOnly.Unlocated(ref); entry != "" {
			return Refuse("cluster "+ref.Name, "it may be "+entry+", which the config makes read-only, and which was not found in Azure or the kubeconfig",
				"give the entry of "+entry+" its context, or give this cluster an entry with its own")
		}
	}
	return nil
}

// checkFree refuses a pool that another job has, or has left half changed.
func (e *Engine) checkFree(ctx context.Context, pool model.PoolRef, azureOnly bool) error {
	for _, job := range e.Unfinished().Jobs {
		if job.State != StateFailed && slices.Contains(job.Pools, pool.String()) && e.catchUp(ctx, job.ID) != nil {
			job, _ = e.teamStatus(job.ID) // a colleague may have finished it
		}
		if !job.Owned && !job.State.Final() && job.State != StateFailed && slices.Contains(job.Pools, pool.String()) {
			return Refuse(pool.Subject(), fmt.Sprintf("job %s (%s), run by %s, is %s part-way through it", job.ID, job.Title, job.Operator, job.State),
				fmt.Sprintf("first run: fleettui job resume %s, or: fleettui job cancel %[1]s", job.ID))
		}
	}
	if azureOnly {
		return nil
	}
	cluster, err := e.env.Cluster(pool.Cluster)
	if err != nil {
		return Refusing(err)
	}
	names := leasesOf(pool)
	leases, err := readLeases(ctx, cluster, names)
	if err != nil {
		return Refusing(fmt.Errorf("cannot tell whether another job has %s: %w", pool.Subject(), err))
	}
	for _, lease := range leases {
		if lease.Live(time.Now()) && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(lease.Name, name) }) {
			return poolTaken(pool, lease)
		}
	}
	return nil
}

// readLeases lists all Leases, or reads the named ones if the user may not list.
func readLeases(ctx context.Context, cluster Records, names []string) ([]model.Lease, error) {
	leases, err := cluster.ListLeases(ctx)
	if model.ClassOf(err) != model.FaultForbidden {
		return leases, err
	}
	leases = make([]model.Lease, len(names))
	for i, name := range names {
		if leases[i], err = cluster.ReadLease(ctx, name); err != nil {
			return nil, err
		}
	}
	return leases, nil
}

const unknownUser = "an unknown user"

// identities also picks the one by which the journal names the user.
func (e *Engine) identities(ctx context.Context, plan *Plan) []string {
	ctx, cancel := context.WithTimeout(ctx, identityTimeout)
	defer cancel()
	names, users := make([]string, len(plan.Clusters)+1), make([]string, len(plan.Clusters)+2)
	var asking sync.WaitGroup
	ask := func(slot int, where string, identity func(context.Context) (string, error)) {
		asking.Go(func() {
			var name string
			if Safely(func() (err error) { name, err = identity(ctx); return err })() != nil {
				name = unknownUser
			}
			names[slot], users[slot] = name+" in "+where, name
		})
	}
	if plan.UsesAzure && e.env.Cloud != nil {
		ask(0, "Azure", e.env.Cloud.Identity)
	}
	for i, ref := range plan.Clusters {
		if cluster, err := e.env.Cluster(ref); err == nil && !slices.Contains(plan.AzureOnly, ref) {
			ask(i+1, ref.Name, cluster.Identity)
		}
	}
	asking.Wait()
	plan.identity = pickIdentity(users[1], func() string { return users[0] })
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
