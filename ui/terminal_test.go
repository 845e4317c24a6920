package ui

import (
	"bytes"
	"context"
	"errors"
	"image/color"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
)

// appendToText appends to every plain string that can be reached from value, map keys too.
func appendToText(value reflect.Value, suffix string, seen map[uintptr]bool) {
	switch value.Kind() {
	case reflect.String:
		if text := value.String(); value.CanSet() && text != "" && (value.Type().PkgPath() == "" || strings.Contains(text, "-") || strings.Contains(text, "/")) {
			value.SetString(text + suffix)
		}
	case reflect.Pointer:
		if !value.IsNil() && !seen[value.Pointer()] {
			seen[value.Pointer()] = true
			appendToText(value.Elem(), suffix, seen)
		}
	case reflect.Struct:
		for field, part := range value.Fields() {
			if field.IsExported() {
				appendToText(part, suffix, seen)
			}
		}
	case reflect.Slice:
		for _, item := range value.Seq2() {
			appendToText(item, suffix, seen)
		}
	case reflect.Map:
		if !value.IsNil() && value.Type().Elem().Kind() == reflect.String {
			value.SetMapIndex(reflect.ValueOf("key"+suffix), reflect.ValueOf("value"+suffix))
		}
	}
}

// tourWith takes the tour with a suffix on every name, tag, label and error.
func tourWith(t *testing.T, suffix string, adjust func(*setup), check func(*console)) {
	for _, stop := range tour {
		t.Run(stop.name, func(t *testing.T) {
			story(t, func(s *setup) {
				if stop.prepare != nil {
					stop.prepare(s)
				}
				s.fleet.Sources[0].State, s.fleet.Sources[0].Error = model.SourceFailed, "refused"
				s.jobs.Unreadable = append(s.jobs.Unreadable, errors.New("corrupt"+suffix))
				s.Columns = []string{"label:key" + suffix, "tag:key" + suffix}
				s.Inspect = func(ctx context.Context, cluster model.ClusterRef, node string) (*drain.Inspection, error) {
					seen, _ := testInspection(ctx, cluster, node)
					appendToText(reflect.ValueOf(seen), suffix, map[uintptr]bool{})
					seen.EventsErr = errors.New("forbidden" + suffix)
					return seen, nil
				}
				appendToText(reflect.ValueOf(s.fleet), suffix, map[uintptr]bool{})
				appendToText(reflect.ValueOf(&s.jobs), suffix, map[uintptr]bool{})
				adjust(s)
			}, func(c *console) {
				c.press(stop.keys...)
				for _, size := range [][2]int{{80, 24}, {81, 25}, {133, 31}, {250, 120}} {
					c.resize(size[0], size[1])
					c.fits()
					check(c)
				}
			})
		})
	}
}

// hostile would set the title, write the clipboard, clear the screen, blink, ring and reverse the text.
const hostile = "\x1b]0;owned\a\x1b]52;c;b3duZWQ=\x1b\\\x1b[2J\x1b[5m\x9b2J\u009b2J\a\r\n\b\u202e\x1bP"

// ourStyles are the only sequences that a frame may hold. Each starts with a reset.
var ourStyles = regexp.MustCompile("\x1b\\[(0(;[0-9;]+)?)?m")

func (c *console) holdsNoForeignSequence() {
	c.Helper()
	foreign := func(r rune) bool { return r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) }
	if text := ourStyles.ReplaceAllString(c.app.View().Content, "") + c.clipboard; strings.ContainsFunc(text, foreign) {
		c.Fatalf("a control character reached the terminal: %q", text)
	}
}

