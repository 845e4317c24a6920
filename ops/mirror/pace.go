package mirror

import (
	"context"
	"time"

	"golang.org/x/time/rate"
)

// WritesPerSecond is the most that a job writes to a cluster for its journal, in any one second.
const WritesPerSecond = 5

// pacer lets a short job's few writes go at once, and spreads a busy one's evenly, so that its intents gather.
type pacer struct {
	even   *rate.Limiter
	latest [WritesPerSecond]time.Time // when each of the last writes was answered, oldest first
}

func newPacer() *pacer { return &pacer{even: rate.NewLimiter(WritesPerSecond, 3)} }

// send calls write in its turn.
func (p *pacer) send(ctx context.Context, write func() error) error {
	wait := max(p.even.Reserve().Delay(), time.Until(p.latest[0].Add(time.Second)))
	if wait > 0 {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(wait):
		}
	}
	err := write()
	copy(p.latest[:], p.latest[1:])
	p.latest[len(p.latest)-1] = time.Now()
	return err
}
