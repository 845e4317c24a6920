package ui

import (
	"io"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ui/actions"
)

// Launch gives the terminal to another program until it ends. The UI loop waits meanwhile; jobs and watches do not.
func (a *app) Launch(program actions.Program) tea.Cmd {
	ctx, prepare, exec := a.ctx, a.options.Prepare, a.exec
	return a.blockingInput(func() result {
		run, err := prepare(ctx, program)
		return func(a *app) tea.Cmd {
			if err != nil {
				return a.Fail(err)
			}
			a.notice, a.queued = notice{}, nil // keys typed ahead were meant for the program
			return exec(execFunc(run), func(err error) tea.Msg {
				return result(func(a *app) tea.Cmd {
					if err != nil {
						a.Fail(err)
					}
					return a.refresh()
				})
			})
		}
	})
}

// execFunc is a tea.ExecCommand that has its own way to the terminal.
type execFunc func() error

func (f execFunc) Run() error        { return f() }
func (execFunc) SetStdin(io.Reader)  {}
func (execFunc) SetStdout(io.Writer) {}
func (execFunc) SetStderr(io.Writer) {}
