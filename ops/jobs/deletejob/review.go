package deletejob

import "github.com/fleettui/fleettui/ops"

// Review implements ops.Reviewer.
func (p *part) Review(r *ops.Review) {
	r.Deletes(&p.Machines)
	r.Flag("declared count", &p.Desired)
	r.Hide(&p.InAzure)
}
