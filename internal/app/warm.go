package app

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fleettui/fleettui/internal/diskcache"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/lastseen"
	"github.com/fleettui/fleettui/model/store"
	"github.com/fleettui/fleettui/ops"
)

const (
	saveEvery  = 5 * time.Minute
	listedPoll = 250 * time.Millisecond
	// saveLoginWait bounds how long a login that has expired can hold up the console's exit.
	saveLoginWait = 200 * time.Millisecond
)

// WarmFleet is the store as the console shows it: with the fleet of its last run, until the sources have answered.
type WarmFleet struct {
	live    *store.Store
	overlay lastseen.Overlay
}

// Snapshot is for showing only. Its Live has what may be acted on.
func (w *WarmFleet) Snapshot() *model.Snapshot { return w.overlay.Over(w.live.Snapshot()) }

// Subscribe is the store's.
func (w *WarmFleet) Subscribe() (changes <-chan struct{}, cancel func()) { return w.live.Subscribe() }

// savedFleet is the file of one login's last fleet.
type savedFleet struct {
	Clusters []lastseen.Cluster
	Logins   map[string]string // the kube.Config.LoginKey of each cluster's context
}

// WarmStart loads the last fleet in the background, and saves the present one now and then and at Close.
func (a *App) WarmStart() *WarmFleet {
	warm := &WarmFleet{live: a.Store}
	if a.options.Cache.Path != "" {
		a.spawn(func(ctx context.Context) { a.keepWarm(ctx, warm) })
	}
	return warm
}

func (a *App) keepWarm(ctx context.Context, warm *WarmFleet) {
	login, err := a.loginKey(ctx)
	for ; err != nil; login, err = a.loginKey(ctx) {
		if ops.Sleep(ctx, localEvery) != nil {
			return
		}
	}
	options := a.options
	file := diskcache.Open[savedFleet](options.Cache, "fleet", login, fmt.Sprintf("%q", [][]string{options.Subscriptions, options.Clusters, options.Contexts}))
	saved := file.Load()
	warm.overlay.Set(slices.DeleteFunc(saved.Clusters, func(c lastseen.Cluster) bool {
		return time.Since(c.Seen) > diskcache.MaxAge || saved.Logins[c.Ref.Context] != options.Kubeconfig.LoginKey(c.Ref.Context)
	}))
	a.Store.Wake()
	options.Cache.Prune()

	for ctx.Err() == nil && !listed(a.Store.Snapshot()) {
		_ = ops.Sleep(ctx, listedPoll)
	}
	for ctx.Err() == nil {
		a.saveFleet(file, login, warm.Snapshot())
		_ = ops.Sleep(ctx, saveEvery)
	}
	a.saveFleet(file, login, warm.Snapshot())
}

// listed reports whether every source that lists machines has answered, or has failed to.
func listed(snapshot *model.Snapshot) bool {
	return len(snapshot.Sources) > 0 && !slices.ContainsFunc(snapshot.Sources, func(s model.Source) bool {
		return s.Feed.Spec().ListsMachines && s.State == model.SourceSyncing
	})
}

// saveFleet saves nothing once another user has logged in, since the snapshot then holds what both have seen.
func (a *App) saveFleet(file diskcache.File[savedFleet], login string, snapshot *model.Snapshot) {
	ctx, cancel := context.WithTimeout(context.Background(), saveLoginWait)
	defer cancel()
	if now, err := a.loginKey(ctx); err != nil || now != login || len(snapshot.Clusters) == 0 {
		return
	}
	saved := savedFleet{Clusters: lastseen.Of(snapshot), Logins: map[string]string{}}
	for _, cluster := range snapshot.Clusters {
		saved.Logins[cluster.Context] = a.options.Kubeconfig.LoginKey(cluster.Context)
	}
	if err := file.Save(saved); err != nil {
		a.options.Log.Warn("the fleet was not saved for the next start", "error", err)
	}
}

// loginKey tells one login from another: Azure's, or without Azure that of the current context.
func (a *App) loginKey(ctx context.Context) (string, error) {
	if a.Azure != nil {
		return a.Azure.LoginKey(ctx)
	}
	for _, context := range a.options.Kubeconfig.Contexts() {
		if context.Current {
			return a.options.Kubeconfig.LoginKey(context.Name), nil
		}
	}
	return "", nil
}

// imageCache is a graph.ImageCache on disk, for one login.
type imageCache struct {
	app *App
	// writeOnly is for commands, whose answers must be live.
	writeOnly bool
}

type savedImage struct {
	Image model.Image
	Read  time.Time
}

func (c imageCache) file(ctx context.Context) (file diskcache.Map[savedImage]) {
	if login, err := c.app.loginKey(ctx); err == nil {
		file.File = diskcache.Open[map[string]savedImage](c.app.options.Cache, "images", login)
	}
	return file
}

func (c imageCache) Load(ctx context.Context, kind string) (model.Image, time.Time) {
	if c.writeOnly {
		return "", time.Time{}
	}
	saved := c.file(ctx).Load()[kind]
	return saved.Image, saved.Read
}

func (c imageCache) Save(ctx context.Context, kind string, image model.Image, read time.Time) {
	c.file(ctx).Update(func(images map[string]savedImage) { images[kind] = savedImage{image, read} })
}
