package rollout

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

// Bounds are a rollout's options with their defaults filled in.
type Bounds struct {
	Surge       string        `json:"surge"` // a number or a percentage
	Unavailable string        `json:"unavailable"`
	Draining    int           `json:"draining,omitempty"` // 0: as many as there are slots
	Canary      int           `json:"canary"`
	Recreate    bool          `json:"recreate,omitempty"`
	MinReady    time.Duration `json:"minReady"`
	MaxFailures int           `json:"maxFailures"`
	Deadline    time.Duration `json:"deadline"`
	JoinTimeout time.Duration `json:"joinTimeout"`
}

// NewBounds fills in the defaults.
func NewBounds(options Options, draining drain.Options) Bounds {
	bounds := Bounds{
		Surge: DefaultSurge, Unavailable: DefaultUnavailable, MinReady: DefaultMinReady, MaxFailures: DefaultMaxFailures, Deadline: DefaultProgressDeadline,
		Recreate: options.Recreate, Canary: *cmp.Or(options.Canary, new(DefaultCanary)), JoinTimeout: cmp.Or(options.JoinTimeout, grow.DefaultJoinTimeout),
	}.with(options, draining)
	if options.Recreate {
		bounds.Surge, bounds.Unavailable, bounds.Canary = "0", "100%", 0
	}
	return bounds
}

// with takes the settable options that are given.
func (l Bounds) with(options Options, draining drain.Options) Bounds {
	l.Surge, l.Unavailable = cmp.Or(options.MaxSurge, l.Surge), cmp.Or(options.MaxUnavailable, l.Unavailable)
	l.MinReady, l.MaxFailures = *cmp.Or(options.MinReady, &l.MinReady), *cmp.Or(options.MaxFailures, &l.MaxFailures)
	l.Deadline, l.Draining = cmp.Or(options.ProgressDeadline, l.Deadline), cmp.Or(draining.MaxDraining, l.Draining)
	return l
}

// Current is the bounds as `job set` has changed them since the plan.
func (l Bounds) Current(job *ops.Job) Bounds {
	return l.with(ops.Adjusted(job, Options{}, (*Options).Bind), drain.Options{}.Adjusted(job))
}

// After is the rollout's own bounds after those sets.
func (l Bounds) After(sets []ops.Control) Bounds {
	return l.with(ops.Applied(sets, Options{}, (*Options).Bind), drain.Options{})
}

// Describe adds to a plan the whole numbers that the surge and the unavailable bound come to.
func (l Bounds) Describe(plan *ops.Plan, desired, surge, unavailable int) {
	plan.Bound("max surge", fmt.Sprintf("%s: at most %s in Azure", DescribeShare(l.Surge, surge), model.Count(desired+surge, "machine")))
	plan.Bound("max unavailable", fmt.Sprintf("%s: at least %d available", DescribeShare(l.Unavailable, unavailable), desired-unavailable))
}

// DescribeShare gives a whole number, with the percentage that it came from.
func DescribeShare(share string, whole int) string {
	if strings.HasSuffix(share, "%") {
		return fmt.Sprintf("%d (%s)", whole, share)
	}
	return strconv.Itoa(whole)
}

// RoundUp is how many machines a number or a percentage of a pool comes to, rounded up.
func RoundUp(share string, pool int) int { return scaled(share, pool, true) }

// RoundDown is RoundUp, rounded down.
func RoundDown(share string, pool int) int { return scaled(share, pool, false) }

func scaled(share string, pool int, roundUp bool) int {
	machines, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(share)), pool, roundUp) // what is neither counts as none
	return machines
}
