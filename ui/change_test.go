package ui

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	wiring "github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/internal/testing/toyjob"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

func TestEachKeyLeadsToItsPlanWithTheDefaults(t *testing.T) {
	leak := func(name string) string { return string(testOrphan(name, "", "").ID) }
	for _, test := range []struct {
		keys []string
		want string
	}{
		{[]string{"4", "c"}, "cordon prod/apps-5"},
		{[]string{"4", "j", "u"}, "uncordon prod/apps-6"},
		{[]string{"4", "r"}, "drain prod/apps-5"},
		{[]string{"4", "enter", "r"}, "drain prod/apps-5"},
		{[]string{"4", "N", "space", "j", "j", "ctrl+space", "R"}, "replace prod/apps-0 prod/apps-1 prod/apps-2"},
		{[]string{"4", "G", "ctrl+d"}, "delete staging/web-2"},
		{[]string{"4", "+"}, "create prod/apps --count=1"},
		{[]string{"4", "+", "200"}, "create prod/apps --count=200"},
		{[]string{"4", "+", "backspace", "3"}, "create prod/apps --count=3"},
		{[]string{"4", "U"}, "upgrade prod/apps"},
		{[]string{"4", "U", "25%", "enter", "1"}, "upgrade prod/apps --max-surge=25% --max-unavailable=1"},
		{[]string{"4", "r", "ctrl+o", "down", "y", "down", "5m"}, "drain prod/apps-5 --wait-blocked --timeout=5m0s"},
		{[]string{"3", "=", "0"}, "scale prod/apps --to=0"},
		{[]string{"3", "F"}, "repair prod/apps"},
		{[]string{"3", "T"}, "sync prod/apps"},
		{[]string{"3", "j", "c"}, "cordon prod/gpu-0 prod/gpu-1"},
		{[]string{"6", "space", "G", "space", "U"}, "upgrade prod/apps staging/web"},
		{[]string{"*", "U"}, "upgrade prod/apps staging/web"},
		{[]string{"U", "1.35"}, "upgrade prod/ --kubernetes-version=1.35"},
		{[]string{"V", "*", "U", "1.35", "enter", "y"}, "upgrade prod/ staging/ --kubernetes-version=1.35 --control-plane-only"},
		{[]string{":upgrade staging --kubernetes-version 1.35", "enter"}, "upgrade staging/ --kubernetes-version=1.35"},
		{[]string{":upgrade --all --stages 1,rest", "enter"}, "upgrade --all --stages=1,rest"},
		{[]string{":uncordon --abandoned", "enter"}, "uncordon --abandoned"},
		{[]string{":scale gpu --to=5", "enter"}, "scale prod/gpu --to=5"},
		{[]string{":create apps --zone 1 --zone 3 --spot", "enter"}, "create prod/apps --count=1 --zone=1 --zone=3 --spot"},
		{[]string{":drain apps-1 --force=true --wait-blocked=false", "enter"}, "drain prod/apps-1 --force"},
		{[]string{":drain apps-1 --timeout 0", "enter"}, "drain prod/apps-1 --timeout=0"},
		{[]string{":drain apps-1 --grace-period=-1 --ignore-daemonsets", "enter"}, "drain prod/apps-1"},
		{[]string{":drain --force apps-1 --pod-selector app=a,tier!=b", "enter"}, "drain prod/apps-1 --force --pod-selector=app=a,tier!=b"},
		{[]string{":sweep --kinds disk --only " + leak("leak-2"), "enter"}, "sweep --kinds=disk --only=" + leak("leak-2")},
		{[]string{"x"}, "sweep --kinds=nic --cluster=prod"},
		{[]string{"j", "x"}, "sweep --kinds=nic"},
		{[]string{"?", "x"}, "sweep --kinds=nic"},
		{[]string{"J", "x"}, "sweep --kinds=nic"},
		{[]string{"5", "G", "x"}, "sweep --kinds=nic --cluster=prod"},
		{[]string{"5", "ctrl+d"}, "sweep --kinds=nic --only=" + leak("leak-1") + " --cluster=prod"},
		{[]string{"5", "*", "x"}, "sweep --kinds=nic --only=" + leak("leak-1") + " --only=" + leak("leak-2") + " --cluster=prod"},
		{[]string{"5", "G", "space", "x"}, "sweep --kinds=nic --only=" + leak("stray") + " --unproven=" + leak("stray") + " --cluster=prod"},
		{[]string{"2", "f"}, "replace prod/apps-5"},
		{[]string{"2", "j", "f"}, "sweep --kinds=nic --cluster=prod --cluster=staging --subnet=net/nodes"},
		{[]string{"2", "j", "x"}, "sweep --kinds=nic --cluster=prod --cluster=staging --subnet=net/nodes"},
		{[]string{"2", "j", "enter", "f"}, "sweep --kinds=nic --cluster=prod --cluster=staging --subnet=net/nodes"},
		{[]string{"7", "/", "kind=subnet", "enter", "x"}, "sweep --kinds=nic --cluster=prod --cluster=staging --subnet=net/nodes"},
		{[]string{"5", ":sweep --subnet nodes", "enter"}, "sweep --kinds=nic --subnet=nodes"},
		{[]string{"2", "G", "f"}, "upgrade prod/apps"},
	} {
		t.Run(strings.Join(test.keys, " "), func(t *testing.T) {
			story(t, nil, func(c *console) {
				c.press(test.keys...)
				c.toPlan()
				c.planned(test.want)
				c.started(0)
				c.press("y")
				c.started(1)
				c.sees("◐ running")
			})
		})
	}
}

