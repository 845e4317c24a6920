package ui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// fleetPlan is an upgrade of 30 clusters of 3 pools.
func fleetPlan(p *ops.Plan) {
	p.Summary, p.StageOrder, p.Stages = "Roll 270 machines in 90 pools of 30 clusters, in 3 stages.", "in your order", make([]ops.Stage, 3)
	p.IrreversibleTotals, p.Targets = []string{"270 machines will be deleted, OS disks included"}, nil
	for n := range 30 {
		cluster, stage := fmt.Sprintf("cluster-%02d", 30-n), min((n+2)/3, 2)
		p.Stages[stage].Clusters = append(p.Stages[stage].Clusters, cluster)
		p.Warn(cluster, "it holds every replica of a workload", "add a replica")
		for _, pool := range []string{cluster + "/system", cluster + "/apps", cluster + "/data"} {
			p.Work = append(p.Work, ops.Work{Stage: stage + 1, Where: pool, What: "replace 3, surge 1: image 202612.08.0"})
			p.Irreversible = append(p.Irreversible, "3 machines of "+pool+" will be deleted, OS disks included")
			p.Targets = append(p.Targets, ops.Target{Name: pool + "-0", Action: "replace", Details: []string{"evict shop/web-of-" + pool}})
		}
	}
}

func TestAFleetPlanFitsOneScreenAndUnfolds(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		c.engine.shape = planOf(fleetPlan)
		c.press("c")
		summary := []string{"Roll 270 machines", "1  cluster-30", "3  26 clusters at once", "270 machines will be deleted", "cluster-30/system", "Changes  (8", "Warnings  (2", "Press y"}
		c.sees(summary...)
		c.misses("shop/web")
		c.press("tab", "G")
		c.sees("shop/web-of-cluster-01/data", "As a command")
		c.press("tab")
		c.sees(summary...)
		c.press("y")
		c.started(1)
	})
}

func TestABlockerAndItsRemedyAreOnAFleetPlansFirstScreen(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		c.engine.shape = planOf(func(p *ops.Plan) {
			fleetPlan(p)
			for n := range 9 {
				p.Block(fmt.Sprint("kafka-", n), "its PDB can never pass", "add a replica")
			}
		})
		c.press("c")
		c.sees("1  cluster-30", "270 machines will be deleted", "kafka-0: its PDB can never pass", "remedy: add a replica", "Refused  (")
	})
}

func TestNothingStartsUntilAllThatCannotBeUndoneHasBeenOnScreen(t *testing.T) {
	const volumes = 30
	for name, readOn := range map[string]string{"by pages": "tab", "by lines": "j"} {
		t.Run(name, func(t *testing.T) {
			story(t, oneCluster, func(c *console) {
				c.engine.shape = planOf(func(p *ops.Plan) {
					fleetPlan(p)
					for n := range volumes {
						p.IrreversibleTotals = append(p.IrreversibleTotals, strings.Repeat("long ", 20)+fmt.Sprintf("volume-%02d", n))
					}
				})
				seen := ""
				press := func(keys ...string) {
					for _, key := range keys {
						c.press(key)
						seen += c.screen()
					}
				}
				press("c", "y")
				c.sees("more things cannot be undone")
				c.misses("Press y", "y start")
				press("G", "y", "tab", "G", "y")
				c.started(0)
				c.resize(90, 24)
				press("g")
				for turns := 0; !strings.Contains(c.screen(), "Press y") && turns < 100; turns++ {
					press("y", readOn)
				}
				c.started(0)
				for n := range volumes {
					if !strings.Contains(seen, fmt.Sprintf("volume-%02d", n)) {
						t.Errorf("y is live, and volume %d was never on the screen", n)
					}
				}
				c.press("y")
				c.started(1)
			})
		})
	}
}

