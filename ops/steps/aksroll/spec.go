package aksroll

import (
	"cmp"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/maintenance"
)

// Mode is what AKS is asked for.
type Mode string

// The modes.
const (
	ToImage    Mode = "image"
	ToVersion  Mode = "version"
	ToPrevious Mode = "rollback"
)

// Spec is what a plan decides. Journals hold it.
type Spec struct {
	Pool     model.PoolRef      `json:"pool"`
	Mode     Mode               `json:"mode"`
	Goal     model.Goal         `json:"goal"`
	Machines []model.MachineRef `json:"machines"`
	Others   []string           `json:"others,omitempty"`   // the names of the machines that are up to date
	Cordoned []string           `json:"cordoned,omitempty"` // before the job, so no sign of a drain

	// From and Found are the pool's Kubernetes version and upgrade settings at the plan. Older journals lack them.
	From  string                `json:"from,omitempty"`
	Found model.UpgradeSettings `json:"found,omitzero"`

	Count       int `json:"count"`
	Surge       int `json:"surge"`
	Unavailable int `json:"unavailable"`
	// Settings holds those for the upgrade as Value, and the pool's own as Config. A spot pool takes none.
	Settings *model.Override[model.UpgradeSettings] `json:"settings,omitempty"`

	DeleteLocalData bool                `json:"deleteLocalData,omitempty"`
	ResumeFailed    bool                `json:"resumeFailed,omitempty"`
	Windows         maintenance.Windows `json:"windows,omitempty"`
	// AzureOnly means that the cluster has no context or is out of reach, and that the user agreed to go without the checks on pods.
	AzureOnly bool `json:"azureOnly,omitempty"`
	// ImageMayStay means that a rollback is done once the version is back, since a node OS channel is on.
	ImageMayStay bool `json:"imageMayStay,omitempty"`
	// Forced is whether the user agreed to an upgrade that ignores budgets. Older journals lack it, and were not asked.
	Forced *bool `json:"forced,omitempty"`
	// AnyImage means that the job is for the version, so it takes whatever image is AKS's latest by then.
	AnyImage bool `json:"anyImage,omitempty"`
	// Quiet leaves the job's summary to a caller that upgrades several pools.
	Quiet bool `json:"quiet,omitempty"`

	uncounted bool // another part of the job counts the machines
}

// lacksVersion reports whether the pool itself has yet to get the goal's version, as one with no machine may.
func (s *Spec) lacksVersion(agent *model.AgentPool) bool {
	return s.Mode == ToVersion && !model.AtLeast(agent.Version, s.Goal.Version)
}

// behind reports whether the machine has yet to reach the goal. AKS takes
// whatever image is its latest, so a newer one than planned will do.
func (s *Spec) behind(machine *model.Machine, agent *model.AgentPool) bool {
	version, image := machine.Version, machine.Image
	if s.AzureOnly || machine.VM == nil && machine.AKS != nil && machine.AKS.VMHidden {
		// What neither a Node nor a VM tells is the pool's, but only once an upgrade has succeeded.
		midway := agent.Upgrading() || agent.State == model.StateFailed || agent.State == model.StateCanceled
		if midway && (image == "" || s.Mode != ToImage && version == "") {
			return true
		}
		version, image = cmp.Or(version, agent.Version), cmp.Or(image, agent.Image)
	}
	switch {
	case s.Mode != ToImage && version != "" && !model.VersionMatches(version, s.Goal.Version):
		return true
	case s.Mode == ToPrevious:
		return !s.ImageMayStay && image != "" && !image.Is(s.Goal.Image)
	}
	return image.Before(s.Goal.Image)
}
