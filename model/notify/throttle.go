package notify

import (
	"sync"
	"time"
)

// Throttle spaces out the calls of a function, and never loses the last. The zero value is ready, and safe for concurrent use.
type Throttle struct {
	mu   sync.Mutex
	last time.Time // of the latest call, which may still be to come
}

// Do calls wake now, or once interval has passed since its last call. A call that is already waiting serves for this one.
func (t *Throttle) Do(interval time.Duration, wake func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch now := time.Now(); {
	case now.Before(t.last):
	case now.Sub(t.last) < interval:
		t.last = t.last.Add(interval)
		time.AfterFunc(t.last.Sub(now), wake)
	default:
		t.last = now
		wake()
	}
}
