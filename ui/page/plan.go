package page

import (
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/present"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

// PlanLines is a plan in colour, with the command that equals it.
func PlanLines(plan *ops.Plan) []draw.Line {
	var lines []draw.Line
	for _, line := range present.PlanFindingsFirst(plan) {
		lines = append(lines, draw.Text(toneRoles[line.Tone], line.String()))
	}
	return append(lines, nil, draw.Text(themes.Heading, "As a command"), draw.Text(themes.Muted, "  "+ops.CommandLine(plan.Command)))
}
