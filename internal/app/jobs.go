package app

import (
	"slices"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/deletejob"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
	"github.com/fleettui/fleettui/ops/jobs/repair"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/jobs/syncjob"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
)

// definitions lists every kind of job, a line to a package.
func definitions() []ops.Definition {
	return slices.Concat(
		cordon.Definitions(),
		drainjob.Definitions(),
		deletejob.Definitions(),
		sweep.Definitions(),
		resize.Definitions(),
		upgrade.Definitions(),
		repair.Definitions(),
		syncjob.Definitions(),
	)
}
