package ratelimit

import (
	"context"
	"slices"
	"time"

	"github.com/fleettui/fleettui/model"
)

// Ledger holds what the processes of one machine have spent of the scarcest limits.
type Ledger interface {
	// Update calls change while no other process can. If the ledger cannot be used it does
	// nothing, and each process keeps to its own limits.
	Update(change func(map[string]Spent))
}

// Spent is one bucket in a Ledger.
type Spent struct {
	Tokens  float64
	Updated time.Time
	Sent    []time.Time
}

// lateArrival lengthens a window that we nearly fill. Azure counts a query when it arrives,
// and a process's first ones wait for a connection.
const lateArrival = time.Second

// sharedLimits gives the limit for all processes together, by that of each. Resource Graph's is
// twice one process's, so that a console that polls without rest leaves half of it to commands.
var sharedLimits = map[limit]limit{
	graphQueries: {graphQueries.name, 2 * graphQueries.size, 0, graphQueries.period + lateArrival},
	aksOther:     aksOther,
}

// Share has the limiter keep to a ledger too. Call it before the first request.
func (l *Limiter) Share(ledger Ledger) { l.ledger = ledger }

// takeShared waits until the processes together may send the request.
func (l *Limiter) takeShared(ctx context.Context, r Route, background bool) error {
	of, shared := sharedLimits[r.provider]
	for shared && l.ledger != nil {
		var wait time.Duration
		l.ledger.Update(func(all map[string]Spent) { wait = spend(all, of.name+" "+r.subscription, of, background) })
		if wait == 0 {
			break
		}
		if err := model.Wait(ctx, "with fleettui's other processes, the next request would pass Azure's rate limit", wait); err != nil {
			return err
		}
	}
	return nil
}

// spend takes a token, or says how long it is until there is one.
func spend(all map[string]Spent, key string, of limit, background bool) time.Duration {
	now := time.Now().Round(0) // other processes know only the wall clock
	b := newBucket(of, now)
	// A time that lies ahead shows that the clock was set back.
	if spent, found := all[key]; found && !spent.Updated.After(now) {
		b.tokens, b.updated, b.sent = spent.Tokens, spent.Updated, slices.Clone(spent.Sent)
	}
	spare := 0
	if background {
		spare = of.size / 2
	}
	wait := b.delay(now, spare)
	if wait == 0 {
		b.take(now)
	}
	all[key] = Spent{b.tokens, b.updated, b.sent}
	return wait
}
