package graph

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/azuretest"
)

func TestAnOddFieldOfOnePoolHidesNothingElse(t *testing.T) {
	page := `[{"id":"` + string(azuretest.StubCluster) + `","pools":[{"name":"apps","count":3,"availabilityZones":"1","vnetSubnetID":"s"}]},{"id":"other","pools":null}]`
	clusters := azuretest.Must(decodeClusters([]byte(page), newInterner()))(t).Clusters
	azuretest.Equal(t, "clusters", len(clusters), 2)
	pool := clusters[0].Pools[0]
	azuretest.Equal(t, "the pool", fmt.Sprintln(pool.Name, pool.Count, pool.Zones, pool.Subnet), "apps 3 [] s\n")
}

func BenchmarkDecodeAPageOfInstances(b *testing.B) {
	rows := make([]string, maxRows)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id":"%s/providers/Microsoft.Compute/virtualMachineScaleSets/set/virtualMachines/%d","name":"set_%[2]d","location":"eastus2",
			"tags":{"aks-managed-poolName":"apps","aks-managed-orchestrator":"Kubernetes:1.34.3","team":"web"},"state":"Succeeded","zone":"1",
			"created":"2030-01-02T03:04:05.678Z","uid":"%036[2]d","host":"set%06[2]d","vmSize":"Standard_D4s_v5","power":"PowerState/running",
			"image":{"id":"/subscriptions/s/resourceGroups/AKS-Ubuntu/providers/Microsoft.Compute/galleries/AKSUbuntu/images/2204/versions/1.2.3"}}`, azuretest.StubGroup, i)
	}
	page := []byte("[" + strings.Join(rows, ",") + "]")
	b.ReportAllocs()
	for b.Loop() {
		azuretest.Equal(b, "image", azuretest.Must(decodeVMs(page, newInterner()))(b).VMs[maxRows-1].Image, "AKSUbuntu-2204-1.2.3")
	}
}
