package views

import (
	"context"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/workload"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/icon"
	"github.com/fleettui/fleettui/ui/page"
)

// Workloads are read from watches, so reading often costs no request. A source that failed is
// asked each time, and judging a large cluster takes CPU, so both get more rest.
const (
	shortestRest = 2 * time.Second
	longestRest  = 10 * time.Second
	restFactor   = 10 // times as long as a reading took
)

// pollWorkloads is the poll of a page whose content read gives off the UI loop, and show takes on it.
func pollWorkloads[R any](read func(context.Context, page.World) workload.Answer[R], show func(workload.Answer[R])) func(page.World) page.Work {
	var due time.Time
	var reading bool
	return func(w page.World) page.Work {
		if reading || w.Now.Before(due) {
			return nil
		}
		reading = true
		return func(ctx context.Context) func() {
			began := time.Now()
			answer := read(ctx, w)
			rest := min(max(restFactor*time.Since(began), shortestRest), longestRest)
			if slices.ContainsFunc(answer.Sources, model.Source.Troubled) {
				rest = longestRest
			}
			return func() {
				reading, due = false, time.Now().Add(rest)
				show(answer)
			}
		}
	}
}

// clustersIn lists the cluster of that name, or all for "".
func clustersIn(w page.World, name string) []*model.Cluster {
	return slices.DeleteFunc(slices.Clone(w.Fleet.Snapshot.Uncached().Clusters), func(c *model.Cluster) bool { return name != "" && c.Name != name })
}

// notAsked reports whether a source was never tried, as that of a cluster with no context.
func notAsked(s model.Source) bool { return s.State == "off" }

// unreadSources has one line for all the sources that share a reason, so that many leave room for the rows.
func unreadSources(sources []model.Source) []draw.Line {
	var reasons []string
	names := map[string][]string{}
	for _, s := range sources {
		reason := draw.When(!notAsked(s), string(s.State)+". ") + draw.Brief(s.Error)
		reasons, names[reason] = model.AppendNew(reasons, reason), append(names[reason], s.Name())
	}
	return model.Map(reasons, func(reason string) draw.Line {
		return icon.Warning.Alone().Add(themes.Muted, " Not read: "+model.List(names[reason], 2)+": "+reason)
	})
}

// emptyText is what a list with no rows says. It says none only if every source has answered.
func emptyText[R any](answer workload.Answer[R], none string) string {
	if len(answer.Sources) == 0 || slices.ContainsFunc(answer.Details, notAsked) ||
		slices.ContainsFunc(answer.Sources, func(s model.Source) bool { return s.State != model.SourceLive }) {
		return "Not every cluster has been read, so rows may be missing."
	}
	return none
}

func bannerOf(lines func(width int) []draw.Line) func(page.Console, int, int, string) []page.BannerLine {
	return func(_ page.Console, width, room int, _ string) []page.BannerLine {
		excerpt := draw.Excerpt(lines(width), width, room, draw.Text(themes.Muted, "and more"))
		return model.Map(excerpt, func(line draw.Line) page.BannerLine { return page.BannerLine{Line: line} })
	}
}

func unreadBanner(sources []model.Source) func(page.Console, int, int, string) []page.BannerLine {
	return bannerOf(func(int) []draw.Line { return unreadSources(sources) })
}
