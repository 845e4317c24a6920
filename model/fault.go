package model

import (
	"errors"
	"strings"
	"time"
)

// FaultClass says what a failed call means for the caller's next step.
type FaultClass string

// The classes of fault. Only Unreachable and Transient leave it unclear
// whether a write took effect.
const (
	FaultNotFound    FaultClass = "not-found"
	FaultConflict    FaultClass = "conflict"    // a stale ETag, UID or resource version, or a name in use: read again
	FaultThrottled   FaultClass = "throttled"   // wait for RetryAfter
	FaultLogin       FaultClass = "login"       // no credential, or an expired one
	FaultForbidden   FaultClass = "forbidden"   // the identity lacks a permission
	FaultLocked      FaultClass = "locked"      // a resource lock or a deny assignment
	FaultReadOnly    FaultClass = "read-only"   // our own read-only mode
	FaultBusy        FaultClass = "busy"        // another operation is in the way
	FaultReserved    FaultClass = "reserved"    // a NIC held for a VM that failed
	FaultInUse       FaultClass = "in-use"      // still attached
	FaultQuota       FaultClass = "quota"       // vCPU quota
	FaultCapacity    FaultClass = "capacity"    // the size is out of stock or not offered
	FaultSubnetFull  FaultClass = "subnet-full" // no address left
	FaultBudget      FaultClass = "budget"      // a disruption budget refused an eviction
	FaultDenied      FaultClass = "denied"      // an admission webhook or policy refused
	FaultInvalid     FaultClass = "invalid"     // the request can never succeed as it stands
	FaultUnreachable FaultClass = "unreachable" // no reply
	FaultTransient   FaultClass = "transient"   // a server error or time-out
)

// Fault is an error from Azure or a cluster, classed. Every error that the
// azure and kube packages return is one, except a context's own.
type Fault struct {
	Class      FaultClass    `json:"class"`
	Status     int           `json:"status,omitempty"`
	Code       string        `json:"code,omitempty"`
	Message    string        `json:"message,omitempty"`
	Remedy     string        `json:"remedy,omitempty"`
	RequestID  string        `json:"requestId,omitempty"`
	RetryAfter time.Duration `json:"retryAfter,omitempty"`
}

func (f *Fault) Error() string {
	text := f.Message
	switch {
	case f.Code != "" && text != "":
		text = f.Code + ": " + text
	case f.Code != "":
		text = f.Code
	case text == "":
		text = string(f.Class)
	}
	if f.Remedy != "" {
		text = strings.TrimSuffix(text, ".") + "; " + f.Remedy
	}
	return text
}

// Unclear reports whether a write that failed this way may have taken effect.
func (f *Fault) Unclear() bool { return f.Class == FaultUnreachable || f.Class == FaultTransient }

// FaultOf is the Fault in err's chain, or nil.
func FaultOf(err error) *Fault {
	fault, _ := errors.AsType[*Fault](err)
	return fault
}

// ClassOf is the class of the Fault in err's chain, or "".
func ClassOf(err error) FaultClass {
	if fault := FaultOf(err); fault != nil {
		return fault.Class
	}
	return ""
}
