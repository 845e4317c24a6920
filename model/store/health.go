package store

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fleettui/fleettui/model"
)

// healthState is what Resource Health has said. A pass shows only once it is whole,
// since an annotation without its VM's status would mislead.
type healthState struct {
	byVM    map[model.ID]model.Health // by Key
	reading map[string]*healthPass    // by the pass's subscriptions
	read    map[string]bool           // the subscriptions that a pass has covered, in lower case; "" stands for all
}

func (h *healthState) hasRead(vmKey model.ID) bool { return h.read[""] || h.read[vmKey.Subscription()] }

type healthPass struct {
	started time.Time
	byVM    map[model.ID]model.Health
}

func (h *healthState) passOf(pass model.Pass) *healthPass {
	if h.reading == nil {
		h.byVM, h.reading, h.read = map[model.ID]model.Health{}, map[string]*healthPass{}, map[string]bool{}
	}
	scope := strings.Join(pass.Subscriptions, ",")
	if old := h.reading[scope]; old == nil || !old.started.Equal(pass.Started) {
		h.reading[scope] = &healthPass{pass.Started, map[model.ID]model.Health{}}
	}
	return h.reading[scope]
}

func (h *healthState) add(pass model.Pass, reports []*model.HealthReport) {
	for _, report := range reports {
		read, key := h.passOf(pass).byVM, report.VM.Key()
		read[key] = append(read[key], *report)
	}
}

// endHealthPass replaces the reports in the pass's scope, and has the clusters of those that changed joined again.
func (c *cloudState) endHealthPass(pass model.Pass) {
	read := c.health.passOf(pass).byVM
	delete(c.health.reading, strings.Join(pass.Subscriptions, ","))
	for subscription := range strings.SplitSeq(strings.ToLower(strings.Join(pass.Subscriptions, ",")), ",") {
		if !c.health.read[subscription] {
			c.health.read[subscription] = true
			c.touch(everyScope)
		}
	}
	changed := func(key model.ID) {
		c.touch(unknownVMScope)
		c.touch(scopeKey(key.Parent()))
		var tags model.Tags
		if vm, known := c.vms.rows[key]; known {
			tags = vm.Value.Tags
			c.touch(scopeKey(vm.Value.ScaleSet.Key()))
		}
		for _, scope := range resourceScopes(key, tags) {
			c.touch(scope)
		}
	}
	maps.DeleteFunc(c.health.byVM, func(key model.ID, _ model.Health) bool {
		gone := read[key] == nil && inScope(pass.Subscriptions, key) && pass.Scope.HoldsGroupOf(key)
		if gone {
			changed(key)
		}
		return gone
	})
	for key, health := range read {
		slices.SortStableFunc(health, func(a, b model.HealthReport) int { return a.Time.Compare(b.Time) })
		if !slices.Equal(c.health.byVM[key], health) {
			c.health.byVM[key] = health
			changed(key)
		}
	}
}
