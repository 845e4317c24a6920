package page

import (
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// PlanLine is a line of a plan in colour.
func PlanLine(line present.Line) draw.Line { return draw.Text(toneRoles[line.Tone], line.String()) }

// PlanLines is a whole plan in colour, with the command that equals it.
func PlanLines(plan *ops.Plan) []draw.Line {
	return append(model.Map(present.Plan(plan), PlanLine), nil, draw.Text(themes.Heading, "As a command"), draw.Text(themes.Muted, "  "+ops.CommandLine(plan.Command)))
}
