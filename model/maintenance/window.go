// Package maintenance says when a maintenance window is open, by the schedules of AKS or of the config.
package maintenance

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"
)

// The maintenance configurations that AKS knows by name.
const (
	WindowDefault    = "default"
	WindowKubernetes = "aksManagedAutoUpgradeSchedule"
	WindowNodeOS     = "aksManagedNodeOSUpgradeSchedule"
)

const (
	oneDay = 24 * time.Hour
	// windowHorizon is how many days ahead an opening is looked for: enough for a 29 February.
	windowHorizon = 9 * 366
)

// Windows is open whenever one of its schedules is. With none it is never open.
type Windows []Schedule

// AKSWindows picks the configuration that governs a change of Kubernetes
// version, or of node image alone: its own if the cluster has it, else the default.
func AKSWindows(all []Schedule, newVersion bool) Windows {
	own := WindowNodeOS
	if newVersion {
		own = WindowKubernetes
	}
	for _, name := range []string{own, WindowDefault} {
		if at := slices.IndexFunc(all, func(m Schedule) bool { return strings.EqualFold(m.Name, name) }); at >= 0 {
			return Windows{all[at]}
		}
	}
	return nil
}

// Open reports whether work may start at that time.
func (w Windows) Open(now time.Time) bool {
	next, opens := w.Next(now)
	return opens && !next.After(now)
}

// Next is the first time, from now on, at which work may start.
func (w Windows) Next(now time.Time) (next time.Time, opens bool) {
	for _, schedule := range w {
		if at, ok := schedule.next(now); ok && (!opens || at.Before(next)) {
			next, opens = at, true
		}
	}
	return next, opens
}

func (m Schedule) next(now time.Time) (time.Time, bool) {
	if m.Every == "" && len(m.Hours) == 0 {
		// The older form may list only what is blocked.
		return m.unblocked(now), len(m.Blocked) > 0
	}
	for span := range m.openings(now) {
		start := span.Start
		if start.Before(now) {
			start = now
		}
		start = m.unblocked(start)
		if start.Before(span.End) {
			return start, true
		}
	}
	return time.Time{}, false
}

// unblocked is the first time from at on that no blocked span covers.
func (m Schedule) unblocked(at time.Time) time.Time {
	for {
		i := slices.IndexFunc(m.Blocked, func(s Span) bool { return !at.Before(s.Start) && at.Before(s.End) })
		if i < 0 {
			return at
		}
		at = m.Blocked[i].End
	}
}

// openings yields the scheduled spans in order, starting early enough to include one that is under way.
func (m Schedule) openings(now time.Time) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		if m.Every == "" {
			m.hourlyOpenings(now, yield)
			return
		}
		first := time.Unix(0, 0).UTC()
		if !m.StartDate.IsZero() {
			first = m.date(m.StartDate)
		}
		date := m.date(now.Add(-m.StartTime - m.Duration))
		if date.Before(first) {
			date = first
		}
		for range windowHorizon {
			start := date.Add(m.StartTime - m.Offset)
			if m.fallsOn(date, first) && !yield(Span{start, start.Add(m.Duration)}) {
				return
			}
			date = date.Add(oneDay)
		}
	}
}

func (m Schedule) hourlyOpenings(now time.Time, yield func(Span) bool) {
	hour := now.UTC().Truncate(time.Hour)
	for range windowHorizon * 24 {
		if slices.Contains(m.Hours, WeekHour{hour.Weekday(), hour.Hour()}) && !yield(Span{hour, hour.Add(time.Hour)}) {
			return
		}
		hour = hour.Add(time.Hour)
	}
}

// date is the calendar day at the schedule's offset, as midnight UTC.
func (m Schedule) date(at time.Time) time.Time { return at.UTC().Add(m.Offset).Truncate(oneDay) }

// fallsOn counts intervals from the first date. A month that lacks the chosen
// day has no opening: AKS does not say what it does then, and closed is the safe guess.
func (m Schedule) fallsOn(date, first time.Time) bool {
	interval := cmp.Or(m.Interval, 1)
	days := int((date.Unix() - first.Unix()) / int64(oneDay/time.Second))
	months := (date.Year()-first.Year())*12 + int(date.Month()-first.Month())
	switch m.Every {
	case Daily:
		return days%interval == 0
	case Weekly:
		return date.Weekday() == m.Weekday && days/7%interval == 0
	case AbsoluteMonthly:
		return date.Day() == m.DayOfMonth && months%interval == 0
	case RelativeMonthly:
		last := date.AddDate(0, 0, 7).Month() != date.Month()
		inWeek := m.Week == (date.Day()+6)/7 || m.Week == -1 && last
		return date.Weekday() == m.Weekday && inWeek && months%interval == 0
	}
	return false
}

// Schedule is one maintenance configuration of a cluster, or a window from config.
type Schedule struct {
	Name string `json:"name"`

	Every      Recurrence    `json:"every,omitempty"`
	Interval   int           `json:"interval,omitempty"` // in days, weeks or months
	Weekday    time.Weekday  `json:"weekday,omitempty"`
	DayOfMonth int           `json:"dayOfMonth,omitempty"`
	Week       int           `json:"week,omitempty"`      // 1 to 4, or -1 for the last
	StartDate  time.Time     `json:"startDate,omitzero"`  // midnight at Offset
	StartTime  time.Duration `json:"startTime,omitempty"` // after midnight at Offset
	Duration   time.Duration `json:"duration,omitempty"`
	Offset     time.Duration `json:"offset,omitempty"` // from UTC

	Hours   []WeekHour `json:"hours,omitempty"`   // the older form, in UTC
	Blocked []Span     `json:"blocked,omitempty"` // a blocked end day is included in its span
}

// Recurrence is the type of a maintenance schedule.
type Recurrence string

// The schedule types.
const (
	Daily           Recurrence = "daily"
	Weekly          Recurrence = "weekly"
	AbsoluteMonthly Recurrence = "absoluteMonthly"
	RelativeMonthly Recurrence = "relativeMonthly"
)

// WeekHour is one hour of the week.
type WeekHour struct {
	Day  time.Weekday `json:"day"`
	Hour int          `json:"hour"`
}

// Span is the time from Start up to, and without, End.
type Span struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}
