package arm

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

// Resource types, as ARM spells them.
const (
	typeVM          = "Microsoft.Compute/virtualMachines"
	typeExtension   = "Microsoft.Compute/virtualMachines/extensions"
	typeScaleSet    = "Microsoft.Compute/virtualMachineScaleSets"
	typeInstance    = "Microsoft.Compute/virtualMachineScaleSets/virtualMachines"
	typeInstanceNIC = "Microsoft.Compute/virtualMachineScaleSets/virtualMachines/networkInterfaces"
	typeDisk        = "Microsoft.Compute/disks"
	typeNIC         = "Microsoft.Network/networkInterfaces"
	typePublicIP    = "Microsoft.Network/publicIPAddresses"
	typeVNet        = "Microsoft.Network/virtualNetworks"
	typeCluster     = "Microsoft.ContainerService/managedClusters"
	typeAgentPool   = "Microsoft.ContainerService/managedClusters/agentPools"
	typeMachine     = "Microsoft.ContainerService/managedClusters/agentPools/machines"
	typeMaintenance = "Microsoft.ContainerService/managedClusters/maintenanceConfigurations"
	typeLock        = "Microsoft.Authorization/locks"
)

// Provisioning states.
const (
	stateCreating  = "Creating"
	stateUpdating  = "Updating"
	stateDeleting  = "Deleting"
	stateSucceeded = "Succeeded"
	stateFailed    = "Failed"
	stateCanceled  = "Canceled"
)

// resource is anything with an ARM ID. Its exported fields are its wire form.
type resource interface{ head() *envelope }

type envelope struct {
	ID        string            `json:"id,omitempty"`
	Name      string            `json:"name,omitempty"`
	Type      string            `json:"type,omitempty"`
	Location  string            `json:"location,omitempty"`
	Tags      map[string]string `json:"tags,omitempty"`
	Zones     []string          `json:"zones,omitempty"`
	ManagedBy string            `json:"managedBy,omitempty"`
	ETag      string            `json:"etag,omitempty"`

	address
	created  time.Time
	revision int
	gone     bool
	given    *given
}

func (e *envelope) head() *envelope { return e }

func (e *envelope) zone() string {
	if len(e.Zones) == 0 {
		return ""
	}
	return e.Zones[0]
}

// generic is a resource that the simulator stores and serves but gives no behaviour.
type generic struct {
	envelope
	Properties json.RawMessage `json:"properties,omitempty"`
}

type reference struct {
	ID string `json:"id"`
}

// given keeps a scenario's document, so that fields our types lack are served too.
type given struct {
	original []byte
	typed    []byte // What our type made of the original.
}

// address is a parsed ID or request path.
type address struct {
	key          string // The whole of it, lower-cased.
	subscription string
	group        string
	resourceType string
	kind         string // The type, lower-cased.
	name         string
}

func parseAddress(id string) address {
	a := address{key: strings.ToLower(id)}
	segments := strings.Split(strings.Trim(id, "/"), "/")
	for i := 0; i < len(segments); i += 2 {
		a.name = ""
		if i+1 < len(segments) {
			a.name = segments[i+1]
		}
		switch word := strings.ToLower(segments[i]); {
		case word == "providers":
			a.resourceType = a.name
		case a.resourceType != "":
			a.resourceType += "/" + segments[i]
		case word == "subscriptions":
			a.subscription = strings.ToLower(a.name)
		case word == "resourcegroups":
			a.group = a.name
		}
	}
	a.kind = strings.ToLower(a.resourceType)
	return a
}

func (a address) is(resourceType string) bool { return strings.EqualFold(a.kind, resourceType) }

func groupID(subscription, group string) string {
	return "/subscriptions/" + subscription + "/resourceGroups/" + group
}

func resourceID(subscription, group, resourceType, name string) string {
	return groupID(subscription, group) + "/providers/" + resourceType + "/" + name
}

// parent cuts that many segments off the end of an ID.
func parent(id string, segments int) string {
	for range segments {
		id = id[:max(strings.LastIndexByte(id, '/'), 0)]
	}
	return id
}

// within reports whether the lower-cased key is the scope or lies under it.
func within(key, scope string) bool {
	rest, found := strings.CutPrefix(key, scope)
	return found && (rest == "" || rest[0] == '/')
}

func newEnvelope(id, location string, created time.Time) envelope {
	a := parseAddress(id)
	return envelope{ID: id, Name: a.name, Type: a.resourceType, Location: location, address: a, created: created.UTC()}
}

func (c *Cloud) add(r resource) {
	e := r.head()
	c.resources[e.key] = r
	if c.byKind[e.kind] == nil {
		c.byKind[e.kind] = map[string]resource{}
	}
	c.byKind[e.kind][e.key] = r
	c.touch(r)
}

// touch records that a resource has changed, and gives it a new ETag in its provider's style.
func (c *Cloud) touch(r resource) {
	e := r.head()
	if e.gone {
		return
	}
	c.dirty[e] = r
	e.revision++
	switch r := r.(type) {
	case *virtualMachine, *scaleSet:
		e.ETag = strconv.Quote(strconv.Itoa(e.revision))
	case *networkInterface, *publicIP:
		e.ETag = "W/" + strconv.Quote(c.guid())
	case *machine:
		r.Properties.ETag = c.guid()
	case *agentPool:
		r.Properties.ETag = c.guid()
		c.touch(r.pool.cluster.doc)
	case *managedCluster:
		r.ClusterETag = c.guid()
	}
}

func (c *Cloud) remove(r resource) {
	e := r.head()
	if e.gone {
		return
	}
	e.gone = true
	delete(c.resources, e.key)
	delete(c.byKind[e.kind], e.key)
	c.dirty[e] = r
}

// find returns the resource with that ID, or nil if there is none of that Go type.
func find[T resource](c *Cloud, id string) T {
	found, _ := c.resources[strings.ToLower(id)].(T)
	return found
}

// all returns the resources of a type under a scope, in the order of their IDs.
func all[T resource](c *Cloud, resourceType, scope string) []T {
	var found []T
	scope = strings.ToLower(scope)
	for key, r := range c.byKind[strings.ToLower(resourceType)] {
		if typed, ok := r.(T); ok && within(key, scope) {
			found = append(found, typed)
		}
	}
	slices.SortFunc(found, func(a, b T) int { return strings.Compare(a.head().key, b.head().key) })
	return found
}

// detail is how much of a resource a reader is shown.
type detail int

const (
	plain detail = iota
	withInstanceView
	forGraph
)

// viewer is a resource whose wire form is worked out when it is read.
type viewer interface{ view(detail) any }

func render(r resource, level detail) json.RawMessage {
	var body any = r
	if v, ok := r.(viewer); ok {
		body = v.view(level)
	}
	current := must(json.Marshal(body))
	if g := r.head().given; g != nil {
		return must(jsonpatch.MergePatch(g.original, must(jsonpatch.CreateMergePatch(g.typed, current))))
	}
	return current
}

// must is for encoding our own values, which cannot fail short of a bug.
func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Errorf("simulator: %w", err))
	}
	return value
}

// notice wakes observers for a change that a resource's wire form does not show.
func (c *Cloud) notice(r resource) {
	if e := r.head(); !e.gone {
		c.dirty[e] = r
	}
}

type sku struct {
	Name     string `json:"name,omitempty"`
	Tier     string `json:"tier,omitempty"`
	Capacity *int   `json:"capacity,omitempty"`
}

func matchesIfSet(want, have string) bool { return want == "" || strings.EqualFold(want, have) }
