package model

import (
	"fmt"
	"time"
)

// Lease tells other operators that a job is at work, on a pool or on single nodes.
type Lease struct {
	Name     string // PoolLease or JobLease
	Job      string
	Operator string // user@host
	Title    string
	Acquired time.Time
	Renewed  time.Time
	Duration time.Duration

	Runner Runner // zero if a version that names no run wrote it last
	// Replaces, in a request, is an ended run of the same job whose Lease may be taken before it lapses.
	Replaces *Runner
}

// Runner is one run of a job: its time in one process.
type Runner struct {
	ID     string `json:"id"`
	Host   string `json:"host"`
	Folder string `json:"folder"` // where on that host its journal and its locks are
}

// SameHolder reports whether both are of one run of one job.
func (l Lease) SameHolder(other Lease) bool { return l.Job == other.Job && l.Runner == other.Runner }

// Yields reports whether a request may have the Lease.
func (l Lease) Yields(request Lease, now time.Time) bool {
	return l.SameHolder(request) || !l.Live(now) || l.Job == request.Job && request.Replaces != nil && *request.Replaces == l.Runner
}

// PoolLease names the Lease that allows one size-changing job on a pool.
func PoolLease(pool string) string { return "pool-" + pool }

// JobLease names the Lease by which a job shows that it has a runner, and that its marks are in use.
func JobLease(job string) string { return "job-" + job }

// Live reports whether the holder has renewed it in time.
func (l Lease) Live(now time.Time) bool { return l.Job != "" && now.Before(l.Renewed.Add(l.Duration)) }

// Holder says who holds it, for a message.
func (l Lease) Holder() string {
	return fmt.Sprintf("job %s (%s), run by %s since %s", l.Job, l.Title, l.Operator, l.Acquired.UTC().Format(time.RFC3339))
}
