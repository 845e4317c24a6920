package app

import (
	"slices"

	"github.com/fleettui/fleettui/ops"
)

// definitions lists every kind of job, a line to a package.
func definitions() []ops.Definition {
	return slices.Concat[[]ops.Definition]()
}
