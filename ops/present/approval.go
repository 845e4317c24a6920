package present

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/table"
	"github.com/fleettui/fleettui/ops"
)

// NoStageEnded is why an approval would do nothing.
const NoStageEnded = "it is not waiting between stages, and an approval counts only once a stage has ended"

// Approval is the question that lets a job's next stage start.
func Approval(job ops.Status) string {
	if ended := job.Progress.StageEnded; ended >= 1 && ended < len(job.Plan.Stages) {
		return model.Clean(fmt.Sprintf("Start stage %d, in %s?", ended+1, model.List(job.Plan.Stages[ended].Clusters, fewNames)))
	}
	return "Start the next stage?"
}

// StageHealth says how the stage that a job has ended is doing: a row for each cluster, those in trouble first, and then their problems.
func StageHealth(job ops.Status, clusters []ops.ClusterHealth) []Line {
	title := "The job's clusters, as read just now"
	if ended := job.Progress.StageEnded; ended >= 1 {
		title = fmt.Sprintf("Stage %d, as read just now", ended)
	}
	clusters = slices.Concat(
		slices.DeleteFunc(slices.Clone(clusters), ops.ClusterHealth.Well),
		slices.DeleteFunc(slices.Clone(clusters), func(h ops.ClusterHealth) bool { return !h.Well() }))
	lines := []Line{newLine(table.Heading, 0, title)}
	for i, row := range aligned(model.Map(clusters, healthRow), 2) {
		tone := table.Plain
		if !clusters[i].Well() {
			tone = table.Danger
		}
		lines = append(lines, newLine(tone, 1, row))
	}
	for _, h := range clusters {
		if h.Unread != "" {
			lines = append(lines, newLine(table.Danger, 1, h.Cluster+": not read: "+h.Unread))
		}
		if len(h.NotReady) > 0 {
			lines = append(lines, newLine(table.Danger, 1, h.Cluster+": NotReady: "+model.List(h.NotReady, fewNames)))
		}
	}
	for _, h := range clusters {
		for _, problem := range h.Problems {
			lines = append(lines, newLine(table.Warning, 1, h.Cluster+": "+problem))
		}
	}
	return lines
}

func healthRow(h ops.ClusterHealth) []string {
	var ready, pending, problems string
	if nodes, known := h.Nodes.Get(); known {
		ready, problems = Fraction(nodes-len(h.NotReady), nodes)+" nodes Ready", model.Count(len(h.Problems), "problem")
	}
	if pods, known := h.Pending.Get(); known {
		pending = model.Count(pods, "pending pod")
	}
	return []string{h.Cluster, cmp.Or(ready, "nodes unknown"), cmp.Or(pending, "pending pods unknown"), cmp.Or(problems, "problems unknown")}
}
