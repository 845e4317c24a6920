// Package pace decides a rollout's next steps. Decide is a pure function of
// the bounds and of what the journal and a fresh observation say, so resuming
// a rollout is no different from going on with it.
package pace

// Supply says where a pool's new machines come from.
type Supply string

// The kinds of supply.
const (
	// ByName makes each machine in the zone asked for.
	ByName Supply = "name"
	// ByCount raises a count, and learns the zone when the machine lands.
	ByCount Supply = "count"
	// ByOwner makes none: an autoscaler adds machines for the pods that need them.
	ByOwner Supply = "owner"
)

// Counts are a rollout's bounds, as whole numbers of machines.
type Counts struct {
	Desired     int
	Surge       int
	Unavailable int
	Draining    int
	Canary      int
	Recreate    bool // every old machine goes before the first new one comes
}

// Stage is how far an old machine has come.
type Stage int

// The stages of an old machine.
const (
	Waiting Stage = iota
	Leaving       // from its cordon until Azure no longer lists it
	Gone
)

// Old is a machine that is to go.
type Old struct {
	Name      string
	Zone      string
	Stage     Stage
	Available bool
	// Tied means that some of its pods can run only in its zone.
	Tied bool
	// Held means that its owner forbids disrupting it for now.
	Held bool
	// Exempt means that it is down already, and so needs none of its owner's Allowance.
	Exempt bool
	// Draining holds from its cordon until its displaced pods are Ready again.
	Draining bool
	// Cover is the key of the new machine that stood ready when it began to leave.
	Cover string
	// Pods counts its pods by workload, for the workloads that no budget guards.
	Pods map[string]int
}

// New is a machine that the rollout has asked for, and that has not failed.
type New struct {
	Key    string
	For    string // the old machine that it was asked for, if any
	Zone   string // "" until known
	Passed bool   // it passed its checks and is still Ready
}

// State is all that a decision rests on.
type State struct {
	Counts
	Supply Supply

	Olds []Old // in the order in which they should go
	News []New
	// Others counts the pool's remaining machines, which stay; Serving, by zone, those that are available.
	Others  int
	Serving map[string]int

	// Occupied counts the machines in Azure, in any state, and the requests that may yet make one.
	Occupied int
	// Clearing counts the new machines that are on their way out.
	Clearing int
	// Proven counts the canaries that have passed.
	Proven int

	// OutOfStock holds the zones that have no capacity.
	OutOfStock map[string]bool
	// Slack is how many pods of each workload may be displaced at once. One machine's always may.
	Slack map[string]int
	// Allowance is how many more machines the owner lets go now. Only ByOwner has one.
	Allowance int
	// Closed means that no replacement may start; those under way are finished.
	Closed bool
	// Fill makes up a shortfall that no old machine accounts for.
	Fill bool
}

// Available counts the machines that serve pods and are not leaving.
func (s State) Available() int {
	count := 0
	for _, serving := range s.Serving {
		count += serving
	}
	for _, old := range s.Olds {
		if old.Stage == Waiting && old.Available {
			count++
		}
	}
	for _, machine := range s.News {
		if machine.Passed {
			count++
		}
	}
	return count
}

// MachineRequest asks for a new machine.
type MachineRequest struct {
	For  string
	Zone string // "" for any
}

// Retirement starts the drain and removal of an old machine.
type Retirement struct {
	Name  string
	Cover string
}

// Reason is why an old machine does not start to leave.
type Reason string

// The reasons.
const (
	ForTurn         Reason = "turn"
	ForCanary       Reason = "canary"
	ForReplacement  Reason = "replacement"
	ForDrainSlot    Reason = "drain slot"
	ForAvailability Reason = "availability"
	ForWorkload     Reason = "workload"
	ForWindow       Reason = "window"
	ForOwner        Reason = "owner"
)

// Decision is what to do next.
type Decision struct {
	Create []MachineRequest
	Retire []Retirement
	// Trim names the new machines that nothing needs any more.
	Trim []string
	// Strand names the old machines to leave alone, as their zone gets no replacement.
	Strand []string

	// Waits says why each waiting machine waits.
	Waits map[string]Reason
	// Covers pairs old machines with the new ones that are to stand in for them.
	Covers map[string]string
	// Done means that nothing is left to do, and nothing is under way.
	Done bool
}
