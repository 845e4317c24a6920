package ui

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/lastseen"
	"github.com/fleettui/fleettui/model/modeltest"
)

func TestACachedFleetIsMarkedAndGivesNoVerdict(t *testing.T) {
	story(t, func(s *setup) {
		last := lastseen.Of(s.fleet)
		for i := range last {
			last[i].Seen = time.Now().Add(-3 * time.Hour)
		}
		var overlay lastseen.Overlay
		overlay.Set(last)
		s.fleet = overlay.Over(&model.Snapshot{})
	}, func(c *console) {
		c.sees(" machines", "cached 3h ago")
		if problems := c.app.fleet.Problems; len(problems) > 0 || !slices.ContainsFunc(c.app.fleet.Machines(), func(m *model.Machine) bool { return m.Phase.Ailing() }) {
			t.Errorf("the cached fleet has %d problems, want none though a machine ailed", len(problems))
		}
		// No view or page may take a cached machine's stand-in VM and Node for whole ones.
		for _, view := range "123456789" {
			c.press(string(view), "enter", "esc", string(view), "d", "esc", "y", "esc")
		}
		c.press("4", "d")
		c.sees("is cached from the last run")
		c.press("esc", "r")
		c.sees("The row of ", "is cached from the last run")
		c.press("3", "=")
		c.sees("The row of prod/apps is cached from the last run")
		c.wait(time.Minute)
		c.setFleet(testFleet())
		c.misses("cached")
	})
}

func TestThePodsOfTheRowsOnScreenAreCountedFirstAndOnce(t *testing.T) {
	var asked []*model.Machine
	story(t, func(s *setup) {
		fleet, _, _ := modeltest.OnePool(model.KindAKSScaleSet, 200)
		store := fleet.Store()
		store.SetSource(model.Source{Context: store.Snapshot().Clusters[0].Context, Feed: model.FeedPods, State: model.SourceSyncing})
		s.fleet, s.CountPods = store.Snapshot(), func(_ context.Context, machines []*model.Machine) { asked = append(asked, machines...) }
	}, func(c *console) {
		c.wait(10 * time.Second)
		screenful := len(asked)
		for _, m := range asked {
			c.sees(m.Name)
		}
		if c.press("G"); screenful < 10 || len(asked) != 2*screenful {
			t.Errorf("asked for %d machines on the first screen, and %d after the last", screenful, len(asked))
		}
	})
}
