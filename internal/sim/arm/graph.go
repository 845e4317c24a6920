package arm

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fleettui/fleettui/internal/sim/kql"
	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const (
	tableResources  = "resources"
	tableCompute    = "computeresources"
	tableAKSEvents  = "containerserviceeventresources"
	tableHealth     = "healthresources"
	tableContainers = "resourcecontainers"
	tableSpot       = "spotresources"

	maxCachedResults = 64
)

var graphColumns = []kql.Column{
	{Name: "id"}, {Name: "name"}, {Name: "type"}, {Name: "tenantId"}, {Name: "kind"}, {Name: "location"},
	{Name: "resourceGroup"}, {Name: "subscriptionId"}, {Name: "managedBy"},
	{Name: "sku", Dynamic: true}, {Name: "plan", Dynamic: true}, {Name: "properties", Dynamic: true}, {Name: "tags", Dynamic: true},
	{Name: "identity", Dynamic: true}, {Name: "zones", Dynamic: true}, {Name: "extendedLocation", Dynamic: true},
}

// tableOf names the table that holds a lower-cased type, or none if Resource Graph does not index it.
func tableOf(kind string) string {
	switch {
	case strings.HasPrefix(kind, strings.ToLower(typeInstance)):
		return tableCompute
	case strings.HasPrefix(kind, strings.ToLower(typeCluster)+"/"), strings.HasPrefix(kind, "microsoft.authorization/"),
		strings.HasPrefix(kind, strings.ToLower(typeVNet)+"/"):
		return ""
	}
	return tableResources
}

// graph is Resource Graph's index: a copy of the resources that trails the truth.
// It has a lock of its own, so that a long query holds up nothing else.
type graph struct {
	mu      sync.Mutex
	pending []*indexed // In the order they fall due.
	current map[string]*indexed
	stale   map[string]*indexed // Served instead of the current ones.
	hidden  map[string]bool
	denied  map[string]bool       // The resource groups where the caller has no role, by groupKey.
	spot    []kql.Row             // SpotResources, which never changes.
	tables  map[string][]*indexed // Cached, in order.
	results map[string][]kql.Row  // Cached, by query and scope.
}

// indexed is one version of one resource.
type indexed struct {
	address
	table    string
	id       string
	document []byte // Nil for a deleted resource.
	due      time.Time
	row      kql.Row // Decoded on first use.
}

func newGraph() *graph {
	return &graph{
		current: map[string]*indexed{}, stale: map[string]*indexed{}, hidden: map[string]bool{}, denied: map[string]bool{},
		tables: map[string][]*indexed{}, results: map[string][]kql.Row{},
	}
}

// publish hands the changed resources to the graph, which shows them once they are due.
func (c *Cloud) publish(due time.Time) {
	var versions []*indexed
	for e, r := range c.dirty {
		table := tableOf(e.kind)
		if table == "" || e.gone && c.resources[e.key] != nil {
			continue
		}
		version := &indexed{address: e.address, table: table, id: e.ID, due: due}
		if !e.gone {
			version.document = render(r, forGraph)
		}
		// The graph spells a resource group as whoever last wrote to the resource did.
		if e.given == nil && hash(e.key)%3 == 0 {
			version.id = strings.Replace(e.ID, "/"+e.group+"/", "/"+strings.ToUpper(e.group)+"/", 1)
		}
		versions = append(versions, version)
	}
	c.dirty = map[*envelope]resource{}
	c.graph.mu.Lock()
	defer c.graph.mu.Unlock()
	c.graph.pending = append(c.graph.pending, versions...)
	c.graph.catchUp()
}

func (g *graph) catchUp() {
	now := time.Now()
	for len(g.pending) > 0 && !g.pending[0].due.After(now) {
		version := g.pending[0]
		g.pending[0], g.pending = nil, g.pending[1:]
		g.current[version.key] = version
		if version.document == nil {
			delete(g.current, version.key)
		}
		g.forget()
	}
}

func (g *graph) forget() {
	clear(g.tables)
	clear(g.results)
}

// edit changes what the graph shows, at once.
func (g *graph) edit(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	g.forget()
}

func (g *graph) addContainers(sub subscription, group *resourceGroup) {
	add := func(id, kind string, document any) {
		version := &indexed{address: parseAddress(id), table: tableContainers, id: id, document: must(json.Marshal(document))}
		version.kind = kind
		g.current[version.key] = version
	}
	g.edit(func() {
		add(sub.ID, "microsoft.resources/subscriptions", map[string]any{"name": sub.DisplayName, "properties": map[string]string{"state": sub.State}})
		add(group.ID, "microsoft.resources/subscriptions/resourcegroups", group)
	})
}

// run evaluates a query over the given subscriptions, which are sorted. The rows must not be changed.
func (g *graph) run(text string, query *kql.Query, table string, subscriptions []string) []kql.Row {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.catchUp()
	cacheKey := strings.Join(subscriptions, ",") + "|" + text
	if rows, cached := g.results[cacheKey]; cached {
		return rows
	}
	var rows []kql.Row
	if table == tableSpot {
		rows = slices.Clone(g.spot)
	}
	for _, version := range g.table(table) {
		if _, inScope := slices.BinarySearch(subscriptions, version.subscription); inScope {
			rows = append(rows, version.decoded())
		}
	}
	if len(g.results) >= maxCachedResults {
		clear(g.results)
	}
	g.results[cacheKey] = query.Run(rows)
	return g.results[cacheKey]
}

func (g *graph) table(name string) []*indexed {
	if g.tables[name] == nil {
		shown := maps.Clone(g.current)
		maps.Copy(shown, g.stale)
		maps.DeleteFunc(shown, func(key string, version *indexed) bool {
			return version.table != name || g.hidden[key] || len(g.denied) > 0 && g.denied[groupKey(version.subscription, version.group)]
		})
		g.tables[name] = slices.SortedFunc(maps.Values(shown), func(a, b *indexed) int { return strings.Compare(a.key, b.key) })
	}
	return g.tables[name]
}

func (v *indexed) decoded() kql.Row {
	if v.row != nil {
		return v.row
	}
	var document map[string]any
	_ = json.Unmarshal(v.document, &document) // We encoded it.
	v.row = kql.Row{}
	for _, column := range graphColumns {
		value := document[column.Name]
		if !column.Dynamic {
			value, _ = value.(string)
		}
		v.row[column.Name] = value
	}
	name, _ := document["name"].(string)
	maps.Copy(v.row, kql.Row{
		"id": v.id, "name": cmp.Or(name, v.name), "type": v.kind, "tenantId": tenantID,
		"resourceGroup": strings.ToLower(v.group), "subscriptionId": v.subscription,
	})
	v.document = []byte{}
	return v.row
}

// HideFromGraph makes Resource Graph leave resources out.
func (c *Cloud) HideFromGraph(ids ...string) {
	c.graph.edit(func() {
		for _, id := range ids {
			c.graph.hidden[strings.ToLower(id)] = true
		}
	})
}

// ShowInGraph makes Resource Graph serve a document in place of the true one, if there is one.
func (c *Cloud) ShowInGraph(document scenario.Document) error {
	if err := document.Validate(); err != nil {
		return err
	}
	a := parseAddress(document.ID())
	c.graph.edit(func() {
		c.graph.stale[a.key] = &indexed{address: a, table: tableOf(a.kind), id: document.ID(), document: encodeDocument(document)}
	})
	return nil
}

// MendGraph ends all hiding and showing, as the graph's periodic full scan would.
func (c *Cloud) MendGraph() {
	c.graph.edit(func() {
		clear(c.graph.hidden)
		clear(c.graph.stale)
	})
}
