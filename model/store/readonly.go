package store

import (
	"cmp"
	"slices"

	"github.com/fleettui/fleettui/model"
)

// ReadOnly resolves the config's read-only entries, whichever clusters are in view.
func (s *Store) ReadOnly() (all model.ReadOnlyClusters) {
	if !slices.ContainsFunc(s.options.Specs, func(spec model.ClusterSpec) bool { return spec.ReadOnly }) {
		return all
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.applyQueue()
	l := s.newLayout()
	l.addDeclared()
	for i := range s.options.Specs {
		spec := &s.options.Specs[i]
		cluster := &model.Cluster{Spec: spec}
		if at := slices.IndexFunc(l.clusters, func(c *model.Cluster) bool { return c.Spec == spec }); at >= 0 {
			cluster = l.clusters[at]
		}
		if spec.ReadOnly {
			all.Entries = append(all.Entries, l.readOnly(cluster))
		} else if cluster.Context != "" {
			all.Writable = append(all.Writable, cluster.Context)
		}
	}
	return all
}

func (l *layout) readOnly(cluster *model.Cluster) model.ReadOnlyCluster {
	spec, aks := cluster.Spec, cluster.AKS
	if aks == nil { // another entry for the same cluster may have taken it
		aks, _ = take(new(l.store.cloud.clusters.all()), func(aks *model.AKSCluster) bool { return l.reaches(cluster.Context, aks) })
	}
	c := model.ReadOnlyCluster{Name: spec.Name, ID: cmp.Or(spec.ID, cluster.ID)}
	if aks != nil {
		c.ID, c.Scopes = cmp.Or(c.ID, aks.ID), []model.ID{aks.NodeGroup()}
	}
	c.Scopes, c.Located = model.AppendID(c.Scopes, c.ID), aks != nil || cluster.Server != ""
	for _, context := range l.store.contexts {
		sameServer := cluster.Server != "" && model.ServerKey(context.Server) == model.ServerKey(cluster.Server)
		if context.Name == cluster.Context || sameServer || aks != nil && l.reaches(context.Name, aks) {
			c.Contexts, c.Servers = append(c.Contexts, context.Name), append(c.Servers, model.ServerKey(context.Server))
		}
	}
	for _, pool := range spec.Pools {
		c.Scopes = model.AppendID(c.Scopes, pool.ScaleSet)
		if pool.Group == "" || l.writableIn(pool.Group) {
			continue
		}
		for _, resourceType := range []string{model.TypeVM, model.TypeNIC, model.TypeDisk, model.TypePublicIP} {
			c.Scopes = model.AppendID(c.Scopes, pool.Group+model.ID("/providers/"+resourceType))
		}
	}
	return c
}

// writableIn reports whether a cluster that may be changed declares VMs in the group, where no path tells whose a VM is.
func (l *layout) writableIn(group model.ID) bool {
	return slices.ContainsFunc(l.store.options.Specs, func(spec model.ClusterSpec) bool {
		return !spec.ReadOnly && slices.ContainsFunc(spec.Pools, func(pool model.PoolSpec) bool { return pool.Group.Is(group) })
	})
}
