package drain

import "github.com/fleettui/fleettui/ops"

// Review implements ops.Reviewer.
func (o *Options) Review(r *ops.Review) { r.Flag("drain-timeout", &o.Timeout) }
