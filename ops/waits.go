package ops

import (
	"cmp"
	"fmt"
	"time"

	"github.com/fleettui/fleettui/ops/journal"
)

const (
	// worthReporting is the shortest wait that the journal keeps.
	worthReporting = 5 * time.Second
	mostWaits      = 500 // records, so that a job that runs for months does not fill its journal with them
)

const waitFact Fact[journal.Wait] = journal.WaitFact

// waitLog records a run's holds and blocked targets for its report.
type waitLog struct {
	job  *Job
	open map[string]*openWait
}

type openWait struct {
	journal.Wait
	recorded bool
}

// waits lists what holds the job up now, by a key that lasts while the wait does.
func (b *board) waits(standing bool) map[string]journal.Wait {
	b.mu.Lock()
	defer b.mu.Unlock()
	waits := map[string]journal.Wait{}
	for key, hold := range b.holds {
		if !standing || hold.Frozen { // to wait is a standing job's work
			waits[fmt.Sprint("hold ", key)] = journal.Wait{Target: key.scope, Cause: hold.Reason}
		}
	}
	for key, step := range b.steps {
		if step.State == StepBlocked {
			waits[fmt.Sprint("step ", key)] = journal.Wait{Target: step.Target, Cause: cmp.Or(step.Detail, step.Stage)}
		}
	}
	return waits
}

// update records a wait once it has lasted, so that a crash leaves a trace of it, and again at its end.
func (l *waitLog) update(current map[string]journal.Wait) {
	now := time.Now().UTC()
	for key, wait := range current {
		if l.open[key] == nil {
			wait.Key, wait.From = Token(8), now
			l.open[key] = &openWait{Wait: wait}
		}
		l.open[key].Cause = wait.Cause
	}
	for key, wait := range l.open {
		if _, lasts := current[key]; !lasts {
			wait.To = now
			delete(l.open, key)
		}
		begins := !wait.recorded && now.Sub(wait.From) >= worthReporting &&
			journal.View(l.job.run.journal, func(h *journal.History) bool { return len(h.Waits) < mostWaits })
		if begins || wait.recorded && !wait.To.IsZero() {
			wait.recorded = true
			_ = waitFact.Set(l.job, wait.Key, wait.Wait) // a journal that failed stops the next write
		}
	}
}
