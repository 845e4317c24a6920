// Package scenario describes the fleet that the simulator starts with, and what goes wrong in it.
//
// A scenario comes from YAML or from a Go literal. They differ in one way: YAML that leaves out
// one of Azure's latencies gets its default, while a zero latency in a literal means no wait.
//
// The comments on the fields are the descriptions in docs/scenario-keys.md.
package scenario

import (
	_ "embed"
	"time"

	"github.com/fleettui/fleettui/internal/yamlfile"
)

// Scenario is a whole simulated world.
type Scenario struct {
	// Fixes every name, ID and random draw.
	Seed int64 `yaml:"seed"`
	// The subscription of everything that names no other.
	Subscription string `yaml:"subscription"`
	// How the simulated service behaves.
	Azure Azure `yaml:"azure"`
	// The clusters, and the machines under them.
	Clusters []Cluster `yaml:"clusters"`

	// Limits on vCPUs. The first that matches applies; with none, there are ample.
	Quotas []Quota `yaml:"quotas"`
	// Sizes that are withheld from the subscription.
	Restrictions []Restriction `yaml:"restrictions"`
	// Image definitions and their versions.
	Images []Image `yaml:"images"`

	// Further ARM documents, served as written, plus the fields that Azure always has. VMs, NICs, disks, public IPs, virtual networks
	// and locks behave as such; other types can be read and deleted. A top-level createdTime is a time, or an age such as 3h; without
	// one the resource is new. As in Azure, a NIC's age shows only in the generic resource list.
	Resources []Document `yaml:"resources"`
	// IDs that Resource Graph leaves out.
	GraphHides []string `yaml:"graphHides"`
	// Documents that Resource Graph serves instead of the true ones.
	GraphShows []Document `yaml:"graphShows"`

	// Sizes that Azure has no capacity for. The create is accepted and fails in the poll, which leaves a Failed VM. Scale sets move to a
	// zone that has stock.
	Stockouts []Stockout `yaml:"stockouts"`
	// Errors and delays for the requests that match.
	Faults []Fault `yaml:"faults"`
	// What goes wrong with machines that are created, reimaged or deleted after the start.
	Mishaps []Mishap `yaml:"mishaps"`

	// Rows of Resource Health. A machine without one has no row.
	Health []HealthRow `yaml:"health"`
	// Rows of the Activity Log. Each write that reaches a provider is added at once, by "simulated user".
	Activity []ActivityRow `yaml:"activity"`
	// Retail Prices items, served as written. Given, even as an empty list, they replace the simulator's own, which are made up.
	Prices []Document `yaml:"prices"`
	// Conditions that are True on single Nodes at the start.
	Conditions []NodeCondition `yaml:"conditions"`
	// Events that single Nodes have at the start.
	Events []NodeEvent `yaml:"events"`
	// VMs whose provisioning has failed, with the error in their instance view.
	Failures []Failure `yaml:"failures"`

	// source knows the line of each value. It is nil in a Go literal, and never changed.
	source *yamlfile.File
}

// Azure sets how the simulated service behaves.
type Azure struct {
	// How long a VM takes to boot.
	CreateLatency time.Duration `yaml:"createLatency"`
	// How long anything takes to be deleted.
	DeleteLatency time.Duration `yaml:"deleteLatency"`
	// How far Resource Graph trails.
	GraphLag time.Duration `yaml:"graphLag"`
	// How long a failed VM create holds its NIC.
	NICReservation time.Duration `yaml:"nicReservation"`
	// How long a control plane takes to upgrade. The default is createLatency.
	ControlPlaneLatency time.Duration `yaml:"controlPlaneLatency"`
	// How long a pod's volume takes to attach, and to detach.
	VolumeLatency time.Duration `yaml:"volumeLatency"`
	// How long a restart or a redeploy is held back. Azure's is up to 15 minutes.
	NoticePeriod time.Duration `yaml:"noticePeriod"`
	// Leave a VM's provisioning state as it was until such an action begins. Azure may do either.
	QuietNotice bool `yaml:"quietNotice"`
	// The length of a minute in a pool's drain timeout and soak.
	AKSMinute time.Duration `yaml:"aksMinute"`

	// The request limits: the public cloud's token buckets, the sovereign clouds' hourly counts, or none.
	Limits Limits `yaml:"limits"`
	// The length of a page of any ARM list.
	PageSize int `yaml:"pageSize"`
	// End AKS's lists on their last item, with no empty page after it. AKS may do either.
	NoEmptyPages bool `yaml:"noEmptyPages"`
	// Make AKS reject the BatchPutMachine header.
	RefuseBatches bool `yaml:"refuseBatches"`
	// Leave AKS's own tags off the VMs of Machines pools.
	BareMachineVMs bool `yaml:"bareMachineVMs"`
	// A date, such as 2025-06-30. Later api-versions are refused, as in a cloud that lags.
	NewestAPI string `yaml:"newestAPI"`
	// The role actions that the caller lacks; `*` matches any text. A write that refers to a resource which the caller may not use gets
	// LinkedAuthorizationFailed.
	NotActions []string `yaml:"notActions"`
}

