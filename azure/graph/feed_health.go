package graph

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

func init() {
	queries[model.FeedHealth] = query{
		"HealthResources | where type =~ 'microsoft.resourcehealth/availabilitystatuses' or type =~ 'microsoft.resourcehealth/resourceannotations'" +
			" | project id, " + strings.Join([]string{
			column("target", "targetResourceId"),
			column("occurred", "occurredTime"),
			column("occured", "occuredTime"), //nolint:misspell // Resource Health's own API spells it so
			column("state", "availabilityState"),
			column("previous", "previousAvailabilityState"),
			column("annotation", "annotationName"),
			column("reason", "reason"),
			column("summary", "summary"),
			column("initiator", "context"),
		}, ", ") + " | order by id asc",
		decodeHealth,
	}
}

func decodeHealth(page json.RawMessage, _ *interner) (model.Resources, error) {
	type healthRow struct {
		Target, Occurred, State, Previous, Annotation, Reason, Summary, Initiator string

		Occured string //nolint:misspell // as in the query
	}
	reports, err := decodeRows(page, func(r *healthRow) *model.HealthReport {
		// The reason is a title. The summary has the rest, such as the deadline for leaving a degraded host.
		words := cmp.Or(r.Summary, r.Reason)
		if !strings.Contains(words, r.Reason) {
			words = strings.TrimSuffix(r.Reason, ".") + ": " + words
		}
		return &model.HealthReport{
			// Of anything but a VM this is "". A whole scale set turns Degraded whenever it scales.
			VM:    model.ProviderVM(model.Clean(r.Target)),
			Time:  parseTime(cmp.Or(r.Occurred, r.Occured)), //nolint:misspell // as in the query
			State: intern(r.State), Previous: intern(r.Previous),
			Annotation: intern(r.Annotation), Reason: intern(armerror.Brief(words)), Context: intern(r.Initiator),
		}
	})
	return model.Resources{Health: slices.DeleteFunc(reports, func(r *model.HealthReport) bool {
		return r.VM == "" || r.State == "" && r.Annotation == "" && r.Reason == ""
	})}, err
}
