package ui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/themes"
	"github.com/fleettui/fleettui/ui/actions"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/form"
	"github.com/fleettui/fleettui/ui/icon"
)

// promptKind is the character that a prompt starts with.
type promptKind string

const (
	commandPrompt promptKind = ":"
	filterPrompt  promptKind = "/"

	recallLimit = 100
)

// prompt is the line at the foot of the screen where commands and filters are typed.
type prompt struct {
	kind   promptKind
	input  *form.Input
	recall int // how far back in the history the text came from
	// matches could complete the last word. Tab steps through them from chosen.
	matches []string
	chosen  int
}

func (a *app) openPrompt(kind promptKind) tea.Cmd {
	a.prompt = &prompt{kind: kind, input: form.NewInput("")}
	a.prompt.complete(a)
	return nil
}

func (a *app) AskFilter() tea.Cmd { return a.openPrompt(filterPrompt) }

func (p *prompt) update(a *app, msg tea.Msg) tea.Cmd {
	before, past := p.input.Value(), a.typedBefore[p.kind]
	press, _ := msg.(tea.KeyPressMsg)
	switch key := press.String(); {
	case key == "enter":
		return p.submit(a)
	case key == "esc" || key == "backspace" && before == "":
		a.prompt = nil
		if p.kind == filterPrompt {
			return actions.SetFilter(a, "")
		}
		return nil
	case key == "tab" && len(p.matches) > 0:
		p.chosen = (p.chosen + 1) % len(p.matches)
		p.input.Set(before[:strings.LastIndexByte(before, ' ')+1] + p.matches[p.chosen])
		if len(p.matches) == 1 {
			p.complete(a)
		}
	case key == "up" && p.recall < len(past):
		p.recall++
		p.input.Set(past[len(past)-p.recall])
		p.complete(a)
	case key == "down" && p.recall > 0:
		p.recall--
		if p.recall == 0 {
			p.input.Set("")
		} else {
			p.input.Set(past[len(past)-p.recall])
		}
		p.complete(a)
	default:
		p.input.Update(msg)
		p.complete(a)
	}
	if p.kind == filterPrompt && p.input.Value() != before {
		return actions.SetFilter(a, p.input.Value())
	}
	return nil
}

func (p *prompt) submit(a *app) tea.Cmd {
	a.prompt = nil
	text := strings.TrimSpace(p.input.Value())
	if text != "" {
		past := append(slices.DeleteFunc(a.typedBefore[p.kind], func(old string) bool { return old == text }), text)
		a.typedBefore[p.kind] = past[max(len(past)-recallLimit, 0):]
	}
	if p.kind == filterPrompt {
		if now := a.Page().Filter(); text == now.Text && now.Err == nil && !a.loader.busy {
			return nil
		}
		return actions.SetFilter(a, text)
	}
	// The command waits its turn, as a key does, in case the rows are still being made.
	a.queued = slices.Insert(a.queued, 0, tea.Msg(commandLine(text)))
	return nil
}

// commandLine is a command that was typed at the prompt.
type commandLine string

func (p *prompt) complete(a *app) {
	complete := actions.CompleteCommand
	if p.kind == filterPrompt {
		complete = actions.CompleteFilter
	}
	p.matches, p.chosen = complete(a, p.input.Value()), -1
}

func (p *prompt) lines(a *app) []draw.Line {
	text, ghost := p.input.Value(), ""
	if len(p.matches) > 0 && p.chosen < 0 && text != "" {
		ghost = p.matches[0][len(text)-strings.LastIndexByte(text, ' ')-1:]
	}
	line := draw.Text(themes.Accent, " "+string(p.kind)).Join(p.input.Line(a.width-3, ghost))
	var parts []draw.Line
	switch problem := a.Page().Filter().Err; {
	case p.kind == filterPrompt && problem != nil:
		parts = append(parts, icon.Broken.With(problem.Error()))
	case len(p.matches) > 0:
		parts = append(parts, draw.Text(themes.Key, "tab"))
		for i := max(p.chosen-2, 0); i < min(len(p.matches), p.chosen+30); i++ {
			role := themes.Muted
			if i == p.chosen {
				role = themes.Badge
			}
			parts = append(parts, draw.Text(role, p.matches[i]))
		}
	case p.kind == filterPrompt:
		parts = append(parts, draw.Text(themes.Muted, "text   ^regex$   !not   -f fuzzy   -l label=value   phase=NotReady zone=2"))
	default:
		name, _, _ := strings.Cut(text, " ")
		if action := a.Named(name); action != nil {
			parts = append(parts, draw.Plain(action.Name+" "+action.Usage).Add(themes.Muted, "  "+action.Help))
		}
	}
	return []draw.Line{line, draw.Plain(" ").Join(draw.Row(a.width-2, 2, parts...))}
}
