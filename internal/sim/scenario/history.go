package scenario

import (
	"strings"
	"time"
)

// HealthRow is a row of Resource Graph's HealthResources table.
type HealthRow struct {
	// The pool's name, or cluster/pool.
	Pool string `yaml:"pool"`
	// An index from 0 into the pool's machines, in the order of their names.
	Machine int `yaml:"machine"`
	// availabilitystatuses or resourceannotations.
	Type string `yaml:"type"`
	// The row's properties. Its occurredTime may be an age, such as 40m.
	Properties Document `yaml:"properties"`
}

// ActivityRow is a row of the Activity Log.
type ActivityRow struct {
	// The pool's name, or cluster/pool.
	Pool string `yaml:"pool"`
	// An index from 0 into the pool's machines, in the order of their names.
	Machine int `yaml:"machine"`
	// The row. Its eventTimestamp may be an age, such as 40m. With a resourceId of its own, it needs no pool.
	Row Document `yaml:"row"`
}

// NodeCondition is a condition that is True on a machine's Node.
type NodeCondition struct {
	// The pool's name, or cluster/pool.
	Pool string `yaml:"pool"`
	// An index from 0 into the pool's machines, in the order of their names.
	Machine int `yaml:"machine"`
	// The condition's type.
	Type string `yaml:"type"`
	// Its reason.
	Reason string `yaml:"reason"`
	// Its message, which may hold {time}.
	Message string `yaml:"message"`
	// How long after the start that {time} is.
	In time.Duration `yaml:"in"`
}

// NodeEvent is an event that is recorded on a machine's Node at the start.
type NodeEvent struct {
	// The pool's name, or cluster/pool.
	Pool string `yaml:"pool"`
	// An index from 0 into the pool's machines, in the order of their names.
	Machine int `yaml:"machine"`
	// The event's reason.
	Reason string `yaml:"reason"`
	// Its message.
	Message string `yaml:"message"`
}

// Failure is the error with which a machine's provisioning has failed.
type Failure struct {
	// The pool's name, or cluster/pool.
	Pool string `yaml:"pool"`
	// An index from 0 into the pool's machines, in the order of their names.
	Machine int `yaml:"machine"`
	// Azure's error code.
	Code string `yaml:"code"`
	// Azure's error message.
	Message string `yaml:"message"`
}

func (s Scenario) checkHistory(c checker) {
	each(c, "health", s.Health, func(r HealthRow, c checker) {
		s.checkMachine(r.Pool, r.Machine, c)
		c.need("type", r.Type)
		oneOf(c, "type", r.ShortType(), "availabilitystatuses", "resourceannotations")
		r.Properties.checkJSON(c.in("properties"))
	})
	each(c, "activity", s.Activity, func(r ActivityRow, c checker) {
		if id, _ := r.Row["resourceId"].(string); id == "" || r.Pool != "" {
			s.checkMachine(r.Pool, r.Machine, c)
		}
		r.Row.checkJSON(c.in("row"))
	})
	each(c, "conditions", s.Conditions, func(r NodeCondition, c checker) {
		s.checkMachine(r.Pool, r.Machine, c)
		c.need("type", r.Type)
	})
	each(c, "events", s.Events, func(r NodeEvent, c checker) {
		s.checkMachine(r.Pool, r.Machine, c)
		c.need("reason", r.Reason)
	})
	each(c, "failures", s.Failures, func(r Failure, c checker) {
		s.checkMachine(r.Pool, r.Machine, c)
		c.need("code", r.Code)
	})
}

// ShortType is the row's type in lower case, without its provider.
func (r HealthRow) ShortType() string {
	return strings.TrimPrefix(strings.ToLower(r.Type), "microsoft.resourcehealth/")
}

func (s Scenario) checkMachine(pool string, machine int, c checker) {
	var found []Pool
	for _, cl := range s.Clusters {
		for _, p := range cl.Pools {
			if pool == p.Name || pool == cl.Name+"/"+p.Name {
				found = append(found, p)
			}
		}
	}
	switch {
	case pool == "":
		c.need("pool", pool)
	case len(found) == 0:
		c.refuse("pool", "%q is not among the scenario's pools", pool)
	case len(found) > 1:
		c.refuse("pool", "several clusters have a pool %q; write cluster/pool", pool)
	case machine < 0 || machine >= found[0].Count:
		c.refuse("machine", "the pool has %d machines, and they are counted from 0", found[0].Count)
	}
}
