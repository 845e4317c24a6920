package drain

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleettui/fleettui/ops"
)

// The defaults of ops.DrainOptions.
const (
	DefaultTimeout         = 30 * time.Minute
	DefaultDetachTimeout   = 5 * time.Minute
	DefaultReattachTimeout = 2 * time.Minute
	DefaultMaxVolumePods   = 1
	DefaultMaxDraining     = 1
)

// Validate rejects options that make no sense.
func Validate(options Options) error {
	if _, err := labels.Parse(options.PodSelector); err != nil {
		return ops.Usagef("--pod-selector %q is not a label selector: %v; write it as app=web,tier!=db", options.PodSelector, err)
	}
	for _, limit := range []struct {
		name  string
		value int64
	}{
		{"the drain's time-out", int64(options.Timeout)},
		{"--detach-timeout", int64(options.DetachTimeout)},
		{"--reattach-timeout", int64(options.ReattachTimeout)},
		{"--max-volume-pods", int64(options.MaxVolumePods)},
		{"--max-draining", int64(options.MaxDraining)},
	} {
		if limit.value < 0 {
			return ops.Usagef("%s is negative; give a positive value, or leave it out for the default", limit.name)
		}
	}
	return nil
}

// rules are options with their defaults filled in.
type rules struct {
	Options
	selector labels.Selector
}

func newRules(options Options) rules {
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	options.DetachTimeout = cmp.Or(options.DetachTimeout, DefaultDetachTimeout)
	options.ReattachTimeout = cmp.Or(options.ReattachTimeout, DefaultReattachTimeout)
	options.MaxVolumePods = cmp.Or(options.MaxVolumePods, DefaultMaxVolumePods)
	options.MaxDraining = cmp.Or(options.MaxDraining, DefaultMaxDraining)
	selector, err := labels.Parse(options.PodSelector)
	if err != nil {
		selector = labels.Everything() // Validate keeps such a selector out of every spec
	}
	return rules{options, selector}
}

// grace is the grace period to send. A negative one leaves each pod its own.
func (r rules) grace() int {
	if r.GracePeriod == nil {
		return -1
	}
	return *r.GracePeriod
}
