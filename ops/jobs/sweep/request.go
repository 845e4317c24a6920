package sweep

import (
	"time"

	"github.com/fleettui/fleettui/ops"
)

// Request deletes orphans.
type Request struct {
	Kinds     []string       `flag:"kinds"`
	MinAge    *time.Duration `flag:"min-age"`
	MaxDelete int            `flag:"max-delete"`
	Every     time.Duration  `flag:"every"`
	Only      []string       `flag:"only"`     // IDs; empty is every orphan
	Unproven  []string       `flag:"unproven"` // IDs picked by hand
	Clusters  []string       `flag:"cluster"`  // empty is every cluster in view

	DeleteLocalData bool `flag:"delete-local-data"`
}

// Kind implements ops.Request.
func (Request) Kind() ops.Kind { return ops.KindSweep }
