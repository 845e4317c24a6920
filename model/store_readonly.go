package model

import (
	"cmp"
	"slices"
)

// ReadOnly resolves the config's read-only entries, whichever clusters are in view.
func (s *Store) ReadOnly() (all ReadOnlyClusters) {
	if !slices.ContainsFunc(s.options.Specs, func(spec ClusterSpec) bool { return spec.ReadOnly }) {
		return all
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.applyQueue()
	l := s.newLayout()
	l.addDeclared()
	for i := range s.options.Specs {
		spec := &s.options.Specs[i]
		cluster := &Cluster{Spec: spec}
		if at := slices.IndexFunc(l.clusters, func(c *Cluster) bool { return c.Spec == spec }); at >= 0 {
			cluster = l.clusters[at]
		}
		if spec.ReadOnly {
			all.clusters = append(all.clusters, l.readOnly(cluster))
		} else if cluster.Context != "" {
			all.writable = append(all.writable, cluster.Context)
		}
	}
	return all
}

func (l *layout) readOnly(cluster *Cluster) readOnlyCluster {
	spec, aks := cluster.Spec, cluster.AKS
	if aks == nil { // another entry for the same cluster may have taken it
		aks, _ = take(new(slices.Clone(l.store.cloud.clusters.all())), func(aks *AKSCluster) bool { return l.reaches(cluster.Context, aks) })
	}
	c := readOnlyCluster{Name: spec.Name, ID: cmp.Or(spec.ID, cluster.ID)}
	if aks != nil {
		c.ID, c.Scopes = cmp.Or(c.ID, aks.ID), []ID{aks.NodeGroup()}
	}
	c.Scopes, c.located = withID(c.Scopes, c.ID), aks != nil || cluster.Server != ""
	for _, context := range l.store.contexts {
		sameServer := cluster.Server != "" && serverKey(context.Server) == serverKey(cluster.Server)
		if context.Name == cluster.Context || sameServer || aks != nil && l.reaches(context.Name, aks) {
			c.Contexts, c.Servers = append(c.Contexts, context.Name), append(c.Servers, serverKey(context.Server))
		}
	}
	for _, pool := range spec.Pools {
		c.Scopes = withID(c.Scopes, pool.ScaleSet)
		if pool.Group == "" || l.writableIn(pool.Group) {
			continue
		}
		for _, resourceType := range []string{TypeVM, TypeNIC, TypeDisk, TypePublicIP} {
			c.Scopes = withID(c.Scopes, pool.Group+ID("/providers/"+resourceType))
		}
	}
	return c
}

// writableIn reports whether a cluster that may be changed declares VMs in the group, where no path tells whose a VM is.
func (l *layout) writableIn(group ID) bool {
	return slices.ContainsFunc(l.store.options.Specs, func(spec ClusterSpec) bool {
		return !spec.ReadOnly && slices.ContainsFunc(spec.Pools, func(pool PoolSpec) bool { return pool.Group.Is(group) })
	})
}
