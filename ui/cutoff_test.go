package ui

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
	"github.com/fleettui/fleettui/ops"
)

// reads checks for a text that may be wrapped.
func (c *console) reads(text string) {
	c.Helper()
	if flat := strings.Join(strings.Fields(strings.ReplaceAll(c.screen(), "│", "")), " "); !strings.Contains(flat, text) {
		c.Fatalf("want %q on the screen, wrapped or not:\n%s", text, c.screen())
	}
}

func TestTheHeaderHasWordsAt80x24(t *testing.T) {
	story(t, func(s *setup) {
		addPool(s.fleet.Clusters[0], "big", model.KindAKSScaleSet, 200, func(n int, m *model.Machine) {
			if n == 0 {
				m.Phase = model.PhaseNoVM
			}
		})
	}, func(c *console) {
		c.sees("213 machines  ! 1 not ready  ✗ 1 no node  ø 1 no VM", "problems")
		many := testFleet()
		for i, phase := range []model.Phase{model.PhaseFailed, model.PhaseDraining, model.PhaseCreating} {
			many.Clusters[0].Machines[i].Phase = phase
		}
		c.setFleet(many)
		c.sees("! 1 not ready  ▲ 1 failed  ✗ 1 no node …", "problems")
	})
}

func TestTheSelectedProblemCanBeReadInFullAt80x24(t *testing.T) {
	message := strings.Repeat("the container runtime is down, ", 7) + "and PLEG is not healthy"
	story(t, func(s *setup) { notReady(s.fleet, "apps-5", message) }, func(c *console) {
		c.press("k", "g")
		c.reads(message)
		c.press("2")
		c.reads(message)
		c.sees("the VM is there, but it has no Node")
		c.fits()
	})
}

func TestATableSaysWhatItLeavesOut(t *testing.T) {
	name := "aks-" + strings.Repeat("long", 12) + "-vmss000001"
	story(t, func(s *setup) {
		addPool(s.fleet.Clusters[0], "big", model.KindAKSScaleSet, 30, nil)
		machineNamed(s, "apps-5").Name = name
	}, func(c *console) {
		c.press("4", "/", "aks-", "enter")
		c.sees(name)
		c.press("esc", "N")
		c.sees("more columns", "1/43  ↓ ", " …  ")
		c.press("G")
		c.sees("43/43  ↑ 29")
		c.resize(200, 60)
		c.misses("more column", "↓ ")
	})
}

func TestATimelineThatIsOffScreenIsPointedTo(t *testing.T) {
	story(t, nil, func(c *console) {
		c.press("d")
		c.sees("Timeline (UTC)", "apps-5: Ready=Unknown")
		c.press("3", "d")
		c.sees("Timeline (UTC)", "apps-5: Ready=Unknown")
		c.press("3", "G", "d")
		c.sees("Timeline (UTC)", "No source that was read has an entry.")
		c.press("4", "G", "enter")
		c.sees("below: Timeline, Conditions")
	})
}

func TestThreePanesShowTroubleFirstAndCountTheRest(t *testing.T) {
	story(t, func(s *setup) {
		create, fleet, drain := runningCreate(), runningCreate(), blockedUpgrade()
		create.Progress.Table = &ops.Table{Columns: []string{"size", "ready", "failed"}}
		fleet.ID, fleet.Title, fleet.Progress.Table = "upgrade-f", "upgrade 12 pools", &ops.Table{Columns: []string{"pool", "state"}}
		for n := range 12 {
			create.Progress.Table.Rows = append(create.Progress.Table.Rows, []string{fmt.Sprint("size-", n), "5", fmt.Sprint(n / 11 * 40)})
			fleet.Progress.Table.Rows = append(fleet.Progress.Table.Rows, []string{fmt.Sprint("pool-", n), []string{"done", "failed"}[n/11]})
			drain.Progress.Steps = append(drain.Progress.Steps, ops.Step{Target: fmt.Sprint("node-", n), State: ops.StepFailed})
		}
		s.jobs.Jobs = []ops.Status{create, fleet, drain}
	}, func(c *console) {
		c.resize(200, 50)
		c.seesInOrder("size-11", "↓ 11 more", "pool-11", "↓ 11 more", "data/kafka-0", "node-0", "↓ 6 more")
		c.fits()
	})
}

func TestAJobInTroubleGetsAPaneWhenNotAllDo(t *testing.T) {
	story(t, func(s *setup) {
		for n := range 5 {
			job := runningCreate()
			job.ID = fmt.Sprint("create-", n)
			s.jobs.Jobs = append(s.jobs.Jobs, job)
		}
		s.jobs.Jobs = append(s.jobs.Jobs, blockedUpgrade())
	}, func(c *console) { c.sees("upgrade prod/apps ! blocked", "data/kafka-0", "more jobs") })
}

