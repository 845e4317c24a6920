package actions

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ui/page"
	"github.com/fleettui/fleettui/ui/views"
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
		name = cmp.Or(k9sSynonyms[name], name)
	}
	if keymap.byName[name] == nil {
		if isK9sWord(name) {
			return redirectToK9s(c, name)
		}
		matches := startingWith(name, commandNames(c))
		if len(matches) == 0 {
			return c.Warn(fmt.Sprintf("There is no command %q.%s %s lists them all.", words[0], keymap.didYouMean(name), c.Key("aliases")))
		}
		name = matches[0] // the one that the prompt was showing
		if keymap.byName[name].Changes {
			return c.Warn(fmt.Sprintf("A change needs its whole name. Did you mean :%s?", name))
		}
	}
	noteOtherMeaning(c, name)
	return Perform(c, name, words[1:]...)
}

// CompleteCommand lists what could complete the last word of a command.
func CompleteCommand(c Console, line string) []string {
	words := strings.Split(strings.TrimLeft(line, " "), " ")
	switch action := c.Settings().Keymap.byName[words[0]]; {
	case len(words) == 1:
		return completeName(c, words[0])
	case action != nil && action.Suggest != nil:
		return startingWith(words[len(words)-1], action.Suggest(c))
	}
	return nil
}

// completeName puts first what enter would run, since the prompt shows the first match as if it had been typed.
func completeName(c Console, word string) []string {
	matches, typed := startingWith(word, commandNames(c)), strings.ToLower(word)
	action := c.Settings().Keymap.byName[typed]
	if action != nil && slices.Contains(matches, action.Name) {
		typed = action.Name
	} else if len(matches) == 0 || action == nil && k9sSynonyms[typed] == "" && !isK9sWord(typed) {
		return matches
	}
	return model.AppendNew([]string{typed}, matches...)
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

func words(list ...string) func(Console) []string { return func(Console) []string { return list } }

func also(word string, more func(Console) []string) func(Console) []string {
	return func(c Console) []string { return append([]string{word}, more(c)...) }
}

// commandNames has the views first, so that a few letters lead somewhere harmless.
func commandNames(c Console) []string {
	var first, rest []string
	for _, action := range Offered(c).All {
		if slices.ContainsFunc(views.All, func(v *page.View) bool { return v.Name == action.Name }) {
			first = append(first, action.Name)
		} else {
			rest = append(rest, action.Name)
		}
	}
	return append(first, rest...)
}

func clusterNames(c Console) []string { return c.World().Fleet.ClusterNames() }

func poolNames(c Console) []string {
	var names []string
	for _, pool := range c.World().Fleet.Pools() {
		names = append(names, pool.String())
	}
	return names
}

func scopeNames(c Console) []string { return append(clusterNames(c), poolNames(c)...) }

func jobIDs(c Console) []string {
	var ids []string
	for _, job := range c.World().Jobs.Jobs {
		if !job.State.Final() {
			ids = append(ids, job.ID)
		}
	}
	return ids
}

// fromList completes from the open list's rows, if a list is open.
func fromList(names func(*page.List) []string) func(Console) []string {
	return func(c Console) []string {
		if p := page.AsList(c.Page()); p != nil {
			return names(p)
		}
		return nil
	}
}

var machineNames = fromList((*page.List).MachineNames)
