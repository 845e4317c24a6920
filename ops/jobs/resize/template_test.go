package resize_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

const (
	farSubscription = "22222222-2222-3333-4444-555555555555"
	farGroup        = "/subscriptions/" + farSubscription + "/resourceGroups/far"

	// farFleet has its cluster in eastus2, and its pool in two other regions of another subscription.
	farFleet = `
azure: {createLatency: 4s, deleteLatency: 1s, nicReservation: 5s}
clusters:
  - name: prod
    context: lab
    subnets:
      - {name: nodes}
      - {name: west, location: westus3, subscription: ` + farSubscription + `}
      - {name: north, location: swedencentral, subscription: ` + farSubscription + `}
    pools:
      - {name: apps, kind: vms, size: Standard_NC24ads_A100_v4, subscription: ` + farSubscription + `, location: westus3, subnet: west,
         zones: ["1"], maxPods: 40, labels: {example.com/accelerator: a100}, taints: ["nvidia.com/gpu=present:NoSchedule"], tags: {team: ml}}
`
	// A security group, a backend pool and an encryption set each serve one region.
	oneRegionFields = `securityGroup: ` + farGroup + `/providers/Microsoft.Network/networkSecurityGroups/nodes
backendPools: [` + farGroup + `/providers/Microsoft.Network/loadBalancers/out/backendAddressPools/nodes]
osDisk: {sizeGB: 256, type: Premium_LRS, encryptionSet: ` + farGroup + `/providers/Microsoft.Compute/diskEncryptionSets/nodes}
`
	anyRegionFields = `annotations: {example.com/owner: ml}
securityType: TrustedLaunch
publicIP: true
adminUser: ops
identities: [` + farGroup + `/providers/Microsoft.ManagedIdentity/userAssignedIdentities/nodes]
`
)

// useExample replaces the pool's cloud-init, which ends the config, by the shipped one, and adds fields.
func useExample(t *testing.T, r *rig.Rig, fields string) {
	t.Helper()
	file, err := filepath.Abs("../../../examples/vms/join.cloud-init.yaml")
	rig.Must(t, err)
	config := r.ConfigYAML()
	fields += fmt.Sprintf("cloudInit: {file: %q}", file)
	r.EditConfig(config[strings.Index(config, "cloudInit:"):], strings.ReplaceAll(fields, "\n", "\n        "))
}

func TestAVMOfAnotherSubscriptionJoinsByTheExampleTemplate(t *testing.T) {
	north := "      - {name: north, location: swedencentral, subscription: " + farSubscription + "}\n"
	rig.Run(t, strings.Replace(farFleet, north, "", 1), func(t *testing.T, r *rig.Rig) {
		useExample(t, r, anyRegionFields+oneRegionFields)
		r.Succeed(create(1, grow.Options{}))
		expectSize(t, r, 1)
		vm := r.World.VMs(pool)[0]
		node, err := r.World.Client("prod").CoreV1().Nodes().Get(t.Context(), vm.Node, metav1.GetOptions{})
		rig.Must(t, err)
		rig.Says(t, fmt.Sprintln(vm.ID, vm.Tags, node.Labels, node.Annotations, node.Spec.Taints, node.Status.Allocatable.Pods(), "pods"),
			farSubscription, "team:ml", "example.com/accelerator:a100", "kubernetes.azure.com/managed:false", "topology.kubernetes.io/zone:westus3-1",
			"example.com/owner:ml", "nvidia.com/gpu present NoSchedule", "40 pods")
		if seen := r.Pool(pool); seen.Ready != 1 || seen.Outdated != 0 || len(r.World.PublicIPs()) != 1 {
			t.Errorf("%d ready, %d outdated and %d public IPs", seen.Ready, seen.Outdated, len(r.World.PublicIPs()))
		}
	})
}

// unreplicated is Azure with the newest version of each image missing from swedencentral.
type unreplicated struct{ ops.Cloud }

func (c unreplicated) ImageVersions(ctx context.Context, region model.Region, family model.Image) ([]model.Image, error) {
	versions, err := c.Cloud.ImageVersions(ctx, region, family)
	if err == nil && region.Location == "swedencentral" {
		versions = versions[:len(versions)-1]
	}
	return versions, err
}

func TestAnImageMustBeInEachRegionThatIsUsed(t *testing.T) {
	rig.Run(t, farFleet, func(t *testing.T, r *rig.Rig) {
		env := r.App.Engine.Env()
		env.Cloud = unreplicated{env.Cloud}
		rig.Says(t, r.Plan(create(1, grow.Options{})).Targets, "1.9.0", "swedencentral")

		r.Succeed(upgrade.Request{Pools: []string{pool}, Image: "1.10.0"})
		plan := r.Plan(create(1, grow.Options{}))
		if rig.Says(t, plan.Warnings, "not replicated to swedencentral"); strings.Contains(fmt.Sprint(plan.Targets), "swedencentral") {
			t.Errorf("the plan still uses that region:\n%s", rig.PlanText(plan))
		}
		r.Refused(create(1, grow.Options{Regions: []string{"swedencentral"}}), "not replicated to swedencentral")
	})
}

func TestARegionOutOfStockFallsOverToTheNext(t *testing.T) {
	rig.Run(t, farFleet, func(t *testing.T, r *rig.Rig) {
		useExample(t, r, anyRegionFields+"osDisk: {type: Ephemeral}\n")
		r.World.AddStockout(scenario.Stockout{Location: "westus3", Left: 1})
		r.Succeed(create(3, grow.Options{}))
		expectSize(t, r, 3)
		regions := map[string]int{}
		for _, vm := range r.World.VMs(pool) {
			regions[vm.Location]++
		}
		rig.Says(t, fmt.Sprint(regions, r.Pool(pool).Ready), "map[swedencentral:2 westus3:1] 3")
	})
}
