package ui

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
)

// Suggest takes a second, and echoes the request in its note. It fails for seven machines.
func (e *fakeEngine) Suggest(ctx context.Context, request ops.Request, _ string) (option.Suggestions, error) {
	args := e.args(request)
	if err := ops.Sleep(ctx, time.Second); err != nil || slices.Contains(args, "--count=7") {
		return option.Suggestions{}, errors.New("Azure is away")
	}
	return option.Suggestions{
		Columns: []string{"SIZE", "USD/H"}, Rows: [][]string{{"Standard_D4as_v5", "0.172"}, {"Standard_D4s_v5", "0.192"}}, Note: "for " + strings.Join(args, " "),
	}, nil
}

func TestTheSizeFieldSuggestsSizes(t *testing.T) {
	story(t, nil, func(c *console) {
		c.press(":create prod/apps", "enter", "7", "enter")
		c.sees("Reading suggestions")
		c.wait(2 * time.Second)
		c.sees("No suggestions: Azure is away")

		c.press("up", "3", "down")
		c.wait(2 * time.Second)
		c.sees("USD/H", "Standard_D4as_v5  0.172", "for create prod/apps --count=3")
		c.fits()
		c.press("right", "right")
		c.toPlan()
		c.planned("create prod/apps --count=3 --size=Standard_D4s_v5")

		c.press("esc", "esc", ":create prod/apps", "enter", "3", "enter")
		c.wait(2 * time.Second)
		c.press("d4s", "right")
		c.toPlan()
		c.planned("create prod/apps --count=3 --size=Standard_D4s_v5")
	})
}

func TestTheOverviewShowsWhatIsSpent(t *testing.T) {
	story(t, func(s *setup) {
		meter := model.Meter{Kind: model.MeterDisk}
		s.fleet.Prices = &model.Prices{Currency: "EUR", Discount: 0.1, Date: time.Now(), Rates: map[model.Meter]model.Money{meter: model.MoneyOf(20)}}
		for _, orphan := range s.fleet.Orphans {
			orphan.Meter = meter
		}
		for _, pool := range s.fleet.Pools() {
			for _, m := range pool.Machines {
				m.Cost = model.Known(model.MoneyOf(1))
				pool.Cost = pool.Cost.Add(m.Cost)
			}
			pool.Cost.Lacks = 0
		}
	}, func(c *console) {
		c.sees("13.00 an hour, 9490 a month", "EUR list prices of 2000-01-01, less 10%", "orphans: 40 a month", "2 machines serving nothing: 1460 a month", "PROBLEMS")
		c.fits()
		c.resize(200, 50)
		c.sees("EUR/H", "10.00")
	})
	story(t, func(s *setup) { s.fleet.Prices, s.fleet.Orphans = &model.Prices{Currency: "USD"}, nil }, func(c *console) {
		c.sees("orphans: ? a month", "serving nothing: ? a month")
	})
	story(t, nil, func(c *console) {
		c.resize(200, 50)
		c.misses("COST")
	})
}
