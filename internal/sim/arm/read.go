package arm

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

type page[T any] struct {
	Value    []T    `json:"value"`
	NextLink string `json:"nextLink,omitempty"`
}

func onePage[T any](items []T) (reply, *failure) {
	return ok(page[T]{Value: append([]T{}, items...)})
}

// paginate serves one page of resources, which must be in the order of their IDs.
func paginate[T resource](c *Cloud, r *call, items []T, show func(T) json.RawMessage) (reply, *failure) {
	after, err := base64.RawURLEncoding.DecodeString(r.params.Get("$skipToken"))
	if err != nil {
		return reply{}, invalidParameter("The $skipToken is malformed.")
	}
	items = slices.DeleteFunc(items, func(item T) bool { return item.head().key <= string(after) })
	// AKS links to one more page, which is empty, at the end of these lists.
	trailing := !c.scn.Azure.NoEmptyPages && len(items) > 0 &&
		(r.is(typeAgentPool) || r.is(typeMachine) && c.resources[items[0].head().key] != nil)
	more := len(items) > c.scn.Azure.PageSize
	items = items[:min(len(items), c.scn.Azure.PageSize)]

	result := page[json.RawMessage]{Value: make([]json.RawMessage, len(items))}
	for i, item := range items {
		result.Value[i] = show(item)
	}
	if more || trailing {
		params := maps.Clone(r.params)
		params.Set("$skipToken", base64.RawURLEncoding.EncodeToString([]byte(items[len(items)-1].head().key)))
		result.NextLink = r.link(r.id, params)
	}
	return ok(result)
}

func (c *Cloud) get(r *call) (reply, *failure) {
	found := c.resources[r.key]
	if found == nil {
		return reply{}, notFound(r.address)
	}
	return r.serve(http.StatusOK, found)
}

func (c *Cloud) listUnder(r *call, resourceType, scope string) (reply, *failure) {
	if r.params.Has("$filter") {
		return reply{}, invalidParameter("The simulator does not filter this list.")
	}
	return serveList(c, r, all[resource](c, resourceType, scope))
}

func serveList[T resource](c *Cloud, r *call, items []T) (reply, *failure) {
	return paginate(c, r, items, func(item T) json.RawMessage { return render(item, r.detail()) })
}

// list serves the resources of one type in a subscription or a group.
func (c *Cloud) list(r *call) (reply, *failure) {
	return c.listUnder(r, r.kind, parent(r.key, 3))
}

func (c *Cloud) listChildren(r *call) (reply, *failure) {
	owner := parent(r.id, 1)
	if find[resource](c, owner) == nil {
		return reply{}, notFound(parseAddress(owner))
	}
	return c.listUnder(r, r.kind, owner)
}

func (c *Cloud) listInstanceNICs(r *call) (reply, *failure) {
	return c.listUnder(r, typeInstanceNIC, parent(r.key, 1))
}

// summary is an entry of the generic resource list, the one place that tells a NIC's age.
type summary struct {
	envelope
	CreatedTime time.Time `json:"createdTime,omitzero"`
}

func (c *Cloud) listGeneric(r *call) (reply, *failure) {
	accept, f := parseFilter(r.params.Get("$filter"))
	if f != nil {
		return reply{}, f
	}
	var found []resource
	for _, item := range c.resources {
		if e := item.head(); tableOf(e.kind) == tableResources && within(e.key, parent(r.key, 1)) && accept(e) {
			found = append(found, item)
		}
	}
	slices.SortFunc(found, func(a, b resource) int { return strings.Compare(a.head().key, b.head().key) })
	return paginate(c, r, found, func(item resource) json.RawMessage {
		entry := summary{envelope: *item.head()}
		entry.ETag = ""
		if r.expands("createdTime") {
			entry.CreatedTime = entry.created
		}
		return must(json.Marshal(entry))
	})
}

var filterTerm = regexp.MustCompile(`(?i)^\s*(resourceType|name|location|resourceGroup) eq '((?:[^']|'')*)'\s*(?:(and|or)\s|$)`)

// parseFilter reads terms such as resourceType eq '...', joined by and or by or.
func parseFilter(filter string) (func(*envelope) bool, *failure) {
	type term struct{ field, value string }
	alternatives := [][]term{nil}
	for rest := filter; rest != ""; {
		match := filterTerm.FindStringSubmatch(rest)
		if match == nil {
			return nil, badRequest("InvalidFilterInQueryString", "Invalid $filter '%s' specified in the query string.", filter)
		}
		last := len(alternatives) - 1
		alternatives[last] = append(alternatives[last], term{strings.ToLower(match[1]), strings.ReplaceAll(match[2], "''", "'")})
		if strings.EqualFold(match[3], "or") {
			alternatives = append(alternatives, nil)
		}
		rest = rest[len(match[0]):]
	}
	return func(e *envelope) bool {
		fields := map[string]string{"resourcetype": e.kind, "name": e.Name, "location": e.Location, "resourcegroup": e.group}
		return slices.ContainsFunc(alternatives, func(terms []term) bool {
			return !slices.ContainsFunc(terms, func(t term) bool { return !strings.EqualFold(fields[t.field], t.value) })
		})
	}, nil
}
