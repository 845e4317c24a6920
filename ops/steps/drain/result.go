package drain

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// ErrSkipped ends the drain of a machine that the user has asked to leave alone.
var ErrSkipped = errors.New("skipped on request")

// TimeoutError is a wait that reached its limit.
type TimeoutError struct {
	Node    string
	Goal    string // what the node did not do
	Limit   time.Duration
	Waiting []string // each thing still waited on, and why
}

func (e *TimeoutError) Error() string {
	const most = 3
	text := fmt.Sprintf("%s did not %s within %s: %s", e.Node, e.Goal, model.Short(e.Limit), strings.Join(e.Waiting[:min(len(e.Waiting), most)], "; "))
	if len(e.Waiting) > most {
		text += fmt.Sprintf("; and %d more", len(e.Waiting)-most)
	}
	return text
}

// Result is how a drain ended.
type Result struct {
	Evicted   int        `json:"evicted,omitempty"` // by this attempt
	Deleted   int        `json:"deleted,omitempty"` // by this attempt, with no eviction
	Displaced []Workload `json:"-"`
	// Dead says that the drain was cut short because the node's kubelet cannot be
	// counted on. Only deleting the VM makes sure that the Unconfirmed pods have stopped.
	Dead        bool     `json:"dead,omitempty"`
	Unconfirmed []string `json:"unconfirmed,omitempty"`
	Warnings    []string `json:"warnings,omitempty"`
	NodeGone    bool     `json:"nodeGone,omitempty"`
}

func (r Result) String() string {
	parts := []string{model.Count(r.Evicted, "pod") + " evicted"}
	if deleted := model.Count(r.Deleted, "pod") + " deleted"; r.Deleted > 0 && r.Evicted == 0 {
		parts[0] = deleted
	} else if r.Deleted > 0 {
		parts = append(parts, deleted)
	}
	if r.NodeGone {
		parts = append(parts, "the Node is gone")
	}
	if len(r.Unconfirmed) > 0 {
		parts = append(parts, notConfirmed(r.Unconfirmed))
	}
	for _, warning := range r.Warnings {
		parts = append(parts, "warning: "+warning)
	}
	return strings.Join(parts, "; ")
}

func notConfirmed(pods []string) string {
	return fmt.Sprintf("%s not confirmed stopped (%s)", model.Count(len(pods), "pod"), Some(pods))
}
