package judge

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
)

// Ask is what an operator wants of a job, and allows it.
type Ask struct {
	Pools    []string
	Machines []arm.VM // Those that the command names.

	To                 *int // The size that each pool is to have.
	Add                int
	Deletes            bool // The machines go, and nothing takes their place.
	Surge, Unavailable int

	Version          string // Of Kubernetes, with its patch, that the cluster is to have.
	ControlPlaneOnly bool

	LocalData, EmptyDirData bool // May be lost.
	Cordons, Uncordons      bool // The machines are to stay so.

	// Into names a pool that the job creates, to take the place of its one pool.
	Into string

	// Goals must all be true when the job exits 0.
	Goals []Goal
}

// Job is one command that changes something, from its plan to its end, through any number of processes.
type Job struct {
	Ask
	judge *Judge
	name  string

	planned time.Time
	started time.Time // Zero until it is confirmed.
	ended   bool
	lost    time.Time // When its journal was deleted.
	refound bool      // Its journal has since been taken from the cluster.
	writer  *Run      // The last to write.
	crashed time.Time // When its first process was killed.
	looked  time.Time // When it last read a Node, or listed them.

	seen  map[string]*machine // The machines at the plan, as they were then.
	found map[string]int      // The size of each pool at the start, unless another job was then in the middle of it.
	// idle machines were cordoned for good and empty while the plan was made, and serving ones schedulable and in use.
	idle, serving map[string]bool
	shared        map[string]bool // The pools on which another job was unfinished at the plan.
	added         int             // Machines added, less those removed.
}

// Plan announces a job that is about to be planned.
func (j *Judge) Plan(name string, ask Ask) *Job {
	j.mu.Lock()
	defer j.mu.Unlock()
	job := &Job{Ask: ask, judge: j, name: name, planned: time.Now(), seen: map[string]*machine{}, found: map[string]int{}}
	for _, name := range ask.Pools {
		for key, m := range j.pools[name].machines {
			job.seen[key] = new(*m)
		}
	}
	if ask.Into != "" && j.pools[ask.Into] == nil {
		j.pools[ask.Into] = &pool{name: ask.Into, copyOf: j.pools[ask.Pools[0]], deletedBy: map[string]*Job{}}
	}
	j.jobs = append(j.jobs, job)
	return job
}

// Planned says that the plan has been made.
func (job *Job) Planned() {
	j := job.judge
	j.mu.Lock()
	defer j.mu.Unlock()
	job.idle, job.serving, job.shared = map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, name := range job.Pools {
		job.shared[name] = slices.ContainsFunc(j.pools[name].asks, func(other *Job) bool { return !other.ended })
	}
	for key := range job.seen {
		m := j.machineOf(job.seen[key].Node)
		if m == nil || !j.live(m) {
			continue
		}
		n := j.nodes[m.Node]
		if slices.ContainsFunc([]time.Time{n.cordonChanged, n.readyChanged, n.podsChanged}, job.planned.Before) {
			continue
		}
		if empty := j.movable(n.Name, time.Now()) == nil; empty && n.keptFor != "" {
			job.idle[key] = true
		} else if !empty && !n.Spec.Unschedulable {
			job.serving[key] = true
		}
	}
}

// Start says that the operator has confirmed the plan.
func (job *Job) Start() {
	j := job.judge
	j.mu.Lock()
	defer j.mu.Unlock()
	job.started = time.Now()
	for _, name := range job.Pools {
		p := j.pools[name]
		if !slices.ContainsFunc(p.asks, func(other *Job) bool { return !other.ended && other.resizes() }) {
			job.found[name] = p.count
		}
		p.asks = append(p.asks, job)
	}
	for _, vm := range job.Machines {
		if n := j.nodes[vm.Node]; job.Cordons && n != nil {
			n.everKept = true
		}
	}
}

// Succeed says that the command exits 0: its job has succeeded, or its plan had nothing to do.
func (job *Job) Succeed() {
	j := job.judge
	unattached, controlPlane := j.unattached(), j.world.ControlPlane(j.cluster).Version
	j.mu.Lock()
	defer j.mu.Unlock()
	job.ended = true
	for _, goal := range job.Goals {
		if err := goal(ending{job, unattached, controlPlane}); err != nil {
			j.failf(Outcome, "%s exits 0, but %v", job.name, err)
		}
	}
	for _, vm := range job.Machines {
		if n := j.nodes[vm.Node]; job.Cordons && n != nil && n.Spec.Unschedulable && !n.registered.After(job.planned) {
			n.keptFor = job.name
		}
	}
	for _, name := range job.Pools {
		if p := j.pools[name]; job.To != nil && p.count == *job.To && !job.started.IsZero() {
			p.settle()
		}
	}
}

