package app

import (
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

func chooseContexts(options Options) ([]model.Context, error) {
	contexts := options.Kubeconfig.Contexts()
	var names []string
	for i, context := range contexts {
		names = append(names, context.Name)
		contexts[i].Chosen = slices.Contains(options.Contexts, context.Name)
	}
	for _, name := range options.Contexts {
		if slices.Contains(names, name) {
			continue
		}
		if nearest := model.Nearest(name, names); nearest != "" {
			return nil, ops.Usagef("the kubeconfig has no context %q; did you mean %q?", name, nearest)
		}
		return nil, ops.Usagef("the kubeconfig has no context %q; `kubectl config get-contexts` lists them", name)
	}
	return contexts, nil
}

// connect refuses a context that no longer leads where it did when a job was planned.
func (a *App) connect(ref model.ClusterRef) (ops.Cluster, error) {
	for _, context := range a.options.Kubeconfig.Contexts() {
		if context.Name == ref.Context && ref.Server != "" && context.Server != ref.Server {
			return nil, ops.Refuse("cluster "+ref.Name,
				fmt.Sprintf("the context %s now names the server %s, and the job was planned for %s", ref.Context, context.Server, ref.Server),
				"pass the --kubeconfig that the job was started with")
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	cluster, err := a.cluster(ref)
	if err != nil {
		return nil, err
	}
	return cluster, nil
}

// cluster is the one client of a context. The caller holds the lock.
func (a *App) cluster(ref model.ClusterRef) (cluster *kube.Cluster, err error) {
	if err := a.ctx.Err(); err != nil {
		return nil, err
	}
	context, key := ref.Context, ref.Context
	if ref.Direct() {
		key += " " + ref.Server // a cluster that is made anew keeps its ID, and gets another address
	}
	if cluster := a.clusters[key]; cluster != nil {
		return cluster, nil
	}
	options := kube.Options{
		Sink: a.Store, ReadOnly: a.options.ReadOnly, Transport: a.options.Transport,
		ReadOnlyEntry: func() string { return a.Store.ReadOnly().Cluster(model.ClusterRef{Context: context}) },
		Namespace:     a.options.Config.Namespace, Log: a.options.Log,
	}
	if ref.Direct() {
		cluster, err = a.connectDirect(ref, options)
	} else {
		cluster, err = a.options.Kubeconfig.Connect(context, options)
	}
	if err == nil {
		a.clusters[key] = cluster
	}
	return cluster, err
}

// follow watches the clusters that are wanted, now and as they appear.
func (a *App) follow(wanted func(*model.Cluster) bool) {
	a.mu.Lock()
	a.follows = append(a.follows, wanted)
	a.mu.Unlock()
	a.reconcile()
}

// Focus keeps pods watched in exactly the named clusters, beside those that jobs watch.
func (a *App) Focus(clusters ...string) {
	a.mu.Lock()
	a.focus = slices.Clone(clusters)
	a.mu.Unlock()
	a.reconcile()
}

// reconcile brings the watches in line with the clusters in view.
func (a *App) reconcile() {
	a.mu.Lock()
	defer a.mu.Unlock()
	focused := map[string]bool{}
	for _, view := range a.Store.Snapshot().Clusters {
		if view.Context == "" || !slices.ContainsFunc(a.follows, func(wanted func(*model.Cluster) bool) bool { return wanted(view) }) {
			continue
		}
		cluster, err := a.cluster(view.ClusterRef)
		if err != nil {
			a.Store.SetSource(model.Source{Feed: model.FeedNodes, Context: view.Context, State: model.SourceFailed, Error: err.Error()})
			continue
		}
		cluster.Follow()
		if a.autoscalers.Load() {
			cluster.FollowAutoscaler()
		}
		// A cluster goes by its context until Azure gives it a name.
		focused[view.Context] = slices.Contains(a.focus, view.Name) || slices.Contains(a.focus, view.Context)
		if focused[view.Context] && a.podHolds[view.Context] == nil {
			a.podHolds[view.Context] = cluster.HoldPods()
		}
	}
	for context, release := range a.podHolds {
		if !focused[context] {
			release()
			delete(a.podHolds, context)
		}
	}
}
