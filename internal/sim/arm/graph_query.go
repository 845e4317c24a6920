package arm

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/internal/sim/kql"
)

const (
	defaultGraphPage      = 100
	maxGraphPage          = 1000
	maxGraphBytes         = 16 << 20
	maxGraphSubscriptions = 1000
)

type graphRequest struct {
	Query         string   `json:"query"`
	Subscriptions []string `json:"subscriptions"`
	Options       struct {
		Top          *int   `json:"$top"`
		Skip         int    `json:"$skip"`
		SkipToken    string `json:"$skipToken"`
		ResultFormat string `json:"resultFormat"`
	} `json:"options"`
}

type graphPage struct {
	TotalRecords    int        `json:"totalRecords"`
	Count           int        `json:"count"`
	Data            []kql.Row  `json:"data"`
	Facets          []struct{} `json:"facets"`
	ResultTruncated string     `json:"resultTruncated"`
	SkipToken       string     `json:"$skipToken,omitempty"`
}

func badQuery(details ...*failure) *failure {
	return badRequest("BadRequest", "The request is invalid; see the details.").because(details...)
}

func (c *Cloud) queryGraph(r *call) (reply, *failure) {
	var request graphRequest
	if f := r.decode(&request); f != nil {
		return reply{}, f
	}
	subscriptions, f := c.graphScope(request.Subscriptions)
	if f != nil {
		return reply{}, f
	}
	query, table, f := parseGraphQuery(request.Query)
	if f != nil {
		return reply{}, f
	}
	signature := hash(strings.Join(subscriptions, ",") + request.Query)
	skip, top, f := request.window(signature)
	if f != nil {
		return reply{}, f
	}

	// A page is an offset into whatever the query finds now, not into a snapshot.
	rows := c.graph.run(request.Query, query, table, subscriptions)
	skip = min(skip, len(rows))
	end := min(skip+top, len(rows))
	result := graphPage{TotalRecords: len(rows), Count: end - skip, Data: append([]kql.Row{}, rows[skip:end]...), Facets: []struct{}{}}
	pageable := !query.Limited && slices.ContainsFunc(query.Columns, func(column kql.Column) bool { return !column.Dynamic })
	result.ResultTruncated = strconv.FormatBool(end < len(rows) && !pageable)
	if end < len(rows) && pageable {
		result.SkipToken = base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%d %d %d", signature, end, top))
	}
	encoded := must(json.Marshal(result))
	if len(encoded) > maxGraphBytes {
		return reply{}, badQuery(badRequest("ResponsePayloadTooLarge", "Response payload size is %d, and has exceeded the limit of %d.", len(encoded), maxGraphBytes))
	}
	return ok(json.RawMessage(encoded))
}

// graphScope narrows the subscriptions asked for to those that exist. Like Azure, it drops the rest in silence.
func (c *Cloud) graphScope(asked []string) ([]string, *failure) {
	if len(asked) > maxGraphSubscriptions {
		return nil, badQuery(&failure{Code: "TooManySubscriptions", Message: "At most 1000 subscriptions can be given in one request."})
	}
	readable := slices.DeleteFunc(c.Subscriptions(), func(id string) bool {
		return len(asked) > 0 && !slices.ContainsFunc(asked, func(other string) bool { return strings.EqualFold(id, other) })
	})
	if len(readable) == 0 {
		return nil, fail(http.StatusForbidden, "AccessDenied", "Access is denied to the requested resource. The user might not have enough permission.")
	}
	return readable, nil
}

func parseGraphQuery(text string) (*kql.Query, string, *failure) {
	invalid := &failure{Code: "InvalidQuery", Message: "Query is invalid. Fix the error before retrying."}
	query, err := kql.Parse(text, graphColumns)
	if err != nil {
		return nil, "", badQuery(invalid, &failure{Code: "ParserFailure", Message: err.Error()})
	}
	table := strings.ToLower(cmp.Or(query.Table, tableResources))
	if !slices.Contains([]string{tableResources, tableCompute, tableHealth, tableAKSEvents, tableContainers, tableSpot}, table) {
		return nil, "", badQuery(invalid, &failure{Code: "DisallowedLogicalTableName", Message: "Table " + query.Table + " is invalid, unsupported or disallowed."})
	}
	return query, table, nil
}

// window returns the rows that the request asks for. A token is good only for the query and scope it came from.
func (g graphRequest) window(signature uint64) (skip, top int, f *failure) {
	options := g.Options
	skip, top = options.Skip, defaultGraphPage
	if options.SkipToken != "" {
		var signed uint64
		token, _ := base64.StdEncoding.DecodeString(options.SkipToken) // Scanning fails if decoding did.
		if _, err := fmt.Sscan(string(token), &signed, &skip, &top); err != nil || signed != signature {
			return 0, 0, badQuery(&failure{Code: "InvalidSkipToken", Message: "The $skipToken does not belong to this query and scope."})
		}
	}
	if options.Top != nil {
		top = *options.Top
	}
	switch {
	case top < 1 || top > maxGraphPage || skip < 0:
		f = badQuery(&failure{Code: "InvalidOptions", Message: "$top must be from 1 to 1000, and $skip cannot be negative."})
	case !matchesIfSet(options.ResultFormat, "objectArray"):
		f = badQuery(&failure{Code: "InvalidOptions", Message: "The simulator serves the objectArray result format only."})
	}
	return skip, top, f
}
