package model

import (
	"strings"
	"time"
)

// The states of a node group's scale-up that fleettui tells apart.
const (
	ScaleUpInProgress = "InProgress"
	ScaleUpBackoff    = "Backoff"
	ScaleUpUnhealthy  = "Unhealthy"
)

// autoscalerSilence is how old a status may be and still count. The autoscaler
// writes it every few seconds, and leaves it behind if it is killed.
const autoscalerSilence = 15 * time.Minute

// AutoscalerStatus is the cluster autoscaler's own report.
type AutoscalerStatus struct {
	Updated time.Time // zero if it does not say
	Groups  []NodeGroup
	// Unreadable says that its text is in neither known format.
	Unreadable bool
}

// NodeGroup is a scale set, or one size of a VirtualMachines pool, as the autoscaler sees it.
type NodeGroup struct {
	Name        string
	Target, Max Maybe[int]
	ScaleUp     string
	Since       time.Time // when ScaleUp last changed
	// These say why it is in back-off. Autoscalers before 1.30 give neither.
	ErrorCode, ErrorMessage string
}

// Stale reports whether the autoscaler has stopped writing the status.
func (s *AutoscalerStatus) Stale(now time.Time) bool {
	return s != nil && !s.Updated.IsZero() && now.Sub(s.Updated) > autoscalerSilence
}

// GroupsOf lists a pool's node groups. A status that is absent or stale has none, and nor has a pool whose autoscaling is off.
func (s *AutoscalerStatus) GroupsOf(pool *Pool, now time.Time) (groups []NodeGroup) {
	if s == nil || s.Stale(now) || pool.Agent != nil && !pool.Agent.Autoscaled {
		return nil
	}
	for _, group := range s.Groups {
		name, _, sized := strings.Cut(group.Name, "/")
		if sized && pool.Agent != nil && strings.EqualFold(name, pool.Agent.Name) || !sized && name != "" && strings.EqualFold(name, pool.ScaleSet.Name()) {
			groups = append(groups, group)
		}
	}
	return groups
}

// PendingPod is a pod that has no node. It holds only what explains that.
type PendingPod struct {
	Namespace string
	Name      string
	Workload  *Owner // its Deployment, else its controller, else nil; it has no UID
	Created   time.Time
	Placement *Placement
	Requests  Amounts
	Claims    []string
	// Reason and Message are of its PodScheduled condition. Both are "" until a scheduler has tried it.
	Reason, Message string
	Scheduler       string
	Terminating     bool
}

// AutoscalerTrouble gives the source of a cluster's autoscaler status if it was not read, or is of no use.
func (s *Snapshot) AutoscalerTrouble(cluster *Cluster, now time.Time) []Source {
	for _, source := range s.Details {
		switch status := cluster.Autoscaler; {
		case source.Feed != FeedAutoscaler || source.Context != cluster.Context:
			continue
		case source.State != SourceLive:
		case status.Stale(now):
			source.State, source.Error = SourceStale, "the autoscaler last wrote its status "+Short(now.Sub(status.Updated))+" ago, so it is ignored"
		case status != nil && status.Unreadable:
			source.State, source.Error = SourcePartial, "the autoscaler's status is in an unknown format"
		default:
			return nil
		}
		return []Source{source}
	}
	return nil
}
