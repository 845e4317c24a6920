package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model/maintenance"
)

// ClusterSpec is a cluster as config declares it. Every field but Name may be empty.
type ClusterSpec struct {
	Name              string
	Context           string
	ID                ID // the AKS cluster, when its name or API server host does not find it
	ManagementContext string
	ReadOnly          bool
	AdminCredential   bool // with no context, fleettui may fetch its admin key from AKS
	Stage             int  // its place in a fleet upgrade, from 1; 0 if it has none
	Pools             []PoolSpec
	Windows           []maintenance.Schedule
	OrphanRules       []OrphanRule
}

// OrphanRule is the user's proof that the cluster's provisioner made a resource:
// by tag, or by resource group or subnet together with a name pattern.
type OrphanRule struct {
	Tags          Tags   `json:"tags,omitempty"`
	ResourceGroup string `json:"resourceGroup,omitempty"`
	Subnet        ID     `json:"subnet,omitempty"`
	Name          string `json:"name,omitempty"` // a glob that ignores case
}

// PoolSpec is a pool that config declares.
type PoolSpec struct {
	Name       string   `json:"name"`
	Kind       PoolKind `json:"kind"`
	Count      int      `json:"count,omitempty"` // 0: whatever the pool has
	Min        int      `json:"min,omitempty"`
	Group      ID       `json:"group,omitempty"`      // vms: the resource group
	ScaleSet   ID       `json:"scaleSet,omitempty"`   // scaleset
	SinglePuts bool     `json:"singlePuts,omitempty"` // aks-machines: send no batch header
	Template   Template `json:"template"`
}

// Template says how to make a machine of a declared pool.
type Template struct {
	// The offerings, each in order of preference.
	Sizes    []string       `json:"sizes,omitempty"`
	Zones    []string       `json:"zones,omitempty"`
	Regions  []RegionSubnet `json:"regions,omitempty"` // aks-machines: at most one, whose Region may be empty
	Spot     bool           `json:"spot,omitempty"`
	OnDemand bool           `json:"onDemand,omitempty"` // with Spot: fall back to on-demand

	Image   Image  `json:"image,omitempty"`
	Version string `json:"version,omitempty"`

	// These change in place, by a sync.
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Taints      []Taint           `json:"taints,omitempty"`
	Tags        Tags              `json:"tags,omitempty"`

	// StartupTaints are set at boot, and a node is not ready until something removes them.
	StartupTaints []Taint `json:"startupTaints,omitempty"`

	Build Build `json:"build"`
}

// RegionSubnet is the subnet that a pool uses in one region.
type RegionSubnet struct {
	Region    string `json:"region,omitempty"`
	Subnet    ID     `json:"subnet"`
	PodSubnet ID     `json:"podSubnet,omitempty"` // aks-machines: taken from the cluster's other pools
}

// Build holds the template fields that only a new machine can take. Its JSON
// form is hashed into a tag, so a new field must be omitted when empty.
type Build struct {
	MaxPods       int    `json:"maxPods,omitempty"`
	OSDiskGB      int    `json:"osDiskGB,omitempty"`
	OSDiskType    string `json:"osDiskType,omitempty"` // Ephemeral, Managed (aks-machines) or a storage account type (vms)
	OSSKU         string `json:"osSKU,omitempty"`      // aks-machines
	Mode          string `json:"mode,omitempty"`       // aks-machines: System or User
	EncryptionSet ID     `json:"encryptionSet,omitempty"`
	SecurityType  string `json:"securityType,omitempty"` // TrustedLaunch or ConfidentialVM

	AdminUser     string   `json:"adminUser,omitempty"`
	SSHKeys       []string `json:"sshKeys,omitempty"`
	Identities    []ID     `json:"identities,omitempty"`
	SecurityGroup ID       `json:"securityGroup,omitempty"`
	BackendPools  []ID     `json:"backendPools,omitempty"`
	PublicIP      bool     `json:"publicIP,omitempty"`
	// NoIPForwarding is worded so that the default leaves the template's hash as it was.
	NoIPForwarding bool `json:"noIPForwarding,omitempty"`

	// CloudInit is a text/template. It may hold secrets, so journals keep only its digest.
	CloudInit       Secret `json:"-"`
	CloudInitDigest string `json:"cloudInitDigest,omitempty"`
}

// Hash identifies the template fields that need a new machine.
func (t Template) Hash() string {
	encoded, _ := json.Marshal(t.Build) // plain data always marshals
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:6])
}

// SubnetIn is the pool's subnet in a region, or "".
func (t Template) SubnetIn(region string) ID {
	for _, r := range t.Regions {
		if r.Region == "" || strings.EqualFold(r.Region, region) {
			return r.Subnet
		}
	}
	return ""
}

// AnnotationApplied lists, as JSON, what a pool's template has put on a Node.
const AnnotationApplied = "fleettui.io/applied"

type applied struct {
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
	Taints      []string `json:"taints,omitempty"` // key:Effect
}

// ApplyTemplate sets the template's labels, annotations and taints, and removes
// those that an earlier call set and the template no longer has.
func (e *NodeEdit) ApplyTemplate(template Template) {
	var before applied
	_ = json.Unmarshal([]byte(e.Annotations[AnnotationApplied]), &before) // with no readable record, nothing is ours to remove
	now := applied{
		Labels:      applyPairs(e.Labels, before.Labels, template.Labels),
		Annotations: applyPairs(e.Annotations, before.Annotations, template.Annotations),
		Taints:      Map(template.Taints, taintSlot),
	}
	e.Taints = slices.DeleteFunc(e.Taints, func(t Taint) bool {
		ours := slices.Contains(before.Taints, taintSlot(t)) || slices.Contains(now.Taints, taintSlot(t))
		return ours && !slices.Contains(template.Taints, t)
	})
	for _, taint := range template.Taints {
		if !slices.Contains(e.Taints, taint) {
			e.Taints = append(e.Taints, taint)
		}
	}
	delete(e.Annotations, AnnotationApplied)
	if len(now.Labels)+len(now.Annotations)+len(now.Taints) > 0 {
		encoded, _ := json.Marshal(now) // plain data always marshals
		e.Annotations[AnnotationApplied] = string(encoded)
	}
}

// taintSlot identifies a taint: a Node holds at most one for each key and effect.
func taintSlot(t Taint) string { return t.Key + ":" + t.Effect }

func applyPairs(have map[string]string, before []string, want map[string]string) []string {
	for _, key := range before {
		delete(have, key)
	}
	maps.Copy(have, want)
	return slices.Sorted(maps.Keys(want))
}

// ReadOnlyCluster is a cluster that the config makes read-only, with every known way to reach it.
type ReadOnlyCluster struct {
	Name     string // its entry's
	ID       ID
	Contexts []string
	Servers  []string // as ServerKey spells them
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
