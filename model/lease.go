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
}

// PoolLease names the Lease that allows one size-changing job on a pool.
func PoolLease(pool string) string { return "pool-" + pool }

// JobLease names the Lease by which a job with no pool shows that its marks are in use.
func JobLease(job string) string { return "job-" + job }

// Live reports whether the holder has renewed it in time.
func (l Lease) Live(now time.Time) bool { return l.Job != "" && now.Before(l.Renewed.Add(l.Duration)) }

// Holder says who holds it, for a message.
func (l Lease) Holder() string {
	return fmt.Sprintf("job %s (%s), run by %s since %s", l.Job, l.Title, l.Operator, l.Acquired.UTC().Format(time.RFC3339))
}
