// Package panes draws the progress of jobs, and chooses which jobs stay in sight under the view.
package panes

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
)

const (
	// Linger is how long a job that ended well keeps its pane. A failed one stays until dismissed.
	Linger = time.Minute
	// bellGap keeps a job that blocks on pod after pod from ringing for each.
	bellGap = 30 * time.Second
	// leastPane is a frame around one row.
	leastPane = 3
)

// Panes are the jobs that stay in sight under the view.
type Panes struct {
	Jobs  []ops.Status
	Focus string // the ID of the job that has the keyboard

	states map[string]*paneState // by job
}

type paneState struct {
	ended     time.Time // when this console saw the job end
	rang      time.Time
	dismissed ops.State // the pane comes back when the state changes
	// tallest keeps a running job's pane from shrinking, so that the view above does not bounce.
	tallest int
}

func (p *Panes) stateOf(id string) *paneState {
	if p.states == nil {
		p.states = map[string]*paneState{}
	}
	if p.states[id] == nil {
		p.states[id] = &paneState{}
	}
	return p.states[id]
}

// Choose picks the jobs to show, the unfinished ones first.
func (p *Panes) Choose(listing ops.Listing, now time.Time) {
	var open, over []ops.Status
	for _, job := range listing.Jobs {
		memory := p.stateOf(job.ID)
		switch ended, seen := memory.ended, !memory.ended.IsZero(); {
		case memory.dismissed == job.State, job.Foreign: // the jobs view has colleagues' jobs
		case job.State == ops.StateFailed && seen, job.State.Final() && seen && (now.Sub(ended) < Linger || job.ID == p.Focus):
			over = append(over, job)
		case !job.State.Final() && job.State != ops.StateFailed:
			open = append(open, job)
		}
	}
	p.Jobs = append(open, over...)
	if p.index(p.Focus) < 0 {
		p.Focus = ""
	}
}

func (p *Panes) index(id string) int {
	return slices.IndexFunc(p.Jobs, func(job ops.Status) bool { return job.ID == id })
}

// Ended notes that the console has seen a job end, which keeps its pane for a while.
func (p *Panes) Ended(id string, now time.Time) {
	memory := p.stateOf(id)
	memory.ended, memory.dismissed = now, ""
}

// Ring reports whether the bell may ring for a blocked job, and if so notes that it did.
func (p *Panes) Ring(id string, now time.Time) bool {
	memory := p.stateOf(id)
	if now.Sub(memory.rang) <= bellGap {
		return false
	}
	memory.rang = now
	return true
}

// Next moves the focus to the next pane, and from the last one back to the view.
func (p *Panes) Next() {
	next := p.index(p.Focus) + 1
	p.Focus = ""
	if next < len(p.Jobs) {
		p.Focus = p.Jobs[next].ID
	}
}

// Dismiss closes the focused pane, else every pane, unless its job is running.
func (p *Panes) Dismiss() {
	for _, job := range p.Jobs {
		if job.State != ops.StateRunning && (p.Focus == "" || p.Focus == job.ID) {
			p.stateOf(job.ID).dismissed = job.State
		}
	}
}

// Console is what the panes ask of the program around them.
type Console interface {
	page.Console
	// JobHints are the keys that suit a job now.
	JobHints(ops.Status) []draw.Line
}

// Draw shares at most room rows among the panes of all jobs but one, and says which rows each got.
func (p *Panes) Draw(c Console, width, room int, except string, hasKeyboard bool) (lines []draw.Line, rows []draw.Region) {
	jobs, inner := p.Jobs, width-draw.BoxMargin
	if except != "" {
		jobs = slices.DeleteFunc(slices.Clone(jobs), func(job ops.Status) bool { return job.ID == except })
	}
	count := p.howMany(jobs, room)
	if count <= 0 {
		return nil, nil
	}
	unseen := len(jobs) - count
	if unseen > 0 {
		jobs = troubledFirst(jobs)
	}
	hasFocus := func(job ops.Status) bool { return job.ID == p.Focus }
	first := max(slices.IndexFunc(jobs, hasFocus)-count+1, 0)
	jobs = jobs[first : first+count]
	bodies := model.Map(jobs, func(job ops.Status) body { return p.steadyBody(job, inner, c.World().Now) })
	heights := shareRows(bodies, slices.IndexFunc(jobs, hasFocus), room-count*leastPane)
	for i, job := range jobs {
		content, hidden := bodies[i].window(heights[i])
		name := draw.Text(themes.Muted, draw.When(hidden == 0 || width >= draw.Roomy, job.ID))
		if i == count-1 && unseen > 0 {
			name = draw.Hint(c.Key("next-pane"), model.Count(unseen, "more job"))
		}
		box := draw.Box{Title: JobTitle(job), Corner: JobGauges(job), Foot: draw.Row(inner, 2, draw.More(0, hidden), name), Focused: hasFocus(job) && hasKeyboard}
		box.Hints = draw.Row(inner-box.Foot.Width()-5, 2, c.JobHints(job)...)
		rows = append(rows, draw.Region{Name: job.ID, From: len(lines), To: len(lines) + heights[i] + 2})
		lines = append(lines, box.Around(content, width, heights[i]+2)...)
	}
	return lines, rows
}

// howMany is the number of panes to show. Where each would get only one row, the jobs that have
// ended well give way to the others, and all give way to the one in focus.
func (p *Panes) howMany(jobs []ops.Status, room int) int {
	const leastSpare = 3
	needed := 0
	for _, job := range jobs {
		if !job.State.Final() && p.Focus == "" {
			needed++
		}
	}
	return min(len(jobs), room/leastPane, max(needed, 1, (room-leastSpare)/leastPane))
}

// troubledFirst is for when not every job has a pane. At other times the panes keep their order, so that they do not swap places as pods come and go.
func troubledFirst(jobs []ops.Status) []ops.Status {
	var troubled, calm []ops.Status
	for _, job := range jobs {
		if job.State == ops.StateFailed || job.State == ops.StateInterrupted || !job.State.Final() && job.Progress.Blocked() {
			troubled = append(troubled, job)
		} else {
			calm = append(calm, job)
		}
	}
	return append(troubled, calm...)
}

// steadyBody is a pane's content. While its job runs, it is never shorter than it has been.
func (p *Panes) steadyBody(job ops.Status, width int, now time.Time) body {
	memory := p.stateOf(job.ID)
	b := paneBody(job, width, now)
	if job.State.Final() || job.State == ops.StateFailed {
		return b
	}
	b.log = logLines(job.Log[max(len(job.Log)-max(paneLog, memory.tallest-b.height()), 0):])
	if job.State == ops.StateRunning {
		memory.tallest = max(memory.tallest, b.height())
		b.log = append(b.log, make([]draw.Line, memory.tallest-b.height())...)
	}
	return b
}

// shareRows gives each body one row, and deals out the spare ones: first to the focused body, if any,
// then in turns to every body's trouble, then to the rest of what they have to say, and last to their logs.
func shareRows(bodies []body, focused, spare int) []int {
	heights := slices.Repeat([]int{1}, len(bodies))
	if focused >= 0 {
		rows := min(spare, bodies[focused].height()-1)
		heights[focused], spare = 1+rows, spare-rows
	}
	for _, wanted := range []func(body) int{body.withTrouble, body.withoutLog, body.height} {
		for range spare {
			for i, b := range bodies {
				if spare > 0 && heights[i] < wanted(b) {
					heights[i], spare = heights[i]+1, spare-1
				}
			}
		}
	}
	return heights
}
