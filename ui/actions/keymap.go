package actions

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ui/draw"
	"github.com/fleettui/fleettui/ui/page"
)

// InterruptKey always quits, whatever is open and however keys are bound.
const InterruptKey = "ctrl+c"

// Keymap is the action table with the user's keys in it.
type Keymap struct {
	Groups []Group
	All    []*Action // those of the groups, in order
	byKey  map[string]*Action
	onRows map[string]*Action // by key, those with a KeyOn
	byName map[string]*Action // and by alias
}

// keyName matches keys as Bubble Tea spells them.
var keyName = regexp.MustCompile(`^(?:(?:alt\+)?[^\s\p{C}]|ctrl\+(?:alt\+)?[a-z@\\\]^_]|` +
	`(?:ctrl\+)?(?:alt\+)?(?:shift\+)?(?:enter|tab|esc|space|backspace|delete|insert|up|down|left|right|home|end|pgup|pgdown|f[1-9]|f1[0-2]))$`)

// firstKeys are the defaults of the first release. Any other default gives way to a user's binding, so that their config still loads.
var firstKeys = strings.Fields(`c u r R ctrl+d + = U F T x f tab p e C a s B b X 1 2 3 4 5 6 7 8 9 J enter d y space ctrl+space ctrl+@ * ctrl+\ i w
	/ ctrl+z N A S O I ctrl+w ctrl+s m z j down k up h left l right g home G end ctrl+f pgdown ctrl+b pgup esc q [ ] - : ? ctrl+a ctrl+r ctrl+c`)

// NewKeymap binds the keys, and reports every mistake in them.
func NewKeymap(groups []Group, bindings map[string][]string) (*Keymap, error) {
	k := &Keymap{Groups: groups, byKey: map[string]*Action{}, onRows: map[string]*Action{}, byName: map[string]*Action{}}
	for _, group := range groups {
		k.All = append(k.All, group.Actions...)
	}
	mistakes := k.name()
	rebound := map[*Action]bool{}
	for _, name := range slices.Sorted(maps.Keys(bindings)) {
		if action := k.byName[name]; action != nil {
			action.Keys, action.KeyOn, rebound[action] = bindings[name], nil, true
		} else {
			mistakes = append(mistakes, fmt.Errorf("there is no action %q.%s In the console, ctrl+a lists them", name, k.didYouMean(name)))
		}
	}
	taken := slices.Concat(slices.Collect(maps.Values(bindings))...)
	for _, action := range k.All {
		if !rebound[action] && action.user == nil {
			action.Keys = slices.DeleteFunc(slices.Clone(action.Keys), func(key string) bool {
				return slices.Contains(taken, key) && (action.KeyOn != nil || !slices.Contains(firstKeys, key))
			})
		}
		for _, key := range action.Keys {
			mistakes = append(mistakes, k.bind(key, action))
		}
	}
	return k, errors.Join(mistakes...)
}

// name indexes the actions by their names and aliases.
func (k *Keymap) name() (mistakes []error) {
	for _, action := range k.All {
		for _, name := range append([]string{action.Name}, action.Aliases...) {
			if other := k.byName[name]; other != nil && other.user != nil {
				mistakes = append(mistakes, fmt.Errorf("commands: the name %q is taken, by %s; choose another", name, cmp.Or(draw.When(action.user != nil, "another of them"), "the action "+action.Name)))
			}
			k.byName[name] = action
		}
	}
	return mistakes
}

func (k *Keymap) bind(key string, action *Action) error {
	other := k.byKey[key]
	switch {
	case !keyName.MatchString(key):
		return fmt.Errorf("%s: %q is not a key; write a character such as D, or a name such as ctrl+d, alt+x, f2, space or pgdown", action.Name, key)
	case key == InterruptKey && action.Name != "quit":
		return fmt.Errorf("%s: %s always quits; choose another key", action.Name, key)
	case other != nil && other.user != nil && other != action:
		return fmt.Errorf("commands: %q is the key of both %s and %s; give %[2]s another key, or free this one with keys: {%[3]s: []}", key, other.Name, action.Name)
	case action.KeyOn != nil:
		k.onRows[key] = action
	case other != nil && other != action:
		return fmt.Errorf("%q is the key of both %s and %s; give one of them another key, or none with []", key, other.Name, action.Name)
	default:
		k.byKey[key] = action
	}
	return nil
}

// didYouMean is a sentence about the action nearest to name, or "".
func (k *Keymap) didYouMean(name string) string {
	if nearest := model.Nearest(name, slices.Sorted(maps.Keys(k.byName))); nearest != "" {
		return fmt.Sprintf(" Did you mean %q?", k.byName[nearest].Name)
	}
	return ""
}

// Key is what to press for an action: its first key, else its command.
func (k *Keymap) Key(name string) string {
	if bound := k.byName[name].Keys; len(bound) > 0 {
		return bound[0]
	}
	return ":" + name
}

// Hint is an action's key with its label.
func (k *Keymap) Hint(name string) draw.Line {
	return draw.Hint(k.Key(name), cmp.Or(k.byName[name].Label, name))
}

// wordKeys edit text by the word.
var wordKeys = []string{"alt+b", "alt+f", "alt+d", "alt+backspace", "alt+left", "alt+right"}

// SplitEscape separates esc from a key that came right after it, as over a slow
// link: the two arrive as the same bytes as alt and that key.
func (k *Keymap) SplitEscape(msg tea.Msg) []tea.Msg {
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

// Motion is where a key would move a page, for the dialogs that scroll as pages do.
func (k *Keymap) Motion(key string) draw.Motion {
	if action := k.byKey[key]; action != nil {
		return map[string]draw.Motion{
			"up": draw.LineUp, "down": draw.LineDown, "page-up": draw.PageUp, "page-down": draw.PageDown, "top": draw.ToTop, "bottom": draw.ToBottom,
		}[action.Name]
	}
	return draw.Stay
}

// Named is the action with that name or alias, or nil.
func (k *Keymap) Named(name string) *Action { return k.byName[name] }

// Bound is the action of a key on a page, or nil.
func (k *Keymap) Bound(key string, on page.Page) *Action {
	if action := k.onRows[key]; action != nil {
		if row, ok := on.Current(); ok && action.KeyOn(row) {
			return action
		}
	}
	return k.byKey[key]
}
