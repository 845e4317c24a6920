package resize_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/steps/grow"
)

func TestCreateAddsReadyMachinesInBalancedZones(t *testing.T) {
	eachKind(t, growingKinds, fleet{}, func(t *testing.T, r *rig.Rig) {
		status := r.Succeed(create(6, grow.Options{}))
		expectSize(t, r, 9)
		if got, want := offerings(r), "map[D4s_v5/1:3 D4s_v5/2:3 D4s_v5/3:3]"; got != want {
			t.Errorf("the pool has %s, want %s", got, want)
		}
		if seen := r.Pool(pool); seen.Ready != 9 || seen.Desired != 9 || seen.Outdated != 0 {
			t.Errorf("the model has %d ready, %d desired and %d outdated", seen.Ready, seen.Desired, seen.Outdated)
		}
		rig.Says(t, status.Progress.Table, "Standard_D4s_v5 in eastus2 zone 2 2 2 2 2 2 0")
	})
}

func TestMachinesShareAPutAfterTheFirst(t *testing.T) {
	rig.Run(t, fleet{kind: "aks-machines"}.String(), func(t *testing.T, r *rig.Rig) {
		r.Succeed(create(101, grow.Options{}))
		expectSize(t, r, 104)
		if puts := len(createRequests(r)); puts != 3 {
			t.Errorf("101 machines took %d PUTs, want 3", puts)
		}
		if polls := len(requests(r, "GET", "/machines/")) + len(requests(r, "GET", "/operations/")); polls > 0 {
			t.Errorf("%d machines or operations were polled one by one", polls)
		}
	})
}

func TestRequestsDoubleAsTheySucceed(t *testing.T) {
	rig.Run(t, fleet{kind: "vms", pool: "boot: {median: 1m}"}.String(), func(t *testing.T, r *rig.Rig) {
		r.Succeed(create(15, grow.Options{}))
		var waves []int
		var began time.Time
		for _, put := range createRequests(r) {
			if put.Time.Sub(began) > 30*time.Second {
				waves, began = append(waves, 0), put.Time
			}
			waves[len(waves)-1]++
		}
		if want := []int{1, 2, 4, 8}; !slices.Equal(waves, want) {
			t.Errorf("the requests went out as %v, want %v", waves, want)
		}
	})
}

func TestBadTemplateFailsOnce(t *testing.T) {
	for name, trouble := range map[string]string{
		"InvalidParameter": `faults: [{method: PUT, path: "/(virtualM|m)achines/", status: 400, code: InvalidParameter, message: bad}]`,
		"OSProvisioning":   `mishaps: [{kind: fails, code: OSProvisioningClientError}]`,
		"JoinTimeout":      `mishaps: [{kind: never-joins}]`,
	} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, namedKinds, fleet{top: trouble}, func(t *testing.T, r *rig.Rig) {
				began, status := time.Now(), r.Expect(r.Do(create(20, grow.Options{})), ops.StateFailed)
				if waited := time.Since(began) >= 20*time.Minute; waited != (name == "JoinTimeout") {
					t.Errorf("it failed after %s", time.Since(began))
				}
				rig.Says(t, status.Error, "0 of 20", name)
				expectSize(t, r, 3)
				if puts := len(createRequests(r)); puts != 1 {
					t.Errorf("it sent %d PUTs", puts)
				}
			})
		})
	}
}

func TestPartialResultIsReportedAndResumeTriesTheRest(t *testing.T) {
	eachKind(t, growingKinds, fleet{top: `mishaps: [{kind: never-joins, skip: 1, times: 1}]`}, func(t *testing.T, r *rig.Rig) {
		status := r.Expect(r.Do(create(4, grow.Options{JoinTimeout: time.Minute})), ops.StateFailed)
		rig.Says(t, status.Error, "3 of 4", "after 1m", "for its Node to join")
		expectSize(t, r, 6)
		r.Expect(r.Resume(status.ID), ops.StateSucceeded)
		expectSize(t, r, 7)
	})
}

func TestMachineWithoutItsGPUsDoesNotCount(t *testing.T) {
	eachKind(t, namedKinds, fleet{top: `mishaps: [{kind: no-gpus}]`}, func(t *testing.T, r *rig.Rig) {
		status := r.Expect(r.Do(create(2, grow.Options{JoinTimeout: time.Minute, Sizes: []string{"standard_nc6s_v3"}})), ops.StateFailed)
		rig.Says(t, status.Error, "GPUs: 0 of 1")
		expectSize(t, r, 3)
	})
}