// Limits picks a set of request limits.
type Limits string

// The sets of request limits.
const (
	PublicLimits Limits = "public" // Token buckets, as in the public cloud.
	HourlyLimits Limits = "hourly" // ARM counts by the hour, as in the sovereign clouds.
	NoLimits     Limits = "none"
)

// Quota bounds vCPUs in a region. The first that matches applies; with none, there are ample.
type Quota struct {
	// cores, lowPriorityCores, a family such as standardDSv5Family, a size of that family, or `*` for any.
	Name string `yaml:"name"`
	// Narrows it to one region.
	Location string `yaml:"location"`
	// Narrows it to one subscription.
	Subscription string `yaml:"subscription"`
	// The limit, in vCPUs.
	Limit int `yaml:"limit"`
	// In place of limit, how many vCPUs are free beyond those that the scenario's VMs use.
	Free *int `yaml:"free"`
}

// Restriction withholds a size from the subscription, in some zones or in a whole region.
type Restriction struct {
	// The VM size.
	Size string `yaml:"size"`
	// The region in which it is withheld.
	Location string `yaml:"location"`
	// Withhold it in these zones only.
	Zones []string `yaml:"zones"`
}

// Image is an image definition and its versions.
type Image struct {
	// A gallery image's ID, /CommunityGalleries/NAME/Images/NAME, or publisher:offer:sku.
	ID string `yaml:"id"`
	// Its versions, oldest first.
	Versions []string `yaml:"versions"`
	// Further versions, marked excludeFromLatest.
	Excluded []string `yaml:"excluded"`
}

//go:embed demo.yaml
var demo []byte

// unnamed is what errors call a scenario that has no path.
const unnamed = "scenario"

// Load reads a scenario file and resolves it.
func Load(path string) (Scenario, error) {
	data, err := yamlfile.Read(path)
	if err != nil {
		return Scenario{}, err
	}
	return parse(path, data)
}

// Parse reads a scenario from YAML and resolves it.
func Parse(yaml []byte) (Scenario, error) { return parse(unnamed, yaml) }

func parse(name string, yaml []byte) (Scenario, error) {
	s := Scenario{Azure: Azure{CreateLatency: time.Second, DeleteLatency: 500 * time.Millisecond, NICReservation: 180 * time.Second}}
	source, err := yamlfile.Parse(name, yaml, &s)
	if err != nil {
		return Scenario{}, err
	}
	s.source = source
	return s.Resolve()
}

// Resolve returns a checked copy of the scenario with every default filled in.
// Resolving a resolved scenario changes nothing. Its error is a yamlfile.Mistakes.
func (s Scenario) Resolve() (Scenario, error) {
	c := s.checker()
	if s.checkValues(c); c.file.Err() == nil {
		s.fillDefaults()
		s.checkRelations(c)
	}
	if err := c.file.Err(); err != nil {
		return Scenario{}, err
	}
	return s, nil
}

// MistakeAt gives the file and line of a path, such as quotas[0].name, to a
// mistake that shows only when the world is built.
func (s Scenario) MistakeAt(path string, mistake error) error {
	c := s.checker()
	c.note(path, mistake)
	return c.file.Err()
}

func (s Scenario) checker() checker {
	if s.source == nil {
		return checker{file: noFile()}
	}
	return checker{file: new(*s.source)}
}

// Demo returns the fleet behind --demo.
func Demo() Scenario {
	s, err := Parse(demo)
	if err != nil {
		panic("the built-in demo scenario is invalid: " + err.Error())
	}
	return s
}
