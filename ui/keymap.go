package ui

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ui/draw"
)

// interruptKey always quits, whatever is open and however keys are bound.
const interruptKey = "ctrl+c"

// keymap is the action table with the user's keys in it.
type keymap struct {
	groups []actionGroup
	byKey  map[string]*action
	byName map[string]*action // and by alias
}

// CheckKeys reports every mistake in a user's key bindings.
func CheckKeys(jobs ops.Definitions, bindings map[string][]string) error {
	_, err := newKeymap(jobs, bindings)
	return err
}

// keyName matches keys as Bubble Tea spells them.
var keyName = regexp.MustCompile(`^(?:(?:alt\+)?[^\s\p{C}]|ctrl\+(?:alt\+)?[a-z@\\\]^_]|` +
	`(?:ctrl\+)?(?:alt\+)?(?:shift\+)?(?:enter|tab|esc|space|backspace|delete|insert|up|down|left|right|home|end|pgup|pgdown|f[1-9]|f1[0-2]))$`)

func newKeymap(jobs ops.Definitions, bindings map[string][]string) (*keymap, error) {
	k := &keymap{groups: actionTable(jobs), byKey: map[string]*action{}, byName: map[string]*action{}}
	for _, action := range k.actions() {
		for _, name := range append([]string{action.name}, action.aliases...) {
			k.byName[name] = action
		}
	}
	var mistakes []error
	for _, name := range slices.Sorted(maps.Keys(bindings)) {
		action := k.byName[name]
		if action == nil {
			mistakes = append(mistakes, fmt.Errorf("there is no action %q.%s In the console, ctrl+a lists them", name, k.didYouMean(name)))
			continue
		}
		action.keys = bindings[name]
		for _, key := range action.keys {
			if !keyName.MatchString(key) {
				mistakes = append(mistakes, fmt.Errorf("%s: %q is not a key; write a character such as D, or a name such as ctrl+d, alt+x, f2, space or pgdown", name, key))
			}
			if key == interruptKey && action.name != "quit" {
				mistakes = append(mistakes, fmt.Errorf("%s: %s always quits; choose another key", name, key))
			}
		}
	}
	for _, action := range k.actions() {
		for _, key := range action.keys {
			if other := k.byKey[key]; other != nil && other != action && key != interruptKey {
				mistakes = append(mistakes, fmt.Errorf("%q is the key of both %s and %s; give one of them another key, or none with []", key, other.name, action.name))
			}
			k.byKey[key] = action
		}
	}
	return k, errors.Join(mistakes...)
}

func (k *keymap) actions() []*action {
	var all []*action
	for _, group := range k.groups {
		all = append(all, group.actions...)
	}
	return all
}

// didYouMean is a sentence about the action nearest to name, or "".
func (k *keymap) didYouMean(name string) string {
	if nearest := model.Nearest(name, slices.Sorted(maps.Keys(k.byName))); nearest != "" {
		return fmt.Sprintf(" Did you mean %q?", k.byName[nearest].name)
	}
	return ""
}

// key is what to press for an action: its first key, else its command.
func (k *keymap) key(name string) string {
	if bound := k.byName[name].keys; len(bound) > 0 {
		return bound[0]
	}
	return ":" + name
}

func (k *keymap) hint(name string) draw.Line {
	return draw.Hint(k.key(name), cmp.Or(k.byName[name].label, name))
}

// wordKeys edit text by the word.
var wordKeys = []string{"alt+b", "alt+f", "alt+d", "alt+backspace", "alt+left", "alt+right"}

// splitEscape separates esc from a key that came right after it, as over a slow
// link: the two arrive as the same bytes as alt and that key.
func (k *keymap) splitEscape(msg tea.Msg) []tea.Msg {
	press, _ := msg.(tea.KeyPressMsg)
	if !press.Mod.Contains(tea.ModAlt) || k.byKey[press.String()] != nil || slices.Contains(wordKeys, press.String()) {
		return []tea.Msg{msg}
	}
	press.Mod &^= tea.ModAlt
	if typed := cmp.Or(press.ShiftedCode, press.Code); press.Mod&^tea.ModShift == 0 && typed < unicode.MaxASCII && unicode.IsPrint(typed) {
		press.Text = string(typed)
	}
	return []tea.Msg{tea.KeyPressMsg{Code: tea.KeyEscape}, press}
}

// motion is where a key would move a page, for the dialogs that scroll as pages do.
func (k *keymap) motion(key string) draw.Motion {
	if action := k.byKey[key]; action != nil {
		return map[string]draw.Motion{
			"up": draw.LineUp, "down": draw.LineDown, "page-up": draw.PageUp, "page-down": draw.PageDown, "top": draw.ToTop, "bottom": draw.ToBottom,
		}[action.name]
	}
	return draw.Stay
}