func TestMarksAndCursorFollowIdentityAndHiddenTargetsAreCalledOut(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		c.press("j", "j", "j", "j", "space", "j", "space", "j")
		moved := testFleet()
		moved.Clusters = moved.Clusters[:1]
		slices.Reverse(moved.Clusters[0].Machines)
		moved.Clusters[0].Machines = slices.Delete(moved.Clusters[0].Machines, 0, 1)
		c.setFleet(moved)
		c.cursorOn("apps-4")
		c.sees("◆apps-1", "◆apps-2", "2 marked")

		c.press("/", "apps-2", "enter", "r")
		c.sees("1 marked row hidden by the filter: apps-1")
		c.toPlan()
		c.planned("drain prod/apps-2 prod/apps-1")
		c.sees("1 marked row hidden by the filter: apps-1", "prod/apps-1  drain", "prod/apps-2  drain")
		c.press("y")
		c.misses("marked")
	})
}

func TestOneOfTwoMachinesWithOneNameIsNamedByItsID(t *testing.T) {
	story(t, func(s *setup) { oneCluster(s); s.fleet.Clusters[0].Machines[1].Name = "apps-0" }, func(c *console) {
		c.press("N", "j", "c")
		c.planned("cordon " + string(testGroup) + "/Microsoft.Compute/virtualMachines/apps-1")
	})
}

func TestKeysTypedAheadActOnTheRowsTheyWereMeantFor(t *testing.T) {
	story(t, nil, func(c *console) {
		c.rush("4", "/", "web-1", "enter", "r", "enter", "enter", "enter", "y")
		c.planned("drain staging/web-1")
		c.started(0) // that y came before there was a plan to see
		c.rush("y", "J")
		c.started(1)
		c.sees("Jobs [")
	})
}

func TestADeleteWantsItsNumberAndThenEachConsent(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		c.engine.shape = planOf(func(p *ops.Plan) {
			p.Deletes, p.Consents = 12, []ops.Consent{{Prompt: "Nothing proves who made these.", Word: "just kidding"}}
		})
		c.press("ctrl+d")
		c.toPlan()
		c.sees("deletes 12 resources", "Type 12")
		c.misses("That was not it")
		c.press("y", "enter", "1", "enter", "120", "enter")
		c.sees("Type 12", "That was not it")
		c.press("y", "12", "enter", "enter", "enter")
		c.sees("Nothing proves who made these.")
		c.press("12", "enter")
		c.started(0)
		c.press("just kidding", "enter")
		c.started(1)
	})
}

func TestARefusedPlanReturnsToTheFormAtItsRemedy(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		c.engine.shape = planOf(func(p *ops.Plan) {
			if !slices.Contains(p.Command, "--partial") {
				p.Block("subnet nodes", "24 of 30 fit", "add --partial to make 24")
			}
		})
		c.press("+", "30")
		c.toPlan()
		c.press("y")
		c.started(0)
		c.sees("24 of 30 fit", "add --partial to make 24", "Refused")
		c.press("esc")
		c.sees("> Take what fits")
		c.press("space", "enter", "y")
		c.planned("create prod/apps --count=30 --partial")
		c.started(1)
	})
}

func TestARefusalIsInSightAboveManyClusters(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		c.engine.shape = planOf(func(p *ops.Plan) {
			p.Clusters = slices.Repeat([]model.ClusterRef{{Name: "prod", Context: "prod"}}, 30)
			p.Block("budget data/kafka", "it can never pass", "add a replica")
		})
		c.press("c")
		c.sees("it can never pass", "add a replica")
	})
}

