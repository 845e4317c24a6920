package ui

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/actions"
	"github.com/fleettui/fleettui/ui/dialog"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/panes"
	"github.com/fleettui/fleettui/ui/views"
)

// app is the root model. It routes messages, and leaves the rest to its parts.
type app struct {
	ctx             context.Context
	options         Options
	settings        actions.Settings
	*actions.Keymap // gives Key, Hint and Motion
	exit            Exit
	crash           error
	exec            func(tea.ExecCommand, tea.ExecCallback) tea.Cmd // tea.Exec, which works only within a tea.Program

	width, height int
	dark          bool
	depth         themes.Depth
	painter       *draw.Painter
	frame         string
	pageBox       []draw.Line // of the last frame, whose memory the next one takes
	regions       regions

	fleet *page.Fleet
	jobs  ops.Listing
	now   time.Time

	navigation
	loader  loader
	panes   panes.Panes
	watcher podWatcher
	counter podWatcher
	notice
	dialog dialog.Dialog
	// quitting is the last question about quitting, which a second ctrl+c answers.
	quitting    dialog.Dialog
	prompt      *prompt
	typedBefore map[promptKind][]string

	listed   bool      // the jobs have been listed once
	touched  bool      // the user has pressed a key, so the first view is settled
	blocking int       // how many commands run whose result the next key must see
	queued   []tea.Msg // keys typed meanwhile
}

// result carries a command's outcome back to the UI loop, which runs it.
type result func(*app) tea.Cmd

// inBackground runs work off the UI loop. A panic in it ends the console in
// good order: Bubble Tea's own recovery would race the exit to print its trace.
func inBackground(work func() result) tea.Cmd {
	return func() (msg tea.Msg) {
		defer func() {
			if cause := recover(); cause != nil {
				crash := fmt.Errorf("%w: %v\n%s", tea.ErrProgramPanic, cause, debug.Stack())
				msg = result(func(a *app) tea.Cmd {
					a.crash = crash
					return tea.Quit
				})
			}
		}()
		if outcome := work(); outcome != nil {
			return outcome
		}
		return nil
	}
}

func newApp(ctx context.Context, options Options) (*app, error) {
	a := &app{ctx: ctx, options: options, exit: ExitDetach, exec: tea.Exec, dark: true, typedBefore: map[promptKind][]string{}}
	keymap, err := a.newKeymap(options.Engine.Definitions(), options.Keys, options.Commands...)
	if err = cmp.Or(err, CheckColumns(options.Columns)); err != nil {
		return nil, err
	}
	a.Keymap = keymap
	a.settings = actions.Settings{Keymap: keymap, Engine: options.Engine, Connect: options.Connect, Save: options.Save, ReadOnly: options.ReadOnly, Cloud: options.Cloud, Columns: options.Columns, Kubeconfig: options.Kubeconfig}
	a.fleet, a.now = &page.Fleet{Snapshot: &model.Snapshot{}}, time.Now()
	a.startAt(views.Fleet.Open(page.Scope{}))
	a.repaint()
	return a, nil
}

// The exported methods of app, here and elsewhere, implement actions.Console, panes.Console and dialog.Host.

func (a *app) World() page.World {
	return page.World{Fleet: a.fleet, Jobs: a.jobs, Now: a.now, Inspect: a.options.Inspect, History: a.options.History, Workloads: a.options.Workloads, Documents: a.options.Documents}
}

func (a *app) Settings() *actions.Settings { return &a.settings }

func (a *app) Panes() *panes.Panes { return &a.panes }

func (a *app) JobHints(job ops.Status) []draw.Line { return actions.JobHints(a, job) }

func (a *app) Go(work page.Work) tea.Cmd {
	return inBackground(func() result {
		apply := work(a.ctx)
		return func(*app) tea.Cmd {
			if apply != nil {
				apply()
			}
			return nil
		}
	})
}

func (a *app) Ask(d dialog.Dialog) tea.Cmd {
	a.dialog = d
	if change, ok := d.(*dialog.Change); ok {
		a.notice = notice{}
		return change.Begin(a)
	}
	return nil
}

