package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/journal"
)

// waitGroup is the waits of one target for one cause.
type waitGroup struct {
	first journal.Wait
	until time.Time // the latest end
	total time.Duration
	times int
	open  string // what is said of one that has no end
}

// add takes waits in the order of their starts. Those that overlap, as when several requests wait for one rate limit, count once.
func (g *waitGroup) add(from, to time.Time) {
	if from.After(g.until) {
		g.times, g.until = g.times+1, from
	}
	if to.After(g.until) {
		g.total, g.until = g.total+to.Sub(g.until), to
	}
}

func (g *waitGroup) length() string {
	switch {
	case g.times > 1:
		return strings.TrimSpace(fmt.Sprintf("%s in %d waits %s", model.Short(g.total), g.times, g.open))
	case g.total == 0:
		return g.open
	}
	return strings.TrimSpace(model.Short(g.total) + " " + g.open)
}

// waitRows has a row for each target and cause.
func waitRows(job ops.Status, now time.Time) (rows [][]string) {
	var groups []*waitGroup
	for _, wait := range latestWaits(job.Waits) {
		at := slices.IndexFunc(groups, func(g *waitGroup) bool { return g.first.Target == wait.Target && g.first.Cause == wait.Cause })
		if at < 0 {
			at, groups = len(groups), append(groups, &waitGroup{first: wait})
		}
		group := groups[at]
		switch {
		case !wait.To.IsZero():
		case job.Owned && !slices.ContainsFunc(job.Transitions, func(t journal.Transition) bool { return t.Time.After(wait.From) }):
			wait.To, group.open = now, "so far"
		default:
			group.open = "until its process stopped"
		}
		group.add(wait.From, wait.To)
	}
	for _, g := range groups {
		rows = append(rows, []string{stamp(g.first.From), g.length(), cmp.Or(g.first.Target, "the job"), g.first.Cause})
	}
	return rows
}

// latestWaits has the last record of each wait, by their starts.
func latestWaits(records []journal.Wait) (waits []journal.Wait) {
	at := map[string]int{}
	for _, wait := range records {
		if i, seen := at[wait.Key]; seen {
			waits[i] = wait
		} else {
			at[wait.Key], waits = len(waits), append(waits, wait)
		}
	}
	slices.SortStableFunc(waits, func(a, b journal.Wait) int { return a.From.Compare(b.From) })
	return waits
}
