package watch

import (
	"time"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/model"
)

// checkHealth probes the server until the group closes, since a quiet watch looks the same as a hung one.
func (g *Group) checkHealth() {
	down := false
	for {
		err := g.api.Probe(g.ctx)
		if g.ctx.Err() != nil {
			return
		}
		switch model.ClassOf(err) {
		case model.FaultUnreachable:
			g.serverDown(err)
			g.api.CloseConnections()
			down = true
		case model.FaultTransient, model.FaultLogin:
			g.serverDown(err)
			down = true
		default:
			g.serverUp(down)
			down = false
		}
		select {
		case <-time.After(apiclient.ProbeInterval):
		case <-g.ctx.Done():
			return
		}
	}
}

func (g *Group) serverDown(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, w := range g.running {
		w.interrupt(err)
	}
}

func (g *Group) serverUp(wasDown bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, w := range g.running {
		switch {
		case w.state == model.SourceLive:
			w.updated = time.Now()
			g.publish(w.feed)
		case wasDown:
			w.interrupt(errRetryNow)
			w.skipBackoff()
		}
	}
}
