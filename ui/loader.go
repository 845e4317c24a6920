package ui

import (
	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ui/page"
)

// loader makes the open page's content off the UI loop. Changes that come
// while it works are served by one more run, however many they are.
type loader struct {
	run           int
	busy, awaited bool // awaited: the user asked for this run
	stale, asked  bool // another run is due; asked: for the user
}

// Reload remakes the page because the user changed it.
func (a *app) Reload() tea.Cmd { return a.load(true) }

// refresh remakes the page because the world changed.
func (a *app) refresh() tea.Cmd { return a.load(!a.Page().Ready()) }

func (a *app) load(asked bool) tea.Cmd {
	// The user's run does not queue behind a background one; that one's result is dropped.
	if l := &a.loader; l.busy && (l.awaited || !asked) {
		l.stale, l.asked = true, l.asked || asked
		return nil
	}
	a.loader = loader{run: a.loader.run + 1, busy: true, awaited: asked}
	run, work := a.loader.run, a.Page().Load(a.query())
	return inBackground(func() result {
		apply := work(a.ctx)
		return func(a *app) tea.Cmd {
			if run != a.loader.run {
				return nil
			}
			apply()
			done := a.loader
			a.loader = loader{run: run}
			if done.stale {
				return a.load(done.asked)
			}
			return nil
		}
	})
}

func (a *app) query() page.Query {
	return page.Query{World: a.World(), Width: a.width, Extra: a.settings.Columns, Typing: a.prompt != nil && a.prompt.kind == filterPrompt}
}

// poll starts the open page's own reads that are due. Each shows as it ends, so a slow one holds up no other.
func (a *app) poll() tea.Cmd {
	var reads []tea.Cmd
	for range page.MostPolls {
		work := a.Page().Poll(a.World())
		if work == nil {
			break
		}
		reads = append(reads, inBackground(func() result {
			apply := work(a.ctx)
			return func(a *app) tea.Cmd {
				apply()
				return a.refresh()
			}
		}))
	}
	return tea.Batch(reads...)
}
