package arm

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// countdown spares the first few subjects, then strikes a number of them, or all if that is zero.
type countdown struct{ skip, times, struck int }

func (c *countdown) strikes() bool {
	if c.skip > 0 {
		c.skip--
		return false
	}
	c.struck++
	return c.times == 0 || c.struck <= c.times
}

type fault struct {
	scenario.Fault
	countdown
	path, query *regexp.Regexp
}

type mishap struct {
	scenario.Mishap
	countdown
}

// AddFault starts spoiling requests. Of the faults that match a request, the oldest live one applies.
func (c *Cloud) AddFault(f scenario.Fault) error {
	if err := f.Validate(); err != nil {
		return err
	}
	c.update(func() { c.faults = append(c.faults, newFault(f)) })
	return nil
}

// ClearFaults ends all faults.
func (c *Cloud) ClearFaults() { c.update(func() { c.faults = nil }) }

// AddMishap starts troubling machines.
func (c *Cloud) AddMishap(m scenario.Mishap) error {
	if err := m.Validate(); err != nil {
		return err
	}
	c.update(func() { c.mishaps = append(c.mishaps, newMishap(m)) })
	return nil
}

// ClearMishaps ends all mishaps, and lets hung deletes finish.
func (c *Cloud) ClearMishaps() {
	c.update(func() {
		for _, finish := range c.hung {
			finish()
		}
		c.mishaps, c.hung = nil, nil
	})
}

func newFault(f scenario.Fault) *fault {
	return &fault{
		Fault:     f,
		countdown: countdown{skip: f.Skip, times: f.Times},
		path:      regexp.MustCompile("(?i)" + f.Path),
		query:     regexp.MustCompile("(?i)" + f.Query),
	}
}

func newMishap(m scenario.Mishap) *mishap {
	return &mishap{Mishap: m, countdown: countdown{skip: m.Skip, times: m.Times}}
}

// strike returns the fault that applies to a request, if any.
func (c *Cloud) strike(r *call) *fault {
	for _, f := range c.faults {
		matches := (f.Method == "" || strings.EqualFold(f.Method, r.Method)) && f.path.MatchString(r.URL.Path) && f.query.MatchString(r.kql)
		if matches && (f.Chance == 0 || c.random.Float64() < f.Chance) && f.strikes() {
			return f
		}
	}
	return nil
}

func (f *fault) failure() *failure {
	text := http.StatusText(f.Status)
	return &failure{
		status:     f.Status,
		Code:       cmp.Or(f.Code, strings.ReplaceAll(text, " ", "")),
		Message:    cmp.Or(f.Message, text+"."),
		retryAfter: f.RetryAfter,
	}
}

// befall returns the mishap, of one of these kinds, that the pool's next machine meets. It may be the zero one.
func (c *Cloud) befall(p *pool, kinds ...scenario.MishapKind) scenario.Mishap {
	for _, m := range c.mishaps {
		if slices.Contains(kinds, m.Kind) && p.named(m.Pool) && m.strikes() {
			return m.Mishap
		}
	}
	return scenario.Mishap{}
}
