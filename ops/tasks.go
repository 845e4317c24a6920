package ops

import (
	"context"
	"sync"
)

// Tasks runs the blocking parts of a job's loop, such as drains, in the
// background by key. The end of each wakes the job.
type Tasks struct {
	job    *Job
	ctx    context.Context
	cancel context.CancelFunc
	active sync.WaitGroup

	mu    sync.Mutex
	tasks map[string]*task
}

type task struct {
	cancel context.CancelFunc
	done   bool
	err    error
}

// NewTasks makes a set of tasks that end with ctx. Close it before the attempt returns.
func NewTasks(ctx context.Context, job *Job) *Tasks {
	ctx, cancel := context.WithCancel(ctx)
	return &Tasks{job: job, ctx: ctx, cancel: cancel, tasks: map[string]*task{}}
}

// Drive starts work unless a task has that key. Once the task has ended, the
// next call returns its result and frees the key. A task that ends because the
// attempt does is never reported, so its error is not taken for a failure.
func (t *Tasks) Drive(key string, work func(context.Context) error) (done bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.tasks[key]; known != nil {
		if !known.done || t.ctx.Err() != nil {
			return false, nil
		}
		delete(t.tasks, key)
		return true, known.err
	}
	ctx, cancel := context.WithCancel(t.ctx)
	started := &task{cancel: cancel}
	t.tasks[key] = started
	t.active.Go(func() {
		defer cancel()
		err := Safely(func() error { return work(ctx) })()
		t.mu.Lock()
		started.done, started.err = true, err
		t.mu.Unlock()
		t.job.Wake()
	})
	return false, nil
}

// Has reports whether a task with that key is running, or has a result that Drive has not returned.
func (t *Tasks) Has(key string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.tasks[key] != nil
}

// Stop cancels a task. Drive still reports its end.
func (t *Tasks) Stop(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.tasks[key]; known != nil {
		known.cancel()
	}
}

// Close cancels every task and waits for them.
func (t *Tasks) Close() {
	t.cancel()
	t.active.Wait()
}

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
