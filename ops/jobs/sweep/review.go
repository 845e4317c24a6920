package sweep

import (
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Review implements ops.Reviewer.
func (s *spec) Review(r *ops.Review) {
	r.Hide(&s.Targets, &s.Barred)
	for _, t := range s.Targets {
		action := "delete, if it is still an orphan"
		switch {
		case t.Kind == model.OrphanNode:
			r.Node(t.Cluster, t.Name, "delete")
			continue
		case t.Unproven:
			action = "delete, although its origin is unproven"
			r.Consent(ops.Consent{Prompt: "Nothing proves that the cluster made some of these.", Word: "unproven"})
		}
		r.Resource(t.ID, action)
	}
}

// Review implements ops.Reviewer. Nobody confirms a later pass, so it takes only what it proves again.
func (p *pass) Review(r *ops.Review) {
	if !r.Standing() {
		r.Refuse("the sweep", "it has a later pass, and no --every")
	}
	for i := range p.Targets {
		p.Targets[i].Unproven = false
	}
}
