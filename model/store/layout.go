package store

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// layout decides which clusters there are, from config, Azure and the kubeconfig.
type layout struct {
	store    *Store
	aks      []*model.AKSCluster // not yet taken
	contexts []model.Context     // not yet taken, the preferred first
	hosts    map[string]string
	clusters []*model.Cluster
}

func (s *Store) newLayout() *layout {
	l := &layout{store: s, aks: s.cloud.clusters.all(), contexts: slices.Clone(s.contexts), hosts: map[string]string{}}
	for _, context := range l.contexts {
		if server, err := url.Parse(context.Server); err == nil {
			l.hosts[context.Name] = strings.ToLower(server.Hostname())
		}
	}
	slices.SortFunc(l.contexts, func(a, b model.Context) int { return cmp.Or(rank(b)-rank(a), strings.Compare(a.Name, b.Name)) })
	return l
}

// layOut makes a clusterState for each cluster in view. One that goes on keeps its machines' keys.
func (s *Store) layOut() {
	s.relayout, s.cloud.clustersChanged = false, false
	l := s.newLayout()
	l.addDeclared()
	l.addManaged()
	l.addContexts()
	l.bindDirect()
	l.separateNames()

	names, before := map[scopeKey]bool{}, s.clusters
	for _, cluster := range l.clusters {
		names[nameScope(cluster.Name)] = true
		if cluster.AKS != nil {
			names[scopeKey(cluster.AKS.NodeGroup().Key())] = true
		}
	}
	s.clusters = nil
	for _, cluster := range l.clusters {
		if len(s.options.Only) > 0 && !slices.ContainsFunc(s.options.Only, cluster.AnswersTo) {
			continue
		}
		v := &clusterState{cloud: &s.cloud}
		if i := slices.IndexFunc(before, func(old *clusterState) bool { return old.continues(cluster) }); i >= 0 {
			v = before[i]
			before = slices.Delete(before, i, i+1)
		}
		v.stale = v.stale || v.ref != cluster.ClusterRef || v.aks != cluster.AKS || v.spec != cluster.Spec || len(names) != len(v.names)
		v.ref, v.aks, v.spec, v.names, v.watch = cluster.ClusterRef, cluster.AKS, cluster.Spec, names, s.watch(cluster.Context)
		s.clusters = append(s.clusters, v)
	}
	slices.SortFunc(s.clusters, func(a, b *clusterState) int { return strings.Compare(a.ref.Name, b.ref.Name) })
}

func rank(c model.Context) int {
	switch {
	case c.Chosen:
		return 2
	case c.Current:
		return 1
	}
	return 0
}

func (v *clusterState) continues(cluster *model.Cluster) bool {
	if v.ref.Context != "" {
		return v.ref.Context == cluster.Context
	}
	return v.ref.ID.Is(cluster.ID) || v.ref.Name == cluster.Name
}

// take removes and returns the first item that is wanted.
func take[T any](items *[]T, wanted func(T) bool) (item T, found bool) {
	i := slices.IndexFunc(*items, wanted)
	if i >= 0 {
		item = (*items)[i]
		*items = slices.Delete(*items, i, i+1)
	}
	return item, i >= 0
}

// reaches reports whether a context leads to the cluster: by its API server's
// host, or because its Nodes are in the cluster's node resource group.
func (l *layout) reaches(context string, aks *model.AKSCluster) bool {
	if host := l.hosts[context]; host != "" && slices.Contains(aks.Hosts, host) {
		return true
	}
	w := l.store.watched[context]
	return w != nil && w.nodeGroup != "" && strings.EqualFold(w.nodeGroup.Group(), aks.NodeResourceGroup) && w.nodeGroup.Is(aks.NodeGroup())
}

