package maintenance_test

import (
	"testing"
	"time"

	"github.com/fleettui/fleettui/model/maintenance"
)

func TestWindowsOpenOnSchedule(t *testing.T) {
	at := func(text string) time.Time {
		parsed, err := time.Parse("2006-01-02 15:04 -07:00", text)
		if err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	utc := func(text string) time.Time { return at(text + " +00:00") }
	const h = time.Hour
	nightly := maintenance.Schedule{Every: maintenance.Daily, StartTime: 22 * h, Duration: 4 * h}
	blocked := nightly
	blocked.Blocked = []maintenance.Span{
		{Start: utc("2026-03-11 00:00"), End: utc("2026-03-13 00:00")},
		{Start: utc("2026-03-10 00:00"), End: utc("2026-03-11 00:00")},
	}
	// 2 March 2026 is a Monday.
	fridays := maintenance.Schedule{
		Every: maintenance.Weekly, Interval: 3, Weekday: time.Friday, Duration: 8 * h,
		Offset: 5*h + 30*time.Minute, StartDate: at("2026-03-02 00:00 +05:30"),
	}
	lastTuesday := maintenance.Schedule{Every: maintenance.RelativeMonthly, Weekday: time.Tuesday, Week: -1, StartTime: 9 * h, Duration: 12 * h, Offset: -8 * h}
	hours := maintenance.Schedule{Hours: []maintenance.WeekHour{{Day: time.Tuesday, Hour: 1}, {Day: time.Tuesday, Hour: 2}, {Day: time.Wednesday, Hour: 6}}}
	hoursBlocked := hours
	hoursBlocked.Blocked = []maintenance.Span{{Start: utc("2026-03-01 00:00"), End: utc("2026-03-03 02:30")}}

	for _, c := range []struct {
		name     string
		schedule maintenance.Schedule
		now      string
		next     string // "" for never
	}{
		{"daily, before", nightly, "2026-03-02 12:00", "2026-03-02 22:00"},
		{"daily, at the start", nightly, "2026-03-02 22:00", "2026-03-02 22:00"},
		{"daily, past midnight", nightly, "2026-03-03 01:59", "2026-03-03 01:59"},
		{"daily, at the end", nightly, "2026-03-03 02:00", "2026-03-03 22:00"},
		{"every third day", maintenance.Schedule{Every: maintenance.Daily, Interval: 3, Duration: 4 * h, StartDate: utc("2026-03-01 00:00")}, "2026-03-02 01:00", "2026-03-04 00:00"},
		{"a blocked date cuts a window short", blocked, "2026-03-10 00:30", "2026-03-13 00:00"},
		{"up to a blocked date", blocked, "2026-03-09 23:59", "2026-03-09 23:59"},
		{"weekly, before its start date", fridays, "2025-01-03 01:00", "2026-03-05 18:30"},
		{"weekly, skips two weeks", fridays, "2026-03-06 02:30", "2026-03-26 18:30"},
		{"monthly", maintenance.Schedule{Every: maintenance.AbsoluteMonthly, Interval: 2, DayOfMonth: 15, Duration: 4 * h, StartDate: utc("2026-01-20 00:00")}, "2026-01-01 00:00", "2026-03-15 00:00"},
		{"day 31 skips short months", maintenance.Schedule{Every: maintenance.AbsoluteMonthly, DayOfMonth: 31, Duration: 4 * h}, "2026-04-01 00:00", "2026-05-31 00:00"},
		{"last Tuesday is the fifth", lastTuesday, "2026-03-02 00:00", "2026-03-31 17:00"},
		{"last Tuesday, into the next UTC month", lastTuesday, "2026-04-01 04:00", "2026-04-01 04:00"},
		{"second Sunday", maintenance.Schedule{Every: maintenance.RelativeMonthly, Weekday: time.Sunday, Week: 2, Duration: 4 * h}, "2026-03-01 01:00", "2026-03-08 00:00"},
		{"hours, within", hours, "2026-03-03 02:59", "2026-03-03 02:59"},
		{"hours, between", hours, "2026-03-03 03:00", "2026-03-04 06:00"},
		{"hours, next week", hours, "2026-03-04 07:00", "2026-03-10 01:00"},
		{"hours, blocked in part", hoursBlocked, "2026-03-02 00:00", "2026-03-03 02:30"},
		{"only blocked times", maintenance.Schedule{Blocked: hoursBlocked.Blocked}, "2026-03-02 00:00", "2026-03-03 02:30"},
		{"no schedule", maintenance.Schedule{}, "2026-03-02 00:00", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			windows := maintenance.Windows{c.schedule}
			next, opens := windows.Next(utc(c.now))
			if opens != (c.next != "") || opens && !next.Equal(utc(c.next)) {
				t.Errorf("next opening is %v (%v), want %q", next.UTC(), opens, c.next)
			}
			if open := windows.Open(utc(c.now)); open != (c.next == c.now) {
				t.Errorf("open is %v", open)
			}
		})
	}

	if next, _ := (maintenance.Windows{lastTuesday, nightly}).Next(utc("2026-03-02 12:00")); !next.Equal(utc("2026-03-02 22:00")) {
		t.Errorf("of two schedules, the next opening is %v", next)
	}
}

func TestEachChangeTakesItsOwnAKSWindow(t *testing.T) {
	all := []maintenance.Schedule{{Name: maintenance.WindowDefault}, {Name: maintenance.WindowNodeOS}}
	if got := maintenance.AKSWindows(all, false)[0].Name; got != maintenance.WindowNodeOS {
		t.Errorf("an image change takes %s", got)
	}
	if got := maintenance.AKSWindows(all, true)[0].Name; got != maintenance.WindowDefault {
		t.Errorf("a version change with no window of its own takes %s", got)
	}
	if got := maintenance.AKSWindows(all[1:], true); got != nil {
		t.Errorf("a version change takes %v", got)
	}
}
