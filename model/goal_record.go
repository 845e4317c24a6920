package model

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

// Goal is what a pool's machines should be.
type Goal struct {
	Image    Image  `json:"image,omitempty"`
	Version  string `json:"version,omitempty"`
	Template string `json:"template,omitempty"` // Template.Hash
}