func (a *app) Close(d dialog.Dialog) {
	if a.dialog == d {
		a.dialog = nil
	}
}

func (a *app) repaint() {
	a.painter = draw.NewPainter(a.options.Theme.Palette(a.dark, a.depth), a.options.ASCII)
}

// Init implements tea.Model.
func (a *app) Init() tea.Cmd {
	changes, unsubscribe := a.options.Store.Subscribe()
	context.AfterFunc(a.ctx, unsubscribe)
	now := make(chan struct{})
	close(now)
	return tea.Batch(tea.RequestBackgroundColor, a.followFleet(changes, 0), a.followJobs(now), a.tick())
}

// Update implements tea.Model.
func (a *app) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	a.now = time.Now()
	commands := []tea.Cmd{a.route(msg)}
	for len(a.queued) > 0 && a.takesInput() {
		next := a.queued[0]
		a.queued = a.queued[1:]
		commands = append(commands, a.input(next))
	}
	// A page that has just been opened is blank for a moment; the last frame stays until it is not.
	if a.Page().Ready() || !a.loader.awaited {
		a.frame = a.painter.Paint(a.compose())
		commands = append(commands, a.watchPods(), a.countPods())
	}
	return a, tea.Batch(commands...)
}

// View implements tea.Model.
func (a *app) View() tea.View {
	view := tea.NewView(a.frame)
	view.AltScreen = true
	if !a.options.NoMouse {
		view.MouseMode = tea.MouseModeCellMotion
	}
	return view
}

func (a *app) route(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case result:
		return msg(a)
	case tea.KeyPressMsg, tea.PasteMsg, tea.MouseClickMsg, tea.MouseWheelMsg:
		if press, ok := msg.(tea.KeyPressMsg); ok && press.String() == actions.InterruptKey {
			a.queued = nil
			return a.quit()
		}
		a.queued = append(a.queued, a.SplitEscape(msg)...)
	case tea.WindowSizeMsg:
		a.width, a.height = msg.Width, msg.Height
		return a.Reload()
	case tea.BackgroundColorMsg:
		a.dark = msg.IsDark()
		a.repaint()
	case tea.ColorProfileMsg:
		switch {
		case msg.Profile < colorprofile.ANSI:
			a.depth = themes.NoColor
		case msg.Profile == colorprofile.ANSI:
			a.depth = themes.SixteenColors
		default:
			a.depth = themes.ManyColors
		}
		a.repaint()
	}
	return nil
}

// takesInput holds keys back while the rows that they would act on are being
// made: "/web", enter, "r" typed at full speed must drain a filtered row.
func (a *app) takesInput() bool {
	return a.width > 0 && a.blocking == 0 && (!a.loader.awaited || a.prompt != nil)
}

// blockingInput is inBackground for work whose result the next key must see.
func (a *app) blockingInput(work func() result) tea.Cmd {
	a.blocking++
	return inBackground(func() result {
		outcome := work()
		return func(a *app) tea.Cmd {
			a.blocking--
			return outcome(a)
		}
	})
}

func (a *app) input(msg tea.Msg) tea.Cmd {
	a.touched = true
	switch {
	case a.tooSmall():
		return nil // nothing may be confirmed unseen
	case a.dialog != nil:
		return a.dialog.Update(a, msg)
	case a.prompt != nil:
		return a.prompt.update(a, msg)
	}
	if list := page.AsList(a.Page()); list != nil {
		list.Pin()
	}
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		if action := a.Bound(msg.String(), a.Page()); action != nil {
			if a.Motion(msg.String()) == draw.Stay { // an error that comes while a key is held down must still be seen
				a.forgetError()
			}
			return actions.Perform(a, action.Name)
		}
	case commandLine:
		a.forgetError()
		return actions.RunCommand(a, string(msg))
	case tea.MouseWheelMsg:
		a.Page().Move(draw.WheelMotion(msg))
	case tea.MouseClickMsg:
		return a.click(msg.Mouse())
	}
	return nil
}
