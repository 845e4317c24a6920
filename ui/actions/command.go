package actions

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/ui/page"
)

const suggestLimit = 200

// RunCommand runs a line that was typed at the command prompt.
func RunCommand(c Console, line string) tea.Cmd {
	words := strings.Fields(line)
	if len(words) == 0 {
		return nil
	}
	keymap, name := c.Settings().Keymap, strings.ToLower(words[0])
	if keymap.byName[name] == nil {
		matches := startingWith(name, commandNames(c))
		if len(matches) == 0 {
			return c.Warn(fmt.Sprintf("There is no command %q.%s %s lists them all.", words[0], keymap.didYouMean(name), c.Key("aliases")))
		}
		name = matches[0] // the one that the prompt was showing
		if keymap.byName[name].Changes {
			return c.Warn(fmt.Sprintf("A change needs its whole name. Did you mean :%s?", name))
		}
	}
	return Perform(c, name, words[1:]...)
}

// CompleteCommand lists what could complete the last word of a command.
func CompleteCommand(c Console, line string) []string {
	words := strings.Split(strings.TrimLeft(line, " "), " ")
	switch action := c.Settings().Keymap.byName[words[0]]; {
	case len(words) == 1:
		return startingWith(words[0], commandNames(c))
	case action != nil && action.Suggest != nil:
		return startingWith(words[len(words)-1], action.Suggest(c))
	}
	return nil
}

// CompleteFilter lists what could complete the last word of a filter.
func CompleteFilter(c Console, line string) []string {
	if list, word := page.AsList(c.Page()), line[strings.LastIndexByte(line, ' ')+1:]; list != nil && word != "" {
		return startingWith(word, list.FilterTerms(word))
	}
	return nil
}

func startingWith(prefix string, candidates []string) []string {
	var matches []string
	for _, candidate := range candidates {
		if len(matches) < suggestLimit && len(candidate) >= len(prefix) && strings.EqualFold(candidate[:len(prefix)], prefix) {
			matches = append(matches, candidate)
		}
	}
	return matches
}