func TestAPlanWithNothingToDoReturnsToItsForm(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		c.engine.shape = planOf(func(p *ops.Plan) { p.Targets = nil })
		c.press("F", "1h")
		c.toPlan()
		c.sees("Nothing to do. Esc returns to the form.")
		c.press("esc", "5m")
		c.toPlan()
		c.planned("repair prod/apps --unhealthy-for=5m0s")
	})
}

func TestScaleSuggestsNoCountForAPoolThatWasNotCounted(t *testing.T) {
	story(t, func(s *setup) {
		oneCluster(s)
		addPool(s.fleet.Clusters[0], "edge", model.KindVMs, 0, nil).CountUnknown = true
	}, func(c *console) {
		c.press(":scale edge", "enter")
		c.toPlan()
		c.sees("edge has not been counted", "this needs an answer")
	})
}

func TestMistakesInAFormAreNamedAndNothingIsPlanned(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		c.press("+", "many")
		c.toPlan()
		c.sees(`"many" will not do; give a whole number`)
		c.press("esc", ":drain --bogus", "enter")
		c.sees("no flag --bogus")
		c.press(":drain --help", "enter")
		c.sees("leave out --help")
		c.press("space", "G", "space", "+")
		c.sees("takes one pool")
		c.press("5", "j", "j", "space")
		c.sees("pe-vault is protected")
		if len(c.engine.requests) > 0 {
			c.Errorf("planned %v", c.engine.requests)
		}
		c.engine.shape = func(context.Context, *ops.Plan) error { return errors.New("--min-age is too low") }
		c.press("x")
		c.toPlan()
		c.press("y", "esc")
		c.sees("> Older than")
		c.started(0)
	})
}

func TestASlowPlanBlocksNothingAndEscAbandonsIt(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		abandoned := false
		c.engine.shape = func(ctx context.Context, _ *ops.Plan) error {
			err := ops.Sleep(ctx, time.Minute)
			abandoned = err != nil
			return err
		}
		c.press("c")
		c.sees("Planning")
		c.press("y", "esc", "j")
		c.cursorOn("apps-6")
		c.started(0)
		if !abandoned {
			c.Error("the plan went on after esc")
		}
	})
}

func TestNothingIsConfirmedInATerminalTooSmallToShowIt(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		c.press("c")
		c.resize(60, 10)
		c.sees("The terminal is 60x10", "needs 80x24")
		c.press("y")
		c.started(0)
		c.resize(80, 24)
		c.press("y")
		c.started(1)
	})
}

func TestReadOnlyModeSendsNoWriteOfAnyKind(t *testing.T) {
	story(t, func(s *setup) { withUpgrade(s); s.ReadOnly = true }, func(c *console) {
		c.sees("READ-ONLY")
		for _, view := range []string{"2", "4", "5", "J"} {
			for _, key := range []string{"c", "u", "r", "R", "ctrl+d", "+", "=", "U", "F", "T", "x", "p", "e", "C", "a", "s", "B", "b"} {
				c.app.notice = notice{}
				c.press(view, key)
				c.sees("Read-only mode")
				c.misses("r drain", "x sweep", "p pause")
			}
		}
		c.press("2", "f", ":uncordon --abandoned", "enter")
		if c.sent(); len(c.engine.requests) > 0 || c.app.dialog != nil {
			c.Errorf("planned %v:\n%s", c.engine.requests, c.screen())
		}
	})
}

func TestADefinitionIsAllThatTheConsoleNeeds(t *testing.T) {
	story(t, func(s *setup) { oneCluster(s); s.definitions = append(slices.Clone(testJobs), toyjob.Definition()) }, func(c *console) {
		c.press(":idle", "enter")
		c.sees("Idle prod/apps", "> Wait for", "1h", "--for", "How long the job does nothing.")
		c.press("soon", "enter")
		c.sees(`"soon" will not do`)
		c.press("esc", ":idle gpu --for 5m", "enter")
		c.sees("Idle prod/gpu", "5m ")
		c.toPlan()
		c.planned("idle prod/gpu --for=5m0s")
		c.press("y", "b", "enter", "2m", "enter")
		c.sent("idle-new set for 2m")
	})
}

func TestTheRepairFormShowsTheConfigsDefaults(t *testing.T) {
	settings := config.Default()
	settings.Repair.UnhealthyFor, settings.Repair.MaxUnhealthy = new(25*time.Minute), "15%"
	story(t, func(s *setup) { oneCluster(s); s.definitions = wiring.Jobs(settings) }, func(c *console) {
		c.press("F")
		c.sees("25m")
		c.press("esc", ":repair --watch", "enter")
		c.sees("Keep watching", "15%")
		c.misses(" 10m", "40%")
	})
}
