package drain

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Standing is what is known of the job behind a mark.
type Standing int

// The standings.
const (
	JobGone      Standing = iota // it has ended, or nothing is left of it
	JobResumable                 // its journal is here or in the cluster, and no process has it
	JobLive
	JobUnknown // the Leases could not be read
)

// Holders knows the jobs that may have marks in one cluster.
type Holders struct {
	// LeasesErr is why other operators' jobs cannot be seen, if so.
	LeasesErr error

	local     ops.Listing
	leases    []model.Lease
	elsewhere func(model.Lease) bool
	shared    func(job string) (Standing, string)
}

// ReadHolders reads this machine's journals and the cluster's Leases.
func ReadHolders(ctx context.Context, env *ops.Env, cluster ops.Records) *Holders {
	holders := &Holders{local: env.UnfinishedJobs()}
	holders.leases, holders.LeasesErr = cluster.ListLeases(ctx)
	holders.elsewhere = env.RunsElsewhere
	reads := map[string]func() (Standing, string){}
	holders.shared = func(job string) (Standing, string) {
		if reads[job] == nil {
			reads[job] = sync.OnceValues(func() (Standing, string) {
				status, found, err := env.SharedJob(ctx, cluster, job)
				switch {
				case err != nil:
					holders.LeasesErr = err
					return JobUnknown, "job " + job
				case found && !status.State.Final():
					return JobResumable, fmt.Sprintf("job %s (%s), run by %s", job, status.Title, status.Operator)
				}
				return JobGone, "job " + job
			})
		}
		return reads[job]()
	}
	return holders
}

// Of says how a job stands, and describes it.
func (h *Holders) Of(job string) (Standing, string) {
	live := func(l model.Lease) bool { return l.Job == job && l.Live(time.Now()) }
	if status, found := h.local.Find(job); found {
		who := fmt.Sprintf("job %s (%s), run by %s", job, status.Title, status.Operator)
		switch {
		case status.State.Final() && !status.Owned:
			return JobGone, who
		case status.Owned, slices.ContainsFunc(h.leases, func(l model.Lease) bool { return live(l) && h.elsewhere(l) }): // a colleague may have taken it over
			return JobLive, who
		}
		return JobResumable, who
	}
	if at := slices.IndexFunc(h.leases, live); at >= 0 {
		return JobLive, h.leases[at].Holder()
	}
	if slices.ContainsFunc(h.local.Unreadable, func(err error) bool { return strings.Contains(err.Error(), job) }) {
		return JobResumable, "job " + job + ", whose journal cannot be read"
	}
	if h.LeasesErr != nil {
		return JobUnknown, "job " + job
	}
	return h.shared(job)
}

// Succeeded reports whether the job is known to have succeeded, so that no cancel can undo what it left.
func (h *Holders) Succeeded(job string) bool {
	status, found := h.local.Find(job)
	return found && status.State == ops.StateSucceeded
}

// RefuseIfHeld blocks the plan if a live job has the node cordoned, and reports whether it did.
func (h *Holders) RefuseIfHeld(plan *ops.Plan, node *model.Node) bool {
	for _, mark := range []model.Mark{model.MarkTerminating, model.MarkDraining, model.MarkCordon} {
		for _, job := range node.Holders(mark) {
			if standing, who := h.Of(job); standing == JobLive {
				plan.Block(node.Name, "it is held by "+who, fmt.Sprintf("wait for that job, or have it skip this machine or cancelled: fleettui job cancel %s", job))
				return true
			}
		}
	}
	return false
}