// Cancel says that the job's cancel exits 0.
func (job *Job) Cancel() {
	job.judge.mu.Lock()
	defer job.judge.mu.Unlock()
	job.ended = true
}

// Crash says that a process of the job has been killed.
func (job *Job) Crash() {
	job.judge.mu.Lock()
	defer job.judge.mu.Unlock()
	if job.crashed.IsZero() {
		job.crashed = time.Now()
	}
}

// LoseJournal says that the job can record nothing more. It cannot be cancelled either, so what it leaves is excused.
func (job *Job) LoseJournal() {
	job.judge.mu.Lock()
	defer job.judge.mu.Unlock()
	if job.lost.IsZero() && !job.started.IsZero() && !job.ended {
		job.lost = time.Now()
	}
}

// FindJournal says that the job may write again, from its cluster's copy of its journal.
func (job *Job) FindJournal() {
	job.judge.mu.Lock()
	defer job.judge.mu.Unlock()
	job.refound = true
}

func (job *Job) resizes() bool {
	return job.To != nil || job.Add > 0 || job.Deletes || job.Surge+job.Unavailable > 0
}

func (job *Job) String() string {
	if job == nil {
		return "someone else"
	}
	return job.name
}

// Run is the transport of one process that acts for a job.
type Run struct {
	job        *Job
	agent      string
	readOnly   bool
	superseded time.Time // When a later process first wrote for the job.
}

// NewRun returns the transport for one more process.
func (job *Job) NewRun(readOnly bool) *Run {
	j := job.judge
	j.mu.Lock()
	defer j.mu.Unlock()
	run := &Run{job: job, agent: fmt.Sprintf("run-%d", len(j.runs)), readOnly: readOnly}
	j.runs[run.agent] = run
	return run
}

// RoundTrip signs a write, so that its effects can be put down to the job.
func (r *Run) RoundTrip(request *http.Request) (*http.Response, error) {
	if path := request.URL.Path; request.Method != http.MethodGet && !strings.Contains(path, "/Microsoft.ResourceGraph/") && !strings.Contains(path, "/selfsubject") {
		r.checkWrite(request.Method, path, writesLease(request) || request.URL.Query().Get("dryRun") == "All")
		request = request.Clone(request.Context())
		request.Header.Set("User-Agent", r.agent)
	} else if strings.HasPrefix(path, "/api/v1/nodes") && !request.URL.Query().Has("watch") {
		r.job.judge.mu.Lock()
		r.job.looked = time.Now()
		r.job.judge.mu.Unlock()
	}
	return r.job.judge.world.Transport().RoundTrip(request)
}

// writesLease reports whether a request is for a Lease, for its copy on a Node, or for a journal.
func writesLease(request *http.Request) bool {
	if request.URL.Query().Get("fieldManager") == "fleettui-journal" {
		return true
	}
	// Only a Node's body is read: the Azure SDK's GetBody hands out the reader that is about to be sent.
	if request.Method != http.MethodPatch || !strings.HasPrefix(request.URL.Path, "/api/v1/nodes/") || request.GetBody == nil {
		return strings.Contains(request.URL.Path, "/leases")
	}
	body, err := request.GetBody()
	if err != nil {
		return false
	}
	patch, _ := io.ReadAll(body)
	return strings.HasPrefix(string(patch), `{"metadata":{"annotations":{"lease.fleettui.io/`)
}

func (r *Run) checkWrite(method, path string, harmless bool) {
	job, j := r.job, r.job.judge
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case r.readOnly:
		j.failf(Writer, "%s sends %s %s to a read-only cluster", job, method, path)
	case harmless: // Leases and journals are how runners find out about each other, and a dry run stores nothing.
	case !job.lost.IsZero() && earlier(job.lost) && !job.refound:
		j.failf(Writer, "%s sends %s %s with no journal", job, method, path)
	case !r.superseded.IsZero() && earlier(r.superseded):
		j.failf(Writer, "%s has two runners: the earlier sends %s %s after the later has begun to write", job, method, path)
	case job.writer != r && r.superseded.IsZero():
		if job.writer != nil {
			job.writer.superseded = time.Now()
		}
		job.writer = r
	}
}

// jobOf is the job whose request has that User-Agent, or nil.
func (j *Judge) jobOf(caller string) *Job {
	if run := j.runs[caller]; run != nil {
		return run.job
	}
	return nil
}
