package resize_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
	"golang.org/x/sync/errgroup"

	simarm "github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

const (
	thousand    = 1000
	thousandYML = `
azure: {limits: %s}
clusters:
  - name: prod
    context: lab
    pools:
      - {name: apps, kind: aks-machines, count: 3, size: Standard_D4s_v5, zones: ["1", "2", "3"], boot: {median: 120s, sigma: 0.3}}
`
)

// BenchmarkTargetCreate1000 counts every request to Azure, the plan's too, in virtual time.
// The baseline is one PUT and one SDK poller for each machine, polling every 30 s with no limit to meet.
func BenchmarkTargetCreate1000(b *testing.B) {
	const mostPuts, leastRatio = 30, 20
	var ours []simarm.Request
	var puts, baseline int
	var took time.Duration
	for b.Loop() {
		rig.Bench(b, fmt.Sprintf(thousandYML, "public"), func(t *testing.T, r *rig.Rig) {
			began := time.Now()
			took = r.Succeed(create(thousand, grow.Options{})).Changed.Sub(began)
			ours, puts = r.World.Requests(), len(createRequests(r))
			expectSize(t, r, thousand+3)
		})
		// The baseline meets no limit, so no retry swells its count.
		rig.Bench(b, fmt.Sprintf(thousandYML, "none"), func(t *testing.T, r *rig.Rig) {
			createOneByOne(t, r)
			baseline = len(r.World.Requests())
		})
	}
	b.ReportMetric(float64(puts), "PUTs")
	b.ReportMetric(float64(len(ours)), "requests")
	b.ReportMetric(float64(baseline), "baseline-requests")
	b.ReportMetric(took.Seconds(), "virtual-s")
	if puts > mostPuts || len(ours)*leastRatio > baseline {
		b.Errorf("%d PUTs (at most %d), and %d requests against %d (at most a %dth)", puts, mostPuts, len(ours), baseline, leastRatio)
	}
	if slices.ContainsFunc(ours, func(r simarm.Request) bool { return r.Status == http.StatusTooManyRequests }) {
		b.Error("the create drew a 429")
	}
}

// createOneByOne sends a PUT for each machine and follows it with the SDK's poller.
// It polls at the SDK's default of 30 s, not at the simulator's shorter Retry-After.
func createOneByOne(t *testing.T, r *rig.Rig) {
	const pollEvery = 30 * time.Second
	cluster := model.ID(r.World.Pool(pool).AgentPoolID).Parent()
	client, err := aks.NewMachinesClient(cluster.Subscription(), &fake.TokenCredential{}, &arm.ClientOptions{ClientOptions: policy.ClientOptions{
		Transport: &http.Client{Transport: r.World.Transport()}, InsecureAllowCredentialWithHTTP: true,
		Cloud: cloud.Configuration{Services: map[cloud.ServiceName]cloud.ServiceConfiguration{
			cloud.ResourceManager: {Endpoint: r.World.Endpoint(), Audience: r.World.Endpoint()},
		}},
	}})
	rig.Must(t, err)
	var creates errgroup.Group
	for i := range thousand {
		creates.Go(func() error {
			machine := aks.Machine{Properties: &aks.MachineProperties{Hardware: &aks.MachineHardwareProfile{VMSize: new("Standard_D4s_v5")}}}
			poller, err := client.BeginCreateOrUpdate(t.Context(), cluster.Group(), cluster.Name(), "apps", fmt.Sprint("m", i), machine, nil)
			for err == nil && !poller.Done() {
				time.Sleep(pollEvery)
				var reply *http.Response
				if reply, err = poller.Poll(t.Context()); err == nil {
					err = reply.Body.Close()
				}
			}
			if err == nil {
				_, err = poller.Result(t.Context())
			}
			return err
		})
	}
	rig.Must(t, creates.Wait())
}
