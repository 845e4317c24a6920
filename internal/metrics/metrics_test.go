package metrics_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/metrics"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

func TestEveryDocumentedMetricIsServed(t *testing.T) {
	ref := model.PoolRef{Cluster: model.ClusterRef{Name: "prod"}, Name: "gpu\xff"}
	offering := model.Offering{Size: "Standard_NC6s_v3", Region: "eastus2", Zone: "2", Spot: true}
	m := metrics.New()
	m.CreateStarted(ref, offering)
	m.CreateStarted(ref, offering)
	m.CreateFailed(ref, offering, "provision", "ZonalAllocationFailed")
	m.Throttled("graph")
	running := &model.Machine{Phase: model.PhaseRunning}
	snapshot := &model.Snapshot{
		Clusters: []*model.Cluster{{Pools: []*model.Pool{{PoolRef: ref, Outdated: 1, Machines: []*model.Machine{running, running, {Phase: model.PhaseNoNode}}}}}},
		Orphans:  []*model.Orphan{{Cluster: "prod", Kind: model.OrphanNIC, Verdict: model.VerdictOrphan}},
		Sources:  []model.Source{{Feed: model.FeedNodes, Context: "prod", State: model.SourceLogin}},
	}
	frozen := ops.Progress{Holds: []ops.Hold{{Reason: "unreachable", Frozen: true}}}
	jobs := ops.Listing{Jobs: []ops.Status{
		{Kind: "upgrade", State: ops.StateRunning, Progress: frozen},
		{Kind: "upgrade", State: ops.StateInterrupted, Progress: frozen},
	}}

	reply := httptest.NewRecorder()
	m.Handler(func() *model.Snapshot { return snapshot }, func() ops.Listing { return jobs }).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	served := reply.Body.String()
	for _, want := range []string{
		`fleettui_creates_started_total{capacity_type="spot",cluster="prod",pool="gpu�",region="eastus2",size="Standard_NC6s_v3",zone="2"} 2`,
		`code="ZonalAllocationFailed",phase="provision"`,
		`fleettui_machines{cluster="prod",phase="Running",pool="gpu�"} 2`,
		`fleettui_source_up{source="prod/nodes"} 0`,
		`fleettui_jobs{kind="upgrade",state="interrupted"} 1`,
		"\nfleettui_jobs_frozen 1\n",
	} {
		if !strings.Contains(served, want) {
			t.Errorf("no %s in:\n%s", want, served)
		}
	}

	page, err := os.ReadFile("../../docs/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	names := regexp.MustCompile(`# TYPE (fleettui_\w+)`).FindAllStringSubmatch(served, -1)
	for _, name := range names {
		if !strings.Contains(string(page), "| `"+name[1]+"` |") {
			t.Errorf("%s is not documented", name[1])
		}
	}
	if documented := strings.Count(string(page), "| `fleettui_"); documented != len(names) {
		t.Errorf("%d metrics are documented, and %d served", documented, len(names))
	}
}
