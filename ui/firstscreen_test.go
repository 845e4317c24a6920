package ui

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ui/views"
)

// seesInOrder checks that each text is on the screen, after the one before.
func (c *console) seesInOrder(texts ...string) {
	c.Helper()
	rest := c.screen()
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			c.Fatalf("want %q, in the order %q:\n%s", text, texts, c.screen())
		}
	}
}

func notReady(fleet *model.Snapshot, name, message string) {
	m, _, _ := fleet.FindMachine(name)
	m.Phase, m.Node.Conditions = model.PhaseNotReady, []model.Condition{{Type: "Ready", Status: "Unknown", Message: message, Since: before(time.Hour)}}
}

func TestAProblemOnTheFirstScreenIsActedOnWhereItStands(t *testing.T) {
	for _, keys := range [][]string{{"f"}, {"W", "f"}, {"enter", "f"}} {
		story(t, nil, func(c *console) {
			c.press("k", "k")
			c.sees("> ! prod  apps-6", "f replace")
			c.press(keys...)
			c.toPlan()
			c.planned("replace prod/apps-6")
		})
	}
}

func TestTheWorstClusterIsOnTop(t *testing.T) {
	story(t, func(s *setup) {
		s.fleet.Clusters = slices.Insert(s.fleet.Clusters, 0, testCluster("calm"))
		notReady(s.fleet, "web-0", "down")
		notReady(s.fleet, "web-2", "down")
	}, func(c *console) {
		c.seesInOrder("NAME", "✗ staging", "✗ prod", "  calm")
		c.cursorOn("staging")
		c.setFleet(testFleet())
		c.seesInOrder("NAME", "✗ prod", ">   staging")
	})
}

func TestEachViewHasOneNameAndATabAt80x24(t *testing.T) {
	story(t, nil, func(c *console) {
		for _, v := range views.All {
			c.sees(v.Key + " " + v.Name)
			if !strings.EqualFold(v.Title, v.Name) {
				c.Errorf("the view %s has the title %s", v.Name, v.Title)
			}
		}
		for alias, title := range map[string]string{"overview": "Fleet [", "clusters": "Fleet [", "budgets": "PDBs [", "add": "How many"} {
			c.press("esc", "4", ":"+alias, "enter")
			c.sees(title)
		}
	})
	if err := CheckKeys(testJobs, map[string][]string{"overview": {"f2"}, "budgets": {"f3"}}); err != nil {
		t.Errorf("binding keys by the old names: %v", err)
	}
}

func TestMachinesInTroubleComeFirstAndTheCursorKeepsItsRow(t *testing.T) {
	story(t, nil, func(c *console) {
		c.press("4")
		c.seesInOrder("> apps-5", "apps-6", "apps-3", "apps-0", "apps-1", "web-2")
		c.press("j", "j", "j")
		worse := testFleet()
		notReady(worse, "web-2", "down")
		c.setFleet(worse)
		c.seesInOrder("apps-5", "web-2", "apps-6", "apps-3", "> apps-0")
		c.press("N")
		c.seesInOrder("> apps-0", "apps-3", "apps-5", "web-2")
		c.press("8")
		c.cursorOn("apps-0")
	})
}

func TestAMachineThatStillServesSaysWhyItComesEarly(t *testing.T) {
	story(t, func(s *setup) {
		m := machineNamed(s, "web-1")
		m.Node.Conditions = append(m.Node.Conditions, model.Condition{
			Type: "VMEventScheduled", Status: "True", Message: "Reboot Scheduled: " + time.Now().Add(time.Hour).UTC().Format(time.RFC1123),
		})
	}, func(c *console) {
		c.press("4")
		c.seesInOrder("apps-6", "web-1", "● Running !", "apps-3", "! runs, but has a problem")
		c.press("/apps", "enter")
		c.misses("has a problem")
	})
}

func TestCapacityLeadsWithWhatIsNearlyFull(t *testing.T) {
	story(t, func(s *setup) {
		room := &s.fleet.Capacity
		room.Subnets = append(room.Subnets, model.SubnetUsage{ID: testSubnet + "-empty", Used: 5, Limit: 251})
		room.Quotas = append(room.Quotas, model.Quota{Region: room.Quotas[0].Region, Name: "standardNCFamily", Used: 192, Limit: 192})
	}, func(c *console) {
		c.press("7")
		c.seesInOrder("> standardNCFamily", "net/nodes ", "in zone 2", "no stock", "standardDSv5Family", "net/nodes-empty")
	})
}

func TestSourcesLeadWithWhatHasFailed(t *testing.T) {
	story(t, func(s *setup) {
		s.fleet.Sources[2].State, s.fleet.Sources[2].Error = model.SourceFailed, "no route to host"
	}, func(c *console) {
		c.press("9")
		c.seesInOrder("> staging/nodes", "azure/vms", "no route to host")
	})
}

func TestAProblemKeepsItsKeyWhenTheOrderChanges(t *testing.T) {
	story(t, nil, func(c *console) {
		c.press("W")
		c.sees("1  ✗ prod  apps-5", "3  ! prod  apps-6")
		worse := testFleet()
		notReady(worse, "apps-1", "down")
		c.setFleet(worse)
		c.press("esc", "W")
		c.seesInOrder("5  ✗ prod  apps-1", "1  ✗ prod  apps-5", "3  ! prod  apps-6")
		c.press("1", "f")
		c.toPlan()
		c.planned("replace prod/apps-5")

		c.press("esc", "esc", "1", "W")
		c.setFleet(testFleet())
		c.press("5")
		c.sees("The problem of apps-1 has ended")

		c.setFleet(worse)
		c.wait(6 * time.Minute)
		c.press("W")
		c.sees("1  ✗ prod  apps-1")
	})
}

func TestTheSelectedProblemKeepsTheCursorWhenItsListShrinks(t *testing.T) {
	story(t, nil, func(c *console) {
		c.press("k", "k")
		c.sees("> ! prod  apps-6")
		c.press("x") // the form leaves room for one problem
		c.sees("> ! prod  apps-6")
		c.press("esc", "f")
		c.toPlan()
		c.planned("replace prod/apps-6")
	})
	story(t, nil, func(c *console) {
		c.press("k", "k")
		worse := testFleet()
		for i, name := range []string{"apps-0", "apps-1", "apps-2", "apps-4", "gpu-0", "gpu-1", "web-0", "web-1", "web-2"} {
			notReady(worse, name, strings.Repeat("down ", i+1))
		}
		c.setFleet(worse)
		c.sees("> ! prod     apps-6")
		c.press("f")
		c.toPlan()
		c.planned("replace prod/apps-6")
	})
}
