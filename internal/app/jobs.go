package app

import (
	"slices"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/cordon"
	"github.com/fleettui/fleettui/ops/drain"
	"github.com/fleettui/fleettui/ops/heal"
	"github.com/fleettui/fleettui/ops/remove"
	"github.com/fleettui/fleettui/ops/resize"
	"github.com/fleettui/fleettui/ops/sweep"
	"github.com/fleettui/fleettui/ops/upgrade"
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
