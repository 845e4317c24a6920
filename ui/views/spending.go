package views

import (
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
)

// fleetBanner has the fleet's cost, above the problems. A screen with room for only one of them shows the problems.
func fleetBanner(c page.Console, width, room int, selected string) []page.BannerLine {
	const leastProblems = 4
	cost := costBanner(c.World().Fleet, width)
	if room-len(cost) < leastProblems {
		cost = nil
	}
	return append(cost, problemBanner(c, width, room-len(cost), selected)...)
}

func costBanner(f *page.Fleet, width int) []page.BannerLine {
	if f.Prices == nil {
		return nil
	}
	heading, label := draw.Text(themes.Heading, "COST").Gap(2), draw.Text(themes.Muted, f.Prices.Label())
	if at := slices.IndexFunc(f.Details, func(s model.Source) bool { return s.Feed == model.FeedPrices && s.Troubled() }); at >= 0 {
		label = label.Add(themes.Warning, " ("+string(f.Details[at].State)+")")
	}
	total := heading.Add(themes.Text, f.Spent.Machines.String()+" an hour").Add(themes.Muted, ", "+monthly(f.Spent.Machines))
	waste := wasted("orphans", f.Spent.Orphans).Gap(2).Join(wasted(model.Count(f.Spent.IdleCount, "machine")+" serving nothing", f.Spent.Idle))
	if one := total.Gap(2).Join(waste).Gap(2).Join(label); one.Width() <= width {
		return []page.BannerLine{{Line: one}}
	}
	return []page.BannerLine{{Line: total.Gap(2).Join(label).Cut(width)}, {Line: draw.Line(nil).Gap(heading.Width()).Join(waste).Cut(width)}}
}

func wasted(what string, hourly model.Total[model.Money]) draw.Line {
	role := themes.Muted
	if hourly.Sum > 0 {
		role = themes.Warning
	}
	return draw.Text(themes.Muted, what+": ").Add(role, monthly(hourly))
}

func monthly(hourly model.Total[model.Money]) string {
	return fmt.Sprint(model.Total[int64]{Sum: int64(hourly.Sum.Monthly()), Lacks: hourly.Lacks}, " a month")
}

// costFact is an amount for a page of details, or nothing if prices are off.
func costFact(amount, per string, prices *model.Prices) []string {
	if prices == nil {
		return nil
	}
	return []string{amount + " " + per, prices.Label()}
}
