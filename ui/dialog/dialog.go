// Package dialog has what takes over the keyboard: a Question, a Form, and the
// Change that leads from a form through a plan to a job.
package dialog

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/option"
	"github.com/fleettui/fleettui/ui/draw"
)

// Dialog takes the keyboard until it closes itself.
type Dialog interface {
	Update(Host, tea.Msg) tea.Cmd
	// Height is the number of rows that its content would like.
	Height(width int) int
	Draw(now time.Time, width, height int) (draw.Box, []draw.Line)
	Hints() []draw.Line
}

// Host is what a dialog may ask of the console. Its callbacks run on the UI loop.
type Host interface {
	// Close closes the dialog if it is the open one.
	Close(Dialog)
	Copy(text string) tea.Cmd
	// Motion is where a key would move a page.
	Motion(key string) draw.Motion
	// Plan makes a plan in the background, until stop is called.
	Plan(request ops.Request, done func(*ops.Plan, error)) (command tea.Cmd, stop func())
	// Suggest reads the answers to offer for an option of the request, in the background.
	Suggest(request ops.Request, name string, done func(option.Suggestions, error)) tea.Cmd
	// Start starts the plan's job. Keys are held back until done has run.
	Start(plan *ops.Plan, done func(error)) tea.Cmd
}

func isTyping(msg tea.Msg) bool {
	switch msg.(type) {
	case tea.KeyPressMsg, tea.PasteMsg:
		return true
	}
	return false
}

// paragraph puts a blank line under lines, if there are any.
func paragraph(lines []draw.Line) []draw.Line {
	if len(lines) == 0 {
		return nil
	}
	return append(slices.Clip(lines), nil)
}
