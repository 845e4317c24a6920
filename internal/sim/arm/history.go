package arm

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fleettui/fleettui/internal/sim/history"
	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const (
	simulatedCaller = "simulated user"
	activityPage    = 200
	changesPage     = 100
)

// seededVM is one of the machines that a pool started with, by its place in the order of their names.
func (c *Cloud) seededVM(pool string, index int) *virtualMachine {
	name := func(vm *virtualMachine) string { return cmp.Or(vm.node, strings.ToLower(vm.Name)) }
	return slices.SortedFunc(slices.Values(c.seeded[c.pool(pool)]), func(a, b *virtualMachine) int { return strings.Compare(name(a), name(b)) })[index]
}

// SeededNode names the cluster and the Node of a machine that a scenario's row picks.
func (c *Cloud) SeededNode(pool string, index int) (cluster, node string) {
	c.update(func() { cluster, node = c.pool(pool).cluster.Name, c.seededVM(pool, index).node })
	return cluster, node
}

func (c *Cloud) seedHistory() error {
	for i, row := range c.scn.Health {
		c.putHealth(i, row)
	}
	for _, row := range c.scn.Activity {
		id, _ := row.Row["resourceId"].(string)
		if row.Pool != "" {
			id = c.seededVM(row.Pool, row.Machine).ID
		}
		c.history.Seed(id, row.Row, c.started)
	}
	for _, f := range c.scn.Failures {
		if vm := c.seededVM(f.Pool, f.Machine); !vm.gone {
			vm.failure = fail(http.StatusConflict, f.Code, "%s", f.Message)
			c.setState(vm, stateFailed, vm.power)
		}
	}
	return nil
}

// handleAndLog is handle, and puts a write in the Activity Log and the change history.
func (c *Cloud) handleAndLog(r *call) (reply, *failure) {
	if r.Method == get {
		return c.handle(r)
	}
	subject := r.id
	if r.Method == post {
		subject = parent(r.id, 1)
	}
	// Change history knows no child resources. An agent pool's changes show in its cluster's.
	tracked := parseAddress(subject)
	if tracked.is(typeAgentPool) {
		tracked = parseAddress(parent(subject, 2))
	}
	version := func() []byte {
		if found := c.resources[tracked.key]; found != nil && (tracked.is(typeVM) || tracked.is(typeScaleSet) || tracked.is(typeCluster)) {
			return render(found, plain)
		}
		return nil
	}
	before, began := version(), time.Now()
	answer, f := c.handle(r)
	if f == nil && r.Method == del {
		c.history.RecordChange(tracked.key, r.requestID, began, before, unlessDeleted(version(), tracked.key == r.key))
	} else if f == nil {
		c.history.RecordChange(tracked.key, r.requestID, began, before, version())
	}
	op := r.started
	c.history.Record(history.Write{
		Time: began, Resource: subject, Operation: r.action(), Method: r.Method, Caller: simulatedCaller,
		CorrelationID: r.requestID, ClientRequestID: r.Header.Get("x-ms-client-request-id"),
		Outcome: func() (string, time.Time, string) {
			failed, at := f, began
			if f == nil && op != nil {
				if !op.done() {
					return "", time.Time{}, ""
				}
				failed, at = op.Error, op.EndTime
			}
			if failed == nil {
				return stateSucceeded, at, ""
			}
			return outcome(failed), at, string(must(json.Marshal(map[string]any{"status": stateFailed, "error": failed})))
		},
	})
	return answer, f
}

func unlessDeleted(version []byte, deleted bool) []byte {
	if deleted {
		return nil
	}
	return version
}

func (c *Cloud) listActivity(r *call) (reply, *failure) {
	rows, err := c.history.Activity(r.subscription, r.params.Get("$filter"), r.params.Get("$select"), time.Now())
	if err != nil {
		return reply{}, badRequest("BadRequest", "%v", err)
	}
	return r.serveRows(rows, min(c.scn.Azure.PageSize, activityPage))
}

func (c *Cloud) listChanges(r *call) (reply, *failure) {
	return r.serveRows(c.history.Changes(parent(r.key, 3)), min(c.scn.Azure.PageSize, changesPage))
}

// serveRows pages rows that are newest first. Its token counts those that are left, which new rows do not shift.
func (r *call) serveRows(rows []history.Row, size int) (reply, *failure) {
	if left, err := strconv.Atoi(r.params.Get("$skipToken")); err == nil {
		rows = rows[len(rows)-min(max(left, 0), len(rows)):]
	}
	result := page[history.Row]{Value: append([]history.Row{}, rows[:min(len(rows), size)]...)}
	if len(rows) > size {
		params := maps.Clone(r.params)
		params.Set("$skipToken", strconv.Itoa(len(rows)-size))
		result.NextLink = r.link(r.id, params)
	}
	return ok(json.RawMessage(must(json.Marshal(result))))
}

// putHealth serves a row in the place of the scenario's ith.
func (c *Cloud) putHealth(i int, row scenario.HealthRow) {
	vm := c.seededVM(row.Pool, row.Machine)
	id, document := history.Health(i, vm.ID, vm.resourceType, vm.Location, row.ShortType(), row.Properties, c.started)
	version := &indexed{address: parseAddress(id), table: tableHealth, id: id, document: must(json.Marshal(document))}
	version.kind = "microsoft.resourcehealth/" + row.ShortType()
	c.graph.edit(func() { c.graph.current[version.key] = version })
}
