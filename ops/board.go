package ops

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
)

type stepKey struct{ scope, parent, target string }

type holdKey struct{ scope, cause string }

type count struct{ done, total int }

// board collects what a running job reports of itself.
type board struct {
	notify func()

	mu         sync.Mutex
	version    int
	steps      map[stepKey]Step
	order      []stepKey
	counts     map[string]count
	gauges     map[string][]Gauge
	holds      map[holdKey]Hold
	obstacles  map[stepKey]string // what last blocked or failed each target
	summary    string
	table      *Table
	report     *Table
	began      time.Time
	baseline   int           // how much earlier attempts had done
	done       int           // as last counted
	advanced   time.Time     // when that last rose
	longestGap time.Duration // between two rises in this attempt
	unsteady   bool          // waits of unknown length lie ahead

	stageEnded  int
	unavailable []Verb
}

// Work that is reported done this soon after an attempt began was done by an earlier one.
const replayWindow = 200 * time.Millisecond

func newBoard(notify func()) *board {
	return &board{
		notify: notify, steps: map[stepKey]Step{}, counts: map[string]count{},
		gauges: map[string][]Gauge{}, holds: map[holdKey]Hold{}, obstacles: map[stepKey]string{},
	}
}

// edit applies a change, which says whether it changed anything.
func (b *board) edit(change func() bool) {
	b.mu.Lock()
	changed := change()
	if changed {
		b.version++
	}
	b.mu.Unlock()
	if changed {
		b.notify()
	}
}

func (b *board) progress() (Progress, int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	progress := Progress{Summary: b.summary, Table: b.table, Report: b.report, Steps: make([]Step, 0, len(b.order))}
	progress.StageEnded, progress.Unavailable = b.stageEnded, b.unavailable
	children := map[stepKey][]Step{}
	for _, key := range b.order {
		if key.parent != "" {
			parent := stepKey{scope: key.scope, target: key.parent}
			children[parent] = append(children[parent], b.steps[key])
		}
	}
	for _, key := range b.order {
		if key.parent != "" {
			continue
		}
		step := b.steps[key]
		progress.Steps = append(append(progress.Steps, step), children[stepKey{scope: key.scope, target: step.Target}]...)
		if _, counted := b.counts[key.scope]; !counted {
			progress.Total++
			if step.State.Over() {
				progress.Done++
			}
		}
	}
	for _, t := range b.counts {
		progress.Done, progress.Total = progress.Done+t.done, progress.Total+t.total
	}
	for _, scope := range slices.Sorted(maps.Keys(b.gauges)) {
		progress.Gauges = addGauges(progress.Gauges, b.gauges[scope])
	}
	progress.Holds = slices.CompactFunc(
		slices.SortedFunc(maps.Values(b.holds), func(a, b Hold) int { return cmp.Or(cmp.Compare(a.Reason, b.Reason), a.Until.Compare(b.Until)) }),
		func(a, b Hold) bool { return a.Reason == b.Reason })
	if left := b.estimate(progress.Done, progress.Total); len(progress.Holds) == 0 && !progress.Blocked() && !b.unsteady {
		progress.Left = left
	}
	// A countdown that ends after the estimate disproves it.
	if end := time.Now().Add(progress.Left); slices.ContainsFunc(progress.Steps, func(s Step) bool { return !s.State.Over() && s.Until.After(end) }) {
		progress.Left = 0
	}
	return progress, b.version
}

func addGauges(sum, more []Gauge) []Gauge {
	for _, gauge := range more {
		at := slices.IndexFunc(sum, func(g Gauge) bool { return g.Name == gauge.Name })
		if at < 0 {
			sum = append(sum, gauge)
			continue
		}
		sum[at].Value += gauge.Value
		sum[at].Limit += gauge.Limit
	}
	return sum
}

// estimate assumes that the rest goes at the pace of this attempt so far. It gives none
// once nothing has finished for longer than ever before, since that pace then says nothing.
func (b *board) estimate(done, total int) time.Duration {
	now := time.Now()
	if done > b.done {
		b.longestGap = max(b.longestGap, min(now.Sub(b.advanced), now.Sub(b.began)))
		b.advanced = now
	}
	b.done = done
	if now.Sub(b.began) < replayWindow {
		b.baseline = max(b.baseline, done)
	}
	if done <= b.baseline || done >= total {
		return 0
	}
	each := b.advanced.Sub(b.began) / time.Duration(done-b.baseline)
	left := each*time.Duration(total-done) - now.Sub(b.advanced)
	if now.Sub(b.advanced) > b.longestGap || left < time.Second {
		return 0
	}
	return left
}