func TestShortPanesGiveWayToARunningJobAndToTheFocus(t *testing.T) {
	story(t, func(s *setup) {
		for n := range 3 {
			job := runningCreate()
			job.ID = fmt.Sprint("create-", n)
			s.jobs.Jobs = append(s.jobs.Jobs, job)
		}
	}, func(c *console) {
		c.misses("D16s_v5 zone 1", "more job")
		c.press("tab")
		c.sees("D16s_v5 zone 1", "tab 1 more job")
		c.press("esc")
		c.editJobs(func(l *ops.Listing) {
			l.Jobs[1].State, l.Jobs[2].State = ops.StateSucceeded, ops.StateSucceeded
			l.Jobs[1].Progress.Holds, l.Jobs[2].Progress.Holds = nil, nil
		})
		c.sees("D16s_v5 zone 1", "tab 2 more jobs")
	})
}

const hugeText = 250_000 // bytes, about the most that Kubernetes allows

func withHugeTexts(s *setup) {
	text := strings.Repeat("é word ", hugeText/8) + "the-end"
	notReady(s.fleet, "apps-5", text)
	machineNamed(s, "apps-5").Node.Annotations = map[string]string{"big": text}
	s.fleet.Sources[0].State, s.fleet.Sources[0].Error = model.SourceStale, text
	job := blockedUpgrade()
	job.Error, job.Progress.Steps[2].Detail, job.Log[0].Text = text, text, text
	s.jobs.Jobs = []ops.Status{job}
}

// A frame that copied or wrapped the whole text would allocate at least its size more.
func TestAFrameDoesNoMoreWorkForAHugeText(t *testing.T) {
	frameBytes := func(prepare func(*setup), keys []string) (bytes int) {
		story(t, prepare, func(c *console) {
			c.press(keys...)
			c.fits()
			var from, to runtime.MemStats
			runtime.ReadMemStats(&from)
			c.app.compose()
			runtime.ReadMemStats(&to)
			bytes = int(to.TotalAlloc - from.TotalAlloc)
		})
		return bytes
	}
	for _, keys := range [][]string{{"k", "g"}, {"2"}, {"9"}, {"J"}, {"W"}, {"4", "/apps-5", "enter", "enter"}} {
		if extra := frameBytes(withHugeTexts, keys) - frameBytes(withUpgrade, keys); extra > hugeText/2 {
			t.Errorf("after %v a frame allocates %d bytes more for the huge text", keys, extra)
		}
	}
}

func TestAHugeTextHidesNoRemedyAndCanBeReadToItsEnd(t *testing.T) {
	story(t, func(s *setup) { withHugeTexts(s); s.jobs.Jobs = nil }, func(c *console) {
		c.press("2")
		c.sees("… d shows it all")
		c.press("d", "G")
		c.sees("the-end")
		c.press("esc", "enter")
		c.sees("Remedy  Replace")
		c.press("G")
		c.sees("the-end")
	})
}

func TestALongErrorEndsInAnEllipsis(t *testing.T) {
	story(t, withUpgrade, func(c *console) {
		c.engine.sendErr = errors.New(strings.Repeat("refused ", 100))
		c.press("p")
		c.sees("✗ refused", "refused…")
		c.fits()
	})
}

func TestTheSelectedRowAlwaysNamesItsCluster(t *testing.T) {
	const name = "payments-production-westeurope-in-the-old-tenant-01"
	story(t, func(s *setup) {
		far := testCluster(name)
		addPool(far, "far", model.KindAKSScaleSet, 1, func(_ int, m *model.Machine) {
			m.Name, m.Phase = "aks-far-12345678-vmss000000", model.PhaseFailed
		})
		s.fleet.Clusters = append(s.fleet.Clusters, far)
	}, func(c *console) {
		c.press("k", "g")
		c.reads(name + ": aks-far")
		c.press("4", "/aks-far", "enter")
		c.misses("CLUSTER")
		c.reads(name)
	})
}

func TestASourcesPreviewHasItsWholeName(t *testing.T) {
	const context = "payments-production-westeurope-01"
	story(t, func(s *setup) {
		s.fleet.Sources[2].Context, s.fleet.Sources[2].State = context, model.SourceFailed
	}, func(c *console) {
		c.press("9")
		c.sees("│ " + context + "/nodes failed")
	})
}

func TestALongListWidensForAValueThatComesOutOfSight(t *testing.T) {
	fleet, _, machines := modeltest.OnePool(model.KindAKSScaleSet, 400)
	story(t, func(s *setup) { s.fleet = fleet.Store().Snapshot() }, func(c *console) {
		c.resize(200, 50)
		c.press("4", "N")
		const version = "1.33.5-hotfix.20261001"
		machines[399].Node.Version = version
		c.setFleet(fleet.Store().Snapshot())
		c.misses(version)
		c.press("G", "k") // the row under the cursor is spelt out anyway
		c.sees(version)
	})
}
