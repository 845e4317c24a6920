// Package notify wakes the goroutines that wait for something to change.
package notify

import "sync"

// Subscribers is a set of channels to wake. The zero value is ready, and safe for concurrent use.
type Subscribers struct {
	mu       sync.Mutex
	channels map[chan struct{}]struct{}
}

// Add returns a channel that holds a value whenever Wake has been called since it was last emptied. It is never closed.
func (s *Subscribers) Add() (changes chan struct{}, remove func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.channels == nil {
		s.channels = map[chan struct{}]struct{}{}
	}
	changes = make(chan struct{}, 1)
	s.channels[changes] = struct{}{}
	return changes, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.channels, changes)
	}
}

// Wake wakes every subscriber, and waits for none.
func (s *Subscribers) Wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for changes := range s.channels {
		Send(changes)
	}
}

// Any reports whether there is a subscriber.
func (s *Subscribers) Any() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.channels) > 0
}

// Send puts a value in a buffered channel, unless it is full.
func Send(changes chan<- struct{}) {
	select {
	case changes <- struct{}{}:
	default:
	}
}
