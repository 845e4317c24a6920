package watch

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/notify"
)

// checkHealth probes the server until the group closes, since a quiet watch looks the same as a hung one.
func (g *Group) checkHealth() {
	down := false
	wait.UntilWithContext(g.ctx, func(ctx context.Context) {
		err := g.api.Probe(ctx)
		if ctx.Err() != nil {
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
	}, apiclient.ProbeInterval)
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
			notify.Send(w.retry)
		}
	}
}
