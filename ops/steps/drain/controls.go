package drain

import (
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Accept vets a control for a job that drains those machines. The job's Definition checks the name and value of a set.
func Accept(control ops.Control, machines []model.MachineRef) error {
	switch control.Verb {
	case ops.VerbPause, ops.VerbSet:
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
	}
	return ops.Usagef("this job has nothing to %s", control.Verb)
}

func (d *Drainer) maxDraining() int { return d.rules.Adjusted(d.job).MaxDraining }

func (d *Drainer) timeout() time.Duration { return d.rules.Adjusted(d.job).Timeout }
