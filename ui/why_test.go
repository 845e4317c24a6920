package ui

import (
	"context"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/describe"
)

// fakeHistory gives the same answers about everything.
type fakeHistory struct {
	describe.History
	changes []*describe.Change
}

func (h *fakeHistory) Read(context.Context, describe.Target) *describe.History { return &h.History }

func (h *fakeHistory) Changes(context.Context, []*model.Cluster) ([]*describe.Change, []model.Source) {
	return h.changes, h.Sources
}

func machineNamed(s *setup, name string) *model.Machine {
	m, _, _ := s.fleet.FindMachine(name)
	return m
}

func hostFailure(s *setup) {
	m := machineNamed(s, "apps-5")
	m.Health = model.Health{{Annotation: "VirtualMachineHostCrashed", Time: m.Node.Condition("Ready").Since}}
}

func TestACauseIsTwoKeysAwayAndItsRemedyOneMore(t *testing.T) {
	story(t, hostFailure, func(c *console) {
		c.sees("Azure's host failed")
		c.press("W", "1")
		c.sees("machine prod/apps-5", "Cause   Azure's host failed", "Remedy  Replace with", "VirtualMachineHostCrashed", "f fix")
		c.press("f")
		c.toPlan()
		c.planned("replace prod/apps-5")
	})
}

func TestTheFirstScreensProblemsTakeTheCursor(t *testing.T) {
	story(t, hostFailure, func(c *console) {
		c.press("k", "g")
		c.sees("> ✗ prod  apps-5", "f fix")
		c.press("enter")
		c.sees("Cause   Azure's host failed")
		c.press("esc", "G", "k", "enter")
		c.sees("Pools prod")
	})
}

func TestComingHarmCountsDown(t *testing.T) {
	story(t, func(s *setup) {
		m := machineNamed(s, "apps-1")
		m.Node.Conditions = append(m.Node.Conditions, model.Condition{
			Type: "VMEventScheduled", Status: "True", Message: "Reboot Scheduled: " + time.Now().Add(15*time.Minute).UTC().Format(time.RFC1123),
		})
		s.fleet.PoolOf(m).Healthy = 0
	}, func(c *console) {
		c.sees("in 15m: Azure will reboot it")
		c.wait(3 * time.Minute)
		c.sees("in 12m: Azure will reboot it")
	})
}

func TestAPageWithNoEvidenceSaysWhatItCouldNotRead(t *testing.T) {
	story(t, func(s *setup) {
		s.History = &fakeHistory{History: describe.History{Sources: []model.Source{{Feed: "activity", State: model.SourceForbidden, Error: "no role"}}}}
	}, func(c *console) {
		c.press("W", "1")
		c.sees("No source gives a cause", "Unread  azure/activity: forbidden: no role")
		c.press("H")
		c.sees("azure/activity: forbidden", "changes may be missing")
	})
}

func TestChangesAreReadWhenTheirViewOpens(t *testing.T) {
	story(t, func(s *setup) {
		s.History = &fakeHistory{changes: []*describe.Change{{Time: time.Now(), Name: "apps-2", Cluster: "prod", Actor: "dana@example.com", Text: "deallocate"}}}
	}, func(c *console) {
		c.press("H")
		c.sees("apps-2", "deallocate", "dana@example.com")
	})
}

func TestAKeyThatWasFreeStaysTheUsers(t *testing.T) {
	story(t, func(s *setup) { s.Keys = map[string][]string{"pools": {"W"}} }, func(c *console) {
		c.press("W")
		c.sees("Pools")
	})
}
