// Package panes draws the progress of jobs, and chooses which jobs stay in sight under the view.
package panes

import (
	"fmt"
	"slices"
	"time"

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
	count := min(len(jobs), room/leastPane)
	if count <= 0 {
		return nil, nil
	}
	first := min(max(p.index(p.Focus)-count+1, 0), len(jobs)-count)
	unseen, jobs := len(jobs)-count, jobs[first:first+count]
	bodies := make([][]draw.Line, count)
	for i, job := range jobs {
		bodies[i] = p.steadyBody(job, inner, c.World().Now)
	}
	focused := slices.IndexFunc(jobs, func(job ops.Status) bool { return job.ID == p.Focus })
	heights := shareRows(bodies, focused, room-count*leastPane)
	for i, job := range jobs {
		box := draw.Box{Title: JobTitle(job), Corner: JobGauges(job), Focused: job.ID == p.Focus && hasKeyboard}
		box.Hints = draw.Row(inner*3/4, 2, c.JobHints(job)...)
		box.Foot = draw.Text(themes.Muted, job.ID)
		if i == count-1 && unseen > 0 {
			box.Foot = draw.Hint(c.Key("next-pane"), fmt.Sprintf("%d more", unseen))
		}
		rows = append(rows, draw.Region{Name: job.ID, From: len(lines), To: len(lines) + heights[i] + 2})
		lines = append(lines, box.Around(bodies[i], width, heights[i]+2)...)
	}
	return lines, rows
}

// steadyBody is a pane's content. While its job runs, it is never shorter than it has been.
func (p *Panes) steadyBody(job ops.Status, width int, now time.Time) []draw.Line {
	memory := p.stateOf(job.ID)
	body := paneBody(job, width, memory.tallest, now)
	if job.State != ops.StateRunning {
		return body
	}
	memory.tallest = max(memory.tallest, len(body))
	return append(body, make([]draw.Line, memory.tallest-len(body))...)
}

// shareRows gives each body one row, and deals out the spare ones: first to the focused body, if any, and then in turns.
func shareRows(bodies [][]draw.Line, focused, spare int) []int {
	heights := slices.Repeat([]int{1}, len(bodies))
	grant := func(i, most int) {
		rows := min(most, spare, len(bodies[i])-heights[i])
		heights[i], spare = heights[i]+rows, spare-rows
	}
	if focused >= 0 {
		grant(focused, spare)
	}
	for range spare {
		for i := range bodies {
			grant(i, 1)
		}
	}
	return heights
}
