package rig

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fleettui/fleettui/internal/app"
)

var errConnectionReset = errors.New("connection reset")

// Process is one run of a command. Unlike a Rig it is never restarted, so any number
// can share a state folder, and one can be frozen or killed while the others go on.
type Process struct {
	App *app.App

	next     http.RoundTripper
	stateDir string
	ctx      context.Context
	stop     context.CancelFunc

	mu           sync.Mutex
	frozenUntil  time.Time
	stalledUntil time.Time
	writesLeft   int
	moment       Moment
	journals     map[string]int64 // their sizes at the kill; nil until then
}

// Spawn starts a process, which reaches the world through options.Transport. The caller must call Exit.
func Spawn(ctx context.Context, options app.Options) (p *Process, err error) {
	p = &Process{next: options.Transport, stateDir: options.StateDir}
	options.Transport = p
	if p.App, err = app.New(options); err != nil {
		return nil, err
	}
	p.ctx, p.stop = context.WithCancel(ctx)
	return p, nil
}

// Context ends when the process is killed.
func (p *Process) Context() context.Context { return p.ctx }

// Freeze stands in for a laptop that sleeps: for so long the process hears nothing, and what it sends is lost.
func (p *Process) Freeze(duration time.Duration) {
	p.StallWatches(duration)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozenUntil = time.Now().Add(duration)
}

// StallWatches holds back the events of every watch for so long, with no error. Other requests work.
func (p *Process) StallWatches(duration time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalledUntil = time.Now().Add(duration)
}

// KillAt kills the process at its nth write from now.
func (p *Process) KillAt(n int, moment Moment) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.writesLeft, p.moment = n, moment
}

// Kill cuts the process off from the world.
func (p *Process) Kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.kill()
}

// Killed reports whether the process has been killed.
func (p *Process) Killed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.journals != nil
}

func (p *Process) kill() {
	if p.journals != nil {
		return
	}
	p.journals = map[string]int64{}
	entries, _ := os.ReadDir(filepath.Join(p.stateDir, "jobs")) // there may be none
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			p.journals[entry.Name()] = info.Size()
		}
	}
	p.stop()
}

// Exit ends the process. If it was killed, the journals of the jobs that it ran lose what it wrote after that.
func (p *Process) Exit(jobs ...string) (err error) {
	p.stop()
	p.App.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, id := range jobs {
		if size, killed := p.journals[id+".jsonl"]; killed {
			if cutErr := os.Truncate(filepath.Join(p.stateDir, "jobs", id+".jsonl"), size); !errors.Is(cutErr, fs.ErrNotExist) {
				err = errors.Join(err, cutErr)
			}
		}
	}
	return err
}

// RoundTrip is the process's way to the world.
func (p *Process) RoundTrip(request *http.Request) (*http.Response, error) {
	if waited, err := p.waitUntil(request.Context(), &p.frozenUntil); waited {
		return nil, errors.Join(err, errConnectionReset)
	}
	p.mu.Lock()
	fatal := false
	if p.journals == nil && p.writesLeft > 0 && isWrite(request) {
		p.writesLeft--
		if fatal = p.writesLeft == 0; fatal {
			p.kill()
		}
	}
	passes, after := p.journals == nil, fatal && p.moment == After
	p.mu.Unlock()
	if after {
		if response, err := p.next.RoundTrip(request.WithContext(context.WithoutCancel(request.Context()))); err == nil {
			_ = response.Body.Close()
		}
	}
	if !passes {
		return nil, errCut
	}
	response, err := p.next.RoundTrip(request)
	if err == nil && request.URL.Query().Has("watch") {
		response.Body = watchBody{response.Body, p, request.Context()}
	}
	return response, err
}

// waitUntil returns once a moment, which the lock guards and which may move, has passed.
func (p *Process) waitUntil(ctx context.Context, moment *time.Time) (waited bool, err error) {
	for ; ; waited = true {
		p.mu.Lock()
		left := time.Until(*moment)
		p.mu.Unlock()
		if left <= 0 {
			return waited, nil
		}
		select {
		case <-time.After(left):
		case <-ctx.Done():
			return true, ctx.Err()
		case <-p.ctx.Done():
			return true, errCut
		}
	}
}

type watchBody struct {
	io.ReadCloser
	process *Process
	ctx     context.Context
}

func (b watchBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	if _, stallErr := b.process.waitUntil(b.ctx, &b.process.stalledUntil); stallErr != nil {
		return 0, stallErr
	}
	return n, err
}
