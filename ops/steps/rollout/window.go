package rollout

import (
	"context"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/maintenance"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/nodepool"
)

// PlanWindows gives the maintenance windows for --in-window, and tells the plan of them.
func PlanWindows(ctx context.Context, survey *nodepool.Survey, plan *ops.Plan, newVersion bool) (maintenance.Windows, error) {
	windows, err := survey.ReadWindows(ctx, newVersion)
	if err != nil {
		return nil, err
	}
	ref := survey.Pool.Cluster
	now := time.Now()
	switch next, opens := windows.Next(now); {
	case !opens:
		return nil, ops.Refuse("cluster "+ref.Name, "it has no maintenance window that will open",
			"add one with az aks maintenanceconfiguration add or under windows in the config, or leave out --in-window")
	case next.After(now):
		plan.Notef("The maintenance window of %s is closed; the job waits until %s, in %s.", ref.Name, next.UTC().Format(windowTime), model.Short(next.Sub(now)))
	default:
		plan.Notef("The maintenance window of %s is open.", ref.Name)
	}
	return windows, nil
}

const windowTime = "Mon 2 Jan 15:04 MST"

// Closed reports whether the windows keep new work from starting, and shows that in the job's pane.
func Closed(job *ops.Job, windows maintenance.Windows) bool {
	now := time.Now()
	next, opens := windows.Next(now)
	switch {
	case len(windows) == 0 || opens && !next.After(now):
		job.Release(holdWindow)
		return false
	case opens:
		job.Hold(holdWindow, ops.Hold{Reason: "outside the maintenance window, which opens " + next.UTC().Format(windowTime), Until: next})
	default:
		job.Hold(holdWindow, ops.Hold{Reason: "outside the maintenance window, which does not open again"})
	}
	return true
}