// NoEstimate keeps the job from estimating its time, as one must that has soaks, approvals or windows ahead.
func (j *Job) NoEstimate() {
	b := j.run.board
	b.edit(func() bool { b.unsteady = true; return true })
}

// StageEnded shows that the job waits after that stage, from 1, or with 0 that it no longer does.
func (j *Job) StageEnded(stage int) {
	b := j.run.board
	b.edit(func() bool { b.stageEnded = stage; return true })
}

// Unavailable says which controls would do nothing now.
func (j *Job) Unavailable(verbs ...Verb) {
	b := j.run.board
	b.edit(func() bool {
		changed := !slices.Equal(b.unavailable, verbs)
		b.unavailable = verbs
		return changed
	})
}

// Step shows the state of a target, in the place where it was first shown.
func (j *Job) Step(step Step) {
	step.Scope = j.scope
	step.Parent, step.Target, step.Detail = model.Clean(step.Parent), model.Clean(step.Target), model.Clean(step.Detail)
	key := stepKey{j.scope, step.Parent, cmp.Or(step.Key, step.Target)}
	b := j.run.board
	b.edit(func() bool {
		old, shown := b.steps[key]
		if !shown {
			b.order = append(b.order, key)
		}
		step.Since = old.Since
		if !shown || old.State != step.State || old.Stage != step.Stage {
			step.Since = time.Now()
		}
		b.steps[key] = step
		b.noteObstacle(step)
		return step != old
	})
}

// noteObstacle keeps what holds a target for its result, since the step may have moved on by then.
func (b *board) noteObstacle(step Step) {
	key := stepKey{scope: step.Scope, target: cmp.Or(step.Parent, step.Target)}
	switch stuck := step.Detail != "" && (step.State == StepBlocked || step.State == StepFailed); {
	case stuck && step.Parent != "":
		b.obstacles[key] = step.Target + ": " + step.Detail
	case stuck:
		b.obstacles[key] = step.Detail
	case step.State == StepDone && step.Parent == "":
		delete(b.obstacles, key)
	}
}

func (b *board) obstacle(scope, target string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.obstacles[stepKey{scope: scope, target: target}]
}

// DropSteps removes the children of a step, or with parent "" all the steps of this scope.
func (j *Job) DropSteps(parent string) {
	b := j.run.board
	b.edit(func() bool {
		before := len(b.order)
		b.order = slices.DeleteFunc(b.order, func(key stepKey) bool {
			drop := key.scope == j.scope && (parent == "" || key.parent == parent)
			if drop {
				delete(b.steps, key)
			}
			return drop
		})
		return len(b.order) != before
	})
}

// Count sets this scope's share of the progress bar. Without it, the bar counts the steps that have no parent.
func (j *Job) Count(done, total int) {
	b := j.run.board
	b.edit(func() bool {
		old, counted := b.counts[j.scope]
		b.counts[j.scope] = count{done, total}
		return !counted || old != count{done, total}
	})
}

// Gauges sets this scope's gauges. Those of one name add up over scopes.
func (j *Job) Gauges(gauges ...Gauge) {
	b := j.run.board
	b.edit(func() bool {
		changed := !slices.Equal(b.gauges[j.scope], gauges)
		b.gauges[j.scope] = gauges
		return changed
	})
}

// Summary sets the one line that says how the job stands, or how it ended.
func (j *Job) Summary(text string) {
	b := j.run.board
	b.edit(func() bool {
		old := b.summary
		b.summary = model.Clean(text)
		return old != b.summary
	})
}

// Table sets the table in the job's pane.
func (j *Job) Table(table Table) { j.run.board.setTable(&j.run.board.table, table) }

// Report sets the job's result, for export.
func (j *Job) Report(table Table) { j.run.board.setTable(&j.run.board.report, table) }

func (b *board) setTable(slot **Table, table Table) {
	clean := table.cleaned()
	b.edit(func() bool {
		changed := *slot == nil || !slices.EqualFunc((*slot).Rows, clean.Rows, slices.Equal)
		*slot = clean
		return changed
	})
}
