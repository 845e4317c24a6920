package ops

import "time"

// Kind names a kind of job. It is also its command.
type Kind string

// The kinds of job.
const (
	KindCordon   Kind = "cordon"
	KindUncordon Kind = "uncordon"
	KindDrain    Kind = "drain"
	KindDelete   Kind = "delete"
	KindCreate   Kind = "create"
	KindScale    Kind = "scale"
	KindUpgrade  Kind = "upgrade"
	KindReplace  Kind = "replace"
	KindSweep    Kind = "sweep"
	KindRepair   Kind = "repair"
	KindSync     Kind = "sync"
)

// Request is a change that a user asks for, by key or by command. Machines and
// pools are named as on the command line. A field's zero value means its
// default, and its flag tag names the flag that sets it.
type Request interface {
	Kind() Kind
}

// NoLimit is the drain time-out that a user asks for with 0, as in kubectl.
// The zero duration cannot say so, since requests and journals mean the default by it.
const NoLimit = 100 * 365 * 24 * time.Hour
