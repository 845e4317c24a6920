package model

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// ReadOnlyCluster is a cluster that the config makes read-only, with every known way to reach it.
type ReadOnlyCluster struct {
	Name     string // its entry's
	ID       ID
	Contexts []string
	Servers  []string // as serverKey spells them
	// Scopes hold its Azure resources: the AKS cluster, its node resource group and its declared pools.
	Scopes []ID

	Located bool // Azure lists it, or the kubeconfig has its context
}

// ReadOnlyClusters is what the config protects.
type ReadOnlyClusters struct {
	Entries  []ReadOnlyCluster
	Writable []string // the contexts of the config's other entries
}

// ServerKey is one spelling for the URLs of an API server. The path stays, since a proxy serves many clusters by it.
func ServerKey(server string) string {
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
func (r ReadOnlyClusters) Any() bool { return len(r.Entries) > 0 }

// Cluster names the read-only entry that is this cluster under any name, or is "".
func (r ReadOnlyClusters) Cluster(ref ClusterRef) string {
	return r.find(func(c ReadOnlyCluster) bool {
		return strings.EqualFold(c.Name, ref.Name) || c.ID.Is(ref.ID) || slices.Contains(c.Contexts, ref.Context) ||
			ref.Server != "" && slices.Contains(c.Servers, ServerKey(ref.Server)) ||
			c.ID == "" && !c.Located && strings.EqualFold(c.Name, ref.ID.Name())
	})
}

// Unlocated names a read-only entry that might be this cluster, or is "": the entry
// was found neither in Azure nor in the kubeconfig, and only a context names the cluster.
func (r ReadOnlyClusters) Unlocated(ref ClusterRef) string {
	if ref.ID != "" || slices.Contains(r.Writable, ref.Context) {
		return ""
	}
	return r.find(func(c ReadOnlyCluster) bool { return !c.Located })
}

// Resource names the read-only entry that an Azure resource belongs to, or is "".
func (r ReadOnlyClusters) Resource(id ID) string {
	return r.find(func(c ReadOnlyCluster) bool { return slices.ContainsFunc(c.Scopes, id.Within) })
}

func (r ReadOnlyClusters) find(matches func(ReadOnlyCluster) bool) string {
	if at := slices.IndexFunc(r.Entries, matches); at >= 0 {
		return r.Entries[at].Name
	}
	return ""
}

// ReadOnlyFault is a transport's refusal of a write to the cluster of that entry.
func ReadOnlyFault(entry string) *Fault {
	return &Fault{Class: FaultReadOnly, Message: "the config makes cluster " + entry + " read-only", Remedy: "remove readonly from its entry to change it"}
}
