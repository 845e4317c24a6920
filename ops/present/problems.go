package present

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/ops"
)

// JobProblems has a problem for each running job that may need its user, unless all its clusters are out of view.
func JobProblems(fleet *model.Snapshot, listing ops.Listing) (problems []*diagnose.Problem) {
	for _, job := range listing.Jobs {
		if job.State != ops.StateRunning || !job.Progress.Blocked() {
			continue
		}
		p := &diagnose.Problem{
			Key: job.ID, Severity: diagnose.Warning, Kind: diagnose.ProblemJob, Job: job.ID, Subject: "job " + job.ID, What: job.Title + " is blocked: " + detail(job),
			Remedy: diagnose.Remedy{Action: diagnose.ActionInspect, Text: "see the job"},
		}
		for _, step := range PickSteps(job.Progress.Steps, ops.StepBlocked) {
			p.Since = model.Sooner(p.Since, step.Since)
		}
		clusters := clustersOf(fleet, job)
		if len(clusters) == 1 {
			p.Cluster = clusters[0].Name
		}
		if len(clusters) > 0 || job.Plan == nil || len(job.Plan.Clusters) == 0 {
			problems = append(problems, p)
		}
	}
	return problems
}

// clustersOf finds a job's clusters in the fleet, where one may go by another name than in the plan.
func clustersOf(fleet *model.Snapshot, job ops.Status) []*model.Cluster {
	planned := cmp.Or(job.Plan, &ops.Plan{}).Clusters
	return slices.DeleteFunc(slices.Clone(fleet.Clusters), func(c *model.Cluster) bool {
		return !slices.ContainsFunc(planned, func(ref model.ClusterRef) bool {
			return ref.Name == c.Name || ref.Context != "" && ref.Context == c.Context ||
				ref.ID.Is(c.ID) || ref.Server != "" && model.ServerKey(ref.Server) == model.ServerKey(c.Server)
		})
	})
}

// Blocker is a PodDisruptionBudget that a job waits on.
type Blocker struct{ Cluster, Budget string }

// Blockers lists the budgets that an unfinished job waits on.
func Blockers(fleet *model.Snapshot, job ops.Status) (blockers []Blocker) {
	if job.State.Final() {
		return nil
	}
	clusters := clustersOf(fleet, job)
	for _, step := range job.Progress.Steps {
		if step.Budget == "" || step.State.Over() {
			continue
		}
		for _, cluster := range clusters {
			// Clusters often have budgets of the same name, so the step's machine decides.
			if len(clusters) > 1 && !slices.ContainsFunc(cluster.Machines, func(m *model.Machine) bool { return m.Name == step.Parent }) {
				continue
			}
			for budget := range strings.SplitSeq(step.Budget, ", ") {
				if blocker := (Blocker{cluster.Name, budget}); !slices.Contains(blockers, blocker) {
					blockers = append(blockers, blocker)
				}
			}
		}
	}
	return blockers
}
