package azure

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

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
		w.succeed(w.client.PutPublicIP(w.ctx, vm))
		w.succeed(w.client.PutNIC(w.ctx, vm))
		w.succeed(w.client.PutVM(w.ctx, vm))
		wantFault(t, errOf(w.client.PutVM(w.ctx, vm)), model.FaultConflict)

		made := must(w.client.ReadVM(w.ctx, vm.VMID()))(t)
		equal(t, "VM", fmt.Sprint(made.Spot, made.Power, made.Image), fmt.Sprint(true, model.PowerRunning, vm.Template.Image))
		equal(t, "disk", must(w.client.ReadDisk(w.ctx, vm.DiskID()))(t).VM.Is(made.ID), true)
		equal(t, "public IP", must(w.client.ReadPublicIP(w.ctx, vm.PublicIPID()))(t).AttachedTo.Within(vm.NICID()), true)
		for _, part := range []model.ID{vm.NICID(), vm.DiskID(), vm.PublicIPID()} {
			wantFault(t, errOf(w.client.Delete(w.ctx, part, "")), model.FaultInUse)
		}
		for range 2 {
			w.succeed(w.client.DeleteVM(w.ctx, gatetest.VM(t, made.ID)))
		}
		equal(t, "a part is left", w.Exists(string(vm.NICID())) || w.Exists(string(vm.DiskID())) || w.Exists(string(vm.PublicIPID())), false)
	})
}

func TestCreateFailuresAreClassedWhereverTheyArrive(t *testing.T) {
	simulate(t, everyKind+"quotas: [{name: lowPriorityCores, limit: 0}]\nstockouts: [{zone: \"1\"}]", func(t *testing.T, w *world) {
		late := w.newVM("late")
		w.succeed(w.client.PutNIC(w.ctx, late))
		fault := w.end(w.client.PutVM(w.ctx, late)).Fault
		equal(t, "code in the poll", wantFault(t, fault, model.FaultCapacity).Code, "ZonalAllocationFailed")
		vms := w.read("edge").VMs
		equal(t, "code in the pool", value(vms[slices.IndexFunc(vms, func(vm *model.VM) bool { return vm.Name == "late" })].Fault).Code, fault.Code)

		early := w.newVM("early")
		early.Offering.Spot = true
		w.succeed(w.client.PutNIC(w.ctx, early))
		wantFault(t, errOf(w.client.PutVM(w.ctx, early)), model.FaultQuota)
		wantFault(t, errOf(w.client.Delete(w.ctx, early.NICID(), "")), model.FaultReserved)
		time.Sleep(3 * time.Minute)
		wantFault(t, errOf(w.client.Delete(w.ctx, early.NICID(), `W/"stale"`)), model.FaultConflict)
		w.succeed(w.client.Delete(w.ctx, early.NICID(), must(w.client.ReadNIC(w.ctx, early.NICID()))(t).ETag))
	})
}

func TestEveryBuildFieldReachesAzure(t *testing.T) {
	var sent strings.Builder
	client := stub(t, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&sent, r.Body) })
	vm := model.NewVM{Group: stubGroup, Name: "vm1", UserData: "#!", Template: model.Template{
		Regions: []model.RegionSubnet{{Subnet: "subnet-1"}}, Tags: model.Tags{"declared": "yes"},
		Build: model.Build{
			OSDiskGB: 77, OSDiskType: "Premium_LRS", EncryptionSet: "des-1", SecurityType: "ConfidentialVM", AdminUser: "ops", SSHKeys: []string{"key-1"},
			Identities: []model.ID{"identity-1"}, SecurityGroup: "nsg-1", BackendPools: []model.ID{"lb-1"}, PublicIP: true,
		},
	}}
	must(client.PutNIC(t.Context(), vm))(t)
	for _, vm.Template.Image = range []model.Image{"pub:offer:sku:1.0", "/CommunityGalleries/g/Images/i", "/subscriptions/s/galleries/g/images/i/versions/latest"} {
		must(client.PutVM(t.Context(), vm))(t)
		vm.Template.Build.OSDiskType = "Ephemeral"
	}
	for _, want := range []string{
		"subnet-1", "nsg-1", "lb-1", "vm1-ip", `"declared":"yes"`, `"diskSizeGB":77`, "Premium_LRS", "des-1", "ConfidentialVM", "VMGuestStateOnly",
		"/home/ops/", "key-1", "identity-1", `"customData":"IyE="`, `"userData":"IyE="`, `"option":"Local"`, `"sku":"sku","version":"1.0"`,
		`"communityGalleryImageId":"/CommunityGalleries/g/Images/i/Versions/latest"`, `"id":"/subscriptions/s/galleries/g/images/i"`,
	} {
		equal(t, "the bodies hold "+want, strings.Contains(sent.String(), want), true)
	}
	vm.UserData = model.Secret(strings.Repeat("x", maxUserData+1))
	wantFault(t, errOf(client.PutVM(t.Context(), vm)), model.FaultInvalid)
}
