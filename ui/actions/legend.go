package actions

import (
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
)

// glossary has the words on screen that neither Kubernetes nor Azure would explain, and the short forms.
var glossary = draw.Facts{
	{"machine", "A VM and its Node, or one of them without the other"},
	{"orphan", "A NIC, disk, IP, VM or Node that belongs to no machine"},
	{"source", "One list that is read from Azure or from a cluster"},
	{"marked", "Picked with space. A key acts on the marked rows"},
	{"CPU, MEM, GPU REQ", "What pods request, as a share of what is allocatable. It is not what they use"},
	{"PDB", "PodDisruptionBudget"},
	{"out of date", "An upgrade would replace the machine"},
	{"target image", "The image that a pool's new machines get (the field goal)"},
	{"follows latest", "The pool's next upgrade takes the latest image, and not a pinned one"},
	{"out of stock", "Azure refused this size, so jobs do not ask for it for a while (the kind set-aside)"},
}

func legendHelp(width int) (lines []draw.Line) {
	const labelWidth = 16
	for _, legend := range icon.Legends() {
		label := draw.Text(themes.Heading, legend.Subject)
		for _, row := range draw.Flow(width-labelWidth, 2, legend.Glyphs...) {
			lines, label = append(lines, label.Fit(labelWidth).Join(row)), nil
		}
	}
	return append(lines, draw.Section("Words", glossary.Lines(width))...)
}
