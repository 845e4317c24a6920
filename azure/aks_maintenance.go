package azure

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/maintenance"
)

// Maintenance lists a cluster's maintenance configurations.
func (c *Client) Maintenance(ctx context.Context, cluster model.ID) ([]maintenance.Schedule, error) {
	if err := checkID(cluster, model.TypeCluster); err != nil {
		return nil, err
	}
	pager := sdk(c, aks.NewMaintenanceConfigurationsClient, cluster.Subscription()).NewListByManagedClusterPager(cluster.Group(), cluster.Name(), nil)
	return collect(ctx, pager, func(page aks.MaintenanceConfigurationsClientListByManagedClusterResponse) []maintenance.Schedule {
		return model.Map(present(page.Value), maintenanceOf)
	})
}

func maintenanceOf(in *aks.MaintenanceConfiguration) maintenance.Schedule {
	p := value(in.Properties)
	m := maintenance.Schedule{Name: text(in.Name)}
	for _, day := range present(p.TimeInWeek) {
		for _, hour := range present(day.HourSlots) {
			m.Hours = append(m.Hours, maintenance.WeekHour{Day: weekdayOf(day.Day), Hour: number(hour)})
		}
	}
	for _, span := range present(p.NotAllowedTime) {
		m.Blocked = append(m.Blocked, maintenance.Span{Start: value(span.Start).UTC(), End: value(span.End).UTC()})
	}
	window := p.MaintenanceWindow
	if window == nil {
		return m
	}

	m.Offset, m.StartTime = clockOf(value(window.UTCOffset)), clockOf(value(window.StartTime))
	m.Duration = time.Duration(number(window.DurationHours)) * time.Hour
	// The SDK reads a plain date as midnight in UTC, and AKS means it at the offset.
	if window.StartDate != nil {
		m.StartDate = window.StartDate.Add(-m.Offset)
	}
	for _, span := range present(window.NotAllowedDates) {
		m.Blocked = append(m.Blocked, maintenance.Span{Start: value(span.Start).Add(-m.Offset), End: value(span.End).Add(24*time.Hour - m.Offset)})
	}
	switch s := value(window.Schedule); {
	case s.Daily != nil:
		m.Every, m.Interval = maintenance.Daily, number(s.Daily.IntervalDays)
	case s.Weekly != nil:
		m.Every, m.Interval, m.Weekday = maintenance.Weekly, number(s.Weekly.IntervalWeeks), weekdayOf(s.Weekly.DayOfWeek)
	case s.AbsoluteMonthly != nil:
		m.Every, m.Interval, m.DayOfMonth = maintenance.AbsoluteMonthly, number(s.AbsoluteMonthly.IntervalMonths), number(s.AbsoluteMonthly.DayOfMonth)
	case s.RelativeMonthly != nil:
		m.Every, m.Interval, m.Weekday = maintenance.RelativeMonthly, number(s.RelativeMonthly.IntervalMonths), weekdayOf(s.RelativeMonthly.DayOfWeek)
		m.Week = cmp.Or(slices.Index([]string{"First", "Second", "Third", "Fourth"}, text(s.RelativeMonthly.WeekIndex))+1, -1)
	}
	return m
}

func weekdayOf(name *aks.WeekDay) time.Weekday {
	for day := time.Monday; day <= time.Saturday; day++ {
		if strings.EqualFold(day.String(), text(name)) {
			return day
		}
	}
	return time.Sunday
}

// clockOf reads HH:mm with an optional sign. Absent is zero.
func clockOf(clock string) time.Duration {
	d, _ := time.ParseDuration(strings.Replace(clock, ":", "h", 1) + "m")
	return d
}
