package arm

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

var verbs = map[string]string{get: "read", put: "write", patch: "write", del: "delete", post: "action"}

// action is the role action that a request needs.
func (r *call) action() string {
	if r.id == pricesPath {
		return ""
	}
	resourceType := r.resourceType
	if resourceType == "" { // A path that names no provider is ARM's own.
		resourceType = "Microsoft.Resources"
		for pair := range slices.Chunk(strings.Split(r.id[1:], "/"), 2) {
			resourceType += "/" + pair[0]
		}
	}
	return resourceType + "/" + verbs[r.Method]
}

// linkedVerbs say what a write must be allowed to do to each type of resource that its body names.
var linkedVerbs = map[string]string{
	"microsoft.network/virtualnetworks/subnets":           "join/action",
	"microsoft.network/networkinterfaces":                 "join/action",
	"microsoft.network/networksecuritygroups":             "join/action",
	"microsoft.network/publicipaddresses":                 "join/action",
	"microsoft.network/loadbalancers/backendaddresspools": "join/action",
	"microsoft.managedidentity/userassignedidentities":    "assign/action",
	"microsoft.compute/diskencryptionsets":                "read",
	"microsoft.compute/galleries/images":                  "read",
	"microsoft.compute/galleries/images/versions":         "read",
}

var quotedID = regexp.MustCompile(`(?i)"(/subscriptions/[^"]+)"`)

// link is another resource that a write names, and the role action that it needs there.
type link struct{ id, action string }

func (r *call) links() []link {
	var links []link
	for _, match := range quotedID.FindAllSubmatch(r.body, -1) {
		id := string(match[1])
		if a := parseAddress(id); linkedVerbs[a.kind] != "" && a.key != r.key {
			links = append(links, link{id, a.resourceType + "/" + linkedVerbs[a.kind]})
		}
	}
	return links
}

// lacks reports whether the scenario withholds an action from the caller.
func (c *Cloud) lacks(action string) bool {
	return slices.ContainsFunc(c.scn.Azure.NotActions, func(pattern string) bool {
		return regexp.MustCompile("(?i)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(action)
	})
}

func groupKey(subscription, group string) string { return strings.ToLower(subscription + "/" + group) }

// authorize applies the caller's role, node resource group lockdown and management locks.
func (c *Cloud) authorize(r *call) *failure {
	if r.subscription == "" {
		return nil
	}
	if c.lacks(r.action()) || c.graph.denied[groupKey(r.subscription, r.group)] { // Only seeding writes that map.
		return fail(http.StatusForbidden, "AuthorizationFailed",
			"The client does not have authorization to perform action '%s' over scope '%s' or the scope is invalid.", r.action(), r.id)
	}
	for _, l := range r.links() {
		if c.lacks(l.action) {
			return fail(http.StatusForbidden, "LinkedAuthorizationFailed",
				"The client has permission to perform action '%s' on scope '%s'; however, it does not have permission to perform action '%s' on the linked scope '%s'.",
				r.action(), r.id, l.action, l.id)
		}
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
