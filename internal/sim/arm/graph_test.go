package arm_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const nicIDs = "Resources | where type == 'microsoft.network/networkinterfaces' | project id, name | order by name asc"

func TestGraphPagesAreOffsetsNotASnapshot(t *testing.T) {
	simulate(t, prod("", "azure: {deleteLatency: 0s}"), func(t *testing.T, a azure) {
		for _, name := range []string{"a", "b", "c", "d"} {
			a.putNIC(name)
		}
		first := a.query(nicIDs, `"$top": 2`).has("totalRecords", "4", "count", "2", "resultTruncated", "false", "data.1.name", "b")
		token := fmt.Sprintf(`"$skipToken": %q`, first.at("$skipToken"))
		a.query(nicIDs, token).has("data.0.name", "c", "count", "2", "$skipToken", "")
		a.query("Resources", token).is(400, "BadRequest").says("InvalidSkipToken")

		a.finish(a.do("DELETE", nics+"a", ""))
		a.query(nicIDs, token).has("data.0.name", "d", "count", "1")
	})
}

func TestGraphCannotPageLimitedOrDynamicResults(t *testing.T) {
	simulate(t, prod("leakedNICs: [{count: 120}]"), func(t *testing.T, a azure) {
		a.query(nicIDs, "").has("count", "100").says("$skipToken")
		a.query(nicIDs+" | limit 110", "").has("count", "100", "resultTruncated", "true", "$skipToken", "")
		a.query("Resources | project tags", "").has("resultTruncated", "true", "$skipToken", "")
		a.query(nicIDs, `"$top": 1001`).is(400, "BadRequest")
		a.query("Resources | summarize count()", "").is(400, "BadRequest").has("error.details.1.code", "ParserFailure")
		a.query("Elsewhere", "").is(400, "BadRequest")
	})
}

func TestGraphRefusesAPageOver16MB(t *testing.T) {
	simulate(t, prod(""), func(t *testing.T, a azure) {
		for _, name := range []string{"a", "b"} {
			id := strings.Replace(nics, "networkInterfaces", "routeTables", 1) + name
			a.must(a.AddResource(scenario.Document{"id": id, "properties": map[string]any{"padding": strings.Repeat("x", 9<<20)}}))
		}
		const tables = "Resources | where type == 'microsoft.network/routetables'"
		a.query(tables, "").is(400, "BadRequest").has("error.details.0.code", "ResponsePayloadTooLarge")
		a.query(tables+" | project id", "").has("count", "2")
	})
}

func TestGraphLags(t *testing.T) {
	simulate(t, prod("", "azure: {graphLag: 30s, deleteLatency: 0s}"), func(t *testing.T, a azure) {
		a.putNIC("a")
		pass(10 * time.Second)
		a.do("DELETE", nics+"a", "")
		for _, step := range []struct {
			wait time.Duration
			rows string
		}{{19 * time.Second, "0"}, {time.Second, "1"}, {9 * time.Second, "1"}, {time.Second, "0"}} {
			pass(step.wait)
			a.query(nicIDs, "").has("count", step.rows)
		}
	})
}

func TestGraphTablesAndScopes(t *testing.T) {
	const other = "22222222-2222-3333-4444-555555555555"
	simulate(t, prod("pools: [{name: apps, count: 2, stopped: 1}, {name: far, kind: vms, count: 1, subscription: "+other+"}]"), func(t *testing.T, a azure) {
		a.query("ComputeResources | where type endswith '/virtualmachines' | project power = properties.extended.instanceView.powerState.code, id", "").
			has("data.0.power", "PowerState/running", "data.1.power", "PowerState/deallocated")
		a.query("Resources | where type has 'managedclusters'", "").has("count", "1", "data.0.properties.agentPoolProfiles.0.count", "2", "data.0.managedBy", "")
		a.query("ResourceContainers | where type == 'microsoft.resources/subscriptions'", "").has("count", "2")
		a.get("/subscriptions").has("value.1.subscriptionId", other)

		scoped := func(subscriptions string) response {
			return a.do("POST", graph, `{"query": "where type == 'microsoft.compute/virtualmachines'", "subscriptions": [`+subscriptions+`]}`)
		}
		scoped(`"`+other+`", "unreadable"`).has("count", "1")
		scoped(`"11111111-2222-3333-4444-555555555555"`).has("count", "0")
		scoped(`"unreadable"`).is(403, "AccessDenied")
		equal(t, "logged KQL", a.Requests()[len(a.Requests())-1].Query, "where type == 'microsoft.compute/virtualmachines'")
	})
}

