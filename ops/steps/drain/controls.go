package drain

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// The bounds that can be set while a job runs.
const (
	settingMaxDraining  = "max-draining"
	settingDrainTimeout = "drain-timeout"
	settingTimeout      = "timeout" // the same, as the drain command spells it
)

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
