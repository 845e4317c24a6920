package azure

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	aks "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/fleettui/fleettui/azure/armerror"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/model"
)

func batchOf(count int) model.MachineBatch {
	batch := model.MachineBatch{Size: "Standard_D4s_v5"}
	for i := range count {
		batch.Machines = append(batch.Machines, model.BatchMachine{Name: fmt.Sprint("m", i), Zone: fmt.Sprint(i%3 + 1), Tags: model.Tags{"n": fmt.Sprint(i)}})
	}
	return batch
}

// A field that is new to the SDK must be put in one of these lists. If it may differ
// between machines it belongs in batchEntry, or a batch would give them all one value.
func TestEveryFieldOfAMachineIsClassed(t *testing.T) {
	perMachine := []string{"Name", "Zones", "Properties.Tags"}
	shared := []string{
		"Properties.Hardware", "Properties.Kubernetes", "Properties.Mode", "Properties.Network", "Properties.NodeImageVersion",
		"Properties.OperatingSystem", "Properties.Priority", "Properties.Security",
	}
	leftToAKS := []string{"Properties.Billing", "Properties.CapacityReservation", "Properties.EvictionPolicy", "Properties.LocalDNSProfile"}
	readOnly := []string{"ID", "SystemData", "Type", "Properties.ETag", "Properties.ProvisioningState", "Properties.ResourceID", "Properties.Status"}

	var fields, sent []string
	for field := range reflect.TypeFor[aks.Machine]().Fields() {
		if field.Name != "Properties" {
			fields = append(fields, field.Name)
		}
	}
	batch := batchOf(2)
	batch.Template = model.Template{Image: "AKSUbuntu-x-1.2.3", Tags: model.Tags{"a": "b"}, Build: model.Build{SecurityType: "TrustedLaunch"}}
	for field, set := range reflect.ValueOf(*sharedProperties(stubPool(model.KindAKSMachines), batch)).Fields() {
		fields = append(fields, "Properties."+field.Name)
		if !set.IsZero() {
			sent = append(sent, "Properties."+field.Name)
		}
	}
	sorted := func(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), " ") }
	azuretest.Equal(t, "the SDK's fields", sorted(fields), sorted(slices.Concat(perMachine, shared, leftToAKS, readOnly)))
	azuretest.Equal(t, "the template's fields", sorted(sent), sorted(shared))
	azuretest.Equal(t, "the fields of an entry", reflect.TypeFor[batchEntry]().NumField(), len(perMachine))
}

func TestABatchStaysWithinItsLimits(t *testing.T) {
	client, pool := stub(t, azuretest.Answer(200, "{}")), stubPool(model.KindAKSMachines)
	machines := batchOf(80).Machines
	azuretest.Equal(t, "room", client.BatchRoom(pool, machines), maxBatch)
	azuretest.Equal(t, "room for none", client.BatchRoom(pool, nil), 0)
	azuretest.WantFault(t, azuretest.ErrOf(client.PutMachines(t.Context(), pool, batchOf(51))), model.FaultInvalid)

	long := model.Tags{"équipe": strings.Repeat("é😀\x7f", 20)}
	pool.Spec = &model.PoolSpec{Template: model.Template{Tags: long}}
	header, fit := encodeBatch(machines, long)
	azuretest.Equal(t, "room with long tags", client.BatchRoom(pool, machines), fit)
	if fit < 2 || fit >= maxBatch || len(header) > maxBatchBytes || strings.ContainsFunc(header, func(r rune) bool { return r > '~' }) {
		t.Errorf("%d machines in a header of %d bytes: %.100s", fit, len(header), header)
	}
	var decoded struct{ BatchMachines []batchEntry }
	if err := json.Unmarshal([]byte(header), &decoded); err != nil || decoded.BatchMachines[1].Tags["équipe"] != long["équipe"] {
		t.Errorf("the header does not decode to its tags: %v", err)
	}

	pool.Spec.SinglePuts = true
	azuretest.Equal(t, "room for single PUTs", client.BatchRoom(pool, machines), 1)
}

const (
	batchRejected = `{"code":"BatchMachineClientError","message":"some failed","details":[{"code":"SkuNotAvailable","message":"none","target":"M1"}]}`
	batchCrashed  = `{"error":{"code":"BatchMachineInternalServerError","message":"{\"details\":[{\"code\":\"SkuNotAvailable\",\"message\":\"none\",\"target\":\"m1\"}]}"}}`
)