func TestClustersGoInTheOrderOfMarking(t *testing.T) {
	configured := func(s *setup) { s.fleet.Clusters[1].Spec = &model.ClusterSpec{Stage: 1} }
	for _, test := range []struct {
		prepare func(*setup)
		keys    []string
		want    string
	}{
		{nil, []string{"3", "/", "web", "enter", "space", "esc", "g", "space", "U", "ctrl+u"}, "upgrade staging/web prod/apps"},
		{nil, []string{"V", "/", "staging", "enter", "space", "esc", "*", "U", "1.35"}, "upgrade staging/ prod/ --kubernetes-version=1.35"},
		{nil, []string{"3", "G", "space", "g", "ctrl+space", "U"}, "upgrade staging/web prod/gpu prod/apps"},
		{nil, []string{"3", "g", "space", "G", "space", "g", "space", "space", "U"}, "upgrade staging/web prod/apps"},
		{configured, []string{"3", "*", "U"}, "upgrade staging/web prod/apps prod/gpu"},
		{configured, []string{"3", "g", "space", "G", "space", "U"}, "upgrade prod/apps staging/web"},
		{nil, []string{"3", "*", "U", "down", "down", "down", "down", "right", "right"}, "upgrade prod/apps prod/gpu staging/web --order=staging"},
	} {
		t.Run(strings.Join(test.keys, " "), func(t *testing.T) {
			story(t, test.prepare, func(c *console) {
				c.press(test.keys...)
				c.toPlan()
				c.planned(test.want)
			})
		})
	}
}

func TestAnUpgradeOfMarkedRowsListsThePoolThatItCannotTake(t *testing.T) {
	for _, view := range []string{"1", "3", "4"} {
		story(t, func(s *setup) { addPool(s.fleet.Clusters[1], "capi", model.KindForeign, 1, nil).Owner = "Cluster API" }, func(c *console) {
			c.press(view, "*", "U")
			c.sees("Left out", "staging/capi")
			c.toPlan()
			c.sees("staging/capi: its owner is Cluster API")
			c.press("y")
			if c.started(1); strings.Contains(strings.Join(c.engine.started[0].Command, " "), "capi") {
				t.Errorf("planned %v", c.engine.started[0].Command)
			}
		})
	}
}

func TestControlsThatWouldDoNothingAreNotOffered(t *testing.T) {
	story(t, withUpgrade, func(c *console) {
		c.resize(200, 50)
		c.sees("p pause", "b bounds")
		c.editJobs(func(l *ops.Listing) { l.Jobs[0].Progress.Unavailable = []ops.Verb{ops.VerbPause, ops.VerbSet} })
		c.misses("p pause", "b bounds")
		c.press("p", "tab", "b")
		c.sees("C cancel", "takes no new bounds")
		c.sent()
	})
}

func TestAnApprovalShowsHowTheLastStageIsDoing(t *testing.T) {
	story(t, func(s *setup) {
		withUpgrade(s)
		job := &s.jobs.Jobs[0]
		job.Plan.Clusters = []model.ClusterRef{{Name: "staging"}, {Name: "prod"}}
		job.Plan.Stages = []ops.Stage{{Clusters: []string{"staging"}}, {Clusters: []string{"prod"}}}
		job.Progress = ops.Progress{StageEnded: 1, Holds: []ops.Hold{{Reason: "stage 1 is done", Approval: true}}}
	}, func(c *console) {
		c.press("tab", "a", "y")
		c.sees("Reading how the stage is doing")
		c.wait(2 * time.Second)
		c.sees("staging  2/3 nodes Ready  2 pending pods  1 problem", "NotReady: web-1", "its disk is full", "Start stage 2, in prod?")
		c.sent()
		c.press("y")
		c.sent("upgrade-k2m9x approve")

		c.press("a")
		c.wait(2 * time.Second)
		c.editJobs(func(l *ops.Listing) { l.Jobs[0].Progress.StageEnded = 2 })
		c.press("y")
		c.sees("has gone on meanwhile")
		c.sent("upgrade-k2m9x approve")
	})
}
