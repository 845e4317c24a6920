package app

import (
	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/mend"
	"github.com/fleettui/fleettui/ops/jobs/migrate"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/jobs/syncjob"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
)

// Jobs lists every kind of job, in the order of the console's help.
func Jobs(c *config.Config) ops.Definitions {
	return ops.Definitions{
		cordon.Definition(),
		cordon.UncordonDefinition(),
		drainjob.Definition(),
		upgrade.ReplaceDefinition(),
		deletejob.Definition(),
		mend.RestartDefinition(),
		mend.ReimageDefinition(),
		mend.RedeployDefinition(),
		resize.CreateDefinition(),
		resize.ScaleDefinition(),
		upgrade.Definition(),
		migrate.Definition(),
		repair.Definition().WithDefaults(repair.Request{
			UnhealthyFor: c.Repair.UnhealthyFor, Conditions: c.Repair.Conditions, MaxUnhealthy: c.Repair.MaxUnhealthy, AKSGrace: c.Repair.AKSGrace,
		}),
		syncjob.Definition(),
		sweep.Definition(),
	}
}