func TestEscapeSequencesCannotReachTheTerminal(t *testing.T) {
	tourWith(t, hostile, func(*setup) {}, (*console).holdsNoForeignSequence)
	story(t, oneCluster, func(c *console) {
		c.engine.shape = func(context.Context, *ops.Plan) error { return errors.New("Azure said " + hostile) }
		for _, key := range []string{"/", ":", "U"} {
			c.press(key)
			c.send(tea.PasteMsg{Content: "pasted" + hostile})
			c.sees("pasted")
			c.holdsNoForeignSequence()
			c.press("enter")
			c.holdsNoForeignSequence()
			c.press("esc")
		}
		c.press("c")
		c.sees("Azure said")
		c.holdsNoForeignSequence()
		c.press("esc")
		c.send(tea.PasteMsg{Content: "c\ny"}) // a paste is never a key
		c.misses("Cordon")
	})
	story(t, func(s *setup) { oneCluster(s); s.fleet.Clusters[0].Machines[0].ID += hostile }, func(c *console) {
		for _, key := range []string{"i", "w"} {
			c.press(key)
			c.holdsNoForeignSequence()
		}
	})
}

func TestWideAndLongTextKeepsTheLayout(t *testing.T) {
	tourWith(t, "-東京クラスタ🚀é"+strings.Repeat("-very-long", 25), func(*setup) {}, func(*console) {})
}

func TestAnASCIITerminalGetsNothingElse(t *testing.T) {
	tourWith(t, "東京", func(s *setup) { s.ASCII = true }, func(c *console) {
		if strings.ContainsFunc(c.screen(), func(r rune) bool { return r > unicode.MaxASCII }) {
			c.Fatalf("not ASCII:\n%s", c.screen())
		}
	})
	for settings, want := range map[string]bool{"": false, "LANG=en_GB.UTF-8": false, "LANG=C": true, "LANG=C.utf8 LC_ALL=POSIX": true, "TERM=vt100": true} {
		getenv := func(name string) string {
			_, rest, _ := strings.Cut(" "+settings, " "+name+"=")
			value, _, _ := strings.Cut(rest, " ")
			return value
		}
		if got := asciiOnly(getenv); got != want {
			t.Errorf("%q: ASCII only = %t, want %t", settings, got, want)
		}
	}
}

func TestColoursFollowTheTerminal(t *testing.T) {
	story(t, oneCluster, func(c *console) {
		text, frames := c.screen(), map[string]bool{c.app.View().Content: true}
		for _, step := range []struct {
			msg   tea.Msg
			never string
		}{
			{tea.BackgroundColorMsg{Color: color.White}, `38;5;`},
			{tea.ColorProfileMsg{Profile: colorprofile.ANSI}, `;[34]8;`},
			{tea.ColorProfileMsg{Profile: colorprofile.ASCII}, `;\d\d`},
		} {
			c.send(step.msg)
			frame := c.app.View().Content
			if frames[frame] || c.screen() != text || regexp.MustCompile(step.never).MatchString(frame) {
				c.Errorf("after %v the frame is unchanged, reads differently, or has %s:\n%q", step.msg, step.never, frame)
			}
			frames[frame] = true
		}
	})
}

func TestAPanicInACommandRestoresTheTerminal(t *testing.T) {
	store := newFakeStore(testFleet())
	screen := &watchedOutput{text: ansi.SetModeAltScreenSaveCursor, seen: make(chan struct{})}
	options := Options{Store: store, Engine: &fakeEngine{}, Watch: func([]string) {
		<-screen.seen
		panic("boom")
	}}
	exit, err := Run(t.Context(), options, tea.WithInput(strings.NewReader("")), tea.WithOutput(screen), tea.WithWindowSize(80, 24))
	if !errors.Is(err, tea.ErrProgramPanic) || !strings.Contains(err.Error(), "boom") || exit != ExitDetach {
		t.Errorf("got %v, %v; want the panic, and the jobs handed on", exit, err)
	}
	if out := screen.String(); strings.LastIndex(out, ansi.ResetModeAltScreenSaveCursor) < strings.LastIndex(out, ansi.SetModeAltScreenSaveCursor) {
		t.Errorf("the terminal was left on the alternate screen: %q", out)
	}
}

// watchedOutput closes seen once text has been written.
type watchedOutput struct {
	written bytes.Buffer
	text    string
	seen    chan struct{}
}

func (w *watchedOutput) Write(data []byte) (int, error) {
	if w.text != "" && bytes.Contains(data, []byte(w.text)) {
		w.text = ""
		close(w.seen)
	}
	return w.written.Write(data)
}

func (w *watchedOutput) String() string { return w.written.String() }
