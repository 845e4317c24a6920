package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/model"
)

// historyPages bounds a read of history. The newest rows come first.
const historyPages = 10

// activityRow has no field for the claims or the request's body, so neither is ever decoded.
type activityRow struct {
	Caller, ResourceID, CorrelationID, EventTimestamp string

	OperationName, Status, Category struct{ Value string }
	HTTPRequest                     struct{ ClientRequestID string }
	Properties                      struct{ StatusMessage, Title string }
}

const activityFields = "caller,category,correlationId,eventTimestamp,httpRequest,operationName,properties,resourceId,status"

// Activity reads the Activity Log of a resource group or of one resource, newest first, with one entry
// for each operation. With an error it returns the part that it did read. more says that older rows were left.
func (c *Client) Activity(ctx context.Context, scope model.ID, since time.Time) (log []model.Activity, more bool, err error) {
	field, name := "resourceUri", string(scope)
	if scope.Type() == "" {
		field, name = "resourceGroupName", scope.Group()
	}
	// The end lies ahead, in case our clock is behind Azure's.
	filter := fmt.Sprintf("eventTimestamp ge '%s' and eventTimestamp le '%s' and %s eq '%s'",
		since.UTC().Format(time.RFC3339), time.Now().Add(time.Hour).UTC().Format(time.RFC3339), field, strings.ReplaceAll(name, "'", "''"))
	link := c.link(model.ID("/subscriptions/"+scope.Subscription()+"/providers/Microsoft.Insights/eventtypes/management/values"), "2015-04-01") +
		"&$filter=" + strings.ReplaceAll(url.QueryEscape(filter), "+", "%20") + "&$select=" + activityFields
	rows, more, err := newest[activityRow](ctx, c, link)
	return operations(rows), more, err
}

// operations folds the rows of each operation, which share a correlation ID, into one.
func operations(rows []activityRow) []model.Activity {
	var all []model.Activity
	for _, row := range rows {
		if a, wanted := row.activity(); wanted {
			all = append(all, a)
		}
	}
	slices.Reverse(all) // so that rows of one instant end up in the order in which they happened
	slices.SortStableFunc(all, func(a, b model.Activity) int { return a.Time.Compare(b.Time) })
	var folded []model.Activity
	places := map[string]int{}
	for _, a := range all {
		key := strings.ToLower(a.CorrelationID + " " + string(a.Resource) + " " + a.Operation)
		at, seen := places[key]
		if !seen || a.CorrelationID == "" || a.Health != "" {
			places[key], folded = len(folded), append(folded, a)
			continue
		}
		first := &folded[at]
		if !model.Settled(first.Status) || model.Settled(a.Status) {
			first.Status = a.Status
		}
		first.Error, first.Caller, first.ClientRequestID = cmp.Or(a.Error, first.Error), cmp.Or(first.Caller, a.Caller), cmp.Or(first.ClientRequestID, a.ClientRequestID)
	}
	slices.Reverse(folded)
	return folded
}

// activity leaves out what changed nothing: policy audits, advice, and actions that only list or read.
func (r activityRow) activity() (a model.Activity, wanted bool) {
	a = model.Activity{
		Resource: idOf(&r.ResourceID), Operation: armerror.Brief(r.OperationName.Value), Status: armerror.Brief(r.Status.Value), Caller: armerror.Brief(r.Caller),
		CorrelationID: text(&r.CorrelationID), ClientRequestID: text(&r.HTTPRequest.ClientRequestID),
	}
	at, err := time.Parse(time.RFC3339, r.EventTimestamp)
	a.Time = at.UTC()
	if a.Failed() && r.Properties.StatusMessage != "" {
		if body := armerror.Parse([]byte(r.Properties.StatusMessage)); body.Code != "" {
			fault := body.Fault(0)
			a.Error = strings.TrimSuffix(fault.Code+": "+fault.Message, ": ")
		}
	}
	switch strings.ToLower(r.Category.Value) {
	case "resourcehealth":
		a.Health = armerror.Brief(r.Properties.Title)
		return a, err == nil && a.Health != ""
	case "", "administrative", "autoscale":
		return a, err == nil && a.Operation != "" && a.Verb() != "read" && !strings.HasPrefix(a.Verb(), "list")
	}
	return a, false
}

// safeToShow matches the properties whose values are shown. Others may hold user data or keys.
var safeToShow = regexp.MustCompile(`(?i)(count|capacity|size|sku\.name|version|state|state\.code|mode|channel|enableAutoScaling|maxSurge|maxUnavailable)$`)

// Changes reads the change history of a resource, which names no actor at this api-version. It returns as Activity does.
func (c *Client) Changes(ctx context.Context, id model.ID) (changes []model.ResourceChange, more bool, err error) {
	if err := checkID(id, id.Type()); err != nil {
		return nil, false, err
	}
	rows, more, err := newest[struct {
		Properties struct {
			ChangeType       string
			ChangeAttributes struct{ Timestamp, CorrelationID, ChangedBy string }
			Changes          map[string]struct{ PreviousValue, NewValue string }
		}
	}](ctx, c, c.link(id+"/providers/Microsoft.Resources/changes", "2022-05-01"))
	for _, row := range rows {
		p := row.Properties
		at, malformed := time.Parse(time.RFC3339, p.ChangeAttributes.Timestamp)
		change := model.ResourceChange{
			Time: at.UTC(), Resource: id, Type: armerror.Brief(p.ChangeType),
			Actor: armerror.Brief(p.ChangeAttributes.ChangedBy), CorrelationID: text(&p.ChangeAttributes.CorrelationID),
		}
		for _, path := range slices.Sorted(maps.Keys(p.Changes)) {
			shown := strings.TrimPrefix(path, "properties.")
			if safeToShow.MatchString(path) {
				shown += ": " + p.Changes[path].PreviousValue + " → " + p.Changes[path].NewValue
			}
			change.Properties = append(change.Properties, armerror.Brief(shown))
		}
		if malformed == nil {
			changes = append(changes, change)
		}
	}
	return changes, more, err
}

// newest reads the first pages of a list. A field in an unknown shape is left empty, and costs no other field or row.
func newest[T any](ctx context.Context, c *Client, link string) (rows []T, more bool, err error) {
	pager, pages := newPager[json.RawMessage](c, link), 0
	err = pagesUntil(ctx, pager, func(page listPage[json.RawMessage]) bool {
		for _, encoded := range page.Value {
			var row T
			_ = json.Unmarshal(encoded, &row) // it fills in all that fits
			rows = append(rows, row)
		}
		pages++
		return pages == historyPages
	})
	return rows, err == nil && pager.More(), err
}
