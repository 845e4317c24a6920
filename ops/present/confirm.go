package present

import (
	"strconv"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

// Confirmation is one thing that the user must agree to before a job starts.
type Confirmation struct {
	Prompt string
	// Word is what the user must type. If it is empty, a yes will do.
	Word string
	// IsCount says that Word is the number of resources that Prompt names.
	IsCount bool
}

// Confirmations are what a plan asks, in order: the plan itself, and then each of its consents.
func Confirmations(plan *ops.Plan) []Confirmation {
	all := []Confirmation{{Prompt: "Start this job?"}}
	if plan.Deletes > 0 {
		all[0] = Confirmation{Prompt: "This deletes " + model.Count(plan.Deletes, "resource") + " for good.", Word: strconv.Itoa(plan.Deletes), IsCount: true}
	}
	for _, consent := range plan.Consents {
		all = append(all, Confirmation{Prompt: consent.Prompt, Word: consent.Word})
	}
	return all
}

// Bypass is the warning before one pod is deleted without an eviction.
func Bypass(pod string) string {
	return "This deletes the pod " + pod + " although its PDB forbids it, so its service may go down."
}
