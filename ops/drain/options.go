package drain

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleettui/fleettui/model"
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

// The bounds that can be set while a job runs.
const (
	settingMaxDraining  = "max-draining"
	settingDrainTimeout = "drain-timeout"
	settingTimeout      = "timeout" // the same, as the drain command spells it
)

// Validate rejects options that make no sense.
func Validate(options ops.DrainOptions) error {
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
	ops.DrainOptions
	selector labels.Selector
}

func newRules(options ops.DrainOptions) rules {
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

// Accept vets a control for a job that drains those machines.
func Accept(control ops.Control, machines []model.MachineRef) error {
	switch control.Verb {
	case ops.VerbPause:
		return nil
	case ops.VerbSkip:
		if slices.ContainsFunc(machines, func(m model.MachineRef) bool { return m.Name == control.Target }) {
			return nil
		}
		return ops.Usagef("%q is not one of this job's machines; `fleettui job show` lists them", control.Target)
	case ops.VerbBypass:
		if namespace, name, _ := strings.Cut(control.Target, "/"); namespace != "" && name != "" && !strings.Contains(name, "/") {
			return nil
		}
		return ops.Usagef("%q does not name a pod; write it as namespace/name", control.Target)
	case ops.VerbSet:
		return acceptSetting(control.Target, control.Value)
	}
	return ops.Usagef("this job has nothing to %s", control.Verb)
}

func acceptSetting(name, value string) error {
	switch name {
	case settingMaxDraining:
		if n, err := strconv.Atoi(value); err != nil || n < 1 {
			return ops.Usagef("%s takes a whole number from 1, not %q", name, value)
		}
	case settingDrainTimeout, settingTimeout:
		if limit, err := time.ParseDuration(value); err != nil || limit < 0 {
			return ops.Usagef("%s takes a duration such as 45m, or 0 for no limit, not %q", name, value)
		}
	default:
		return ops.Usagef("this job has no bound %q; it has %s and %s", name, settingMaxDraining, settingDrainTimeout)
	}
	return nil
}

func (d *Drainer) maxDraining() int {
	value, _ := d.job.Setting(settingMaxDraining)
	if n, err := strconv.Atoi(value); err == nil {
		return n
	}
	return d.rules.MaxDraining
}

func (d *Drainer) timeout() time.Duration {
	for _, control := range slices.Backward(d.job.Controls(ops.VerbSet)) {
		if limit, err := time.ParseDuration(control.Value); err == nil && (control.Target == settingDrainTimeout || control.Target == settingTimeout) {
			return cmp.Or(limit, ops.NoLimit)
		}
	}
	return d.rules.Timeout
}
