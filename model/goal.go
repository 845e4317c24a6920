package model

import "cmp"

// GoalOf is what a machine made now in the pool would be. The image is the one
// that a job or config pinned, else the newest version in use, else latest.
// record may be nil and latest may be "".
func GoalOf(pool PoolRef, state PoolState, record *GoalRecord, latest Image) Goal {
	var used ImagesInUse
	for _, vm := range state.VMs {
		used.Add(vm.Image, "")
	}
	for _, machine := range state.Machines {
		used.Add(machine.Image, machine.Version)
	}
	return used.Goal(pool, state, record, latest)
}

// Follows reports whether the pool's image is not pinned, so that an upgrade goes to the latest.
func Follows(pool PoolRef, record *GoalRecord) bool {
	if pool.Spec == nil {
		return pool.Kind.Has(RolledByAKS)
	}
	return cmp.Or(record, &noRecord).Image.Over(pool.Spec.Template.Image).Version() == ""
}

// DesiredOf is the count that the pool should have, by its owner, a job or
// config. It is false if none of them says.
func DesiredOf(pool PoolRef, state PoolState, record *GoalRecord) (int, bool) {
	if spec := pool.Spec; spec != nil {
		if set := cmp.Or(record, &noRecord).Count; set != nil && set.Config == spec.Count {
			return set.Value, true
		}
		if spec.Count > 0 {
			return spec.Count, true
		}
	}
	switch {
	case state.Agent != nil && !pool.Kind.Has(MachineResources) && !pool.Kind.Has(GrowsOnDemand) && state.Agent.Type != AgentFlex:
		return state.Agent.Count, true
	case state.ScaleSet != nil:
		return state.ScaleSet.Capacity, true
	}
	return 0, false
}

// MinOf is the count below which a removal may not take the pool.
func MinOf(pool PoolRef, state PoolState) int {
	spec, agent := cmp.Or(pool.Spec, &PoolSpec{}), cmp.Or(state.Agent, &AgentPool{})
	least := spec.Min
	if agent.Autoscaled {
		least = max(least, agent.Min)
	}
	if spec.Template.Build.Mode == ModeSystem || agent.Mode == ModeSystem {
		least = max(least, 1)
	}
	return least
}

var noRecord GoalRecord

// ImagesInUse counts the images of a pool's machines, and keeps their newest version.
type ImagesInUse struct {
	images  map[Image]int
	version string
}

// Add counts one machine's image and Kubernetes version. Either may be empty.
func (u *ImagesInUse) Add(image Image, version string) {
	if image != "" {
		if u.images == nil {
			u.images = map[Image]int{}
		}
		u.images[image]++
	}
	if version != u.version && CompareVersions(version, u.version) > 0 {
		u.version = version
	}
}

// commonest is the image that most machines have, or "".
func (u *ImagesInUse) commonest() Image {
	var best Image
	for image, count := range u.images {
		if cmp.Or(count-u.images[best], cmp.Compare(image, best)) > 0 {
			best = image
		}
	}
	return best
}

// newest is the newest version in use of an image's family, or "".
func (u *ImagesInUse) newest(of Image) Image {
	var best Image
	family := of.Family()
	for image := range u.images {
		if image.Family().Is(family) && image.Version() != "" && (best == "" || best.Before(image)) {
			best = image
		}
	}
	return best
}

// Goal is GoalOf for the machines that were added.
func (u *ImagesInUse) Goal(pool PoolRef, state PoolState, record *GoalRecord, latest Image) Goal {
	agent := cmp.Or(state.Agent, &AgentPool{})
	if pool.Spec == nil {
		if pool.Kind.Has(NodePoolRules) || pool.Kind.Has(Declared) {
			return Goal{}
		}
		return Goal{Image: agent.Image, Version: agent.Version}
	}

	record, template := cmp.Or(record, &noRecord), pool.Spec.Template
	goal := Goal{Image: record.Image.Over(template.Image), Version: record.Version.Over(template.Version)}
	if !pool.Kind.Has(ScaleSetModel) {
		goal.Template = template.Hash()
	}
	if goal.Version == "" && pool.Kind.Has(MachineResources) {
		goal.Version = cmp.Or(u.version, agent.Version)
	}
	if goal.Image == "" && state.ScaleSet != nil {
		goal.Image = state.ScaleSet.Image
	}
	if goal.Image.Version() == "" {
		wanted := cmp.Or(goal.Image, u.commonest(), latest, agent.Image)
		if !latest.Family().Is(wanted.Family()) {
			latest = ""
		}
		goal.Image = cmp.Or(u.newest(wanted), latest, wanted)
	}
	return goal
}

// Override is a value that a job set, with the config value that it replaced.
// It wins until the config value changes.
type Override[T comparable] struct {
	Value  T `json:"value"`
	Config T `json:"config"`
}

// Over is the value in force, given today's config value.
func (o *Override[T]) Over(config T) T {
	if o != nil && o.Config == config {
		return o.Value
	}
	return config
}

// GoalRecord is what jobs have changed of a declared pool's goal. It is kept
// in the cluster, where every operator reads it.
type GoalRecord struct {
	Image    *Override[Image]  `json:"image,omitempty"`
	Version  *Override[string] `json:"version,omitempty"`
	Count    *Override[int]    `json:"count,omitempty"`
	Previous *Goal             `json:"previous,omitempty"` // what a rollback returns to
	Rollout  *RolloutRecord    `json:"rollout,omitempty"`
	Limits   *RaisedLimits     `json:"limits,omitempty"`  // set while a surge has raised the autoscaler's
	Upgrade  string            `json:"upgrade,omitempty"` // the job that set Image and Version, whose cancel takes them back
	Job      string            `json:"job,omitempty"`     // the last to write it
}

// RolloutRecord is what a pool was before a rollout that has not yet ended. A
// later run starts from it, and so never takes a surge for the pool's size.
type RolloutRecord struct {
	Job     string `json:"job"`
	Desired int    `json:"desired"`
	// The rollout may have left the pool with anything from Fewest to Most machines.
	Fewest int `json:"fewest"`
	Most   int `json:"most"`
	// Settings holds what an upgrade set on an AKS pool as Value, and as Config the
	// pool's own, which go back once an upgrade has succeeded.
	Settings *Override[UpgradeSettings] `json:"settings,omitempty"`
}

// OwnSettings gives an AKS pool's own upgrade settings, if it still has those that an upgrade put in their place. Either may be nil.
func (r *GoalRecord) OwnSettings(agent *AgentPool) (own UpgradeSettings, replaced bool) {
	if r == nil || agent == nil || r.Rollout == nil || r.Rollout.Settings == nil {
		return own, false
	}
	settings := r.Rollout.Settings
	return settings.Config, settings.Value == agent.Upgrade && settings.Value != settings.Config
}

// Goal is what a pool's machines should be.
type Goal struct {
	Image    Image  `json:"image,omitempty"`
	Version  string `json:"version,omitempty"`
	Template string `json:"template,omitempty"` // Template.Hash
}