func TestCreateReportedAsFailedIsAdoptedIfItsNodeIsReady(t *testing.T) {
	eachKind(t, namedKinds, fleet{top: `mishaps: [{kind: fails-but-joins, delay: 2m}]`}, func(t *testing.T, r *rig.Rig) {
		id := r.Start(create(1, grow.Options{}))
		r.Until("the VM exists", func() bool { return len(r.World.VMs(pool)) == 4 })
		r.Restart()
		r.Until("it joins", func() bool { return r.World.VMs(pool)[3].Joined })
		r.Expect(r.Resume(id), ops.StateSucceeded)
		if vm := r.World.VMs(pool)[3]; vm.State != "Failed" {
			t.Errorf("the VM is %s, so nothing was adopted", vm.State)
		}
		expectSize(t, r, 4)
	})
}

func TestOnlyTheShortfallMovesOnAfterAllocationFailsInThePoll(t *testing.T) {
	stockout := fleet{top: `stockouts: [{size: Standard_D4s_v5, zone: "2"}]`}
	t.Run("to the next size", func(t *testing.T) {
		eachKind(t, namedKinds, stockout, func(t *testing.T, r *rig.Rig) {
			r.Succeed(create(9, grow.Options{Sizes: []string{"Standard_D4s_v5", "Standard_D4as_v5"}}))
			expectSize(t, r, 12)
			if got, want := offerings(r), "map[D4as_v5/2:3 D4s_v5/1:4 D4s_v5/2:1 D4s_v5/3:4]"; got != want {
				t.Errorf("the pool has %s, want %s", got, want)
			}
		})
	})
	t.Run("to the other zones, and the next job knows", func(t *testing.T) {
		eachKind(t, namedKinds, stockout, func(t *testing.T, r *rig.Rig) {
			r.Succeed(create(6, grow.Options{}))
			r.Restart()
			if aside := r.Load().SetAside; len(aside) == 0 || aside[0].Zone != "2" || aside[0].Code != "ZonalAllocationFailed" {
				t.Errorf("set aside: %+v", aside)
			}
			r.Refused(create(1, grow.Options{Zones: []string{"2"}}), "set aside", "--keep-trying")
			if text := rig.JobText(r.Succeed(create(2, grow.Options{}))); strings.Contains(text, "AllocationFailed") {
				t.Errorf("the second job tried the zone again:\n%s", text)
			}
			if got, want := offerings(r), "map[D4s_v5/1:5 D4s_v5/2:1 D4s_v5/3:5]"; got != want {
				t.Errorf("the pool has %s, want %s", got, want)
			}
		})
	})
}

func TestSpotFallsBackToOnDemand(t *testing.T) {
	eachKind(t, namedKinds, fleet{top: `stockouts: [{spotOnly: true, left: 2, code: SkuNotAvailable}]`}, func(t *testing.T, r *rig.Rig) {
		r.Succeed(create(5, grow.Options{Spot: true, OnDemand: true}))
		expectSize(t, r, 8)
		if spot := slices.DeleteFunc(r.World.VMs(pool), func(vm arm.VM) bool { return !vm.Spot }); len(spot) != 2 {
			t.Errorf("%d machines are spot, want 2", len(spot))
		}
	})
}

func TestKeepTryingHuntsUntilItsDeadline(t *testing.T) {
	keepTrying := create(4, grow.Options{KeepTrying: 5 * time.Minute})
	eachKind(t, namedKinds, fleet{top: `stockouts: [{size: Standard_D4s_v5}]`}, func(t *testing.T, r *rig.Rig) {
		began := time.Now()
		status := r.Expect(r.Do(keepTrying), ops.StateFailed)
		if took := time.Since(began); took < 5*time.Minute || took > 6*time.Minute {
			t.Errorf("it gave up after %s: %s", took, status.Error)
		}
		expectSize(t, r, 3)
		rig.Must(t, r.Plan(keepTrying).Err()) // though every offering is set aside

		id := status.ID
		r.Send(id, ops.Control{Verb: ops.VerbResume})
		time.Sleep(2 * time.Minute)
		r.World.ClearStockouts()
		r.Expect(r.Wait(id), ops.StateSucceeded)
		expectSize(t, r, 7)
	})
}

func TestPlanSaysHowManyFitAndPartialMakesExactlyThose(t *testing.T) {
	for limit, f := range map[string]fleet{
		"subnet":             {cluster: `subnets: [{name: nodes, free: 24}]`},
		"/nodes: 750 free":   {pool: `maxPods: 30`, cluster: "network: node-subnet\n    subnets: [{name: nodes, free: 750}]"},
		"standardDSv5Family": {top: `quotas: [{name: Standard_D4s_v5, free: 99}]`},
		"cores":              {top: `quotas: [{name: cores, free: 96}]`},
	} {
		t.Run(limit, func(t *testing.T) {
			eachKind(t, []string{"aks-machines", "aks-scaleset"}, f, func(t *testing.T, r *rig.Rig) {
				r.Refused(create(30, grow.Options{}), "24 of 30 fit", limit, "--partial")
				r.Succeed(create(30, grow.Options{Partial: true}))
				expectSize(t, r, 27)
			})
		})
	}
}

