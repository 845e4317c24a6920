package rollout

import (
	"slices"
	"strconv"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ops/steps/grow"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

// The defaults of Options.
const (
	DefaultSurge            = "10%"
	DefaultUnavailable      = "0"
	DefaultMinReady         = 3 * time.Second
	DefaultCanary           = 1
	DefaultMaxFailures      = 3
	DefaultProgressDeadline = time.Hour
)

// Options are the bounds of every job that replaces machines.
type Options struct {
	MaxSurge         string         `json:"maxSurge,omitempty"` // a number or a percentage
	MaxUnavailable   string         `json:"maxUnavailable,omitempty"`
	MinReady         *time.Duration `json:"minReady,omitempty"`
	Canary           *int           `json:"canary,omitempty"`
	Recreate         bool           `json:"recreate,omitempty"`
	MaxFailures      *int           `json:"maxFailures,omitempty"`
	ProgressDeadline time.Duration  `json:"progressDeadline,omitempty"`
	JoinTimeout      time.Duration  `json:"joinTimeout,omitempty"`
	InWindow         bool           `json:"inWindow,omitempty"`
	ResumeFailed     bool           `json:"resumeFailed,omitempty"`
}

// Bind ties the options to their flags and form fields.
func (o *Options) Bind() option.List {
	return option.List{
		{Name: "max-surge", Value: option.IntOrPercent(&o.MaxSurge), Default: DefaultSurge, Settable: true, Help: "the `number` or percentage of machines added above the pool's count; an upgrade that AKS rolls defaults to the pool's own",
			Label: "Max surge", Row: 10, Common: true, Hint: "Extra machines while it rolls: a number or a percentage. More is faster, and takes quota."},
		{Name: "max-unavailable", Value: option.IntOrPercent(&o.MaxUnavailable), Default: DefaultUnavailable, Settable: true, Help: "the `number` or percentage of machines that may be missing; an upgrade that AKS rolls defaults to the pool's own, and has no surge if this is given alone",
			Label: "Max unavailable", Row: 10, Common: true, Hint: "How far the pool may fall below its count: a number or a percentage."},
		{Name: "min-ready", Value: option.OptionalDuration(&o.MinReady), Default: model.Short(DefaultMinReady), Settable: true, Help: "the `time` for which a new node must be Ready before it counts",
			Label: "Ready for", Row: 12, Hint: "How long a new node must stay Ready to pass."},
		{Name: "canary", Value: option.OptionalInt(&o.Canary, 0), Default: strconv.Itoa(DefaultCanary), Help: "the `number` of machines that go first, alone",
			Label: "Canary", Row: 11, Hint: "How many new machines must pass before the rest start."},
		{Name: "recreate", Value: option.Bool(&o.Recreate), Help: "remove every old machine before making the new ones",
			Label: "Recreate", Row: 15, Hint: "Remove the old machines first. The pool is down meanwhile."},
		{Name: "max-failures", Value: option.OptionalInt(&o.MaxFailures, 0), Default: strconv.Itoa(DefaultMaxFailures), Settable: true, Help: "the `number` of new machines that may fail before the job stops",
			Label: "Failures allowed", Row: 14, Hint: "The job stops after more failed machines than this."},
		{Name: "progress-deadline", Value: option.Duration(&o.ProgressDeadline), Default: model.Short(DefaultProgressDeadline), Settable: true, Help: "stop after this `time` without progress",
			Label: "Progress deadline", Row: 14, Hint: "The job stops after this long with no progress."},
		grow.JoinTimeoutOption(&o.JoinTimeout, 14),
		{Name: "in-window", Value: option.Bool(&o.InWindow), Help: "start replacements only inside a maintenance window",
			Label: "Only in a window", Row: 13, Hint: "Start no replacement outside a maintenance window."},
		grow.ResumeFailedOption(&o.ResumeFailed, 15),
	}
}

// Check rejects options that contradict each other.
func (o Options) Check() error {
	if o.Recreate && (o.MaxSurge != "" || o.MaxUnavailable != "" || o.Canary != nil) {
		return ops.Usagef("--recreate removes every old machine first, so --max-surge, --max-unavailable and --canary do not apply; leave them out")
	}
	return nil
}

// Access is what a rollout takes. It keeps a record of its progress for every pool but Karpenter's.
var Access = slices.Concat(remove.Access, []ops.Access{
	ops.RecordAccess(func(pool model.PoolRef) bool { return !hasNodePool(pool) }),
	{Action: ops.ChangePools, Role: "operator", Permissions: ops.Allow("apps", "daemonsets", "list"), ByStep: true},
	{Action: ops.ChangePools, Role: "operator", Permissions: ops.Allow("karpenter.sh", "nodepools", "get"), ByStep: true, For: hasNodePool},
	grow.JoinAccess,
})

func hasNodePool(pool model.PoolRef) bool { return pool.Kind.Has(model.NodePoolRules) }
