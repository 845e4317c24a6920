// Package scenario describes the fleet that the simulator starts with, and what goes wrong in it.
//
// A scenario comes from YAML or from a Go literal. They differ in one way: YAML that leaves out
// one of Azure's latencies gets its default, while a zero latency in a literal means no wait.
package scenario

import (
	_ "embed"
	"time"

	"github.com/fleettui/fleettui/internal/yamlfile"
)

// Scenario is a whole simulated world.
type Scenario struct {
	// Seed fixes every name, ID and random draw.
	Seed int64 `yaml:"seed"`
	// Subscription holds everything that names no other.
	Subscription string    `yaml:"subscription"`
	Azure        Azure     `yaml:"azure"`
	Clusters     []Cluster `yaml:"clusters"`

	Quotas       []Quota       `yaml:"quotas"`
	Restrictions []Restriction `yaml:"restrictions"`
	Images       []Image       `yaml:"images"`

	// Resources are further ARM documents, served as they are.
	Resources []Document `yaml:"resources"`
	// GraphHides are IDs that Resource Graph leaves out.
	GraphHides []string `yaml:"graphHides"`
	// GraphShows are documents that Resource Graph serves instead of the true ones.
	GraphShows []Document `yaml:"graphShows"`

	Stockouts []Stockout `yaml:"stockouts"`
	Faults    []Fault    `yaml:"faults"`
	Mishaps   []Mishap   `yaml:"mishaps"`

	// Health and Activity are rows of Resource Health and of the Activity Log.
	Health   []HealthRow   `yaml:"health"`
	Activity []ActivityRow `yaml:"activity"`
	// Prices are Retail Prices items, served as they are. Given, even as an empty list, they replace the simulator's own.
	Prices []Document `yaml:"prices"`
	// Conditions, Events and Failures are what single machines start with.
	Conditions []NodeCondition `yaml:"conditions"`
	Events     []NodeEvent     `yaml:"events"`
	Failures   []Failure       `yaml:"failures"`

	// source knows the line of each value. It is nil in a Go literal, and never changed.
	source *yamlfile.File
}

// Azure sets how the simulated service behaves.
type Azure struct {
	CreateLatency  time.Duration `yaml:"createLatency"`
	DeleteLatency  time.Duration `yaml:"deleteLatency"`
	GraphLag       time.Duration `yaml:"graphLag"`
	NICReservation time.Duration `yaml:"nicReservation"`
	// ControlPlaneLatency is how long a control plane takes to upgrade; zero is CreateLatency.
	ControlPlaneLatency time.Duration `yaml:"controlPlaneLatency"`
	// VolumeLatency is how long a pod's volume takes to attach, and to detach.
	VolumeLatency time.Duration `yaml:"volumeLatency"`
	// NoticePeriod is how long a restart or a redeploy is held back. Azure's is up to 15 minutes.
	NoticePeriod time.Duration `yaml:"noticePeriod"`
	// QuietNotice leaves a VM's provisioning state as it was until an action begins. Azure may do either.
	QuietNotice bool `yaml:"quietNotice"`
	// AKSMinute is the length of a minute in a pool's drain timeout and soak; zero is a true minute.
	AKSMinute time.Duration `yaml:"aksMinute"`

	Limits Limits `yaml:"limits"`
	// PageSize is the length of a page of any ARM list; zero is 1000.
	PageSize int `yaml:"pageSize"`
	// NoEmptyPages ends AKS's lists on their last item. AKS may do either.
	NoEmptyPages bool `yaml:"noEmptyPages"`
	// RefuseBatches makes AKS reject the BatchPutMachine header.
	RefuseBatches bool `yaml:"refuseBatches"`
	// BareMachineVMs leaves AKS's own tags off the VMs of Machines pools.
	BareMachineVMs bool `yaml:"bareMachineVMs"`
	// NewestAPI is a date, such as 2025-06-30. Later api-versions are refused, as in a cloud that lags.
	NewestAPI string `yaml:"newestAPI"`
	// NotActions are the role actions that the caller lacks; * matches any text.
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
	// Name is cores, lowPriorityCores, a family such as standardDSv5Family, a size of that family, or * for any.
	Name string `yaml:"name"`
	// Location and Subscription narrow it; empty is all of them.
	Location     string `yaml:"location"`
	Subscription string `yaml:"subscription"`
	Limit        int    `yaml:"limit"`
	// Free, if set, replaces Limit with what the scenario's VMs use plus this much.
	Free *int `yaml:"free"`
}

// Restriction withholds a size from the subscription, in some zones or in a whole region.
type Restriction struct {
	Size     string   `yaml:"size"`
	Location string   `yaml:"location"`
	Zones    []string `yaml:"zones"`
}

// Image is an image definition and its versions.
type Image struct {
	// ID is a gallery image ID, /CommunityGalleries/NAME/Images/NAME, or publisher:offer:sku.
	ID string `yaml:"id"`
	// Versions are listed oldest first.
	Versions []string `yaml:"versions"`
	// Excluded are further versions, marked excludeFromLatest.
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
