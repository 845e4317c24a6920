package metrics_test

import (
	"flag"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/metrics"
	"github.com/fleettui/fleettui/internal/testing/docpage"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

var update = flag.Bool("update", false, "rewrite docs/metric-names.md")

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

	describeMetrics(t, served)
}

var (
	family    = regexp.MustCompile(`# HELP (fleettui_\w+) (.*)\n# TYPE \w+ (\w+)\n(.*)`)
	labelName = regexp.MustCompile(`(\w+)="`)
)

// describeMetrics holds the reference page to a scrape that has a sample of every metric.
func describeMetrics(t *testing.T, scrape string) {
	var rows [][]string
	for _, metric := range family.FindAllStringSubmatch(scrape, -1) {
		labels := model.Map(labelName.FindAllStringSubmatch(metric[4], -1), func(match []string) string { return match[1] })
		rows = append(rows, []string{docpage.Code(metric[1]), metric[3], docpage.Code(labels...), metric[2]})
	}
	page := docpage.New(t, "metric-names.md", "Metric names")
	page.Text("[metrics.md](metrics.md) says how to serve these.")
	page.Table(rows, "Metric", "Type", "Labels", "Meaning")
	page.Check(*update)
}
