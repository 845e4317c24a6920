package kube

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/fleettui/fleettui/model"
)

// A quiet watch looks the same as a hung one, so the server is asked at intervals whether it is there.
const (
	healthInterval = 5 * time.Second
	healthTimeout  = 10 * time.Second
)

// Ping checks that the API server and its storage answer this user.
func (c *Cluster) Ping(ctx context.Context) error {
	ctx, cancel := c.within(ctx, healthTimeout)
	defer cancel()
	return c.call(ctx, request{method: http.MethodGet, path: nodesPath, query: url.Values{"limit": {"1"}}}, nil)
}

func (f *feeds) checkHealth() {
	c := f.cluster
	down := false
	for {
		err := c.probe()
		if c.life.ctx.Err() != nil {
			return
		}
		switch model.ClassOf(err) {
		case model.FaultUnreachable:
			f.serverDown(err)
			c.hangUp()
			down = true
		case model.FaultTransient, model.FaultLogin:
			f.serverDown(err)
			down = true
		default:
			f.serverUp(down)
			down = false
		}
		select {
		case <-time.After(healthInterval):
		case <-c.life.ctx.Done():
			return
		}
	}
}

func (c *Cluster) probe() error {
	ctx, cancel := c.within(c.life.ctx, healthTimeout)
	defer cancel()
	return c.call(ctx, request{method: http.MethodGet, path: "/version"}, nil)
}

func (f *feeds) serverDown(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, w := range f.running {
		w.interrupt(err)
	}
}

func (f *feeds) serverUp(wasDown bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, w := range f.running {
		switch {
		case w.state == model.SourceLive:
			w.updated = time.Now()
			f.publish(w.feed)
		case wasDown:
			w.interrupt(errRetryNow)
			poke(w.retry)
		}
	}
}
