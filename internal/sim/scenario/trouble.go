package scenario

import (
	"net/http"
	"regexp"
	"strings"
	"time"
)

// Stockout is an offering that Azure has no capacity for. An empty field matches anything.
type Stockout struct {
	// The VM size. The default is any.
	Size string `yaml:"size"`
	// The zone. The default is any.
	Zone string `yaml:"zone"`
	// The region. The default is any.
	Location string `yaml:"location"`
	// Only spot VMs are out of stock.
	SpotOnly bool `yaml:"spotOnly"`
	// How many more machines are allocated before the stock runs out.
	Left int `yaml:"left"`
	// The error code, in place of ZonalAllocationFailed or AllocationFailed. SkuNotAvailable comes at once, and the others in the poll.
	Code string `yaml:"code"`
}

func (s Stockout) checkValues(c checker) {
	c.shaped("size", s.Size, sizeForm)
	c.shaped("zone", s.Zone, zoneForm)
	notNegative(c, map[string]int{"left": s.Left})
}

// Fault spoils the requests that it matches.
type Fault struct {
	// The HTTP method to match.
	Method string `yaml:"method"`
	// A regular expression for the path. Case is ignored.
	Path string `yaml:"path"`
	// A regular expression for the KQL of a Resource Graph query. Case is ignored.
	Query string `yaml:"query"`

	// The HTTP status of the error. A failed VM PUT reserves its NIC.
	Status int `yaml:"status"`
	// Azure's error code.
	Code string `yaml:"code"`
	// Azure's error message.
	Message string `yaml:"message"`
	// The wait that the error asks for.
	RetryAfter time.Duration `yaml:"retryAfter"`
	// Hold the request this long before anything else happens to it.
	Delay time.Duration `yaml:"delay"`
	// Carry the request out, then answer with the status, or hang up if there is none.
	LoseReply bool `yaml:"loseReply"`

	// How many matching requests pass first.
	Skip int `yaml:"skip"`
	// End the fault after this many requests. The default is never.
	Times int `yaml:"times"`
	// The share of matching requests that it strikes. The default is all.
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
	NeverJoins    MishapKind = "never-joins"     // Its VM runs, but its Node never appears.
	JoinsLate     MishapKind = "joins-late"      // Its Node appears only after the delay.
	NoGPUs        MishapKind = "no-gpus"         // Its Node is Ready with no GPUs.
	Fails         MishapKind = "fails"           // Its create fails in the poll.
	FailsButJoins MishapKind = "fails-but-joins" // Its create fails, yet its Node appears after the delay.
	DeleteHangs   MishapKind = "delete-hangs"    // Its delete takes the delay, or lasts until mishaps are cleared.
	ActionFails   MishapKind = "action-fails"    // Its restart, reimage or redeploy fails in the poll, and it runs on.
	BatchRejected MishapKind = "batch-rejected"  // A batch leaves it out, with a 400.
	BatchCrashed  MishapKind = "batch-crashed"   // A batch leaves it out, with a 500.
)

// Mishap befalls machines that are created, reimaged or deleted after the start.
type Mishap struct {
	// What goes wrong.
	Kind MishapKind `yaml:"kind"`
	// The pool's name, or cluster/pool. The default is any.
	Pool string `yaml:"pool"`
	// The time that some kinds take.
	Delay time.Duration `yaml:"delay"`
	// The error code of a failure.
	Code string `yaml:"code"`
	// How many machines are spared first.
	Skip int `yaml:"skip"`
	// End the mishap after this many machines. The default is never.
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
