package ui

import (
	"testing"
	"time"
)

func TestAColleaguesJobIsTakenOverOnlyThroughItsPlan(t *testing.T) {
	story(t, func(s *setup) {
		withUpgrade(s)
		job := &s.jobs.Jobs[0]
		job.State, job.Owned, job.Local, job.Remote, job.Foreign = "interrupted", false, false, true, true
	}, func(c *console) {
		c.press("J", "e")
		c.wait(time.Second)
		c.sees("Resume job upgrade-k2m9x", "Plan: ")
		c.press("esc", "C")
		c.wait(time.Second)
		c.sees("Cancel job upgrade-k2m9x", "Plan: ")
		c.sent()
	})
}

func TestAHandoverIsConfirmed(t *testing.T) {
	story(t, withUpgrade, func(c *console) {
		c.press("L")
		c.sees("Hand over upgrade prod/apps?")
		c.sent()
		c.press("y")
		c.sent("upgrade-k2m9x handover")
	})
}
