package azure

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/internal/testing/gatetest"
	"github.com/fleettui/fleettui/model"
)

func (w *world) newVM(name string) model.NewVM {
	pool := w.Pool("edge")
	return model.NewVM{
		Group: w.ref("edge").Group, Name: name, Offering: model.Offering{Size: "Standard_D4s_v5", Region: "eastus2", Zone: "1"},
		Tags: model.Tags{model.TagCluster: "prod", model.TagPool: "edge"}, UserData: "#cloud-config\n",
		Template: model.Template{
			Regions: []model.RegionSubnet{{Region: "eastus2", Subnet: model.ID(pool.SubnetID)}},
			Image:   model.Image(pool.ImageID).At(pool.LatestImage),
			Build:   model.Build{SSHKeys: []string{"ssh-ed25519 AAAA"}},
		},
	}
}

func TestAVMTakesItsPartsWithIt(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		vm := w.newVM("edge-new")
		vm.Offering.Spot, vm.Template.Build.PublicIP = true, true
		w.Succeed(w.client.PutPublicIP(w.Ctx, vm))
		w.Succeed(w.client.PutNIC(w.Ctx, vm))
		w.Succeed(w.client.PutVM(w.Ctx, vm))
		azuretest.WantFault(t, azuretest.ErrOf(w.client.PutVM(w.Ctx, vm)), model.FaultConflict)

		made := azuretest.Must(w.client.ReadVM(w.Ctx, vm.VMID()))(t)
		azuretest.Equal(t, "VM", fmt.Sprint(made.Spot, made.Power, made.Image), fmt.Sprint(true, model.PowerRunning, vm.Template.Image))
		azuretest.Equal(t, "disk", azuretest.Must(w.client.ReadDisk(w.Ctx, vm.DiskID()))(t).VM.Is(made.ID), true)
		azuretest.Equal(t, "public IP", azuretest.Must(w.client.ReadPublicIP(w.Ctx, vm.PublicIPID()))(t).AttachedTo.Within(vm.NICID()), true)
		for _, part := range []model.ID{vm.NICID(), vm.DiskID(), vm.PublicIPID()} {
			azuretest.WantFault(t, azuretest.ErrOf(w.client.Delete(w.Ctx, part, "")), model.FaultInUse)
		}
		for range 2 {
			w.Succeed(w.client.DeleteVM(w.Ctx, gatetest.VM(t, made.ID)))
		}
		azuretest.Equal(t, "a part is left", w.Exists(string(vm.NICID())) || w.Exists(string(vm.DiskID())) || w.Exists(string(vm.PublicIPID())), false)
	})
}

func TestCreateFailuresAreClassedWhereverTheyArrive(t *testing.T) {
	simulate(t, everyKind+"quotas: [{name: lowPriorityCores, limit: 0}]\nstockouts: [{zone: \"1\"}]", func(t *testing.T, w *world) {
		late := w.newVM("late")
		w.Succeed(w.client.PutNIC(w.Ctx, late))
		fault := w.End(w.client.PutVM(w.Ctx, late)).Fault
		azuretest.Equal(t, "code in the poll", azuretest.WantFault(t, fault, model.FaultCapacity).Code, "ZonalAllocationFailed")
		vms := w.read("edge").VMs
		azuretest.Equal(t, "code in the pool", value(vms[slices.IndexFunc(vms, func(vm *model.VM) bool { return vm.Name == "late" })].Fault).Code, fault.Code)

		early := w.newVM("early")
		early.Offering.Spot = true
		w.Succeed(w.client.PutNIC(w.Ctx, early))
		azuretest.WantFault(t, azuretest.ErrOf(w.client.PutVM(w.Ctx, early)), model.FaultQuota)
		azuretest.WantFault(t, azuretest.ErrOf(w.client.Delete(w.Ctx, early.NICID(), "")), model.FaultReserved)
		time.Sleep(3 * time.Minute)
		azuretest.WantFault(t, azuretest.ErrOf(w.client.Delete(w.Ctx, early.NICID(), `W/"stale"`)), model.FaultConflict)
		w.Succeed(w.client.Delete(w.Ctx, early.NICID(), azuretest.Must(w.client.ReadNIC(w.Ctx, early.NICID()))(t).ETag))
	})
}

func TestEveryBuildFieldReachesAzure(t *testing.T) {
	var sent strings.Builder
	client := stub(t, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&sent, r.Body) })
	vm := model.NewVM{Group: azuretest.StubGroup, Name: "vm1", UserData: "#!", Template: model.Template{
		Regions: []model.RegionSubnet{{Subnet: "subnet-1"}}, Tags: model.Tags{"declared": "yes"},
		Build: model.Build{
			OSDiskGB: 77, OSDiskType: "Premium_LRS", EncryptionSet: "des-1", SecurityType: "ConfidentialVM", AdminUser: "ops", SSHKeys: []string{"key-1"},
			Identities: []model.ID{"identity-1"}, SecurityGroup: "nsg-1", BackendPools: []model.ID{"lb-1"}, PublicIP: true,
		},
	}}
	azuretest.Must(client.PutNIC(t.Context(), vm))(t)
	for _, vm.Template.Image = range []model.Image{"pub:offer:sku:1.0", "/CommunityGalleries/g/Images/i", "/subscriptions/s/galleries/g/images/i/versions/latest"} {
		azuretest.Must(client.PutVM(t.Context(), vm))(t)
		vm.Template.Build.OSDiskType = "Ephemeral"
	}
	for _, want := range []string{
		"subnet-1", "nsg-1", "lb-1", "vm1-ip", `"declared":"yes"`, `"diskSizeGB":77`, "Premium_LRS", "des-1", "ConfidentialVM", "VMGuestStateOnly",
		"/home/ops/", "key-1", "identity-1", `"customData":"IyE="`, `"userData":"IyE="`, `"option":"Local"`, `"sku":"sku","version":"1.0"`,
		`"communityGalleryImageId":"/CommunityGalleries/g/Images/i/Versions/latest"`, `"id":"/subscriptions/s/galleries/g/images/i"`,
	} {
		azuretest.Equal(t, "the bodies hold "+want, strings.Contains(sent.String(), want), true)
	}
	vm.UserData = model.Secret(strings.Repeat("x", maxUserData+1))
	azuretest.WantFault(t, azuretest.ErrOf(client.PutVM(t.Context(), vm)), model.FaultInvalid)
}

func TestIPForwardingIsASettingThatAPolicysRefusalNames(t *testing.T) {
	client := stub(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); !strings.Contains(string(body), `"enableIPForwarding":false`) {
			w.WriteHeader(http.StatusForbidden)
			_, _ = io.WriteString(w, `{"error": {"code": "RequestDisallowedByPolicy", "message": "Resource 'vm1-nic' was disallowed by policy."}}`)
		}
	})
	vm := model.NewVM{Group: azuretest.StubGroup, Name: "vm1", Template: model.Template{Regions: []model.RegionSubnet{{Subnet: "subnet-1"}}}}
	fault := azuretest.WantFault(t, azuretest.ErrOf(client.PutNIC(t.Context(), vm)), model.FaultDenied)
	azuretest.Equal(t, "the refusal names the setting", strings.Contains(fault.Error(), "ipForwarding: false"), true)
	vm.Template.Build.NoIPForwarding = true
	azuretest.Must(client.PutNIC(t.Context(), vm))(t)
}