var documents = prod("", `
resources:
  - id: `+nics+`leak
    createdTime: 1999-12-31T20:00:00Z
    tags: {owner: me}
    properties: {dscpConfiguration: {id: x}, ipConfigurations: [{name: a, properties: {subnet: {id: `+vnet+`2/subnets/s}}}]}
  - {id: `+nics+`used, properties: {virtualMachine: {id: `+vms+`live}}}
  - {id: `+vms+`live, createdTime: 3h, properties: {hardwareProfile: {vmSize: Standard_D2s_v5}}}
  - {id: `+disks+`spare, properties: {diskState: Unattached}}
  - {id: `+disks+`exported, properties: {diskState: ActiveSAS}}
  - {id: `+ips+`nat, properties: {natGateway: {id: gateway}}}
  - {id: `+group+`/providers/Microsoft.Network/privateEndpoints/db, properties: {a: 1}}
graphHides: [`+vms+`LIVE]
graphShows: [{id: `+nics+`used, properties: {stale: true}}]
`)

func TestDocumentsAreServedAsTheyAreWithTheirAgeKeptApart(t *testing.T) {
	simulate(t, documents, func(t *testing.T, a azure) {
		a.get(nics+"leak").has("name", "leak", "properties.dscpConfiguration.id", "x", "createdTime", "", "tags.owner", "me")
		a.query("where name == 'leak'", "").has("data.0.properties.dscpConfiguration.id", "x", "data.0.createdTime", "", "data.0.location", "eastus2")
		const list = group + "/resources?$filter=resourceType eq 'Microsoft.Network/networkInterfaces' and name eq 'leak'"
		a.get(list).has("value.#", "1", "value.0.createdTime", "")
		a.get(list+"&$expand=createdTime").has("value.0.createdTime", "1999-12-31T20:00:00Z")
		a.do("GET", group+"/resources?$filter=age gt 1", "").is(400, "InvalidFilterInQueryString")
		a.get(vms+"live").has("properties.timeCreated", "1999-12-31T21:00:00Z")
		a.get(vnet+"2/usages").has("value.0.currentValue", "1")

		a.do("PATCH", nics+"leak", `{"tags": {"new": "1"}}`).has("tags.new", "1", "tags.owner", "", "properties.dscpConfiguration.id", "x")
	})
}

func TestDocumentsAreDeletedByAzuresRules(t *testing.T) {
	simulate(t, documents, func(t *testing.T, a azure) {
		a.do("DELETE", nics+"used", "").is(400, "NicInUse")
		a.do("DELETE", disks+"exported", "").is(409, "OperationNotAllowed")
		a.do("DELETE", ips+"nat", "").is(400, "PublicIPAddressCannotBeDeleted")
		for _, id := range []string{vms + "live", nics + "used", nics + "leak", disks + "spare"} {
			a.finish(a.do("DELETE", id, "").is(202, "")).has("status", "Succeeded")
			a.do("GET", id, "").is(404, "ResourceNotFound")
			a.do("DELETE", id, "").is(204, "")
		}
		a.get(vnet+"2/usages").has("value.0.currentValue", "0")

		const endpoint = group + "/providers/Microsoft.Network/privateEndpoints/db"
		a.get(endpoint).has("properties.a", "1")
		a.do("DELETE", endpoint, "").is(200, "")
		a.do("GET", endpoint, "").is(404, "ResourceNotFound")
	})
}

func TestOnlyTheGraphHidesAndShows(t *testing.T) {
	simulate(t, documents, func(t *testing.T, a azure) {
		const both = "where name in ('live', 'used') | order by name desc"
		a.query(both, "").has("count", "1", "data.0.properties.stale", "true", "data.0.properties.virtualMachine", "")
		a.get(vms + "live")
		a.get(nics+"used").has("properties.virtualMachine.id", vms+"live")
		a.MendGraph()
		a.query(both, "").has("count", "2", "data.0.properties.virtualMachine.id", vms+"live")
	})
}

// BenchmarkGraphPage reads pages of 1,000 from a fleet of 5,000 VMs.
func BenchmarkGraphPage(b *testing.B) {
	cloud, err := arm.New(b.Context(), scenario.Scenario{
		Azure:    scenario.Azure{Limits: scenario.NoLimits},
		Clusters: []scenario.Cluster{{Name: "prod", Pools: []scenario.Pool{{Name: "apps", Kind: scenario.VMs, Count: 5000}}}},
	}, nil)
	if err != nil {
		b.Fatal(err)
	}
	defer cloud.Close()
	read := func() {
		const body = `{"options": {"$top": 1000, "$skip": 2000}, "query":
			"Resources | where type =~ 'microsoft.compute/virtualmachines' | project id, tags, zones, tostring(properties.provisioningState) | order by id asc"}`
		request := httptest.NewRequestWithContext(b.Context(), http.MethodPost, graph+"?api-version=2024-04-01", strings.NewReader(body))
		request.Header.Set("Content-Type", "application/json")
		recorder := httptest.NewRecorder()
		if cloud.ServeHTTP(recorder, request); recorder.Code != http.StatusOK {
			b.Fatal(recorder.Body)
		}
	}
	read() // The first page evaluates the query; the rest come from its result.
	for b.Loop() {
		read()
	}
}
