package arm_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const twoNodes = "pools: [{name: apps, count: 2}]"

func TestWhatAzureDoesNotKnowIsRefused(t *testing.T) {
	simulate(t, prod(twoNodes), func(t *testing.T, a azure) {
		a.do("POST", vms+"a/hibernate", "").is(400, "NoRegisteredProviderFound")
		a.do("DELETE", apps+"/machines/a", "").is(400, "NoRegisteredProviderFound")
		a.do("GET", cluster+"?api-version=", "").is(400, "MissingApiVersionParameter")
		a.do("GET", cluster+"?api-version=2019-01-01", "").is(400, "NoRegisteredProviderFound").says("The supported api-versions are")
		a.do("GET", "/subscriptions?api-version=2019-01-01", "").is(400, "InvalidApiVersionParameter")
		a.do("PUT", apps+"/machines/a?api-version=2026-04-01", "{}").is(400, "NoRegisteredProviderFound")
		a.do("GET", "/subscriptions/other/resources", "").is(404, "SubscriptionNotFound")
		a.do("DELETE", strings.Replace(nics, "rg-prod", "other", 1)+"a", "").is(404, "ResourceGroupNotFound")
		a.do("PUT", nics+"a", "{").is(400, "InvalidRequestContent")
		a.do("PUT", nics+"a", "{}", "Content-Type", "text/plain").is(415, "UnsupportedMediaType")
		a.do("GET", nics+"?$filter=name eq 'a'", "").is(400, "InvalidParameter")
	})
}

func TestErrorsComeInTheFormatOfWhoeverRaisedThem(t *testing.T) {
	simulate(t, prod(twoNodes), func(t *testing.T, a azure) {
		a.do("GET", apps+"/machines/none", "").has("code", "NotFound", "error", "", "details.0.code", "Unspecified")
		a.do("GET", cluster+"2/agentPools/apps/machines", "").has("error.code", "ResourceNotFound")
		r := a.do("GET", vms+"none", "").has("error.code", "ResourceNotFound")
		log := a.Requests()
		equal(t, "request ID", r.header.Get("x-ms-request-id"), log[len(log)-1].ID)
	})
}

func TestIDsIgnoreCaseAndComeBackInMixedCase(t *testing.T) {
	simulate(t, prod("pools: [{name: apps, kind: aks-vms, count: 12}]"), func(t *testing.T, a azure) {
		a.get(strings.ToUpper(cluster) + "?api-version=2026-08-02-preview").says("/resourcegroups/rg-prod/")
		a.get(subnet).says("/networkInterfaces/AKS-APPS-")
		a.query("Resources | where type =~ 'microsoft.compute/virtualmachines' | project id, resourceGroup", "").
			says("/MC_RG-PROD_PROD_EASTUS2/").says("/MC_rg-prod_prod_eastus2/").has("data.0.resourceGroup", "mc_rg-prod_prod_eastus2")
		for _, node := range a.nodes() {
			if !strings.Contains(node.Spec.ProviderID, "/resourceGroups/mc_rg-prod_prod_eastus2/providers/Microsoft.Compute/") {
				t.Errorf("providerID %s", node.Spec.ProviderID)
			}
		}
	})
}

func TestListsPage(t *testing.T) {
	simulate(t, prod("pools: [{name: apps, kind: aks-machines, count: 5}]", "azure: {pageSize: 2}"), func(t *testing.T, a azure) {
		for list, want := range map[string]string{
			nodeGroup + "/providers/Microsoft.Compute/virtualMachines": "221",
			apps + "/machines":      "2210",
			cluster + "/agentPools": "10",
		} {
			pages := ""
			for next := list; next != ""; {
				page := a.get(next)
				pages, next = pages+page.at("value.#"), page.at("nextLink")
			}
			equal(t, list, pages, want)
		}
	})
	simulate(t, prod(twoNodes, "azure: {noEmptyPages: true}"), func(t *testing.T, a azure) {
		a.get(cluster+"/agentPools").has("value.#", "1", "nextLink", "")
	})
}

func TestEachBucketThrottlesInItsOwnWords(t *testing.T) {
	for _, c := range []struct {
		name, method, target, code string
		burst                      int
		wait                       time.Duration
	}{
		{"ARM reads", "GET", nics + "a", "SubscriptionRequestsThrottled", 250, time.Second},
		{"ARM writes", "PUT", nics + "a", "SubscriptionRequestsThrottled", 200, time.Second},
		{"ARM deletes", "DELETE", nics + "a", "SubscriptionRequestsThrottled", 200, time.Second},
		{"one VM's reads", "GET", vms + "a", "OperationNotAllowed", 36, 5 * time.Second},
		{"one VM's creates", "PUT", vms + "a", "OperationNotAllowed", 12, 15 * time.Second},
		{"one operation's polls", "GET", region + "/operations/a", "OperationNotAllowed", 45, 4 * time.Second},
		{"AKS pool PUTs", "PUT", apps, "Throttled", 20, time.Minute},
		{"other AKS calls", "GET", apps, "Throttled", 60, time.Second},
		{"Resource Graph", "POST", graph, "RateLimiting", 15, 5 * time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			simulate(t, prod(twoNodes), func(t *testing.T, a azure) {
				granted := func() {
					t.Helper()
					if r := a.do(c.method, c.target, "{}"); r.status == 429 {
						t.Fatalf("throttled too soon: %s", r.text)
					}
				}
				for range c.burst {
					granted()
				}
				equal(t, "Retry-After", a.do(c.method, c.target, "{}").is(429, c.code).retryAfter(), c.wait)
				pass(c.wait)
				granted()
			})
		})
	}
}

