package arm_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const (
	emptyPool    = "pools: [{name: apps, kind: vms}]"
	galleryImage = sub + "/resourceGroups/images/providers/Microsoft.Compute/galleries/fleet/images/node"
)

func (a azure) putNIC(name string, more ...string) response {
	a.t.Helper()
	return a.do("PUT", nics+name, fmt.Sprintf(`{"location": "eastus2", "properties": {"ipConfigurations": [{"name": "a", "properties": {%s"subnet": {"id": %q}}}]}}`,
		strings.Join(more, ""), subnet))
}

// putVM creates a VM on the NIC of the same name. Edits to its body come as old, new.
func (a azure) putVM(name string, edits ...string) response {
	a.t.Helper()
	return a.do("PUT", vms+name, strings.NewReplacer(edits...).Replace(fmt.Sprintf(`{
		"location": "eastus2", "zones": ["1"], "tags": {"fleettui-cluster": "prod", "fleettui-pool": "apps"},
		"properties": {
			"userData": "", "hardwareProfile": {"vmSize": "Standard_D4s_v5"},
			"storageProfile": {"imageReference": {"id": %q}, "osDisk": {"name": %q, "createOption": "FromImage", "deleteOption": "Delete"}},
			"osProfile": {"computerName": %[2]q, "adminUsername": "u", "linuxConfiguration": {"ssh": {"publicKeys": [{"keyData": "k"}]}}},
			"networkProfile": {"networkInterfaces": [{"id": %q, "properties": {"deleteOption": "Delete"}}]}
		}}`, galleryImage, name, nics+name)))
}

func TestAVMsPartsGoWithItOnlyIfMarked(t *testing.T) {
	simulate(t, prod(emptyPool), func(t *testing.T, a azure) {
		a.do("PUT", ips+"a", `{"location": "eastus2", "properties": {"publicIPAllocationMethod": "Static"}}`).is(201, "")
		a.putNIC("a", `"publicIPAddress": {"id": "`+ips+`a", "properties": {"deleteOption": "Delete"}},`).is(201, "")
		a.putNIC("b")
		a.putVM("b", `"Delete"`, `"Detach"`)
		created := a.putVM("a").is(201, "").has("properties.provisioningState", "Creating", "properties.storageProfile.imageReference.exactVersion", "1.10.0")
		equal(t, "Location on a PUT", created.header.Get("Location"), "")
		a.finish(created).has("status", "Succeeded")
		a.get(vms+"a").has("properties.instanceView", "", "properties.extended", "")
		a.get(vms+"a?$expand=instanceView").has("properties.instanceView.statuses.1.code", "PowerState/running")
		a.do("DELETE", nics+"a", "").is(400, "NicInUse")
		a.do("DELETE", disks+"a", "").is(409, "OperationNotAllowed")
		a.do("DELETE", ips+"a", "").is(400, "PublicIPAddressCannotBeDeleted")

		deleted := a.do("DELETE", vms+"a", "").is(202, "")
		a.do("GET", deleted.header.Get("Location"), "").is(202, "")
		a.do("PATCH", vms+"a", `{"tags": {}}`).is(409, "OperationNotAllowed")
		a.finish(a.do("DELETE", vms+"b", ""))
		a.get(deleted.header.Get("Location"))
		equal(t, "parts left", fmt.Sprint(len(a.NICs()), len(a.Disks()), len(a.PublicIPs())), "1 1 0")
		a.get(nics+"b").has("properties.virtualMachine", "")
		a.get(disks+"b").has("properties.diskState", "Unattached", "managedBy", "").says("LastOwnershipUpdateTime")
	})
}

func TestBadVMsAreRefused(t *testing.T) {
	simulate(t, prod(emptyPool, "restrictions: [{size: Standard_D4s_v5, zones: [3]}]"), func(t *testing.T, a azure) {
		a.putVM("a").is(400, "InvalidResourceReference")
		a.putNIC("a")
		a.putVM("a", "D4s_v5", "Z9").is(400, "InvalidParameter")
		a.putVM("a", "images/node", "images/node/versions/0.0.1").is(404, "GalleryImageNotFound")
		a.putVM("a", `"imageReference": {`, `"imageReference": {"publisher": "Canonical", `).is(400, "InvalidParameter")
		a.putVM("a", `"userData": ""`, `"userData": "not base64"`).is(400, "InvalidParameter")
		a.putVM("a", `{"keyData": "k"}`, "").is(400, "InvalidParameter")
		a.putVM("a", "fleettui-pool", "fleettui/pool").is(400, "InvalidTagNameCharacters")
		a.putVM("a", `["1"]`, `["4"]`).is(400, "InvalidAvailabilityZone")
		a.putVM("a", `["1"]`, `["3"]`).is(409, "SkuNotAvailable")
		equal(t, "VMs", len(a.VMs("")), 0)
	})
}

