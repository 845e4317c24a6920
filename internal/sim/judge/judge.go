// Package judge holds the jobs that run in a simulated cluster to what their operators asked for.
//
// It sees each change as the simulator makes it, and knows which job's request caused it. It
// takes nothing from the client but the moment at which a job starts and how it says it ended.
//
// Requests take no virtual time, so a client can read and then write within one instant. What
// someone else does in that same instant no client could have seen, and is never held against it.
package judge

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/fleettui/fleettui/internal/sim"
)

// Invariant names something that must always hold.
type Invariant string

// The invariants.
const (
	// Harm: no VM goes, or goes down, while its live node runs a pod that a drain would move, or with data that nobody agreed to lose.
	Harm Invariant = "harm"
	// Size: a pool stays between the least and the most that anyone asked for, beyond jobs' bounds and what outsiders did.
	Size Invariant = "size"
	// Outcome: a job that exits 0 has reached its goal, and no other job takes that back unasked.
	Outcome Invariant = "outcome"
	// Cleanup: every job can be cancelled, and then no mark, surge or leak is left.
	Cleanup Invariant = "cleanup"
	// Writer: a job has one runner, which writes only while it has a journal and is not read-only.
	Writer Invariant = "writer"
)

// Violation is an invariant that did not hold.
type Violation struct {
	Invariant Invariant
	Detail    string
}

func (v Violation) String() string { return fmt.Sprintf("invariant %s: %s", v.Invariant, v.Detail) }

// Judge watches one cluster. It is safe for concurrent use.
type Judge struct {
	world   *sim.World
	cluster string
	began   time.Time

	// mu is taken under the locks of Azure and the API server, so neither is called while it is held.
	mu        sync.Mutex
	history   []string
	violation *Violation
	jobs      []*Job
	runs      map[string]*Run // by User-Agent
	pools     map[string]*pool
	nodes     map[string]*node
	pods      map[types.UID]*pod
	volumes   map[string]*volume
	tokens    map[string]bool
	strays    map[string]bool // IDs of the parts that were unattached at the start
}

// New starts to watch a cluster and those of its pools.
func New(world *sim.World, cluster string, pools ...string) *Judge {
	j := &Judge{
		world: world, cluster: cluster, began: time.Now(), runs: map[string]*Run{}, pools: map[string]*pool{}, nodes: map[string]*node{},
		pods: map[types.UID]*pod{}, volumes: map[string]*volume{}, tokens: map[string]bool{}, strays: map[string]bool{},
	}
	for _, name := range pools {
		j.pools[name] = newPool(world.Pool(name), world.VMs(name))
	}
	for _, id := range j.unattached() {
		j.strays[id] = true
	}
	world.APIServer(cluster).Observe(j.observeCluster)
	world.Observe(j.observeAzure)
	return j
}

// Notef adds a line to the history.
func (j *Judge) Notef(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.notef(format, args...)
}

// Failf records a violation that only the caller can see.
func (j *Judge) Failf(invariant Invariant, format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.failf(invariant, format, args...)
}

// Verdict returns the first violation, or nil, and the history up to it.
func (j *Judge) Verdict() (*Violation, []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.violation, slices.Clone(j.history)
}

func (j *Judge) notef(format string, args ...any) {
	if j.violation == nil {
		j.history = append(j.history, fmt.Sprintf("%6.1fs  ", time.Since(j.began).Seconds())+fmt.Sprintf(format, args...))
	}
}

// failf keeps only the first violation, since later ones mostly follow from it.
func (j *Judge) failf(invariant Invariant, format string, args ...any) {
	if j.violation == nil {
		j.violation = &Violation{invariant, fmt.Sprintf(format, args...)}
	}
}

// earlier reports whether a moment lies before the present instant.
func earlier(moment time.Time) bool { return moment.Before(time.Now()) }