func TestPlanRefusesWhatTheKindOrAzureCannotGive(t *testing.T) {
	tests := []struct {
		fleet   fleet
		options grow.Options
		wants   []string
	}{
		{fleet{kind: "karpenter"}, grow.Options{}, []string{"Karpenter", "NodePool"}},
		{fleet{kind: "foreign", pool: "owner: gardener"}, grow.Options{}, []string{"Gardener"}},
		{fleet{kind: "aks-machines", pool: "undeclared: true"}, grow.Options{}, []string{"config"}},
		{fleet{kind: "aks-scaleset"}, grow.Options{Zones: []string{"1"}, Spot: true}, []string{"AKS", "--spot and --zone"}},
		{fleet{kind: "aks-scaleset", pool: "autoscaled: true, min: 1, max: 9"}, grow.Options{}, []string{"autoscaler", "--raise-min"}},
		{fleet{kind: "aks-vms", pool: "autoscaled: true, min: 1, max: 4"}, grow.Options{RaiseMinimum: true}, []string{"1 of 2 fit", "maximum is 4"}},
		{fleet{kind: "aks-machines"}, grow.Options{Sizes: []string{"Standard_Nonesuch"}}, []string{"Standard_Nonesuch", "not offered"}},
		{fleet{kind: "aks-machines"}, grow.Options{Zones: []string{"7"}}, []string{"zone 7", "1, 2, 3"}},
		{fleet{kind: "vms"}, grow.Options{Regions: []string{"West US 3"}}, []string{"no subnet in westus3"}},
		{fleet{kind: "vms", top: "restrictions: [{size: Standard_D4s_v5}]"}, grow.Options{}, []string{"NotAvailableForSubscription"}},
	}
	for _, test := range tests {
		rig.Run(t, test.fleet.String(), func(t *testing.T, r *rig.Rig) { r.Refused(create(2, test.options), test.wants...) })
	}
}

func TestMistakesInARequestAreUsageErrors(t *testing.T) {
	rig.Run(t, fleet{kind: "aks-machines"}.String(), func(t *testing.T, r *rig.Rig) {
		for _, request := range []ops.Request{
			create(0, grow.Options{}), create(-1, grow.Options{}), create(1, grow.Options{KeepTrying: -time.Second}),
			resize.ScaleRequest{Pool: pool}, resize.ScaleRequest{Pool: pool, To: new(1), DeletePolicy: "largest"},
		} {
			_, err := r.TryPlan(request)
			if _, usage := errors.AsType[*ops.UsageError](err); !usage {
				t.Errorf("%+v gave %v", request, err)
			}
		}
	})
}

func TestStandaloneVMsNeedTheJoinPrerequisitesAndKeepTokensOutOfTheJournal(t *testing.T) {
	rig.Run(t, fleet{kind: "vms"}.String(), func(t *testing.T, r *rig.Rig) {
		id, core := r.Start(create(1, grow.Options{})), r.World.Client("prod").CoreV1()
		var secret string
		r.Until("there is a token", func() bool {
			secrets, err := core.Secrets("kube-system").List(t.Context(), metav1.ListOptions{})
			if rig.Must(t, err); len(secrets.Items) == 1 {
				secret = string(secrets.Items[0].Data["token-secret"])
			}
			return secret != ""
		})
		journal, err := os.ReadFile(r.Expect(r.Wait(id), ops.StateSucceeded).Journal)
		if rig.Must(t, err); strings.Contains(string(journal), secret) || strings.Contains(string(journal), "cloud-config") {
			t.Errorf("the journal holds the token or the user data:\n%s", journal)
		}
		if vm := r.World.VMs(pool)[3]; vm.Tags[model.TagJob] != id || vm.Tags[model.TagPool] != "apps" {
			t.Errorf("the VM's tags are %v", vm.Tags)
		}
		rig.Must(t, core.ConfigMaps("kube-system").Delete(t.Context(), "kubeadm-config", metav1.DeleteOptions{}))
		r.Refused(create(1, grow.Options{}), "kube-system/kubeadm-config")
	})
}

func TestCancelKeepsWhatIsReadyAndRemovesTheRest(t *testing.T) {
	eachKind(t, growingKinds, fleet{top: `mishaps: [{kind: joins-late, skip: 1, delay: 15m}]`}, func(t *testing.T, r *rig.Rig) {
		id := r.Start(create(3, grow.Options{}))
		r.WaitFor(id, "one is Ready and all exist", func(s ops.Status) bool { return s.Progress.Done == 1 && r.World.Pool(pool).InAzure == 6 })
		rig.Says(t, r.Expect(r.Cancel(id), ops.StateCancelled).Progress.Summary, "kept the 1 of 3")
		expectSize(t, r, 4)
	})
}