func TestARepeatedCreateMakesOneVM(t *testing.T) {
	simulate(t, prod(emptyPool), func(t *testing.T, a azure) {
		a.putNIC("a")
		a.putVM("a").is(201, "")
		a.putNIC("a").is(200, "").has("properties.virtualMachine.id", vms+"a")
		a.finish(a.putVM("a").is(200, "")).has("status", "Succeeded")
		a.putVM("a", `["1"]`, `["2"]`).is(409, "PropertyChangeNotAllowed")
		a.do("PUT", vms+"a", "{}", "If-None-Match", "*").is(412, "PreconditionFailed")
		etag := a.get(vms + "a").header.Get("ETag")
		a.do("PATCH", vms+"a", `{"tags": {"a": "b"}}`, "If-Match", etag).is(200, "").has("tags.fleettui-pool", "")
		a.do("PATCH", vms+"a", `{"tags": {}}`, "If-Match", etag).is(412, "PreconditionFailed")
		a.get(vnet+"/usages").has("value.0.currentValue", "1")
	})
}

func TestAFailedCreateReservesItsNIC(t *testing.T) {
	for name, trouble := range map[string]string{
		"quota":    "quotas: [{name: cores, limit: 0}]",
		"injected": "faults: [{method: PUT, path: /virtualMachines/, status: 409, code: OperationNotAllowed, times: 1}]",
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, prod(emptyPool, trouble), func(t *testing.T, a azure) {
				a.putNIC("a")
				a.putVM("a").is(409, "OperationNotAllowed")
				pass(179 * time.Second)
				a.do("DELETE", nics+"a", "").is(400, "NicReservedForAnotherVm")
				a.putVM("b", nics+"b", nics+"a").is(400, "NicReservedForAnotherVm")
				pass(time.Second)
				a.do("DELETE", nics+"a", "").is(202, "")
			})
		})
	}
}

func TestQuotas(t *testing.T) {
	simulate(t, prod("pools: [{name: apps, kind: vms, count: 2, stopped: 1}]",
		"quotas: [{name: Standard_D8s_v5, free: 4}, {name: cores, limit: 14}, {name: lowPriorityCores, limit: 4}, {name: '*', limit: 77}]",
	), func(t *testing.T, a azure) {
		for _, name := range []string{"a", "b", "c"} {
			a.putNIC(name)
		}
		spot := []string{`"userData": ""`, `"priority": "Spot"`}
		a.putVM("a").is(201, "")
		a.putVM("b").is(409, "OperationNotAllowed").says("standardDSv5Family Cores quota").says("Current Limit: 12")
		a.putVM("b", "D4s_v5", "E4s_v5").is(409, "OperationNotAllowed").says("Total Regional Cores quota")
		a.putVM("b", spot...).is(201, "")
		a.putVM("c", spot...).is(409, "OperationNotAllowed").says("LowPriorityCores")
		a.get(region + "/usages").says(`{"limit":14,"unit":"Count","currentValue":12,"name":{"value":"cores"`).
			says(`{"limit":77,"unit":"Count","currentValue":0,"name":{"value":"standardESv5Family"`)

		a.must(a.EvictVM("b"))
		a.get(vms+"b/instanceView").has("statuses.1.code", "PowerState/deallocated")
		a.putVM("c", spot...).is(409, "OperationNotAllowed")
		a.finish(a.do("DELETE", vms+"b", ""))
		a.putVM("c", spot...).is(201, "")
	})
}

