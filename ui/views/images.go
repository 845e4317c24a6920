package views

import (
	"cmp"
	"fmt"

	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// images lists each pool's image against the latest.
var images = &page.View{
	Name: "images", Aliases: []string{"image", "img"}, Key: "6", Help: "Each pool's image against the latest",
	Title: "Images", Build: poolRows(table.Images).Build, Preview: previewImage, PreviewRows: 2, Enter: enterPool,
	Hints: []string{"upgrade", "mark", "mark-all", "faults", "open", "filter", "describe", "command"},
	Empty: "There is no pool here.",
}

func previewImage(_ page.Console, row page.Subject) []draw.Line {
	p := row.Pool
	state := icon.Good.With("up to date")
	switch {
	case p.Outdated > 0:
		state = icon.Outdated.With(fmt.Sprintf("%d of %d out of date: %s", p.Outdated, p.Count, p.Drift()))
	case p.ImageProblem != "":
		state = icon.Warning.With(p.ImageProblem)
	case p.Goal.Image.Before(p.Latest):
		state = icon.Outdated.With("a newer image exists")
	case p.SizeMismatch() != "":
		state = icon.Warning.With(p.SizeMismatch())
	case p.Latest == "":
		state = icon.Unknown.With("its latest image is not known")
	case p.OutdatedTotal().Lacks > 0:
		state = icon.Unknown.With("not all of its machines could be judged")
	}
	return []draw.Line{state, draw.Text(themes.Muted, string(cmp.Or(p.Latest, p.Goal.Image)))}
}
