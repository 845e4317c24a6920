package ops

import (
	"slices"

	"github.com/fleettui/fleettui/model"
)

// ClusterHealth is how one cluster of a stage is doing, for whoever approves the next.
type ClusterHealth struct {
	Cluster  string
	Nodes    model.Maybe[int]
	NotReady []string
	Pending  model.Maybe[int] // pods that wait for a node
	Problems []string         // worst first
	Unread   string           // why Nodes or Pending is unknown
}

// Well reports whether every node is known to be Ready, and no pod to be pending.
func (h ClusterHealth) Well() bool {
	pending, known := h.Pending.Get()
	return known && pending == 0 && len(h.NotReady) == 0
}

// EndedStage lists the clusters of the stage after which the job waits, and none if it waits after none.
// A job whose plan did not record its stages gives all of its clusters.
func (s Status) EndedStage() []model.ClusterRef {
	stage, stages := s.Progress.StageEnded, s.Plan.Stages
	if stage < 1 && !slices.ContainsFunc(s.Progress.Holds, func(h Hold) bool { return h.Approval }) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.Plan.Clusters), func(ref model.ClusterRef) bool {
		return stage >= 1 && stage <= len(stages) && !slices.Contains(stages[stage-1].Clusters, ref.Name)
	})
}
