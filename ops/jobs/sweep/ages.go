package sweep

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/statefile"
)

// sightings dates the NICs and public IPs, which carry no time of their own, by ID.Key.
const sightings statefile.JSON[map[model.ID]sighting] = "orphans.json"

const (
	day = 24 * time.Hour
	// forgetAfter is how long a sighting outlives the last survey that met its resource.
	forgetAfter = 30 * day
)

type sighting struct {
	// Revision tells a resource from a later one of the same name.
	Revision string    `json:"revision"`
	First    time.Time `json:"first"`
	Last     time.Time `json:"last"`             // to the day
	Created  time.Time `json:"created,omitzero"` // by ARM
	Asked    bool      `json:"asked,omitempty"`  // ARM has answered, with a time or without
}

// ages finds out how old candidates are, and asks ARM about each only once.
type ages struct {
	env     *ops.Env
	created sharedBy[model.ID, map[model.ID]time.Time]
	known   func() (map[model.ID]sighting, error)

	mu   sync.Mutex
	news map[model.ID]sighting
}

func newAges(env *ops.Env) *ages {
	a := &ages{env: env, news: map[model.ID]sighting{}}
	a.known = sync.OnceValues(func() (map[model.ID]sighting, error) { return sightings.Load(env.StateDir) })
	a.created.read = func(ctx context.Context, group model.ID) (map[model.ID]time.Time, error) {
		return ops.RetryBriefly(ctx, func(ctx context.Context) (map[model.ID]time.Time, error) { return env.Cloud.CreationTimes(ctx, group) })
	}
	return a
}

// of dates a candidate that has been read directly, and says how.
func (a *ages) of(ctx context.Context, candidate orphan.Candidate) (since time.Time, how string) {
	if since, how = candidate.Born(); !since.IsZero() {
		return since, how
	}
	now, key := time.Now().UTC(), candidate.Resource().ID.Key()
	known, _ := a.known() // save reports a file that cannot be read
	seen := known[key]
	if seen.First.IsZero() || seen.Revision != candidate.Revision() {
		seen = sighting{Revision: candidate.Revision(), First: now}
	}
	how = orphan.FirstSeen
	if !seen.Asked {
		times, err := a.created.of(groupOf(key).Key()).once(ctx)
		if seen.Created, seen.Asked = times[key], err == nil; err != nil {
			how += " (Azure's creation time could not be read: " + err.Error() + ")"
		}
	}
	if now.Sub(seen.Last) > day {
		seen.Last = now
	}
	if seen != known[key] {
		a.mu.Lock()
		a.news[key] = seen
		a.mu.Unlock()
	}
	if !seen.Created.IsZero() {
		return seen.Created, "by Azure's creation time"
	}
	return seen.First, how
}

func (a *ages) save() error {
	if len(a.news) == 0 {
		return nil
	}
	_, err := sightings.Update(a.env.StateDir, func(all *map[model.ID]sighting) {
		if *all == nil {
			*all = map[model.ID]sighting{}
		}
		maps.Copy(*all, a.news)
		maps.DeleteFunc(*all, func(_ model.ID, seen sighting) bool { return time.Since(seen.Last) > forgetAfter })
	})
	return err
}
