package arm

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const tenantID = "99999999-8888-4777-a666-555555555555"

type resourceGroup struct {
	envelope
	Properties struct {
		ProvisioningState string `json:"provisioningState"`
	} `json:"properties"`

	lockedDown bool
}

type subscription struct {
	ID             string `json:"id"`
	SubscriptionID string `json:"subscriptionId"`
	TenantID       string `json:"tenantId"`
	DisplayName    string `json:"displayName"`
	State          string `json:"state"`
}

func newSubscription(id string) subscription {
	name, _, _ := strings.Cut(id, "-")
	return subscription{ID: "/subscriptions/" + id, SubscriptionID: id, TenantID: tenantID, DisplayName: "simulated-" + name, State: "Enabled"}
}

func (c *Cloud) addGroup(subscription, name, location string) *resourceGroup {
	id := groupID(subscription, name)
	group := c.groups[strings.ToLower(id)]
	if group == nil {
		group = &resourceGroup{envelope: envelope{ID: id, Name: name, Type: "Microsoft.Resources/resourceGroups", Location: location, address: parseAddress(id)}}
		group.Properties.ProvisioningState = stateSucceeded
		c.groups[group.key] = group
		c.subscriptions[subscription] = true
		c.graph.addContainers(newSubscription(subscription), group)
	}
	return group
}

// Subscriptions returns the IDs of all subscriptions, in order.
func (c *Cloud) Subscriptions() []string { return locked(c, c.subscriptionIDs) }

func (c *Cloud) subscriptionIDs() []string { return slices.Sorted(maps.Keys(c.subscriptions)) }

func (c *Cloud) listSubscriptions(*call) (reply, *failure) {
	var list []subscription
	for _, id := range c.subscriptionIDs() {
		list = append(list, newSubscription(id))
	}
	return onePage(list)
}

func (c *Cloud) getSubscription(r *call) (reply, *failure) {
	return ok(newSubscription(r.subscription))
}

func (c *Cloud) getGroup(r *call) (reply, *failure) { return ok(*c.groups[r.key]) }

func (c *Cloud) groupOf(a address) *resourceGroup {
	return c.groups[strings.ToLower(groupID(a.subscription, a.group))]
}

func (c *Cloud) checkScope(r *call) *failure {
	switch {
	case r.subscription != "" && !c.subscriptions[r.subscription]:
		return fail(http.StatusNotFound, "SubscriptionNotFound", "The subscription '%s' could not be found.", r.subscription)
	case r.group != "" && c.groupOf(r.address) == nil:
		return fail(http.StatusNotFound, "ResourceGroupNotFound", "Resource group '%s' could not be found.", r.group)
	}
	return nil
}

// action is the role action that a request needs.
func (r *call) action() string {
	verbs := map[string]string{get: "read", put: "write", patch: "write", del: "delete", post: "action"}
	return r.resourceType + "/" + verbs[r.Method]
}

func grants(pattern, action string) bool {
	return regexp.MustCompile("(?i)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(action)
}

// authorize applies the caller's role, node resource group lockdown and management locks.
func (c *Cloud) authorize(r *call) *failure {
	if r.subscription == "" {
		return nil
	}
	if slices.ContainsFunc(c.scn.Azure.NotActions, func(pattern string) bool { return grants(pattern, r.action()) }) {
		return fail(http.StatusForbidden, "AuthorizationFailed",
			"The client does not have authorization to perform action '%s' over scope '%s' or the scope is invalid.", r.action(), r.id)
	}
	if r.Method == get {
		return nil
	}
	if group := c.groupOf(r.address); group != nil && group.lockedDown {
		return fail(http.StatusForbidden, "DenyAssignmentAuthorizationFailed",
			"The client has permission to perform action '%s' on scope '%s'; however, the access is denied because of the deny assignment with name 'kubernetes.azure.com: node resource group deny assignment' at scope '%s'.",
			r.action(), r.id, group.ID)
	}
	for _, lock := range all[*generic](c, typeLock, "") {
		var properties struct{ Level string }
		_ = json.Unmarshal(lock.Properties, &properties) // A lock with no level still stops deletes.
		scope := parent(lock.ID, 4)
		if !r.is(typeLock) && within(r.key, strings.ToLower(scope)) && (r.Method == del || strings.EqualFold(properties.Level, "ReadOnly")) {
			return fail(http.StatusConflict, "ScopeLocked",
				"The scope '%s' cannot perform this operation because following scope(s) are locked: '%s'. Please remove the lock and try again.", r.id, scope)
		}
	}
	return nil
}

// listLocks serves the locks at and above a scope and, unless the filter is atScope(), those below it.
func (c *Cloud) listLocks(r *call) (reply, *failure) {
	filter := r.params.Get("$filter")
	if filter != "" && !strings.EqualFold(filter, "atScope()") {
		return reply{}, invalidParameter("The $filter '%s' is not supported.", filter)
	}
	asked := parent(r.key, 3)
	locks := slices.DeleteFunc(all[resource](c, typeLock, ""), func(lock resource) bool {
		scope := parent(lock.head().key, 4)
		return !within(asked, scope) && (filter != "" || !within(scope, asked))
	})
	return serveList(c, r, locks)
}

func (c *Cloud) listPermissions(*call) (reply, *failure) {
	type permission struct {
		Actions    []string `json:"actions"`
		NotActions []string `json:"notActions"`
	}
	return onePage([]permission{{Actions: []string{"*"}, NotActions: append([]string{}, c.scn.Azure.NotActions...)}})
}
