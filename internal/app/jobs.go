package app

import (
	"slices"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/heal"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ops/steps/remove"
)

// definitions lists every kind of job, a line to a package.
func definitions() []ops.Definition {
	return slices.Concat(
		cordon.Definitions(),
		drain.Definitions(),
		remove.Definitions(),
		sweep.Definitions(),
		resize.Definitions(),
		upgrade.Definitions(),
		heal.Definitions(),
	)
}
