// Package history holds the simulator's Activity Log and change history, and the shapes of Resource Health's rows.
// It knows nothing of the resources that they speak of.
package history

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Row is a JSON object as Azure serves it.
type Row = map[string]any

const (
	// mostKept bounds the writes and the changes of a simulator that runs for long.
	mostKept = 5000
	// retention is how far back the Activity Log may be asked.
	retention = 90 * 24 * time.Hour
)

// Log is the Activity Log and the change history. The zero value is empty. Its user does the locking.
type Log struct {
	seeded  []entry
	writes  []Write
	changes []change
}

type entry struct {
	time time.Time
	row  Row
}

// Write is a request that tried to change a resource.
type Write struct {
	Time                           time.Time
	Resource, Operation, Method    string
	Caller                         string
	CorrelationID, ClientRequestID string
	// Outcome gives Succeeded, Failed or Canceled with its time and its error as JSON, or "" while the write goes on.
	Outcome func() (status string, at time.Time, failure string)
}

// Record logs a write.
func (l *Log) Record(w Write) { l.writes = append(l.writes[max(len(l.writes)-mostKept, 0):], w) }

// Seed adds a scenario's row about a resource. It fills in only the IDs that the row leaves out.
func (l *Log) Seed(resource string, written Row, start time.Time) {
	row := identity(resource, fmt.Sprintf("00000000-0000-4000-a000-%012d", len(l.seeded)+1))
	row["eventTimestamp"] = "0s"
	maps.Copy(row, written)
	at := settleTime(row, "eventTimestamp", start)
	if at.IsZero() {
		at = start
	}
	l.seeded = append(l.seeded, entry{at, row})
}

// settleTime turns an age into a timestamp, and returns the time that the field gives, if any.
func settleTime(row Row, field string, start time.Time) time.Time {
	text, _ := row[field].(string)
	if age, err := time.ParseDuration(text); err == nil {
		row[field] = start.Add(-age).Format(time.RFC3339Nano)
		return start.Add(-age)
	}
	at, _ := time.Parse(time.RFC3339, text) // a scenario may serve a malformed one on purpose
	return at
}

func segment(id string, index int) string {
	if parts := strings.Split(id, "/"); index < len(parts) {
		return parts[index]
	}
	return ""
}

func localized(value string) Row { return Row{"value": value, "localizedValue": value} }

func identity(resource, correlation string) Row {
	return Row{
		"resourceId": resource, "subscriptionId": segment(resource, 2), "resourceGroupName": segment(resource, 4),
		"resourceProviderName": localized(segment(resource, 6)), "category": localized("Administrative"),
		"correlationId": correlation, "operationId": correlation,
	}
}

// rows are those of one write. As in Azure, they hold the caller's claims and a request's body.
func (w Write) rows() []entry {
	row := func(status string, at time.Time, properties Row) entry {
		row := identity(w.Resource, w.CorrelationID)
		maps.Copy(row, Row{
			"caller": w.Caller, "claims": Row{"name": "Simulated User", "ipaddr": "192.0.2.1"},
			"operationName": localized(w.Operation), "status": localized(status), "properties": properties,
			"httpRequest":    Row{"clientRequestId": w.ClientRequestID, "method": w.Method},
			"eventTimestamp": at.UTC().Format(time.RFC3339Nano), "submissionTimestamp": at.UTC().Format(time.RFC3339),
		})
		return entry{at, row}
	}
	rows := []entry{row("Started", w.Time, Row{"requestbody": `{"simulated":"request body"}`})}
	switch status, at, failure := w.Outcome(); {
	case status == "":
		return append(rows, row("Accepted", w.Time, Row{"statusCode": "Accepted"}))
	case failure != "":
		return append(rows, row(status, at, Row{"statusMessage": failure}))
	default:
		return append(rows, row(status, at, Row{}))
	}
}

var filterForm = regexp.MustCompile(`^eventTimestamp ge '([^']+)'(?: and eventTimestamp le '([^']+)')?` +
	`(?: and (resourceGroupName|resourceUri|resourceProvider|correlationId) eq '((?:[^']|'')*)')?$`)

// Activity answers a query of a subscription's log, newest first. A resourceUri does not take in the resource's children.
func (l *Log) Activity(subscription, filter, fields string, now time.Time) ([]Row, error) {
	match := filterForm.FindStringSubmatch(filter)
	if match == nil {
		return nil, errors.New("the $filter must give a range of eventTimestamp, and at most one other field")
	}
	from, err := time.Parse(time.RFC3339, match[1])
	to := now
	if err == nil && match[2] != "" {
		to, err = time.Parse(time.RFC3339, match[2])
	}
	if err != nil || now.Sub(from) > retention {
		return nil, errors.New("the times must be well formed, and the start cannot be more than 90 days in the past")
	}
	entries := slices.Clone(l.seeded)
	for _, w := range l.writes {
		entries = append(entries, w.rows()...)
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return a.time.Compare(b.time) })
	var rows []Row
	for _, e := range slices.Backward(entries) {
		id, _ := e.row["resourceId"].(string)
		correlation, _ := e.row["correlationId"].(string)
		value := map[string]string{"resourceGroupName": segment(id, 4), "resourceUri": id, "resourceProvider": segment(id, 6), "correlationId": correlation}[match[3]]
		if e.time.Before(from) || e.time.After(to) || !strings.EqualFold(segment(id, 2), subscription) || !strings.EqualFold(value, strings.ReplaceAll(match[4], "''", "'")) {
			continue
		}
		row := maps.Clone(e.row)
		maps.DeleteFunc(row, func(field string, _ any) bool {
			return fields != "" && !slices.Contains(strings.Split(fields, ","), field)
		})
		rows = append(rows, row)
	}
	return rows, nil
}

// Health is the nth of a scenario's HealthResources rows, about a VM, and the row's ID.
func Health(n int, vm, vmType, location, rowType string, written Row, start time.Time) (id string, row Row) {
	properties := Row{"targetResourceId": vm, "targetResourceType": vmType}
	maps.Copy(properties, written)
	settleTime(properties, "occurredTime", start)
	return fmt.Sprintf("%s/providers/Microsoft.ResourceHealth/%s/%d", vm, rowType, n), Row{"location": location, "properties": properties}
}
