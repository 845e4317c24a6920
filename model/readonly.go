package model

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// readOnlyCluster is a cluster that the config makes read-only, with every known way to reach it.
type readOnlyCluster struct {
	Name     string // its entry's
	ID       ID
	Contexts []string
	Servers  []string // as serverKey spells them
	// Scopes hold its Azure resources: the AKS cluster, its node resource group and its declared pools.
	Scopes []ID

	located bool // Azure lists it, or the kubeconfig has its context
}

// ReadOnlyClusters is what the config protects.
type ReadOnlyClusters struct {
	clusters []readOnlyCluster
	writable []string // the contexts of the config's other entries
}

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

// serverKey is one spelling for the URLs of an API server. The path stays, since a proxy serves many clusters by it.
func serverKey(server string) string {
	if !strings.Contains(server, "://") {
		server = "https://" + server
	}
	u, err := url.Parse(server)
	if err != nil {
		return server
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if host == "localhost" {
		host = "127.0.0.1"
	}
	return host + ":" + cmp.Or(u.Port(), "443") + strings.TrimRight(u.Path, "/")
}

// Any reports whether some cluster is read-only.
func (r ReadOnlyClusters) Any() bool { return len(r.clusters) > 0 }

// Cluster names the read-only entry that is this cluster under any name, or is "".
func (r ReadOnlyClusters) Cluster(ref ClusterRef) string {
	return r.find(func(c readOnlyCluster) bool {
		return strings.EqualFold(c.Name, ref.Name) || c.ID.Is(ref.ID) || slices.Contains(c.Contexts, ref.Context) ||
			ref.Server != "" && slices.Contains(c.Servers, serverKey(ref.Server)) ||
			c.ID == "" && !c.located && strings.EqualFold(c.Name, ref.ID.Name())
	})
}

// Unlocated names a read-only entry that might be this cluster, or is "": the entry
// was found neither in Azure nor in the kubeconfig, and only a context names the cluster.
func (r ReadOnlyClusters) Unlocated(ref ClusterRef) string {
	if ref.ID != "" || slices.Contains(r.writable, ref.Context) {
		return ""
	}
	return r.find(func(c readOnlyCluster) bool { return !c.located })
}

// Resource names the read-only entry that an Azure resource belongs to, or is "".
func (r ReadOnlyClusters) Resource(id ID) string {
	return r.find(func(c readOnlyCluster) bool { return slices.ContainsFunc(c.Scopes, id.Within) })
}

func (r ReadOnlyClusters) find(matches func(readOnlyCluster) bool) string {
	if at := slices.IndexFunc(r.clusters, matches); at >= 0 {
		return r.clusters[at].Name
	}
	return ""
}

// ReadOnlyFault is a transport's refusal of a write to the cluster of that entry.
func ReadOnlyFault(entry string) *Fault {
	return &Fault{Class: FaultReadOnly, Message: "the config makes cluster " + entry + " read-only", Remedy: "remove readonly from its entry to change it"}
}
