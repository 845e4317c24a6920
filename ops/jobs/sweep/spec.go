package sweep

import (
	"fmt"
	"strconv"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/ops"
)

// spec is the frozen plan.
type spec struct {
	scope
	MaxDelete int           `json:"maxDelete,omitempty"`
	Every     time.Duration `json:"every,omitempty"`
	Targets   []target      `json:"targets"`
	Barred    []result      `json:"barred,omitempty"` // orphans that are only reported

	DeleteLocalData bool `json:"deleteLocalData,omitempty"`
}

// target is one thing to delete, as it was when it was judged.
type target struct {
	ID       model.ID         `json:"id"`
	Name     string           `json:"name"`
	Kind     model.OrphanKind `json:"kind"`
	Cluster  string           `json:"cluster"`
	Revision string           `json:"revision,omitempty"`
	After    model.ID         `json:"after,omitempty"` // the target that holds it
	Unproven bool             `json:"unproven,omitempty"`
	Since    time.Time        `json:"since"`
	Dated    string           `json:"dated"`
	// Addresses, Evidence and Cost are for the report.
	Addresses []string `json:"addresses,omitempty"`
	Evidence  []string `json:"evidence,omitempty"`
	Cost      *cost    `json:"cost,omitempty"`
}

func (f finding) target() target {
	t := target{
		ID: f.ID, Name: f.Name, Kind: f.Kind, Cluster: f.Cluster, Revision: f.candidate.Revision(), Unproven: f.Unproven,
		Since: f.Since, Dated: f.dated, Addresses: f.Addresses, Evidence: f.Evidence,
	}
	if len(f.going) > 0 {
		t.After = f.going[0]
	}
	return t
}

// label tells apart a VM, a NIC and a disk that have one name.
func (t target) label() string { return string(t.Kind) + "/" + t.Name }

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
