package ui

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/fleettui/fleettui/model/modeltest"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ui/page"
)

// probe is keys whose answer is being timed.
type probe struct {
	number int
	keys   []string
}

// stopwatch runs the real program. Once a probe's keys have had their whole
// effect, its number becomes the window title, which goes out with that frame.
type stopwatch struct {
	*app
	asked, answered int
	frames          chan int
	rows            atomic.Int64 // of the open list
}

func (s *stopwatch) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var commands []tea.Cmd
	messages := []tea.Msg{msg}
	if p, ok := msg.(probe); ok {
		s.asked, messages = p.number, nil
		for _, word := range p.keys {
			if text, pasted := strings.CutPrefix(word, "paste:"); pasted {
				messages = append(messages, tea.PasteMsg{Content: text})
			} else {
				messages = append(messages, keyPresses(word)[0])
			}
		}
	}
	for _, msg := range messages {
		_, command := s.app.Update(msg)
		commands = append(commands, command)
	}
	if s.fleet.MachineCount > 0 && !s.loader.awaited && len(s.queued) == 0 {
		if s.answered = s.asked; page.AsList(s.Page()) != nil {
			s.rows.Store(int64(page.AsList(s.Page()).Len()))
		}
	}
	return s, tea.Batch(commands...)
}

func (s *stopwatch) View() tea.View {
	view := s.app.View()
	view.WindowTitle = fmt.Sprintf("probe=%d=", s.answered)
	return view
}

func (s *stopwatch) Write(output []byte) (int, error) {
	if _, rest, found := bytes.Cut(output, []byte("probe=")); found {
		digits, _, _ := bytes.Cut(rest, []byte("="))
		number, _ := strconv.Atoi(string(digits))
		s.frames <- number
	}
	return len(output), nil
}

// liveConsole opens the machines of 100 clusters at 200x50, with a change in
// the fleet at every interval. The function that it returns times keys to their frame.
func liveConsole(b *testing.B, machines int, interval time.Duration) func(keys ...string) time.Duration {
	before := debug.SetGCPercent(GCPercent)
	b.Cleanup(func() { debug.SetGCPercent(before) })
	fleet := modeltest.Large(time.Now(), 100, machines)
	store := fleet.Store()
	ctx, stop := context.WithCancel(b.Context())
	a, err := newApp(ctx, Options{Store: store, Engine: &fakeEngine{}, Watch: func([]string) {}})
	if err != nil {
		b.Fatal(err)
	}
	watch := &stopwatch{app: a, frames: make(chan int, 16)}
	program := tea.NewProgram(watch, tea.WithContext(ctx), tea.WithInput(nil), tea.WithOutput(watch), tea.WithoutSignalHandler(),
		tea.WithWindowSize(200, 50), tea.WithColorProfile(colorprofile.TrueColor), tea.WithFPS(framesPerSecond))
	var running sync.WaitGroup
	running.Go(func() { _, _ = program.Run() }) // it ends with ctx
	running.Go(func() {
		for began, made := time.Now(), 0; ops.Sleep(ctx, max(interval, 10*time.Millisecond)) == nil; {
			due := int(time.Since(began) / interval)
			fleet.Churn(store, due-made)
			made = due
		}
	})
	b.Cleanup(func() {
		stop()
		running.Wait()
	})
	number := 0
	timed := func(keys ...string) time.Duration {
		number++
		began := time.Now()
		program.Send(probe{number, keys})
		for answered := range watch.frames {
			if answered == number {
				break
			}
		}
		return time.Since(began)
	}
	timed()
	if timed("4"); watch.rows.Load() < int64(machines*99/100) {
		b.Fatalf("the view has %d rows, want the %d machines", watch.rows.Load(), machines)
	}
	return timed
}

func percentile(times []time.Duration, share float64) time.Duration {
	slices.Sort(times)
	return times[int(share*float64(len(times)-1))]
}

func report(b *testing.B, name string, took, target time.Duration) {
	b.ReportMetric(float64(took.Microseconds())/1000, name+"-ms")
	if target > 0 && took > target {
		b.Errorf("%s is %v; the target is %v", name, took, target)
	} else if b.Failed() {
		b.Logf("%s is %v", name, took) // a failed benchmark prints no metrics
	}
}

func bySize(b *testing.B, measure func(b *testing.B, timed func(...string) time.Duration)) {
	for _, machines := range []int{5_000, 50_000} {
		b.Run(strconv.Itoa(machines), func(b *testing.B) {
			timed := liveConsole(b, machines, time.Millisecond)
			for b.Loop() {
				measure(b, timed)
			}
			runtime.GC()
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.HeapAlloc>>20), "heap-MB")
		})
	}
}

// keyRepeat is a held key's pace. It is no multiple of the frame time, so keys land at every phase of it.
const keyRepeat = 23 * time.Millisecond

func BenchmarkTargetCursorKey(b *testing.B) {
	bySize(b, func(b *testing.B, timed func(...string) time.Duration) {
		timed("A") // a sorted view is the dearer one to keep up to date
		times := make([]time.Duration, 500)
		for i := range times {
			time.Sleep(keyRepeat)
			times[i] = timed("j")
		}
		report(b, "p50", percentile(times, 0.5), 0)
		report(b, "p99", percentile(times, 0.99), 16*time.Millisecond)
	})
}

func BenchmarkTargetFilterAndSort(b *testing.B) {
	bySize(b, func(b *testing.B, timed func(...string) time.Duration) {
		median := func(name string, once func() time.Duration) {
			times := make([]time.Duration, 11)
			for i := range times {
				time.Sleep(3 * keyRepeat)
				times[i] = once()
			}
			report(b, name, percentile(times, 0.5), 50*time.Millisecond)
		}
		for name, filter := range map[string]string{"text": "web", "regexp": "^apps-.*[02]$", "fuzzy": "-f apk2", "label": "-l team=data", "fields": "phase=Running zone=2"} {
			median(name, func() time.Duration {
				timed("/")
				defer timed("esc")
				return timed("paste:" + filter)
			})
		}
		for name, key := range map[string]string{"by-name": "N", "by-age": "A", "by-phase": "S"} {
			median(name, func() time.Duration { return timed(key) })
		}
		for name, field := range map[string]string{"by-id": "id", "by-label": "label:team"} {
			median(name, func() time.Duration {
				timed(":", "paste:sort "+field)
				return timed("enter")
			})
		}
	})
}
