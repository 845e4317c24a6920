package ui

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ui/actions"
)

func TestTheFirstViewFollowsTheClustersUntilTheFirstKey(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		c.sees("Machines [10]")
		c.setFleet(testFleet())
		c.sees("Fleet [2]", "PROBLEMS")
	})
	story(t, oneCluster, func(c *console) {
		c.press("j")
		c.setFleet(testFleet())
		c.sees("Machines [13]")
	})
}

func TestEnterDrillsInAndEscComesBack(t *testing.T) {
	story(t, nil, func(c *console) {
		c.press("enter")
		c.sees("Pools prod [2]")
		c.press("j", "enter")
		c.sees("Machines prod/gpu [2]")
		c.press("enter")
		c.sees("machine prod/gpu-0", "Azure", "Kubernetes", "budget data/kafka can never pass")
		c.press("y")
		c.sees("name: gpu-0")
		c.press("esc", "esc", "q")
		c.cursorOn("prod/gpu")
		c.press("-")
		c.sees("Machines prod/gpu")
		c.press("5", "[")
		c.sees("Machines prod/gpu")
		c.press("]")
		c.sees("Orphans [4]")
	})
}

func TestFilters(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		for filter, want := range map[string]string{
			"gpu": "[2 of 10]", "^apps-[01]$": "[2 of 10]", "!Running": "[2 of 10]", "-f gu1": "[1 of 10]",
			"-l team=data": "[5 of 10]", "phase=NotReady zone=3": "[1 of 10]", "nothing": "No row matches",
		} {
			c.press("/", filter, "enter")
			c.sees(want)
			c.press("esc")
			c.sees("Machines [10]")
		}
		c.press("/", "phaze=Running")
		c.sees("Machines [10]", `did you mean "phase"`)
		c.press("enter")
		c.sees("[0 of 10]", `did you mean "phase"`)
		c.press("/", "pha", "tab", "Not", "tab", "enter")
		c.sees("/phase=NotReady", "[1 of 10]")
		c.press("esc", "ctrl+z")
		c.sees("[3 of 10] faults only")
	})
}

func TestTheCursorKeepsItsRowThroughFiltersAndArrivals(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		grown := testFleet()
		addPool(grown.Clusters[0], "a", model.KindAKSScaleSet, 2, nil)
		grown.Clusters = grown.Clusters[:1]
		c.press("N")
		c.setFleet(grown)
		c.cursorOn("apps-0")
		c.press("j", "j", "/", "gpu", "enter")
		c.cursorOn("gpu-0")
		c.press("esc")
		c.sees("Machines [12]")
		c.cursorOn("gpu-0")
	})
}

func TestEscAndAKeyOnItsHeelsAreTwoKeys(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		c.press("c")
		c.send(tea.KeyPressMsg{Code: 'j', ShiftedCode: 'J', Mod: tea.ModAlt | tea.ModShift})
		c.sees("Jobs [")
	})
}

func TestSortingAndColumns(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		c.press("S")
		c.cursorOn("apps-5")
		c.press("N", "N")
		c.sees("NAME↓")
		c.cursorOn("gpu-1")
		c.press(":", "sort memory", "enter", "I")
		c.sees("MEM REQ↓")
		c.cursorOn("apps-4")
		c.press(":", "column label:team tag:owner", "enter")
		c.sees("TEAM", "OWNER", "platform")
		c.press(":", "column bogus", "enter")
		c.sees(`no field "bogus"`, "TEAM")
	})
}

func TestSortingByAFieldThatIsNotShown(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		c.press(":sort -id", "enter")
		c.sees("ID↓")
		c.cursorOn("gpu-1")
		c.press(":sort label:team", "enter")
		c.sees("TEAM↑")
		c.cursorOn("apps-1")
		c.press(":sort addrss", "enter")
		c.sees(`did you mean "address"?`, "TEAM↑")
		c.misses("?.")
		c.press("2", "S") // a narrow screen leaves the severity to a glyph
		c.sees("SEVERITY↑")
	})
}

func TestATextPageIsAboutTheRowThatOpenedIt(t *testing.T) {
	story(t, func(s *setup) { s.fleet.Clusters[1].Machines[0].Name = "apps-0" }, func(c *console) {
		c.press(":machines prod", "enter", "y", ":machines staging", "enter", "y")
		c.sees("read from staging")
		c.press("c")
		c.planned("cordon staging/apps-0")
		c.press("esc", "?", "ctrl+a")
		c.sees("[commands]")
	})
}

