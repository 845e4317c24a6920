package watch

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/fleettui/fleettui/kube/apiclient"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/notify"
)

// linger keeps a watch open after its last user leaves, since a job follows its
// plan, and a user comes back to a view, sooner than the pods could be listed again.
const linger = 15 * time.Second

// Group runs the watches of one cluster.
type Group struct {
	api       *apiclient.Client
	setSource func(model.Source)
	changed   func()

	ctx        context.Context
	cancel     context.CancelFunc
	goroutines sync.WaitGroup

	mu      sync.Mutex
	running []*watcher
	probing bool
}

// NewGroup returns a group that tells setSource the state of each feed, and
// calls changed when a watch's Status may have changed. Neither may call the group.
func NewGroup(api *apiclient.Client, setSource func(model.Source), changed func()) *Group {
	ctx, cancel := context.WithCancel(context.Background())
	return &Group{api: api, setSource: setSource, changed: changed, ctx: ctx, cancel: cancel}
}

// Close stops every watch and waits for it.
func (g *Group) Close() {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	g.goroutines.Wait()
}

// Done is closed by Close.
func (g *Group) Done() <-chan struct{} { return g.ctx.Done() }

// ListWatcher is a Reflector of any type.
type ListWatcher interface {
	ListAndWatch(ctx context.Context, api *apiclient.Client, report func(model.SourceState)) error
}

// Watch is a collection that a group watches while someone holds it.
type Watch struct {
	Feed    model.Feed         // "" is not shown as a source
	New     func() ListWatcher // called for each start
	Stopped func()             // optional; called once the watch has stopped for want of holders

	watcher *watcher // the latest, which may have stopped
	holders int
	idle    *time.Timer
}

// Hold keeps the watches running until shortly after every holder has called its release.
// They start together, so that a feed of several is never live on the strength of one.
func (g *Group) Hold(watches ...*Watch) (release func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, w := range watches {
		if w.idle != nil {
			w.idle.Stop()
		}
		if w.holders++; !slices.Contains(g.running, w.watcher) && g.ctx.Err() == nil {
			g.start(w)
		}
	}
	return sync.OnceFunc(func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		for _, w := range watches {
			if w.holders--; w.holders == 0 && g.ctx.Err() == nil {
				w.idle = time.AfterFunc(linger, func() { g.stopIfIdle(w) })
			}
		}
	})
}

func (g *Group) stopIfIdle(w *Watch) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if w.holders == 0 {
		w.watcher.stop()
		g.running = slices.DeleteFunc(g.running, func(other *watcher) bool { return other == w.watcher })
	}
}

// Status is how a watch stands. That of one which is not running is zero.
type Status struct {
	Live     bool
	Fault    error // why it is failing, if it is
	Failures int   // since it started
}

// Status returns how a watch stands now.
func (g *Group) Status(w *Watch) Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !slices.Contains(g.running, w.watcher) {
		return Status{}
	}
	return Status{Live: w.watcher.state == model.SourceLive, Fault: w.watcher.fault, Failures: w.watcher.failures}
}

// RetryNow cuts short the backoff of a watch that is failing, and returns its failures so far.
func (g *Group) RetryNow(w *Watch) (failures int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if w.watcher == nil {
		return 0
	}
	if w.watcher.fault != nil {
		notify.Send(w.watcher.retry)
	}
	return w.watcher.failures
}