func TestAStockoutFailsInThePollAndLeavesTheVM(t *testing.T) {
	simulate(t, prod(emptyPool, "stockouts: [{size: standard_d4s_v5, zone: 1, left: 1}, {zone: 2, code: SkuNotAvailable}]"), func(t *testing.T, a azure) {
		a.putNIC("a")
		a.putNIC("b")
		a.finish(a.putVM("a")).has("status", "Succeeded")
		a.putVM("b", `["1"]`, `["2"]`).is(409, "SkuNotAvailable")
		a.finish(a.putVM("b").is(201, "")).has("status", "Failed", "error.code", "ZonalAllocationFailed")
		a.get(vms+"b?$expand=instanceView").has("properties.provisioningState", "Failed",
			"properties.instanceView.statuses.0.code", "ProvisioningState/failed/ZonalAllocationFailed")
		a.ClearStockouts()
		a.finish(a.putVM("b").is(200, "")).has("status", "Succeeded")
	})
}

func TestSubnetsFill(t *testing.T) {
	simulate(t, prod("network: node-subnet, subnets: [{prefixLength: 24, free: 32}], pools: [{name: apps, count: 2}]"), func(t *testing.T, a azure) {
		a.get(vnet+"/usages").has("value.0.limit", "251", "value.0.currentValue", "219")
		a.get(subnet).has("properties.addressPrefix", "10.0.0.0/24", "properties.ipConfigurations.#", "62")
		a.do("PUT", apps, `{"properties": {"count": 4}}`).is(400, "SubnetIsFull")
		a.finish(a.do("PUT", apps, `{"properties": {"count": 3}}`))
		a.putNIC("a").is(201, "")
		a.putNIC("b").is(400, "SubnetIsFull")
	})
}

func TestPodSubnetsFillInBlocks(t *testing.T) {
	simulate(t, prod("network: pod-subnet, subnets: [{name: nodes}, {name: pods, free: 31}], "+twoNodes), func(t *testing.T, a azure) {
		a.get(apps).has("properties.podSubnetID", vnet+"/subnets/pods")
		a.putPool(`"count": 4`).is(400, "SubnetIsFull").says("Subnet pods")
		a.finish(a.putPool(`"count": 1`))
		a.get(vnet+"/usages").has("value.0.currentValue", "1", "value.1.limit", "123", "value.1.currentValue", "76")
	})
}

func TestOnlyTheScaleSetTellsTheSubnetOfAManagedNetwork(t *testing.T) {
	simulate(t, prod("managedVNet: true, "+twoNodes), func(t *testing.T, a azure) {
		a.get(apps).has("properties.vnetSubnetID", "")
		a.get(a.Pool("apps").ScaleSetID).says(strings.Replace(subnet, group, nodeGroup, 1))
	})
}

func TestAVMJoinsOnlyWithALiveToken(t *testing.T) {
	userData := func(text string) []string {
		var zipped bytes.Buffer
		writer := gzip.NewWriter(&zipped)
		_, _ = writer.Write([]byte(text))
		_ = writer.Close()
		return []string{`"userData": ""`, fmt.Sprintf(`"userData": %q`, base64.StdEncoding.EncodeToString(zipped.Bytes()))}
	}
	simulate(t, prod(emptyPool), func(t *testing.T, a azure) {
		_, err := a.Client("prod").CoreV1().Secrets("kube-system").Create(t.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: "bootstrap-token-abcdef"}, Type: corev1.SecretTypeBootstrapToken,
			Data: map[string][]byte{
				"token-id": []byte("abcdef"), "token-secret": []byte("0123456789abcdef"), "usage-bootstrap-authentication": []byte("true"),
				"usage-bootstrap-signing": []byte("true"), "auth-extra-groups": []byte("system:bootstrappers:kubeadm:default-node-token"),
			},
		}, metav1.CreateOptions{})
		a.must(err)
		for name, text := range map[string]string{
			"none":  "",
			"wrong": "token: abcdef.ffffffffffffffff",
			"flags": "--token abcdef.0123456789abcdef --node-labels=a=b,c/d=e --register-with-taints=gpu=yes:NoSchedule\nKUBERNETES_VERSION=1.33",
			"yaml":  "token: \"abcdef.0123456789abcdef\"\nnode-labels: \"a=b,c/d=e\"\n- name: register-with-taints\n  value: gpu=yes:NoSchedule\nkubernetesVersion: v1.33.5",
		} {
			a.putNIC(name)
			a.finish(a.putVM(name, userData(text)...).has("properties.userData", "")).has("status", "Succeeded")
		}
		nodes := a.nodes()
		equal(t, "Nodes", len(nodes), 2)
		for _, node := range []corev1.Node{nodes["flags"], nodes["yaml"]} {
			equal(t, "Node", fmt.Sprint(node.Labels["a"], node.Labels["c/d"], node.Spec.Taints[0].ToString(), node.Status.NodeInfo.KubeletVersion), "begpu=yes:NoSchedulev1.33.5")
		}

		a.finish(a.do("DELETE", vms+"flags", ""))
		if node, lingers := a.nodes()["flags"]; !lingers || ready(node) {
			t.Errorf("the Node of a deleted VM should linger, NotReady: %v", node.Status.Conditions)
		}
	})
}