func TestThePrompt(t *testing.T) {
	story(t, nil, func(c *console) {
		c.press(":", "no prod/apps /zone=2", "enter")
		c.sees("Machines prod/apps [3 of 8] /zone=2")
		c.press(":", "ctx stag", "tab", "enter")
		c.sees("Machines staging [3]")
		c.press(":", "up", "up")
		c.sees(":no prod/apps /zone=2")
		c.press("ctrl+u", "ma", "down")
		c.sees(":ctx staging")
		c.press("esc", ":", "nodes team=data", "enter")
		c.sees("[6 of 13]")
		c.press(":", "cap", "enter")
		c.sees("Capacity")
		c.press(":", "orphnas", "enter")
		c.sees(`Did you mean "orphans"?`)
		c.press(":", "pools prd", "enter")
		c.sees(`did you mean "prod"?`)
		c.press("4", ":", "dra", "enter")
		c.sees("needs its whole name")
		c.press(":", "q", "enter")
		if !c.quit || c.app.exit != ExitQuit {
			c.Errorf("quit=%t exit=%v after :q", c.quit, c.app.exit)
		}
	})
}

func TestTheMouseScrollsSelectsAndSorts(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		clickOn := func(text string) {
			for y, line := range strings.Split(c.screen(), "\n") {
				if left, _, found := strings.Cut(line, text); found {
					c.send(tea.MouseClickMsg{X: len([]rune(left)), Y: y, Button: tea.MouseLeft})
					return
				}
			}
			c.Fatalf("no %q to click on:\n%s", text, c.screen())
		}
		c.send(tea.MouseWheelMsg{Button: tea.MouseWheelDown})
		c.cursorOn("apps-0")
		clickOn("gpu-0")
		c.cursorOn("gpu-0")
		clickOn("PODS")
		c.sees("PODS↑")
		clickOn("8 map")
		clickOn("! ✗")
		c.cursorOn("apps-5")
		c.setFleet(testFleet())
		clickOn("1 fleet")
		clickOn("staging  live")
		c.cursorOn("staging")
	})
}

func TestTheMap(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		c.press("8", "l", "j")
		c.cursorOn("gpu-1")
		c.press("z")
		c.sees("zone 1", "zone 3", "phase, by zone")
		c.cursorOn("gpu-1")
		c.press("m", "m")
		c.sees("load, by zone", "over 90%")
		c.press("space", "g", "c")
		c.planned("cordon prod/gpu-1")
	})
}

func TestCopying(t *testing.T) {
	story(t, func(s *setup) { oneCluster(s); s.Cloud = "usgovernment" }, func(c *console) {
		id := string(testGroup) + "/Microsoft.Compute/virtualMachines/apps-5"
		for _, step := range []struct {
			keys []string
			want string
		}{
			{[]string{"i"}, id},
			{[]string{"w"}, "https://portal.azure.us/#resource" + id},
			{[]string{"+", "12", "enter", "enter", "1,3", "ctrl+y"}, "fleettui create prod/apps --count=12 --zone=1 --zone=3"},
		} {
			if c.press(step.keys...); c.clipboard != step.want {
				c.Errorf("%v copied %q, want %q", step.keys, c.clipboard, step.want)
			}
		}
	})
}

func TestSaving(t *testing.T) {
	saved, failure := map[string]string{}, error(nil)
	story(t, func(s *setup) {
		oneCluster(s)
		withUpgrade(s)
		s.jobs.Jobs[0].Progress.Steps[0].Detail = "=cmd()"
		s.Save = func(name string, data []byte) (string, error) {
			saved[name] = string(data)
			return "/saved/" + name, failure
		}
	}, func(c *console) {
		c.press("/", "gpu", "enter", "ctrl+s", "c")
		c.sees("Saved 2 rows to /saved/machines-")
		c.press(":", "save json", "enter", "tab", "ctrl+s", "c")
		for name, want := range map[string]string{
			"machines-20000101-000000.csv": "\ngpu-1,prod,", "machines-20000101-000000.json": `"name": "gpu-0"`, "upgrade-k2m9x-20000101-000000.csv": "apps-0,done,replaced,'=cmd()",
		} {
			if got := saved[name]; !strings.Contains(got, want) || strings.HasPrefix(name, "machines") && strings.Contains(got, "apps-0") {
				c.Errorf("%s lacks %q, or ignores the filter:\n%s", name, want, got)
			}
		}
		failure = errors.New("the disk is full")
		c.press("ctrl+s", "j")
		c.sees("not saved: the disk is full")
	})
}

