package sweep

import (
	"fmt"
	"strconv"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops"
)

// vmLimit is how many of a cluster's VMs a sweep deletes unasked. More suggests
// that the cluster's answer is wrong, and not that they are all orphans.
func vmLimit(site orphan.Site) int { return max(site.VMs/10, 3) }

// excess says how the targets of one pass break the sweep's bound.
func (s spec) excess(targets []target) []ops.Finding {
	vms, counted := map[string]int{}, 0
	for _, t := range targets {
		if t.Kind == model.OrphanVM {
			vms[t.Cluster]++
		}
		if t.After == "" {
			counted++
		}
	}
	remedy := "look at them with `fleettui get orphans`, then pass --max-delete " + strconv.Itoa(counted)
	if s.MaxDelete > 0 {
		if counted <= s.MaxDelete {
			return nil
		}
		return []ops.Finding{{Problem: fmt.Sprintf("%d orphans are more than --max-delete %d allows", counted, s.MaxDelete), Remedy: remedy}}
	}
	var findings []ops.Finding
	for _, site := range s.Sites {
		if count := vms[site.Cluster.Name]; count > vmLimit(site) {
			findings = append(findings, ops.Finding{
				Subject: "cluster " + site.Cluster.Name, Remedy: remedy,
				Problem: fmt.Sprintf("%d of its %d VMs look orphaned, and a sweep deletes at most %d unasked", count, site.VMs, vmLimit(site)),
			})
		}
	}
	return findings
}
