package ops

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fleettui/fleettui/ops/journal"
)

// fillableStore gives out locks whose appends fail after fillDisk.
type fillableStore struct{ journal.Store }

type fillableLock struct {
	journal.Lock
	full atomic.Bool
}

func fillDisk(engine *Engine, id string) { engine.local(id).lock.(*fillableLock).full.Store(true) }

func (s fillableStore) Lock(id string) (journal.Lock, error) {
	lock, err := s.Store.Lock(id)
	if lock == nil {
		return nil, err
	}
	return &fillableLock{Lock: lock}, nil
}

func (l *fillableLock) Append(line []byte) error {
	if l.full.Load() {
		return errors.New("no space left on device")
	}
	return l.Lock.Append(line)
}

// memoryStore is a journal.Store with no file behind it.
type memoryStore struct {
	mu       sync.Mutex
	journals map[string][]byte
	locks    map[string]*memoryLock
	progress map[string][]byte
}

type memoryLock struct {
	*memoryStore
	id     string
	inbox  chan Control
	taken  chan bool
	closed chan struct{}
}

func newMemoryStore() *memoryStore {
	return &memoryStore{journals: map[string][]byte{}, locks: map[string]*memoryLock{}, progress: map[string][]byte{}}
}

func (s *memoryStore) do(change func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	return nil
}

func (s *memoryStore) Location() string                 { return "memory" }
func (s *memoryStore) Name(id string) string            { return "memory/" + id }
func (s *memoryStore) Released(location, _ string) bool { return location == s.Location() }
func (s *memoryStore) Remove(id string) error           { return s.do(func() { delete(s.journals, id) }) }
func (s *memoryStore) Locked(id string) bool            { return s.holder(id) != nil }

func (s *memoryStore) holder(id string) (lock *memoryLock) {
	_ = s.do(func() { lock = s.locks[id] })
	return lock
}

func (s *memoryStore) IDs() (ids []string, err error) {
	err = s.do(func() { ids = slices.Collect(maps.Keys(s.journals)) })
	return ids, err
}

func (s *memoryStore) Create(id string, line []byte) error {
	return s.do(func() { s.journals[id] = line })
}

func (s *memoryStore) Read(id string, from journal.Position) (data []byte, _ journal.Position, _ error) {
	_ = s.do(func() { data = slices.Clone(s.journals[id]) })
	if data == nil {
		return nil, from, fs.ErrNotExist
	}
	return data[from.Offset:], from, nil
}

func (s *memoryStore) Progress(id string) (data []byte) {
	_ = s.do(func() { data = s.progress[id] })
	return data
}

func (s *memoryStore) Lock(id string) (lock journal.Lock, err error) {
	err = s.do(func() {
		if s.locks[id] == nil {
			s.locks[id] = &memoryLock{s, id, make(chan Control), make(chan bool), make(chan struct{})}
			lock = s.locks[id]
		}
	})
	return lock, err
}

func (s *memoryStore) Post(ctx context.Context, id string, control Control) (bool, error) {
	if lock := s.holder(id); lock != nil {
		select {
		case lock.inbox <- control:
			return <-lock.taken, nil
		case <-lock.closed:
		case <-ctx.Done():
		}
	}
	return false, context.Cause(ctx)
}

func (l *memoryLock) Sync() error             { return nil }
func (l *memoryLock) Check() error            { return nil }
func (l *memoryLock) SetProgress(data []byte) { _ = l.do(func() { l.progress[l.id] = data }) }
func (l *memoryLock) Close()                  { _ = l.do(func() { delete(l.locks, l.id); close(l.closed) }) }

func (l *memoryLock) Open(size int64) error {
	return l.do(func() { l.journals[l.id] = l.journals[l.id][:size] })
}

func (l *memoryLock) Append(line []byte) error {
	return l.do(func() { l.journals[l.id] = append(l.journals[l.id], line...) })
}

func (l *memoryLock) Poll(receive func(Control) error) {
	select {
	case control := <-l.inbox:
		l.taken <- receive(control) == nil
	default:
	}
}

func TestAJobIsWatchedSteeredAndTakenOverThroughAnotherStore(t *testing.T) {
	inBubble(t, func(f fixture) {
		f.journals = newMemoryStore()
		first, second := f.engine(), f.engine()
		id := f.start(first, createRequest{Count: 3})
		f.after(stepTime + time.Second)
		if status := f.expect(second, id, StateRunning); status.Progress.Done != 1 || status.Local {
			f.Fatalf("the second engine sees %+v", status)
		}
		f.send(second, id, VerbPause)
		f.after(time.Minute)
		f.expect(first, id, StatePaused)
		f.expectWrites("0")

		first.Shutdown()
		f.send(second, id, VerbResume)
		f.finish(second, id, StateSucceeded)
		f.expectWrites("0", "1", "2")
		f.after(time.Second)
		f.must(second.Prune(0, 0))
		if files, _ := os.ReadDir(f.dir); len(files) > 0 || len(f.engine().Jobs().Jobs) > 0 {
			f.Errorf("left are the files %v and the jobs %v", files, f.engine().Jobs().Jobs)
		}
	})
}
