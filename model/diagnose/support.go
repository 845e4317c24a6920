package diagnose

import (
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

// CalendarDate is when the built-in support calendar was copied from AKS's documentation.
const CalendarDate = "2026-12"

// supportRow has the last day on which AKS supports a minor version, under each plan.
type supportRow struct {
	minor               string
	community, longTerm time.Time
}

func lastDay(year int, month time.Month) time.Time {
	return time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC)
}

// calendar is from learn.microsoft.com/azure/aks/supported-kubernetes-versions, oldest first.
var calendar = []supportRow{
	{"1.32", lastDay(2026, time.March), lastDay(2027, time.March)},
	{"1.33", lastDay(2026, time.July), lastDay(2027, time.July)},
	{"1.34", lastDay(2026, time.November), lastDay(2027, time.November)},
	{"1.35", lastDay(2027, time.March), lastDay(2028, time.March)},
	{"1.36", lastDay(2027, time.June), lastDay(2028, time.June)},
	{"1.37", lastDay(2027, time.October), lastDay(2028, time.October)},
}

func (r supportRow) end(longTerm bool) time.Time {
	if longTerm {
		return r.longTerm
	}
	return r.community
}

const (
	day = 24 * time.Hour
	// nearEnd leaves time to plan an upgrade across a fleet.
	nearEnd = 60 * day
)

// Support is how a control plane's version stands with AKS.
type Support string

// The states of support.
const (
	SupportUnknown Support = ""
	Supported      Support = "supported"
	SupportEnding  Support = "ending"
	// SupportOverdue is past its date by the built-in calendar, while Azure still lists it as supported.
	SupportOverdue Support = "overdue"
	SupportEnded   Support = "ended"
)

// supportEnd is the last day of a cluster's support, or zero. Azure's own notice comes before the calendar.
func supportEnd(facts model.VersionFacts, cluster *model.AKSCluster) (last time.Time, announced bool) {
	notice, announced := facts.SupportEnds[cluster.ID.Key()]
	for _, row := range calendar {
		switch behind := model.MinorsBetween(row.minor, cluster.Version); {
		case behind == 0 && model.Minor(cluster.Version) != "":
			last = row.end(cluster.LongTermSupport)
		case behind > 0 && notice.Sub(row.end(cluster.LongTermSupport)).Abs() <= 14*day:
			announced = false // a notice names no version, and may outlive the upgrade that it asked for
		}
	}
	if announced {
		return notice, true
	}
	return last, false
}

// judgeSupport goes by the date, and by the region's list where there is no date.
func (v *Versions) judgeSupport(releases model.Releases, now time.Time) Support {
	cluster := v.Cluster.AKS
	listed := releases.Supports(cluster.Version, cluster.LongTermSupport)
	over := func(last time.Time) bool { return !now.Before(last.Add(day)) }
	switch oldest := calendar[0]; {
	case v.SupportEnds.IsZero() && listed:
		return Supported
	case v.SupportEnds.IsZero():
		superseded := func(r model.Release) bool { return r.Community && model.MinorsBetween(cluster.Version, r.Minor) > 0 }
		if slices.ContainsFunc(releases, superseded) || model.MinorsBetween(cluster.Version, oldest.minor) > 0 && over(oldest.end(cluster.LongTermSupport)) {
			return SupportEnded
		}
		return SupportUnknown
	case over(v.SupportEnds) && listed && !v.Announced:
		return SupportOverdue
	case over(v.SupportEnds):
		return SupportEnded
	case v.SupportEnds.Sub(now) <= nearEnd:
		return SupportEnding
	}
	return Supported
}