func TestScaleSets(t *testing.T) {
	simulate(t, prod("pools: [{name: apps, kind: scaleset, count: 11, zones: [1, 2], outdated: true, reuseIDs: true}]"), func(t *testing.T, a azure) {
		set := a.Pool("apps").ScaleSetID
		a.get(set+"/virtualMachines/10").has("properties.osProfile.computerName", "prod-apps00000a", "properties.latestModelApplied", "true")
		etag := a.get(set).has("sku.capacity", "11").at("etag")
		a.do("POST", set+"/delete", `{"instanceIds": ["3", "99"]}`).is(400, "InvalidParameter")
		a.finish(a.do("POST", set+"/delete", `{"instanceIds": ["3"]}`).is(202, ""))
		a.get(set).has("sku.capacity", "10")

		change := fmt.Sprintf(`{"sku": {"capacity": 11}, "properties": {"virtualMachineProfile": {"storageProfile": {"imageReference": {"id": %q}}}}}`, galleryImage)
		a.do("PATCH", set, change, "If-Match", etag).is(412, "PreconditionFailed")
		a.finish(a.do("PATCH", set, change).is(200, "").has("properties.provisioningState", "Updating"))
		a.get(set+"/virtualMachines/3").has("zones.0", "2", "properties.latestModelApplied", "true", "properties.storageProfile.imageReference.exactVersion", "1.10.0")
		a.get(set+"/virtualMachines/4").has("properties.latestModelApplied", "false", "properties.storageProfile.imageReference.exactVersion", "1.9.0")
		a.get(set+"/networkInterfaces?api-version=2018-10-01").has("value.#", "11")
		equal(t, "standalone NICs and disks", len(a.NICs())+len(a.Disks()), 0)

		a.finish(a.do("PATCH", set, `{"sku": {"capacity": 2}}`))
		a.get(set+"/virtualMachines").has("value.#", "2")
	})
}

func TestFlexibleScaleSetsHoldOrdinaryVMs(t *testing.T) {
	simulate(t, prod("pools: [{name: apps, kind: scaleset, flexible: true, count: 2}, {name: other, kind: vms, count: 1}]"), func(t *testing.T, a azure) {
		set := a.Pool("apps").ScaleSetID
		a.do("GET", vms+"?$expand=instanceView", "").is(400, "BadRequest")
		a.get(vms+"?$expand=instanceView&$filter='virtualMachineScaleSet/id' eq '"+set+"'").has("value.#", "2", "value.0.properties.instanceView.statuses.#", "2")
		name := a.get(set + "/virtualMachines").at("value.0.instanceId")
		a.finish(a.do("POST", set+"/delete", `{"instanceIds": ["`+name+`"]}`))
		a.do("GET", vms+name, "").is(404, "ResourceNotFound")
		a.get(set).has("sku.capacity", "1", "properties.orchestrationMode", "Flexible")
	})
}