func TestBatchReplies(t *testing.T) {
	for _, c := range []struct {
		name   string
		reply  http.HandlerFunc
		class  model.FaultClass // of the whole PUT
		remedy string
	}{
		{"client error", azuretest.Answer(400, batchRejected), "", ""},
		{"server error", azuretest.Answer(500, batchCrashed), "", ""},
		{"no details", azuretest.Answer(400, `{"code":"BatchMachineClientError"}`), model.FaultTransient, "list"},
		{"an unknown target", azuretest.Answer(400, strings.Replace(batchRejected, "M1", "m9", 1)), model.FaultTransient, "list"},
		{"for all", azuretest.Answer(400, `{"code":"VMSizeNotSupported","message":"no"}`), model.FaultCapacity, "size"},
		{"header too large", azuretest.Answer(431, ""), model.FaultInvalid, "singlePuts"},
		{"header refused in HTML", azuretest.Answer(400, "<h2>Bad Request - Request Too Long</h2>"), model.FaultInvalid, "singlePuts"},
	} {
		t.Run(c.name, func(t *testing.T) {
			result, err := stub(t, c.reply).PutMachines(t.Context(), stubPool(model.KindAKSMachines), batchOf(3))
			if c.class != "" {
				azuretest.Equal(t, "the remedy says "+c.remedy, strings.Contains(azuretest.WantFault(t, err, c.class).Remedy, c.remedy), true)
			} else if err != nil || len(result.Refused) != 1 || value(result.Refused["m1"]).Class != model.FaultCapacity {
				t.Errorf("got %+v, %v; want only m1 refused", result, err)
			}
		})
	}
}

func FuzzBatchError(f *testing.F) {
	for _, seed := range []string{batchRejected, batchCrashed, `{"code":"BatchMachineInternalServerError","message":"{"}`, "<html>", `{"error":null}`} {
		f.Add([]byte(seed), 400)
	}
	machines := batchOf(3).Machines
	f.Fuzz(func(t *testing.T, body []byte, status int) {
		refused := &armerror.Refusal{Body: armerror.Parse(body)}
		refused.Fault = refused.Body.Fault(status)
		faults := []*model.Fault{refused.Fault}
		byName := partialFailure(refused, machines)
		if byName != nil && len(byName) == 0 {
			t.Error("a failed batch counts as wholly started")
		}
		for name, fault := range byName {
			if faults = append(faults, fault); !slices.ContainsFunc(machines, func(m model.BatchMachine) bool { return m.Name == name }) {
				t.Errorf("%q is not in the batch", name)
			}
		}
		for _, fault := range faults {
			if fault.Class == "" || fault.Remedy == "" || model.Clean(fault.Error()) != fault.Error() {
				t.Errorf("unclassed or unsafe: %+v", *fault)
			}
		}
	})
}

func TestABatchMakesEachMachineWithItsOwnZoneAndTags(t *testing.T) {
	simulate(t, everyKind, func(t *testing.T, w *world) {
		pool, batch := w.ref("apps"), batchOf(6)
		batch.Template = model.Template{
			Image: w.read("apps").Machines[0].Image, Version: "1.34", Tags: model.Tags{"team": "a"},
			Labels:        map[string]string{"kubernetes.azure.com/mode": "user", "tier": "web"},
			StartupTaints: []model.Taint{{Key: "starting", Effect: "NoSchedule"}},
		}
		w.Check(w.AddMishap(scenario.Mishap{Kind: scenario.BatchRejected, Times: 1, Skip: 1}))
		w.AddStockout(scenario.Stockout{Zone: "3"})
		result := azuretest.Must(w.client.PutMachines(w.Ctx, pool, batch))(t)
		if len(result.Refused) != 1 || result.Refused["m1"] == nil || result.RequestID == "" {
			t.Fatalf("got %+v, want only m1 refused", result)
		}
		time.Sleep(time.Minute)
		var got []string
		for _, m := range w.read("apps").Machines {
			if m.Tags["team"] == "a" {
				got = append(got, m.Name+" "+m.Zone+" "+m.Tags["n"]+" "+value(m.Fault).Code)
				azuretest.Equal(t, "image", m.Image, batch.Template.Image)
			}
		}
		azuretest.Equal(t, "machines", strings.Join(got, ","), "m0 1 0 ,m2 3 2 ZonalAllocationFailed,m3 1 3 ,m4 2 4 ,m5 3 5 ZonalAllocationFailed")
		azuretest.Equal(t, "PUTs", w.Count(http.MethodPut, ""), 1)

		batch.Machines = batch.Machines[:1]
		azuretest.WantFault(t, azuretest.ErrOf(w.client.PutMachines(w.Ctx, pool, batch)), model.FaultConflict)
	})
}

func TestARefusedBatchHeaderPointsToSinglePUTs(t *testing.T) {
	simulate(t, strings.Replace(everyKind, "pageSize: 2", "refuseBatches: true", 1), func(t *testing.T, w *world) {
		fault := azuretest.WantFault(t, azuretest.ErrOf(w.client.PutMachines(w.Ctx, w.ref("apps"), batchOf(2))), model.FaultInvalid)
		azuretest.Equal(t, "the remedy names the setting", strings.Contains(fault.Remedy, "singlePuts"), true)
		w.Succeed(azuretest.Must(w.client.PutMachines(w.Ctx, w.ref("apps"), batchOf(1)))(t).Receipt, nil)
	})
}
