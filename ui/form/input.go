package form

import (
	"unicode/utf8"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/draw"
)

const inputLimit = 2000

// Input is one line of editable text, with the usual shell keys.
type Input struct{ editor textinput.Model }

// NewInput makes an input that holds text.
func NewInput(text string) *Input {
	in := &Input{editor: textinput.New()}
	in.editor.CharLimit = inputLimit
	in.editor.KeyMap.Paste.SetEnabled(false) // it would run a clipboard program; the terminal's own paste works
	in.editor.SetVirtualCursor(false)
	in.editor.Focus()
	in.Set(text)
	return in
}

// Value is the text.
func (in *Input) Value() string { return in.editor.Value() }

func (in *Input) atEnd() bool { return in.editor.Position() == utf8.RuneCountInString(in.Value()) }

// Set replaces the text, and puts the cursor after it.
func (in *Input) Set(text string) {
	in.editor.SetValue(model.Clean(text))
	in.editor.CursorEnd()
}

// Update takes a key press or a paste.
func (in *Input) Update(msg tea.Msg) {
	if paste, ok := msg.(tea.PasteMsg); ok {
		msg = tea.PasteMsg{Content: model.Clean(paste.Content)}
	}
	in.editor, _ = in.editor.Update(msg)
}

// Line shows the text around its cursor. The ghost is shown, muted, after the text.
func (in *Input) Line(width int, ghost string) draw.Line {
	text, at := []rune(in.Value()), in.editor.Position()
	before, after, rest := text[:at], text[at:], themes.Text
	for used, i := 0, at-1; i >= 0; i-- {
		used += draw.Width(string(text[i]))
		if used > width-2 {
			before = append([]rune("…"), text[i+1:at]...)
			break
		}
	}
	if len(after) == 0 {
		after, rest = []rune(ghost+" "), themes.Muted
	}
	return draw.Plain(string(before)).Add(themes.Badge, string(after[:1])).Add(rest, string(after[1:])).Cut(width)
}
