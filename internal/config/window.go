package config

import (
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/yamlfile"
	"github.com/fleettui/fleettui/model/maintenance"
)

// Window is a recurring maintenance window.
type Window struct {
	// How often it opens. A weekly window takes a day. A monthly one takes a dayOfMonth, or a week and a day.
	Every string `yaml:"every" jsonschema:"required,enum=day,enum=week,enum=month"`
	// Open only every this many days, weeks or months, counted from the from date.
	Interval int `yaml:"interval" jsonschema:"minimum=1,maximum=52"`
	// The day of the week, for a weekly window, or with week for a monthly one.
	Day string `yaml:"day" jsonschema:"enum=monday,enum=tuesday,enum=wednesday,enum=thursday,enum=friday,enum=saturday,enum=sunday"`
	// Which such day of the month.
	Week string `yaml:"week" jsonschema:"enum=first,enum=second,enum=third,enum=fourth,enum=last"`
	// The date in the month, in place of day and week.
	DayOfMonth int `yaml:"dayOfMonth" jsonschema:"minimum=1,maximum=31"`
	// When it opens, as 22:00.
	Start string `yaml:"start" jsonschema:"required"`
	// How long it stays open, up to 24h.
	Duration time.Duration `yaml:"duration" jsonschema:"required"`
	// The offset of its times and dates from UTC, as +01:00. There is no daylight saving. The default is UTC.
	UTCOffset string `yaml:"utcOffset"`
	// The first date on which it may open, as 2026-01-31.
	From string `yaml:"from"`
	// Dates on which it stays shut.
	Except []Dates `yaml:"except"`
}

// Dates is a run of days.
type Dates struct {
	// The first day, as 2026-12-24.
	From string `yaml:"from" jsonschema:"required"`
	// The last day, which is included. The default is the first.
	To string `yaml:"to"`
}

var (
	weekdays = []string{"sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"}
	weeks    = map[string]int{"first": 1, "second": 2, "third": 3, "fourth": 4, "last": -1}
)

func (c checker) window(at string, w Window) maintenance.Schedule {
	m := maintenance.Schedule{
		Name:       "config",
		Interval:   max(c.within(at+".interval", w.Interval, 1, 52), 1),
		Weekday:    time.Weekday(max(slices.Index(weekdays, c.choice(at+".day", w.Day, weekdays...)), 0)),
		Week:       weeks[c.choice(at+".week", w.Week, "first", "second", "third", "fourth", "last")],
		DayOfMonth: c.within(at+".dayOfMonth", w.DayOfMonth, 1, 31),
		Duration:   w.Duration,
		Every:      c.recurrence(at, w),
	}
	c.need(at+".start", w.Start != "", "the time at which the window opens, as 22:00")
	start := c.moment(at+".start", w.Start, "15:04", time.UTC, "a time of day, such as 22:00")
	m.StartTime = time.Duration(start.Hour())*time.Hour + time.Duration(start.Minute())*time.Minute
	if w.Duration < time.Minute || w.Duration > 24*time.Hour {
		c.Refuse(at+".duration", "give the length of the window, from 1m to 24h")
	}

	_, seconds := c.moment(at+".utcOffset", w.UTCOffset, "Z07:00", time.UTC, "an offset, such as +01:00 or -05:00").Zone()
	m.Offset = time.Duration(seconds) * time.Second
	date := func(path, value string) time.Time {
		return c.moment(path, value, time.DateOnly, time.FixedZone("", seconds), "a date as year-month-day, such as 2026-01-31")
	}
	m.StartDate = date(at+".from", w.From)
	c.need(at+".from", m.Interval == 1 || w.From != "", "the date from which the interval counts")
	for i, dates := range w.Except {
		at := item(at+".except", i)
		c.need(at+".from", dates.From != "", "the first day")
		first := date(at+".from", dates.From)
		last := first
		if dates.To != "" {
			last = date(at+".to", dates.To)
		}
		if !last.IsZero() && last.Before(first) {
			c.Refuse(at+".to", "%s is before %s; swap them", dates.To, dates.From)
		}
		m.Blocked = append(m.Blocked, maintenance.Span{Start: first, End: last.AddDate(0, 0, 1)})
	}
	return m
}

func (c checker) recurrence(at string, w Window) maintenance.Recurrence {
	c.need(at+".every", w.Every != "", "day, week or month")
	day, week, date := w.Day != "", w.Week != "", w.DayOfMonth != 0
	switch every := c.choice(at+".every", w.Every, "day", "week", "month"); {
	case every == "day" && !day && !week && !date:
		return maintenance.Daily
	case every == "week" && day && !week && !date:
		return maintenance.Weekly
	case every == "month" && day && week && !date:
		return maintenance.RelativeMonthly
	case every == "month" && !day && !week && date:
		return maintenance.AbsoluteMonthly
	case every != "":
		c.Refuse(at, "every: %s takes %s", every, map[string]string{
			"day":   "no day, week or dayOfMonth",
			"week":  "a day, and no week or dayOfMonth",
			"month": "either a dayOfMonth, or a week and a day",
		}[every])
	}
	return ""
}

// moment parses a time or a date. Empty is the zero time.
func (c checker) moment(path, value, layout string, zone *time.Location, wanted string) time.Time {
	moment, err := time.ParseInLocation(layout, strings.TrimSpace(value), zone)
	if err != nil && value != "" {
		c.Refuse(path, "%s is not %s", yamlfile.Quote(value), wanted)
	}
	return moment
}
