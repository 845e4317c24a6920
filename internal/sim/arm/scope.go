package arm

import (
	"maps"
	"net/http"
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