// sameCluster reports whether two contexts are known to lead to one cluster. An address proves
// nothing, since a gateway may pick the cluster by the login. A Node's UID does, and every viewer can read it.
func (l *layout) sameCluster(context model.Context, other string) bool {
	if context.Name == other || context.Route != "" && slices.ContainsFunc(l.store.contexts, func(c model.Context) bool { return c.Name == other && c.Route == context.Route }) {
		return true
	}
	a, b := l.store.watched[context.Name], l.store.watched[other]
	if a == nil || b == nil {
		return false
	}
	for name, node := range a.nodes {
		if twin, found := b.nodes[name]; found && node.Value.UID != "" && twin.Value.UID == node.Value.UID {
			return true
		}
	}
	return false
}

func (l *layout) bindContext(cluster *model.Cluster, wanted func(model.Context) bool) {
	if context, found := take(&l.contexts, wanted); found {
		cluster.Context, cluster.Server = context.Name, context.Server
	}
}

// addDeclared adds the clusters of config. The surer evidence is tried for all of them first.
func (l *layout) addDeclared() {
	for i := range l.store.options.Specs {
		spec := &l.store.options.Specs[i]
		cluster := &model.Cluster{ClusterRef: model.ClusterRef{Name: spec.Name, Context: spec.Context}, Spec: spec}
		l.bindContext(cluster, func(c model.Context) bool { return c.Name == spec.Context })
		if !l.store.options.NoAzure {
			cluster.ID = spec.ID
		}
		cluster.AKS, _ = take(&l.aks, func(aks *model.AKSCluster) bool {
			return spec.ID.Is(aks.ID) || spec.ID == "" && l.reaches(spec.Context, aks)
		})
		l.clusters = append(l.clusters, cluster)
	}
	for _, cluster := range l.clusters {
		named := func(aks *model.AKSCluster) bool { return strings.EqualFold(aks.Name, cluster.Name) }
		if first := slices.IndexFunc(l.aks, named); cluster.AKS == nil && cluster.ID == "" && first >= 0 && !slices.ContainsFunc(l.aks[first+1:], named) {
			cluster.AKS, _ = take(&l.aks, named)
		}
		if cluster.AKS != nil {
			cluster.ID = cluster.AKS.ID
		}
		if cluster.Context == "" {
			l.bindContext(cluster, func(c model.Context) bool {
				if cluster.AKS != nil {
					return l.reaches(c.Name, cluster.AKS)
				}
				return c.Name == cluster.Name
			})
		}
	}
	if l.store.options.NoAzure {
		l.clusters = slices.DeleteFunc(l.clusters, func(c *model.Cluster) bool { return c.Context == "" })
	}
}

func (l *layout) addManaged() {
	for _, aks := range l.aks {
		cluster := &model.Cluster{ClusterRef: model.ClusterRef{Name: aks.Name, ID: aks.ID}, AKS: aks}
		l.bindContext(cluster, func(c model.Context) bool { return l.reaches(c.Name, aks) })
		l.clusters = append(l.clusters, cluster)
	}
}

// addContexts adds the chosen or current contexts that lead to no cluster so far.
func (l *layout) addContexts() {
	anyChosen := slices.ContainsFunc(l.store.contexts, func(c model.Context) bool { return c.Chosen })
	for _, context := range l.contexts {
		wanted := context.Chosen || context.Current && !anyChosen || slices.Contains(l.store.options.Only, context.Name)
		if wanted && !slices.ContainsFunc(l.clusters, func(c *model.Cluster) bool {
			return l.sameCluster(context, c.Context) || c.AKS != nil && l.reaches(context.Name, c.AKS)
		}) {
			l.clusters = append(l.clusters, &model.Cluster{ClusterRef: model.ClusterRef{Name: context.Name, Context: context.Name, Server: context.Server}})
		}
	}
}

// separateNames makes names unique, as name@group and then name@group@subscription. Config's names stay.
func (l *layout) separateNames() {
	for _, suffix := range []func(model.ID) string{model.ID.Group, model.ID.Subscription} {
		uses := map[string]int{}
		for _, cluster := range l.clusters {
			uses[strings.ToLower(cluster.Name)]++
		}
		for _, cluster := range l.clusters {
			if uses[strings.ToLower(cluster.Name)] > 1 && cluster.Spec == nil {
				cluster.Name += "@" + cmp.Or(strings.ToLower(suffix(cluster.ID)), "context")
			}
		}
	}
}