func TestNetworkCountsWritesOverFiveMinutes(t *testing.T) {
	simulate(t, prod(twoNodes), func(t *testing.T, a azure) {
		for range 1000 {
			a.do("DELETE", nics+"a", "").is(204, "")
			time.Sleep(100 * time.Millisecond)
		}
		equal(t, "Retry-After", a.do("DELETE", nics+"a", "").is(429, "TooManyRequests").retryAfter(), 200*time.Second)
		a.do("DELETE", disks+"a", "").is(204, "")
	})
}

func TestRepliesTellWhatIsLeft(t *testing.T) {
	simulate(t, prod(twoNodes, "azure: {limits: hourly}"), func(t *testing.T, a azure) {
		header := a.do("GET", vms+"a", "").header
		equal(t, "ARM", header.Get("x-ms-ratelimit-remaining-subscription-reads"), "11999")
		equal(t, "Compute", header.Get("x-ms-ratelimit-remaining-resource"), "Microsoft.Compute/LowCostGetSubscriptionMaximum;23999,Microsoft.Compute/LowCostGetResource;35")
		header = a.query("nonsense here", "").is(400, "BadRequest").header
		equal(t, "graph", header.Get("x-ms-user-quota-remaining")+" "+header.Get("x-ms-user-quota-resets-after"), "14 00:00:05")
	})
}

func TestFaults(t *testing.T) {
	simulate(t, prod(twoNodes, `faults: [{method: get, path: /AGENTPOOLS/, status: 503, code: Down, retryAfter: 7s, skip: 1, times: 2}]`), func(t *testing.T, a azure) {
		a.get(cluster)
		a.get(apps)
		a.do("GET", apps, "").is(503, "Down")
		equal(t, "Retry-After", a.do("GET", apps, "").is(503, "Down").retryAfter(), 7*time.Second)
		a.get(apps)

		a.must(a.AddFault(scenario.Fault{Query: "disks", Status: 500}))
		a.query("Resources", "").is(200, "")
		a.query("Resources | where type has 'disks'", "").is(500, "InternalServerError")
		a.ClearFaults()

		a.must(a.AddFault(scenario.Fault{Method: "PUT", LoseReply: true, Delay: time.Minute}))
		began := time.Now()
		a.putNIC("lost").is(0, "")
		equal(t, "delay", time.Since(began), time.Minute)
		a.get(nics + "lost")
	})
}

func TestChanceStrikesAShareOfRequests(t *testing.T) {
	simulate(t, prod(twoNodes, "faults: [{status: 500, chance: 0.25}]"), func(t *testing.T, a azure) {
		struck := 0
		for range 200 {
			if a.do("GET", subnet, "").status == 500 {
				struck++
			}
		}
		if struck < 25 || struck > 75 {
			t.Errorf("%d of 200 requests failed", struck)
		}
	})
}

func TestRolesLockdownAndLocks(t *testing.T) {
	lock := func(scope, level string) string {
		return fmt.Sprintf("{id: %s/providers/Microsoft.Authorization/locks/keep, properties: {level: %s}}", scope, level)
	}
	simulate(t, prod("lockdown: true, leakedNICs: [{count: 1}], "+twoNodes,
		"azure: {notActions: ['Microsoft.Compute/*/delete']}",
		"resources: ["+lock(nics+"a", "CanNotDelete")+", "+lock(nics+"b", "ReadOnly")+"]",
	), func(t *testing.T, a azure) {
		a.do("DELETE", vms+"a", "").is(403, "AuthorizationFailed").says("Microsoft.Compute/virtualMachines/delete")
		a.get(group+"/providers/Microsoft.Authorization/permissions").has("value.0.notActions.0", "Microsoft.Compute/*/delete")

		a.do("DELETE", a.NICs()[0].ID, "").is(403, "DenyAssignmentAuthorizationFailed")
		a.get(cluster).has("properties.nodeResourceGroupProfile.restrictionLevel", "ReadOnly")
		a.finish(a.do("PUT", apps, `{"properties": {"count": 3}}`)).has("status", "Succeeded")

		a.putNIC("a").is(201, "")
		a.do("DELETE", nics+"a", "").is(409, "ScopeLocked")
		a.putNIC("b").is(409, "ScopeLocked")
		a.putNIC("bb").is(201, "")
		a.get(group+"/providers/Microsoft.Authorization/locks").has("value.#", "2")
		a.get(nics+"a/providers/Microsoft.Authorization/locks").has("value.#", "1", "value.0.properties.level", "CanNotDelete")
		a.get(nodeGroup+"/providers/Microsoft.Authorization/locks").has("value.#", "0")
	})
}

func TestAWriteNeedsAnActionOnEachResourceThatItNames(t *testing.T) {
	simulate(t, prod(emptyPool, "azure: {notActions: ['*/networkInterfaces/join/action', '*/resourceGroups/resources/read']}"), func(t *testing.T, a azure) {
		a.putNIC("a").is(201, "")
		a.putVM("a").is(403, "LinkedAuthorizationFailed").says("Microsoft.Network/networkInterfaces/join/action")
		a.do("GET", group+"/resources", "").is(403, "AuthorizationFailed").says("Microsoft.Resources/subscriptions/resourceGroups/resources/read")
	})
}