func TestImagesAndSizesAreListed(t *testing.T) {
	simulate(t, prod(emptyPool,
		"images: [{id: /CommunityGalleries/g/Images/i, versions: [1.2.0], excluded: [2.0.0]}]",
		"restrictions: [{size: Standard_A1_v2, zones: [2]}]",
	), func(t *testing.T, a azure) {
		a.must(a.PublishImage("apps", "1.11.0"))
		a.get(galleryImage+"/versions").has("value.#", "4", "value.1.name", "1.11.0", "value.1.properties.publishingProfile.excludeFromLatest", "false")
		const community = region + "/communityGalleries/g/images/i/versions"
		a.get(community).has("value.1.id", "", "value.1.identifier.uniqueId", "/CommunityGalleries/g/Images/i/Versions/2.0.0", "value.1.properties.excludeFromLatest", "true")
		a.get(community+"/latest").has("name", "1.2.0")
		a.get(region+"/publishers/canonical/artifacttypes/vmimage/offers/ubuntu-24_04-lts/skus/server/versions").has("#", "3", "2.name", "24.04.202612080")
		a.do("GET", galleryImage+"2/versions", "").is(404, "NotFound")
		a.get(sub+"/providers/Microsoft.Compute/skus?$filter=location eq 'westus3'").has("value.1.name", "Standard_A1_v2", "value.1.locations.0", "westus3",
			"value.1.restrictions.0.type", "Zone", "value.1.restrictions.0.restrictionInfo.zones.0", "2")
	})
}

func TestMishaps(t *testing.T) {
	const gpus = "pools: [{name: apps, kind: scaleset, size: Standard_NC6s_v3}]"
	for kind, want := range map[scenario.MishapKind]string{
		"":                     "Succeeded 1 1",
		scenario.NeverJoins:    "Succeeded - -",
		scenario.JoinsLate:     "Succeeded - 1",
		scenario.NoGPUs:        "Succeeded 0 0",
		scenario.Fails:         "Failed - -",
		scenario.FailsButJoins: "Failed - 1",
	} {
		simulate(t, prod(gpus), func(t *testing.T, a azure) {
			if kind != "" {
				a.must(a.AddMishap(scenario.Mishap{Kind: kind, Pool: "prod/apps", Delay: time.Hour}))
			}
			a.must(a.ScalePool("apps", 1))
			gpusAfter := func(wait time.Duration) string {
				pass(wait)
				for _, node := range a.nodes() {
					return node.Status.Allocatable.Name("nvidia.com/gpu", "").String()
				}
				return "-"
			}
			soon, later := gpusAfter(time.Minute), gpusAfter(time.Hour)
			equal(t, string(kind), a.VMs("apps")[0].State+" "+soon+" "+later, want)
		})
	}
}

func TestAHungDeleteEndsWhenMishapsAreCleared(t *testing.T) {
	simulate(t, prod("pools: [{name: apps, kind: vms, count: 1}]", "mishaps: [{kind: delete-hangs}]"), func(t *testing.T, a azure) {
		id := a.VMs("apps")[0].ID
		a.do("DELETE", id, "")
		again := a.do("DELETE", id, "").is(202, "")
		pass(24 * time.Hour)
		equal(t, "count and machines in Azure", fmt.Sprint(a.Pool("apps").Count, a.Pool("apps").InAzure), "0 1")
		a.ClearMishaps()
		a.finish(again).has("status", "Succeeded")
		equal(t, "what is left", len(a.VMs(""))+len(a.Extensions()), 0)
	})
}

func TestBootTimesAreSeededAndLogNormal(t *testing.T) {
	draw := func(seed int) (times []time.Duration) {
		simulate(t, fmt.Sprintf("{seed: %d, clusters: [{name: prod, pools: [{name: apps, kind: vms, boot: {median: 120s, sigma: 0.6}}]}]}", seed), func(t *testing.T, a azure) {
			a.must(a.ScalePool("apps", 200))
			times = a.BootTimes("apps")
			pass(times[0] - time.Nanosecond)
			equal(t, "just before its time", a.VMs("apps")[0].State, "Creating")
			pass(time.Nanosecond)
			equal(t, "at its time", a.VMs("apps")[0].State, "Succeeded")
		})
		return times
	}
	times := draw(1)
	if !slices.Equal(times, draw(1)) || slices.Equal(times, draw(2)) {
		t.Error("the draws should follow from the seed")
	}
	slices.Sort(times)
	// One sigma above the median is at the 84th percentile, and e^0.6 times as long.
	if median, upper := times[100].Seconds(), times[168].Seconds(); median < 100 || median > 140 || upper < 180 || upper > 260 {
		t.Errorf("median %.0f s, 84th percentile %.0f s", median, upper)
	}
}
