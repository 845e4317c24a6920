package arm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const (
	quotaRegional = "cores"
	quotaSpot     = "lowPriorityCores"
	anyQuota      = "*"
	ampleCores    = 1_000_000
)

type quotaKey struct{ subscription, location, name string }

// quotas returns the quotas that a VM of this offering counts against.
func (o offering) quotas() []quotaKey {
	if o.spot {
		return []quotaKey{{o.subscription, o.location, quotaSpot}}
	}
	return []quotaKey{{o.subscription, o.location, o.size.family}, {o.subscription, o.location, quotaRegional}}
}

func (c *Cloud) charge(o offering, count int) {
	for _, key := range o.quotas() {
		c.coresUsed[key] += count * o.size.cores
	}
}

func (c *Cloud) quotaNames() []string {
	names := map[string]bool{quotaRegional: true, quotaSpot: true}
	for _, s := range c.sizes {
		names[s.family] = true
	}
	return slices.Sorted(maps.Keys(names))
}

// seedQuotas settles the scenario's quotas, once its VMs exist.
func (c *Cloud) seedQuotas() error {
	for i, q := range c.scn.Quotas {
		names := append(c.quotaNames(), anyQuota)
		if at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, q.Name) }); at >= 0 {
			q.Name = names[at]
		} else if sizeName.MatchString(q.Name) {
			q.Name = c.offerSize(q.Name).family
		} else {
			return c.scn.MistakeAt(fmt.Sprintf("quotas[%d].name", i), fmt.Errorf("name %q is unknown; use a size, or one of %s", q.Name, strings.Join(names, ", ")))
		}
		c.quotas = append(c.quotas, q)
	}
	c.coresAtStart = maps.Clone(c.coresUsed)
	return nil
}

func (c *Cloud) quotaLimit(key quotaKey) int {
	for _, q := range c.quotas {
		if q.Name != key.name && q.Name != anyQuota || !matchesIfSet(q.Subscription, key.subscription) || !matchesIfSet(scenario.Region(q.Location), key.location) {
			continue
		}
		if q.Free != nil {
			return c.coresAtStart[key] + *q.Free
		}
		return q.Limit
	}
	return ampleCores
}

func (c *Cloud) checkQuota(o offering, count int) *failure {
	for _, key := range o.quotas() {
		limit, used, more := c.quotaLimit(key), c.coresUsed[key], count*o.size.cores
		if used+more <= limit {
			continue
		}
		name := key.name + " Cores"
		switch key.name {
		case quotaRegional:
			name = "Total Regional Cores"
		case quotaSpot:
			name = "LowPriorityCores"
		}
		return notAllowed("Operation could not be completed as it results in exceeding approved %s quota. Additional details - Deployment Model: Resource Manager, "+
			"Location: %s, Current Limit: %d, Current Usage: %d, Additional Required: %d, (Minimum) New Limit Required: %d.",
			name, o.location, limit, used, more, used+more)
	}
	return nil
}

// usage is an entry of Compute's quota list, or of a virtual network's address list.
type usage struct {
	ID           string    `json:"id,omitempty"`
	Limit        int       `json:"limit"`
	Unit         string    `json:"unit"`
	CurrentValue int       `json:"currentValue"`
	Name         usageName `json:"name"`
}

type usageName struct {
	Value          string `json:"value"`
	LocalizedValue string `json:"localizedValue"`
}

func (c *Cloud) listUsages(r *call) (reply, *failure) {
	location := scenario.Region(parseAddress(parent(r.id, 1)).name)
	usages := []usage{{Limit: 2500, Unit: "Count", Name: usageName{"availabilitySets", "Availability Sets"}}}
	for _, name := range c.quotaNames() {
		key := quotaKey{r.subscription, location, name}
		var title string
		switch name {
		case quotaRegional:
			title = "Total Regional vCPUs"
		case quotaSpot:
			title = "Total Regional Low-priority vCPUs"
		default:
			title = "Standard " + strings.TrimSpace(strings.TrimSuffix(name[len("standard"):], "Family")) + " Family vCPUs"
		}
		usages = append(usages, usage{Limit: c.quotaLimit(key), Unit: "Count", CurrentValue: c.coresUsed[key], Name: usageName{name, title}})
	}
	return onePage(usages)
}
