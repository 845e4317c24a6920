package cause

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/docpage"
	"github.com/fleettui/fleettui/model"
)

var update = flag.Bool("update", false, "rewrite docs/causes.md")

// The page has the rules' own sentences: for the cases of the table test, and for each row of the rules' tables.
func TestCausesPageIsCurrent(t *testing.T) {
	page := docpage.New(t, "causes.md", "Causes")
	page.Text("These are the causes that [describe](describe.md) can name, with sample times and callers. " +
		"Where a pool does not allow the fix in place, the remedy replaces the machine.")
	listed := map[string]bool{}
	section := func(title string, causes []*Cause) {
		var rows [][]string
		for _, c := range causes {
			if !listed[c.Name] {
				listed[c.Name] = true
				rows = append(rows, []string{c.Text, cmp.Or(string(c.Fix), "none"), c.Advice})
			}
		}
		page.Text("## %s", title)
		page.Table(rows, "Cause", "Fix", "Advice")
	}
	section("Pools and clusters", groupCauses())
	section("Azure's platform", platformCauses())
	section("The Node", nodeCauses())
	section("Provisioning", provisioningCauses())
	others := []*Cause{causeOf(off, annotated("StopInitiated", 16*minute)), causeOf(off, annotated("StoppedInternally", 16*minute))}
	for _, c := range causeCases() {
		if e := evidence(c.has); e.Fault == nil {
			others = append(others, Of(e))
		}
	}
	section("People, programs and AKS", others)
	page.Check(*update)
}

func causeOf(edits ...edit) *Cause { return Of(evidence(edits)) }

func groupCauses() []*Cause {
	causes := []*Cause{
		OfGroup(evidence([]edit{func(e *Evidence) { e.Cluster.AKS.Stopped = true }})),
		OfGroup(evidence([]edit{func(e *Evidence) { e.Pool.Agent.Stopped = true }})),
		OfGroup(evidence([]edit{func(e *Evidence) { e.Pool.Agent.State = model.StateFailed }})),
	}
	for _, code := range []string{"", "SubnetIsFull", "QuotaExceeded", "AllocationFailed"} {
		causes = append(causes, backoffOf("apps", model.NodeGroup{ErrorCode: code}))
	}
	return causes
}

func platformCauses() (causes []*Cause) {
	for _, name := range append(slices.Clone(platformFaultNames), "Preempted") {
		causes = append(causes, causeOf(down, annotated(name, 16*minute)))
	}
	causes = append(causes, causeOf(down, state("Unavailable", 16*minute)), causeOf(annotated("ScheduledForServiceHealing", minute)))
	for _, kind := range slices.Sorted(maps.Keys(scheduledHarms)) {
		causes = append(causes,
			causeOf(condition("VMEventScheduled", "True", kind+" Scheduled: 2026-03-04T02:44:00Z")),
			causeOf(down, condition("VMEventScheduled", "True", kind+" Started")))
	}
	return append(causes, causeOf(condition("PreemptionScheduled", "True", "SpotRebalanceRecommendation")))
}

func nodeCauses() (causes []*Cause) {
	for _, f := range slices.Concat(detected, pressures) {
		causes = append(causes, causeOf(condition(f.name, "True", "")))
	}
	for _, report := range kubeletReports {
		causes = append(causes, causeOf(notReady("False", report.words)))
	}
	return causes
}

func provisioningCauses() (causes []*Cause) {
	for _, class := range append(slices.Sorted(maps.Keys(provisioningFaults)), "") {
		causes = append(causes, causeOf(failed(class, "", "")))
	}
	for _, exit := range exitCodes {
		for _, code := range exit.codes {
			causes = append(causes, causeOf(cse(fmt.Sprint("exit status=", code))))
		}
	}
	return causes
}
