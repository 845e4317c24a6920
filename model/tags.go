package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Tags are an Azure resource's tags. Names ignore case; values do not.
type Tags map[string]string

// Lookup finds a tag by name, ignoring case.
func (t Tags) Lookup(name string) (string, bool) {
	if value, ok := t[name]; ok {
		return value, true
	}
	for key, value := range t {
		if strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}

// Get is the value of a tag, or "".
func (t Tags) Get(name string) string {
	value, _ := t.Lookup(name)
	return value
}

// The tags on the resources that fleettui makes.
const (
	TagCluster  = "fleettui-cluster"
	TagPool     = "fleettui-pool"
	TagJob      = "fleettui-job"
	TagCreated  = "fleettui-created"  // RFC 3339
	TagTemplate = "fleettui-template" // Template.Hash
	TagVersion  = "fleettui-version"  // the Kubernetes version that a VM was made for
	TagApplied  = "fleettui-applied"  // the names of the declared tags that we set, comma-separated
	// A pool that migrate made names the job, and the pool that it is a copy of.
	TagMigration    = "fleettui-migration"
	TagMigratedFrom = "fleettui-migrated-from"
)

// LabelPool names the declared pool of a Node that fleettui made.
const LabelPool = "fleettui.io/pool"

// The owners of pools, as PoolRef.Owner words them.
const (
	OwnerAKS        = "AKS"
	OwnerAKSHosted  = "AKS (hosted)"
	OwnerFleettui   = "fleettui"
	OwnerKarpenter  = "Karpenter"
	OwnerClusterAPI = "Cluster API"
	OwnerGardener   = "Gardener"
	OwnerFlexNodes  = "AKS FlexNodes"
	OwnerAKSFlex    = "aks-flex"
	OwnerUnknown    = "unknown"
)

// The Node labels that say who made a machine, and as what.
const (
	LabelAgentPool = "kubernetes.azure.com/agentpool"
	LabelImage     = "kubernetes.azure.com/node-image-version"
	LabelNodePool  = "karpenter.sh/nodepool"
)

// These tags end in the name of a cluster.
const (
	clusterAPITagPrefix = "sigs.k8s.io_cluster-api-provider-azure_cluster_"
	gardenerTagPrefix   = "kubernetes.io-cluster-"
)

// OwnerTags is what a resource's tags say of who made it.
type OwnerTags struct {
	ClusterAPI string // the name of the cluster
	Gardener   string // the name of the cluster
	NodePool   string // Karpenter's
	AgentPool  string // AKS's
	Cluster    string // TagCluster
	Pool       string // TagPool

	AgentType, WorkerPool string
}

// Owners reads the tags of every known provisioner.
func (t Tags) Owners() OwnerTags {
	var found OwnerTags
	found.Read(t)
	return found
}

// Read adds what the tags say to what is known.
func (o *OwnerTags) Read(tags Tags) {
	for key, value := range tags {
		switch {
		case strings.EqualFold(key, "aks-managed-poolName"):
			o.AgentPool = value
		case strings.EqualFold(key, "poolName"):
			o.AgentPool = cmp.Or(o.AgentPool, value)
		case strings.EqualFold(key, "aks-managed-agentpool-type"):
			o.AgentType = value
		case strings.EqualFold(key, "karpenter.sh_nodepool"):
			o.NodePool = value
		case strings.EqualFold(key, "worker.gardener.cloud_pool"):
			o.WorkerPool = value
		case strings.EqualFold(key, TagCluster):
			o.Cluster = value
		case strings.EqualFold(key, TagPool):
			o.Pool = value
		default:
			if name, ok := cutPrefixFold(key, clusterAPITagPrefix); ok && strings.EqualFold(value, "owned") {
				o.ClusterAPI = name
			} else if name, ok := cutPrefixFold(key, gardenerTagPrefix); ok {
				o.Gardener = name
			}
		}
	}
}

func cutPrefixFold(text, prefix string) (string, bool) {
	if len(text) > len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
		return text[len(prefix):], true
	}
	return "", false
}

// TaggedCluster is the cluster that a provisioner's tags name, or "".
func TaggedCluster(tags Tags) string {
	owner := tags.Owners()
	return cmp.Or(owner.Cluster, owner.ClusterAPI, owner.Gardener)
}

// ClusterTagTexts lists texts of which the JSON of any tags that name the cluster has one, ignoring case.
func ClusterTagTexts(name string) []string {
	return []string{`"` + TagCluster + `":"` + name + `"`, clusterAPITagPrefix + name + `"`, gardenerTagPrefix + name + `"`}
}

// ApplyTags returns have with the declared tags set, and without those that an
// earlier call set and that are no longer declared.
func ApplyTags(have, declared Tags) Tags {
	ours := append(strings.Split(have.Get(TagApplied), ","), TagApplied)
	names := slices.Sorted(maps.Keys(declared))
	ours = append(ours, names...)
	tags := Tags{}
	for name, value := range have {
		if !slices.ContainsFunc(ours, func(our string) bool { return strings.EqualFold(our, name) }) {
			tags[name] = value
		}
	}
	maps.Copy(tags, declared)
	if len(names) > 0 {
		tags[TagApplied] = strings.Join(names, ",")
	}
	return tags
}
