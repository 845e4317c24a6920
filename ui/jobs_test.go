package ui

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ui/panes"
)

func TestJobKeysWorkFromAnyViewWhenOneJobFits(t *testing.T) {
	story(t, withJobs, func(c *console) {
		c.press("s")
		c.sees("Skip a machine", "apps-1")
		c.press("enter", "p")
		c.sees("Which job?")
		c.press("tab", "tab", "b", "ctrl+o", "right", "enter", "2", "enter", "C", "enter", "n", "C", "y", "p")
		c.wait(time.Second)
		c.sees("■ paused", "e resume")
		c.press("e")
		c.sent("upgrade-k2m9x skip apps-1", "upgrade-k2m9x set max-unavailable 2", "upgrade-k2m9x cancel", "upgrade-k2m9x pause", "upgrade-k2m9x resume")
	})
}

func TestABypassWantsThePodsName(t *testing.T) {
	story(t, withUpgrade, func(c *console) {
		c.press("B", "ctrl+o", "enter", "enter", "right", "enter", "kafka", "enter")
		c.sees("type the name of one held pod")
		c.sent()
		c.press("-0", "enter")
		c.sent("upgrade-k2m9x bypass data/kafka-0")
	})
}

func TestABypassTellsPodsOfOneNameApartByCluster(t *testing.T) {
	story(t, func(s *setup) {
		withUpgrade(s)
		job := &s.jobs.Jobs[0]
		job.Plan.Clusters = []model.ClusterRef{{Name: "prod"}, {Name: "staging"}}
		inProd, inStaging := job.Progress.Steps[2], job.Progress.Steps[2]
		inProd.Scope, inStaging.Scope = "prod/apps", "staging/web"
		job.Progress.Steps = []ops.Step{inProd, inStaging}
	}, func(c *console) {
		c.press("B", "kafka-0", "enter")
		c.sees("type the name of one held pod: prod/data/kafka-0, staging/data/kafka-0")
		c.press("ctrl+u", "staging/data/kafka-0", "enter")
		c.sent("upgrade-k2m9x bypass staging/data/kafka-0")
	})
}

func TestAJobRingsWhenItBlocksAndEndsAndThenLingers(t *testing.T) {
	story(t, func(s *setup) { s.jobs.Jobs = []ops.Status{runningCreate()} }, func(c *console) {
		bells := func(want int) {
			c.Helper()
			if c.bells != want {
				c.Fatalf("%d bells, want %d", c.bells, want)
			}
		}
		c.sees("25s to go")
		c.wait(10 * time.Second)
		c.sees("15s to go")
		bells(0)
		c.editJobs(func(l *ops.Listing) {
			l.Jobs[0].Plan.Clusters = []model.ClusterRef{{Name: "prod"}}
			l.Jobs[0].Progress.Holds = []ops.Hold{{Reason: "stage 1 is done", Approval: true}}
		})
		c.sees("may need you", "a approve")
		bells(1)
		c.press("a")
		c.wait(2 * time.Second)
		c.press("y")
		c.sent("create-t7w4c approve")
		c.editJobs(func(l *ops.Listing) {
			l.Jobs[0].State, l.Jobs[0].Progress = ops.StateSucceeded, ops.Progress{Done: 200, Total: 200, Summary: "200 machines are ready"}
		})
		bells(2)
		c.wait(panes.Linger / 2)
		c.sees("✓ succeeded", "200 machines are ready")
		c.wait(panes.Linger)
		c.misses("create prod/gpu")
	})
}

func TestAFailedJobStaysUntilItIsDismissed(t *testing.T) {
	story(t, withUpgrade, func(c *console) {
		c.editJobs(func(l *ops.Listing) { l.Jobs[0].State, l.Jobs[0].Error = ops.StateFailed, "no progress for an hour" })
		c.wait(10 * panes.Linger)
		c.sees("no progress for an hour", "e resume")
		c.press("X")
		c.misses("no progress for an hour")
	})
}

func TestAnInterruptedJobIsOfferedAtStart(t *testing.T) {
	story(t, func(s *setup) {
		withUpgrade(s)
		job := &s.jobs.Jobs[0]
		job.State, job.Owned, job.Local = ops.StateInterrupted, false, false
	}, func(c *console) {
		c.sees("was interrupted. e resumes it")
		c.press("e", "enter")
		c.sent()
		c.press("y")
		c.sent("upgrade-k2m9x resume")
	})
}

func TestOthersJobsAreShownAndCannotBeSteered(t *testing.T) {
	story(t, withJobs, func(c *console) {
		c.press("J", "j", "j")
		c.sees("kim@laptop runs it in staging")
		c.press("p")
		c.sees("cannot be steered from here")
		c.press("j")
		c.sees("started in AKS")
		c.press("j")
		c.sees("corrupt at line 3")
		c.sent()
	})
}

func TestTabReachesEveryPaneWhenTheyDoNotAllFit(t *testing.T) {
	story(t, func(s *setup) {
		for i := range 6 {
			job := runningCreate()
			job.ID, job.Title = fmt.Sprint("create-", i), fmt.Sprint("create pool-", i)
			s.jobs.Jobs = append(s.jobs.Jobs, job)
		}
	}, func(c *console) {
		c.sees("tab 3 more")
		for i := range 6 {
			c.press("tab")
			c.sees(fmt.Sprint("create pool-", i))
			c.fits()
		}
		c.press("enter", "right", "right")
		c.sees("job create-5", "Plan: create prod/gpu")
	})
}

func TestQuittingWithJobsRunning(t *testing.T) {
	ends := func(c *console, want Exit) {
		c.Helper()
		if !c.quit || c.app.exit != want {
			c.Errorf("quit=%t, exit=%v; want exit %v", c.quit, c.app.exit, want)
		}
	}
	story(t, withJobs, func(c *console) {
		c.press("ctrl+c", "enter")
		c.sees("Quit with 2 jobs running?", "stay", "pause", "detach")
		c.press("s")
		c.engine.sendErr = errors.New("AKS offers no pause")
		c.press("ctrl+c", "p")
		if c.sees("AKS offers no pause"); c.quit {
			c.Fatal("it quit although a job would not pause")
		}
		c.engine.sendErr = nil
		c.press("ctrl+c", "p")
		c.sent("create-t7w4c pause", "upgrade-k2m9x pause")
		ends(c, ExitQuit)
	})
	for _, key := range []string{"d", "ctrl+c"} {
		story(t, withJobs, func(c *console) {
			c.press(":q", "enter", key)
			c.sent()
			ends(c, ExitDetach)
		})
	}
}

func TestQuittingAsksAboutAJobThatTheScreenDoesNotShowRunningYet(t *testing.T) {
	story(t, func(*setup) {}, func(c *console) {
		c.engine.mu.Lock() // no change is announced, as if the next listing were still on its way
		c.engine.listing.Jobs = []ops.Status{{ID: "drain-x", Kind: "drain", Title: "drain x", State: ops.StateRunning, Owned: true, Local: true, Plan: &ops.Plan{}}}
		c.engine.mu.Unlock()
		if c.press("ctrl+c"); c.quit {
			c.Fatal("it quit without asking")
		}
		c.sees("Quit with 1 job running?")
	})
}
