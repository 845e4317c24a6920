package ui

import (
	"fmt"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

const (
	// linger is how long a job that ended well keeps its pane. A failed one stays until dismissed.
	linger = time.Minute
	// bellGap keeps a job that blocks on pod after pod from ringing for each.
	bellGap = 30 * time.Second
	// leastPane is a frame around one row.
	leastPane = 3
)

// panes are the jobs that stay in sight under the view.
type panes struct {
	jobs   []ops.Status
	focus  string // the ID of the job that has the keyboard
	listed bool

	memory map[string]paneMemory // by job
}

type paneMemory struct {
	ended     time.Time // when this console saw the job end
	rang      time.Time
	dismissed ops.State // the pane comes back when the state changes
	// tallest keeps a running job's pane from shrinking, so that the view above does not bounce.
	tallest int
}

func (p *panes) remember(id string, change func(*paneMemory)) {
	memory := p.memory[id]
	change(&memory)
	p.memory[id] = memory
}

// choose picks the jobs to show, the unfinished ones first.
func (p *panes) choose(listing ops.Listing, now time.Time) {
	var open, over []ops.Status
	for _, job := range listing.Jobs {
		memory := p.memory[job.ID]
		switch ended, seen := memory.ended, !memory.ended.IsZero(); {
		case memory.dismissed == job.State:
		case job.State == ops.StateFailed && seen, job.State.Final() && seen && (now.Sub(ended) < linger || job.ID == p.focus):
			over = append(over, job)
		case !job.State.Final() && job.State != ops.StateFailed:
			open = append(open, job)
		}
	}
	p.jobs = append(open, over...)
	if p.index(p.focus) < 0 {
		p.focus = ""
	}
}

func (p *panes) index(id string) int {
	return slices.IndexFunc(p.jobs, func(job ops.Status) bool { return job.ID == id })
}

// takeJobs adopts a listing, and announces what has ended or become blocked since the last.
func (a *app) takeJobs(listing ops.Listing) tea.Cmd {
	before := make(map[string]*ops.Status, len(a.jobs.Jobs))
	for i := range a.jobs.Jobs {
		before[a.jobs.Jobs[i].ID] = &a.jobs.Jobs[i]
	}
	var commands []tea.Cmd
	moved := len(listing.Jobs) != len(before) || len(listing.Unreadable) != len(a.jobs.Unreadable)
	for _, job := range listing.Jobs {
		old := before[job.ID]
		moved = moved || job.Owned || old == nil || old.State != job.State
		if a.panes.listed && a.announceJob(old, job) {
			commands = append(commands, tea.Raw("\a"))
			// Capacity is read seldom, and would go on showing the subnet that a sweep has just cleared as full.
			if job.State != ops.StateRunning && job.Plan != nil && job.Plan.UsesAzure {
				commands = append(commands, a.readAgain())
			}
		}
	}
	a.jobs = listing
	a.panes.choose(listing, a.now)
	if !a.panes.listed {
		a.panes.listed = true
		a.offerUnfinished()
	}
	if moved {
		commands = append(commands, a.refresh())
	}
	return tea.Batch(commands...)
}

func (a *app) offerUnfinished() {
	switch at := slices.IndexFunc(a.jobs.Jobs, func(job ops.Status) bool { return job.State == ops.StateInterrupted }); {
	case at >= 0 && !a.options.ReadOnly:
		job := a.jobs.Jobs[at]
		a.announce(themes.Warning, fmt.Sprintf("! Job %s (%s) was interrupted. %s resumes it, %s cancels it.",
			job.ID, job.Title, a.keymap.key("resume"), a.keymap.key("cancel")), alarmTime)
	case len(a.jobs.Unreadable) > 0:
		a.warn("A job's journal cannot be read. " + a.keymap.key(viewJobs) + " says why.")
	}
}

// announceJob reports whether the change is worth a bell.
func (a *app) announceJob(old *ops.Status, job ops.Status) bool {
	if ended := job.State.Final() || job.State == ops.StateFailed; ended && (old == nil || old.State != job.State) {
		a.panes.remember(job.ID, func(m *paneMemory) { m.ended, m.dismissed = a.now, "" })
		look := jobLooks[job.State]
		a.announce(look.role, fmt.Sprintf("%s %s %s", look.glyph, job.Title, job.State), alarmTime)
		return true
	}
	if old != nil && old.State == ops.StateRunning && job.State == ops.StateInterrupted {
		a.warn(fmt.Sprintf("%s was interrupted. %s resumes it.", job.Title, a.keymap.key("resume")))
		return true
	}
	blocks := job.State == ops.StateRunning && job.Progress.Blocked() && (old == nil || !old.Progress.Blocked())
	if blocks && a.now.Sub(a.panes.memory[job.ID].rang) > bellGap {
		a.panes.remember(job.ID, func(m *paneMemory) { m.rang = a.now })
		a.announce(themes.Warning, "! "+job.Title+" is waiting and may need you.", alarmTime)
		return true
	}
	return false
}

func (a *app) nextPane() tea.Cmd {
	if len(a.panes.jobs) == 0 {
		return a.tell("No job is running. " + a.keymap.key(viewJobs) + " lists past ones.")
	}
	next := a.panes.index(a.panes.focus) + 1
	a.panes.focus = ""
	if next < len(a.panes.jobs) {
		a.panes.focus = a.panes.jobs[next].ID
	}
	return nil
}

func (a *app) dismissPanes() tea.Cmd {
	for _, job := range a.panes.jobs {
		if job.State != ops.StateRunning && (a.panes.focus == "" || a.panes.focus == job.ID) {
			a.panes.remember(job.ID, func(m *paneMemory) { m.dismissed = job.State })
		}
	}
	a.panes.choose(a.jobs, a.now)
	return nil
}

// drawPanes shares at most room rows among the panes.
func (a *app) drawPanes(room int) []draw.Line {
	jobs := a.panes.jobs
	if text, ok := a.page().(*textPage); ok && text.about != nil && text.about.job != nil {
		jobs = slices.DeleteFunc(slices.Clone(jobs), func(job ops.Status) bool { return job.ID == text.about.job.ID })
	}
	count := min(len(jobs), room/leastPane)
	if count <= 0 {
		return nil
	}
	first := min(max(a.panes.index(a.panes.focus)-count+1, 0), len(jobs)-count)
	unseen, jobs := len(jobs)-count, jobs[first:first+count]
	bodies := make([][]draw.Line, count)
	for i, job := range jobs {
		bodies[i] = a.steadyBody(job)
	}
	focused := slices.IndexFunc(jobs, func(job ops.Status) bool { return job.ID == a.panes.focus })
	heights := shareRows(bodies, focused, room-count*leastPane)
	var lines []draw.Line
	for i, job := range jobs {
		box := draw.Box{Title: jobTitle(job), Corner: jobGauges(job), Focused: job.ID == a.panes.focus && a.dialog == nil}
		hints := jobControls(job)
		if job.State != ops.StateRunning {
			hints = append(hints, "dismiss")
		}
		box.Hints = draw.Row(a.innerWidth()*3/4, 2, a.hintsFor(hints...)...)
		box.Foot = draw.Text(themes.Muted, job.ID)
		if i == count-1 && unseen > 0 {
			box.Foot = draw.Hint(a.keymap.key("next-pane"), fmt.Sprintf("%d more", unseen))
		}
		a.regions.paneRows = append(a.regions.paneRows, region{job.ID, len(lines), len(lines) + heights[i] + 2})
		lines = append(lines, box.Around(bodies[i], a.width, heights[i]+2)...)
	}
	return lines
}

// steadyBody is a pane's content. While its job runs, it is never shorter than it has been.
func (a *app) steadyBody(job ops.Status) []draw.Line {
	tallest := a.panes.memory[job.ID].tallest
	body := paneBody(job, a.innerWidth(), tallest, a.now)
	if job.State != ops.StateRunning {
		return body
	}
	a.panes.remember(job.ID, func(m *paneMemory) { m.tallest = max(tallest, len(body)) })
	return append(body, make([]draw.Line, max(tallest-len(body), 0))...)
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
