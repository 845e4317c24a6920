package ops

import "sync"

// broadcast wakes everyone who is waiting when it is signalled.
type broadcast struct {
	mu      sync.Mutex
	waiting chan struct{}
}

// next is closed by the next signal. Take it before reading the state that it guards.
func (b *broadcast) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		b.waiting = make(chan struct{})
	}
	return b.waiting
}

func (b *broadcast) signal() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting != nil {
		close(b.waiting)
		b.waiting = nil
	}
}
