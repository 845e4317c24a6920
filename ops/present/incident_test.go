package present

import (
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/journal"
)

func TestAReportCountsOverlappingWaitsOnce(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(int64(second), 0) }
	job := ops.Status{Plan: &ops.Plan{}, Waits: []journal.Wait{
		{Key: "a", Cause: "rate limit", From: at(0)},
		{Key: "b", Cause: "rate limit", From: at(0), To: at(12)},
		{Key: "a", Cause: "rate limit", From: at(0), To: at(10)},
		{Key: "c", Cause: "rate limit", From: at(30), To: at(38)},
		{Key: "d", Cause: "budget", Target: "web", From: at(40)},
	}}
	want := "| 1970-01-01 00:00:00Z | 20s in 2 waits | the job | rate limit |\n| 1970-01-01 00:00:40Z | until its process stopped | web | budget |\n\n"
	if report := IncidentReport(job, at(60)); !strings.Contains(report, want) {
		t.Errorf("the report is:\n%s", report)
	}
}
