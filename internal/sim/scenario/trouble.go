package scenario

import (
	"net/http"
	"regexp"
	"strings"
	"time"
)

// Stockout is an offering that Azure has no capacity for. An empty field matches anything.
type Stockout struct {
	Size     string `yaml:"size"`
	Zone     string `yaml:"zone"`
	Location string `yaml:"location"`
	SpotOnly bool   `yaml:"spotOnly"`
	// Left is how many more machines are allocated before the stock runs out.
	Left int `yaml:"left"`
	// Code replaces ZonalAllocationFailed or AllocationFailed. SkuNotAvailable comes at once; others in the poll.
	Code string `yaml:"code"`
}

func (s Stockout) checkValues(c checker) {
	c.shaped("size", s.Size, sizeForm)
	c.shaped("zone", s.Zone, zoneForm)
	notNegative(c, map[string]int{"left": s.Left})
}

// Fault spoils the requests that it matches.
type Fault struct {
	Method string `yaml:"method"`
	// Path and Query are regular expressions that ignore case. Query looks at the KQL.
	Path  string `yaml:"path"`
	Query string `yaml:"query"`

	Status     int           `yaml:"status"`
	Code       string        `yaml:"code"`
	Message    string        `yaml:"message"`
	RetryAfter time.Duration `yaml:"retryAfter"`
	// Delay holds the request before anything else happens to it.
	Delay time.Duration `yaml:"delay"`
	// LoseReply carries the request out, then answers with Status, or hangs up if there is none.
	LoseReply bool `yaml:"loseReply"`

	// Skip lets that many matching requests pass first.
	Skip int `yaml:"skip"`
	// Times ends the fault after that many requests; zero is never.
	Times int `yaml:"times"`
	// Chance is the share of matching requests that it strikes; zero is all.
	Chance float64 `yaml:"chance"`
}

// Validate reports what is wrong with the fault.
func (f Fault) Validate() error { return checkAlone("fault", f.checkValues) }

func (f Fault) checkValues(c checker) {
	oneOf(c, "method", strings.ToUpper(f.Method), http.MethodGet, http.MethodPut, http.MethodPatch, http.MethodPost, http.MethodDelete)
	checkPattern(f.Path, c.in("path"))
	checkPattern(f.Query, c.in("query"))
	c.refuseIf(f.Status == 0 && f.Delay == 0 && !f.LoseReply, "", "it does nothing; give it a status, a delay or loseReply")
	c.refuseIf(f.Status != 0 && (f.Status < 400 || f.Status > 599), "status", "%d is not an error; use 400 to 599", f.Status)
	c.refuseIf(f.Chance < 0 || f.Chance > 1, "chance", "%v is not between 0 and 1", f.Chance)
	notNegative(c, map[string]int{"skip": f.Skip, "times": f.Times})
	notNegative(c, map[string]time.Duration{"delay": f.Delay, "retryAfter": f.RetryAfter})
}

func checkPattern(pattern string, c checker) {
	_, err := regexp.Compile(pattern)
	c.refuseIf(err != nil, "", "%q is not a regular expression: %v", pattern, err)
}

// MishapKind is a thing that can go wrong with one machine.
type MishapKind string

// The kinds of mishap.
const (
	NeverJoins    MishapKind = "never-joins"
	JoinsLate     MishapKind = "joins-late"      // Its Node appears Delay after its VM runs.
	NoGPUs        MishapKind = "no-gpus"         // Its Node is Ready with no GPUs.
	Fails         MishapKind = "fails"           // Its create fails in the poll.
	FailsButJoins MishapKind = "fails-but-joins" // Its create fails, yet its Node appears after Delay.
	DeleteHangs   MishapKind = "delete-hangs"    // Its delete takes Delay, or until mishaps are cleared.
	ActionFails   MishapKind = "action-fails"    // Its restart, reimage or redeploy fails in the poll, and it runs on.
	BatchRejected MishapKind = "batch-rejected"  // A batch leaves it out, with a 400.
	BatchCrashed  MishapKind = "batch-crashed"   // A batch leaves it out, with a 500.
)

// Mishap befalls machines that are created, reimaged or deleted after the start.
type Mishap struct {
	Kind MishapKind `yaml:"kind"`
	// Pool is cluster/pool or a pool's name; empty is any.
	Pool  string        `yaml:"pool"`
	Delay time.Duration `yaml:"delay"`
	// Code is the error code of a failure.
	Code string `yaml:"code"`
	// Skip spares that many machines first.
	Skip int `yaml:"skip"`
	// Times ends the mishap after that many machines; zero is never.
	Times int `yaml:"times"`
}

// Validate reports what is wrong with the mishap.
func (m Mishap) Validate() error { return checkAlone("mishap", m.checkValues) }

func (m Mishap) checkValues(c checker) {
	c.need("kind", string(m.Kind))
	oneOf(c, "kind", m.Kind, NeverJoins, JoinsLate, NoGPUs, Fails, FailsButJoins, DeleteHangs, ActionFails, BatchRejected, BatchCrashed)
	notNegative(c, map[string]int{"skip": m.Skip, "times": m.Times})
	notNegative(c, map[string]time.Duration{"delay": m.Delay})
}
