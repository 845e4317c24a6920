package rollout

import "time"

// Options are the bounds of every job that replaces machines.
type Options struct {
	MaxSurge         string         `json:"maxSurge,omitempty" flag:"max-surge"` // a number or a percentage
	MaxUnavailable   string         `json:"maxUnavailable,omitempty" flag:"max-unavailable"`
	MinReady         *time.Duration `json:"minReady,omitempty" flag:"min-ready"`
	Canary           *int           `json:"canary,omitempty" flag:"canary"`
	Recreate         bool           `json:"recreate,omitempty" flag:"recreate"`
	MaxFailures      *int           `json:"maxFailures,omitempty" flag:"max-failures"`
	ProgressDeadline time.Duration  `json:"progressDeadline,omitempty" flag:"progress-deadline"`
	JoinTimeout      time.Duration  `json:"joinTimeout,omitempty" flag:"join-timeout"`
	InWindow         bool           `json:"inWindow,omitempty" flag:"in-window"`
	ResumeFailed     bool           `json:"resumeFailed,omitempty" flag:"resume-failed-upgrade"`
}
