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

// Goal is what a pool's machines should be.
type Goal struct {
	Image    Image  `json:"image,omitempty"`
	Version  string `json:"version,omitempty"`
	Template string `json:"template,omitempty"` // Template.Hash
}

// Override is a value that a job set, with the config value that it replaced.
// It wins until the config value changes.
type Override[T comparable] struct {
	Value  T `json:"value"`
	Config T `json:"config"`
}

// Over is the value in force, given today's config value.
func (o *Override[T]) Over(config T) T {
	if o != nil && o.Config == config {
		return o.Value
	}
	return config
}

// GoalRecord is what jobs have changed of a declared pool's goal. It is kept
// in the cluster, where every operator reads it.
type GoalRecord struct {
	Image    *Override[Image]  `json:"image,omitempty"`
	Version  *Override[string] `json:"version,omitempty"`
	Count    *Override[int]    `json:"count,omitempty"`
	Previous *Goal             `json:"previous,omitempty"` // what a rollback returns to
	Rollout  *RolloutRecord    `json:"rollout,omitempty"`
	Job      string            `json:"job,omitempty"` // the last to write it
}