func TestEmptyViewsSayWhatToDoNext(t *testing.T) {
	for want, fleet := range map[string]*model.Snapshot{
		"Reading the fleet":     {Sources: []model.Source{{Feed: model.FeedClusters, State: model.SourceSyncing}}},
		"run az login":          {Sources: []model.Source{{Feed: model.FeedClusters, State: model.SourceLogin, Error: "run az login"}}},
		"No cluster was found.": {Sources: []model.Source{{Feed: model.FeedClusters, State: model.SourceLive}}},
	} {
		story(t, func(s *setup) { s.fleet = fleet }, func(c *console) {
			c.sees(want)
			// No key may trip over the lack of rows.
			for _, view := range "123456789J" {
				for _, action := range c.app.All {
					if c.press("esc", "esc", string(view)); action.Name != "quit" {
						c.send(result(func(a *app) tea.Cmd { return actions.Perform(a, action.Name) }))
					}
				}
			}
			c.started(0)
		})
	}
	story(t, func(s *setup) { s.fleet.NoAzure, s.fleet.Orphans = true, nil }, func(c *console) {
		c.press("5")
		c.sees("without --no-azure", "no Azure")
	})
}

func TestTheHeaderNamesATroubledSourceAmongMany(t *testing.T) {
	story(t, func(s *setup) {
		for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
			s.fleet.Clusters = append(s.fleet.Clusters, testCluster("cluster-"+name))
		}
		s.fleet.Clusters[6].Sources[0].State, s.fleet.Clusters[6].Sources[0].Updated = model.SourceLogin, before(3*time.Minute)
	}, func(c *console) {
		c.sees("cluster-e login needed 3m")
		c.resize(120, 30)
		c.sees("cluster-e login needed 3m", "7 clusters live")
	})
}

func TestPodsAreWatchedOnlyForClustersInView(t *testing.T) {
	var watched []string
	story(t, func(s *setup) {
		for _, name := range []string{"x", "y", "z"} {
			cluster := testCluster(name)
			addPool(cluster, name, model.KindAKSScaleSet, 30, nil)
			s.fleet.Clusters = append(s.fleet.Clusters, cluster)
		}
		s.Watch = func(clusters []string) { watched = clusters }
	}, func(c *console) {
		for _, step := range []struct{ key, want string }{{"", ""}, {"4", "prod staging x"}, {"G", "z"}, {"J", "z"}, {":pools y", "z"}, {"enter", "y"}} {
			if c.press(step.key); !slices.Equal(watched, strings.Fields(step.want)) {
				c.Errorf("after %q it watches %v, want %s", step.key, watched, step.want)
			}
		}
	})
}

func TestABurstOfChangesIsCoalescedAndShownWithin250ms(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		runs := c.app.loader.run
		for range 200 {
			c.store.set(testFleet())
			time.Sleep(time.Millisecond)
			c.settle()
		}
		changed := testFleet()
		changed.Clusters = changed.Clusters[:1]
		changed.Clusters[0].Machines[0].Phase = model.PhaseDraining
		c.setFleet(changed)
		c.sees("◐ Draining")
		if runs = c.app.loader.run - runs; runs > 5 {
			c.Errorf("201 changes in 200 ms remade the page %d times", runs)
		}
	})
}

func TestRebinding(t *testing.T) {
	story(t, func(s *setup) { oneCluster(s); s.Keys = map[string][]string{"drain": {"D"}, "sweep": {}} }, func(c *console) {
		c.sees("D drain", ":sweep sweep")
		c.press("r", "x")
		c.misses("Drain prod", "Sweep orphans")
		c.press("D")
		c.sees("Drain prod/apps-5")
	})
	for want, bindings := range map[string]map[string][]string{
		`Did you mean "drain"?`:                   {"drian": {"D"}},
		`"ctrl-d" is not a key`:                   {"drain": {"ctrl-d"}},
		`"c" is the key of both cordon and drain`: {"drain": {"c"}},
		"ctrl+c always quits":                     {"drain": {"ctrl+c"}},
	} {
		if err := CheckKeys(testJobs, bindings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", bindings, err, want)
		}
	}
	if err := CheckKeys(testJobs, map[string][]string{"drain": {"c"}, "cordon": {"r", "f2", "alt+c"}}); err != nil {
		t.Errorf("swapping two keys: %v", err)
	}
}
