package rollout

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

// The defaults of ops.RolloutOptions.
const (
	DefaultSurge            Share = "10%"
	DefaultUnavailable      Share = "0"
	DefaultMinReady               = 3 * time.Second
	DefaultCanary                 = 1
	DefaultMaxFailures            = 3
	DefaultProgressDeadline       = time.Hour
)

// Limits are a rollout's options with their defaults filled in.
type Limits struct {
	Surge       Share         `json:"surge"`
	Unavailable Share         `json:"unavailable"`
	Draining    int           `json:"draining,omitempty"` // 0: as many as there are slots
	Canary      int           `json:"canary"`
	Recreate    bool          `json:"recreate,omitempty"`
	MinReady    time.Duration `json:"minReady"`
	MaxFailures int           `json:"maxFailures"`
	Deadline    time.Duration `json:"deadline"`
	JoinTimeout time.Duration `json:"joinTimeout"`
}

// NewLimits checks the options.
func NewLimits(options Options, draining drain.Options) (Limits, error) {
	limits := Limits{
		Draining: draining.MaxDraining, Recreate: options.Recreate, Canary: *cmp.Or(options.Canary, new(DefaultCanary)),
		MinReady: *cmp.Or(options.MinReady, new(DefaultMinReady)), MaxFailures: *cmp.Or(options.MaxFailures, new(DefaultMaxFailures)),
		Deadline: cmp.Or(options.ProgressDeadline, DefaultProgressDeadline), JoinTimeout: cmp.Or(options.JoinTimeout, grow.DefaultJoinTimeout),
	}
	var err error
	if limits.Surge, err = ParseShare("max-surge", cmp.Or(options.MaxSurge, string(DefaultSurge))); err != nil {
		return limits, err
	}
	if limits.Unavailable, err = ParseShare("max-unavailable", cmp.Or(options.MaxUnavailable, string(DefaultUnavailable))); err != nil {
		return limits, err
	}
	for _, limit := range []struct {
		flag  string
		value int64
	}{
		{"canary", int64(limits.Canary)}, {"min-ready", int64(limits.MinReady)}, {"max-failures", int64(limits.MaxFailures)},
		{"progress-deadline", int64(limits.Deadline)}, {"join-timeout", int64(limits.JoinTimeout)},
	} {
		if limit.value < 0 {
			return limits, ops.Usagef("--%s cannot be negative; leave it out for the default", limit.flag)
		}
	}
	if options.Recreate {
		if options.MaxSurge != "" || options.MaxUnavailable != "" || options.Canary != nil {
			return limits, ops.Usagef("--recreate removes every old machine first, so --max-surge, --max-unavailable and --canary do not apply; leave them out")
		}
		limits.Surge, limits.Unavailable, limits.Canary = "0", "100%", 0
	}
	return limits, drain.Validate(draining)
}

// Describe adds to a plan the whole numbers that the surge and the unavailable limit come to.
func (l Limits) Describe(plan *ops.Plan, desired, surge, unavailable int) {
	plan.Bound("max surge", fmt.Sprintf("%s: at most %s in Azure", l.Surge.describe(surge), model.Count(desired+surge, "machine")))
	plan.Bound("max unavailable", fmt.Sprintf("%s: at least %d available", l.Unavailable.describe(unavailable), desired-unavailable))
}

// settings are the limits that can change while a job runs, by their flags.
var settings = []string{"max-surge", "max-unavailable", "max-draining", "min-ready", "max-failures", "progress-deadline"}

func (l *Limits) set(name, value string) (err error) {
	count := func(least int) (int, error) {
		n, err := strconv.Atoi(value)
		if err != nil || n < least {
			return 0, ops.Usagef("%s must be a whole number from %d up, not %q", name, least, value)
		}
		return n, nil
	}
	duration := func(least time.Duration) (time.Duration, error) {
		d, err := time.ParseDuration(value)
		if err != nil || d < least {
			return 0, ops.Usagef("%s must be a duration from %s up, such as 5m, not %q", name, least, value)
		}
		return d, nil
	}
	switch name {
	case "max-surge":
		l.Surge, err = ParseShare(name, value)
	case "max-unavailable":
		l.Unavailable, err = ParseShare(name, value)
	case "max-draining":
		l.Draining, err = count(1)
	case "max-failures":
		l.MaxFailures, err = count(0)
	case "min-ready":
		l.MinReady, err = duration(0)
	case "progress-deadline":
		l.Deadline, err = duration(time.Second)
	default:
		err = ops.Usagef("%q cannot be set; choose from %s and drain-timeout", name, strings.Join(settings, ", "))
	}
	return err
}

// current is the limits as the user has changed them since the plan.
func (l Limits) current(job *ops.Job) Limits {
	for _, control := range job.Controls(ops.VerbSet) {
		if changed := l; changed.set(control.Target, control.Value) == nil {
			l = changed
		}
	}
	return l
}
