package ops

import (
	"slices"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// aimBypass ties a bypass to the one part of the job that shows its pod. Clusters
// often run pods of the same name, and a confirmation is for one pod only.
// The target may start with the cluster's name.
func aimBypass(status Status, control Control) (Control, error) {
	clusters := status.Plan.Clusters
	for _, cluster := range clusters {
		if pod, named := strings.CutPrefix(control.Target, cluster.Name+"/"); named && strings.Count(pod, "/") == 1 {
			control.Target, clusters = pod, []model.ClusterRef{cluster}
			break
		}
	}
	if len(status.Plan.Clusters) <= 1 {
		return control, nil
	}
	var choices []string
	for _, cluster := range clusters {
		at := slices.IndexFunc(status.Progress.Steps, func(step Step) bool {
			// The scopes of such a job are named after a cluster, or a pool as cluster/pool.
			return step.Target == control.Target && !step.State.Over() && strings.HasPrefix(step.Scope+"/", cluster.Name+"/")
		})
		if at >= 0 {
			control.Scope, choices = status.Progress.Steps[at].Scope, append(choices, cluster.Name+"/"+control.Target)
		}
	}
	switch len(choices) {
	case 0:
		return control, Usagef("job %s is not waiting for a pod %q; `fleettui job show` lists those that it is", status.ID, control.Target)
	case 1:
		return control, nil
	}
	return control, Usagef("job %s is waiting for a pod of that name in several clusters; name one: %s", status.ID, strings.Join(choices, ", "))
}
