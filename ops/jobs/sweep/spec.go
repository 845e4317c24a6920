package sweep

import (
	"time"

	"github.com/fleettui/fleettui/model"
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
	// Addresses and Evidence are for the report.
	Addresses []string `json:"addresses,omitempty"`
	Evidence  []string `json:"evidence,omitempty"`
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
