package page

import (
	"slices"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

var toneRoles = map[ops.Tone]themes.Role{
	ops.ToneHeading: themes.Heading, ops.ToneMuted: themes.Muted, ops.ToneWarning: themes.Warning, ops.ToneDanger: themes.Danger,
}

// obstaclesFirst moves a plan's refusals or warnings, which are its second
// paragraph, above the muted lines that name its clusters: those can fill a small screen.
func obstaclesFirst(lines []ops.Line) []ops.Line {
	blank := func(l ops.Line) bool { return l.Text == "" }
	clusters := slices.IndexFunc(lines, func(l ops.Line) bool { return l.Tone == ops.ToneMuted })
	gap := slices.IndexFunc(lines, blank)
	if clusters < 0 || gap <= clusters {
		return lines
	}
	end := len(lines)
	if length := slices.IndexFunc(lines[gap+1:], blank); length >= 0 {
		end = gap + 1 + length
	}
	return slices.Concat(lines[:clusters], lines[gap:end], lines[gap:gap+1], lines[clusters:gap], lines[end:])
}

func PlanLines(plan *ops.Plan) []draw.Line {
	var lines []draw.Line
	all := plan.Lines()
	if plan.Refused() || len(plan.Warnings) > 0 {
		all = obstaclesFirst(all)
	}
	for _, line := range all {
		lines = append(lines, draw.Text(toneRoles[line.Tone], line.String()))
	}
	return append(lines, nil, draw.Text(themes.Heading, "As a command"), draw.Text(themes.Muted, "  "+ops.CommandLine(plan.Command)))
}
