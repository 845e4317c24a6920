package grow

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// MachineRequest asks for one machine. Where the pool's kind lets us choose, Zone and
// Region are strict and Size is a preference.
type MachineRequest struct {
	Key    string `json:"key"`
	Zone   string `json:"zone,omitempty"`
	Region string `json:"region,omitempty"`
	Size   string `json:"size,omitempty"`
}

// Stage is how far a slot has come.
type Stage string

// The stages. From Cleaning a slot goes back to Wanted if another offering may serve.
const (
	Wanted    Stage = "wanted"
	Requested Stage = "requested" // Azure may or may not have it
	Accepted  Stage = "accepted"
	Running   Stage = "running"
	Joined    Stage = "joined"
	Ready     Stage = "ready"
	Cleaning  Stage = "cleaning"
	Failed    Stage = "failed"
	Dropped   Stage = "dropped"
)

// path is the stages of a machine that succeeds.
var path = []Stage{Requested, Accepted, Running, Joined, Ready}

// reached reports whether s is on the path, at other or beyond.
func (s Stage) reached(other Stage) bool { return slices.Index(path, s) >= slices.Index(path, other) }

// Slot is the state of one MachineRequest. It never has more than one machine in Azure.
type Slot struct {
	MachineRequest
	Index int   `json:"index"`
	Stage Stage `json:"stage"`

	Name      string           `json:"name,omitempty"` // fixed before the request; counted pools choose their own
	Offering  model.Offering   `json:"offering,omitzero"`
	Request   int              `json:"request,omitempty"` // shared by the slots of one request
	Requested time.Time        `json:"requested,omitzero"`
	Sends     int              `json:"sends,omitempty"` // how often this request was sent without a clear answer
	Token     string           `json:"token,omitempty"` // the ID of its bootstrap token
	Machine   model.MachineRef `json:"machine,omitzero"`

	Fault    *model.Fault `json:"fault,omitempty"` // the latest
	Dropping bool         `json:"dropping,omitempty"`
	Past     []Attempt    `json:"past,omitempty"`

	waitsOn   string // for the pane
	inherited bool   // an earlier attempt began its clean-up, which this one has yet to look at
}

// Attempt is a try at an offering that failed.
type Attempt struct {
	Offering model.Offering `json:"offering"`
	Reached  Stage          `json:"reached"`
	Cause    string         `json:"cause,omitempty"`
}

const slotFact ops.Fact[Slot] = "grow/slot"

// Over reports whether nothing more will happen to the slot.
func (s Slot) Over() bool { return s.Stage == Ready || s.Stage == Failed || s.Stage == Dropped }

// underWay reports whether the slot has asked for a machine that is not Ready yet.
func (s Slot) underWay() bool { return s.Stage.reached(Requested) && s.Stage != Ready }

// reset makes the slot wanted again, with nothing of its last attempt but the history.
func (s *Slot) reset() {
	*s = Slot{MachineRequest: s.MachineRequest, Index: s.Index, Stage: Wanted, Past: s.Past}
}

// accept notes that Azure has taken the slot's request.
func (s *Slot) accept() {
	s.Stage, s.Requested, s.waitsOn = Accepted, time.Now(), "for Azure to provision it"
}

func noRoom(fault *model.Fault) bool {
	return fault != nil && (fault.Class == model.FaultCapacity || fault.Class == model.FaultQuota || fault.Class == model.FaultSubnetFull)
}
