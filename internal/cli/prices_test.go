package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
)

// The simulator's own price is 0.192 for a D4s_v5, 0.384 for a D8s_v5, and a quarter for spot.
const pricedFleet = `
subscription: 11111111-2222-3333-4444-555555555555
clusters:
  - name: prod
    context: lab
    location: eastus
    nodeResourceGroup: nodes
    pools:
      - {name: apps, kind: aks-machines, count: 3, size: Standard_D4s_v5, zones: ["1", "2"]}
      - {name: batch, kind: aks-scaleset, count: 2, size: Standard_D2s_v3, spot: true}
      - {name: web, kind: aks-scaleset, count: 3, size: Standard_D2s_v3}
    leakedNICs: [{count: 1, origin: karpenter, age: 3h}]
resources:
  - id: /subscriptions/11111111-2222-3333-4444-555555555555/resourceGroups/nodes/providers/Microsoft.Compute/disks/aks-gone-abcde
    location: eastus
    createdTime: 9h
    sku: {name: Premium_LRS}
    tags: {karpenter.azure.com_cluster: prod, karpenter.sh_nodepool: gone}
    properties: {osType: Linux, diskSizeGB: 256, diskState: Unattached}
  - id: /subscriptions/11111111-2222-3333-4444-555555555555/resourceGroups/nodes/providers/Microsoft.Network/publicIPAddresses/aks-gone-fghij
    location: eastus
    createdTime: 9h
    sku: {name: Standard}
    tags: {karpenter.azure.com_cluster: prod, karpenter.sh_nodepool: gone}
    properties: {publicIPAllocationMethod: Static, ipAddress: 198.18.0.1}
`

const pricesPath = "/api/retail/prices"

func priceRequests(r *rig.Rig) int {
	return len(slices.DeleteFunc(r.World.Requests(), func(request arm.Request) bool { return request.Path != pricesPath }))
}

func wantCosts(t *testing.T, r *rig.Rig, want string, args ...string) printedList {
	t.Helper()
	list := rig.Decode[printedList](fleettui(t, r, slices.Concat([]string{"get", "-ojson"}, args)...).Exits(exitDone))
	field := map[bool]string{true: "costPerMonth", false: "costPerHour"}[args[0] == "orphans"]
	if got := strings.Join(list.column(field), " "); got != want {
		t.Errorf("get %v: %s is %s, want %s", args, field, got, want)
	}
	return list
}

func wantPlanCost(t *testing.T, r *rig.Rig, want string, args ...string) {
	t.Helper()
	plan := rig.Decode[struct{ Cost map[string]any }](fleettui(t, r, append(args, "--dry-run", "-ojson")...).Exits(exitDone))
	got := "none"
	if plan.Cost != nil {
		got = fmt.Sprint(plan.Cost["currency"], " ", plan.Cost["perHourBefore"], " ", plan.Cost["perHourAfter"])
	}
	if got != want {
		t.Errorf("%v: the cost is %s, want %s", args, got, want)
	}
}

func TestListsHaveCosts(t *testing.T) {
	rig.Run(t, pricedFleet, func(t *testing.T, r *rig.Rig) {
		wantCosts(t, r, "0.192 0.192 0.192 0.024 0.024 0.096 0.096 0.096", "machines")
		wantCosts(t, r, "0.576 0.048 0.288", "pools")
		wantCosts(t, r, "0.912", "clusters")
		wantCosts(t, r, "0.576 0.288", "pools", "--filter", "cost-per-hour>0.1", "--sort", "-cost-per-hour")
		if asked := priceRequests(r); asked != 1 {
			t.Errorf("five commands asked for prices %d times", asked)
		}
		wantCosts(t, r, "0 38.4 3.65", "orphans")
		fleettui(t, r, "get", "pools").Exits(exitDone, "USD/H", "0.576")

		r.EditConfig("prices:\n", "prices:\n  currency: eur\n  discount: 50%\n")
		wantCosts(t, r, "0.4104", "clusters")
		fleettui(t, r, "get", "clusters", "-ojson").Exits(exitDone, "EUR list prices of 2000-01-01, less 50%")
	})
}

func TestAScenariosPricesReplaceTheSimulators(t *testing.T) {
	world, err := scenario.Parse([]byte(pricedFleet))
	rig.Must(t, err)
	for _, name := range []string{"prices-vm.json", "prices-disk.json"} {
		var recording struct {
			Response struct {
				Body struct{ Items []scenario.Document }
			}
		}
		data, err := os.ReadFile("../../azure/prices/testdata/" + name)
		rig.Must(t, err)
		rig.Must(t, json.Unmarshal(data, &recording))
		for _, item := range recording.Response.Body.Items {
			delete(item, "effectiveStartDate") // virtual time starts in 2000
			world.Prices = append(world.Prices, item)
		}
	}
	world.Azure.PageSize = 4
	rig.RunScenario(t, world, func(t *testing.T, r *rig.Rig) {
		wantCosts(t, r, "null 0.037632 0.288", "pools")
		wantCosts(t, r, "null", "clusters")
		wantCosts(t, r, "0 38.012142 null", "orphans")
		fleettui(t, r, "get", "clusters").Exits(exitDone, "0.3256+?")
		wantPlanCost(t, r, "USD <nil> <nil>", "create", "apps", "--count", "1")
		fleettui(t, r, "sweep", "--kinds", "disk,ip", "--yes").Exits(exitDone, "saves at least 38.01 USD a month")
	})
}

func TestPlansShowTheCostBeforeAndAfter(t *testing.T) {
	rig.Run(t, pricedFleet+"quotas: [{name: Standard_D8s_v4, free: 8}]", func(t *testing.T, r *rig.Rig) {
		wantPlanCost(t, r, "USD 0.576 0.96", "create", "apps", "--count", "2")
		wantPlanCost(t, r, "USD 0.576 0.672", "create", "apps", "--count", "2", "--spot")
		// The quota has room for one of the first size.
		wantPlanCost(t, r, "USD 0.576 1.152", "create", "apps", "--count", "2", "--size", "Standard_D8s_v4,Standard_D4s_v3")
		wantPlanCost(t, r, "USD 0.048 0.12", "scale", "batch", "--to", "5")
		wantPlanCost(t, r, "USD 0.288 0.096", "scale", "web", "--to", "1")
		wantPlanCost(t, r, "USD 0.864 0.576", "delete", r.Machines("web")[0], r.Machines("apps")[0])
		wantPlanCost(t, r, "none", "scale", "web", "--to", "3")
		wantPlanCost(t, r, "none", "replace", r.Machines("apps")[0])
		wantPlanCost(t, r, "USD 0.005 0", "sweep", "--kinds", "ip")
		fleettui(t, r, "scale", "web", "--to", "1", "--dry-run").Exits(exitDone, "Cost: 0.288 an hour before, 0.096 after: about 140 a month less (USD list prices of 2000-01-01)")

		before := r.Machines("apps")
		fleettui(t, r, "create", "apps", "--count", "1", "--size", "Standard_D8s_v5", "--yes").Exits(exitDone)
		larger := slices.DeleteFunc(r.Machines("apps"), func(name string) bool { return slices.Contains(before, name) })
		wantPlanCost(t, r, "USD 0.96 0.768", "replace", larger[0])
	})
}

func TestASweepSaysWhatItSaved(t *testing.T) {
	rig.Run(t, pricedFleet, func(t *testing.T, r *rig.Rig) {
		o := fleettui(t, r, "sweep", "--kinds", "nic,disk,ip", "--yes", "-ojson").Exits(exitDone, "which saves 42.05 USD a month at list prices")
		saved := rig.Decode[struct {
			Job struct {
				Result struct{ Saved struct{ PerMonth float64 } }
			}
		}](o).Job.Result.Saved
		if saved.PerMonth != 42.05 {
			t.Errorf("the result says that it saved %v", saved)
		}
	})
}

func TestWithPricesOffNothingIsAsked(t *testing.T) {
	const own = "prices:\n  endpoint: http://127.0.0.1:1\n"
	for name, edit := range map[string][2]string{
		"switched off":                     {own, own + "  enabled: false\n"},
		"a sovereign cloud":                {"azure:\n", "azure:\n  cloud: china\n"},
		"the first release's sim's config": {own, ""},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, pricedFleet, func(t *testing.T, r *rig.Rig) {
				r.EditConfig(edit[0], edit[1])
				// A request to any other host would fail in the simulator's transport, and show as a source.
				for _, source := range wantCosts(t, r, "null null null", "pools").Sources {
					if source.Name == "azure/prices" {
						t.Errorf("prices are a source: %v", source)
					}
				}
				wantCosts(t, r, "null null null", "orphans")
				wantPlanCost(t, r, "none", "scale", "web", "--to", "5")
				if o := fleettui(t, r, "get", "pools").Exits(exitDone); strings.Contains(o.Stdout, "COST") {
					t.Errorf("the table has a column of unknowns:\n%s", o.Stdout)
				}
				fleettui(t, r, "doctor").Exits(exitDone, "switched off, so costs are unknown")
				if asked := priceRequests(r); asked > 0 {
					t.Errorf("prices were asked for %d times", asked)
				}
			})
		})
	}
	rig.Run(t, pricedFleet, func(t *testing.T, r *rig.Rig) {
		if wantCosts(t, r, "null", "clusters", "--no-azure"); priceRequests(r) > 0 {
			t.Error("--no-azure asked for prices")
		}
	})
}

func TestAPriceServiceThatIsDownDelaysLittleAndFailsNothing(t *testing.T) {
	for _, delay := range []time.Duration{time.Hour, 0} {
		rig.Run(t, pricedFleet, func(t *testing.T, r *rig.Rig) {
			rig.Must(t, r.World.AddFault(scenario.Fault{Path: pricesPath, Status: 500, Delay: delay}))
			rig.Must(t, r.World.AddFault(scenario.Fault{Query: "HealthResources", Status: 500, Delay: delay}))
			for name, command := range map[string]func(){
				"machines": func() { wantCosts(t, r, strings.TrimSpace(strings.Repeat("null ", 8)), "machines") },
				"orphans":  func() { wantCosts(t, r, "0 null null", "orphans") },
				"scale":    func() { wantPlanCost(t, r, "USD <nil> <nil>", "scale", "web", "--to", "5") },
				"sweep":    func() { wantPlanCost(t, r, "USD <nil> 0", "sweep", "--kinds", "disk") },
				"doctor":   func() { fleettui(t, r, "doctor").Exits(exitDone, "the price service at 127.0.0.1:1", "prices.enabled") },
			} {
				time.Sleep(2 * time.Minute) // for Resource Graph's quota, and until the service is asked again
				began := time.Now()
				command()
				if took := time.Since(began); took > min(delay, model.DetailWait)+200*time.Millisecond {
					t.Errorf("%s took %s", name, took)
				}
			}
			fleettui(t, r, "sweep", "--kinds", "disk", "--yes").Exits(exitDone, "saves an unknown amount")
		})
	}
}

func TestTheLiveModelPricesWhatComes(t *testing.T) {
	rig.Run(t, pricedFleet, func(t *testing.T, r *rig.Rig) {
		r.App.Live()
		fleettui(t, r, "create", "apps", "--count", "1", "--size", "Standard_D8s_v5", "--yes").Exits(exitDone)
		time.Sleep(time.Minute)
		asked, spent := priceRequests(r), r.App.Store.Snapshot().Spending()
		if spent.Machines.Exact() != model.Known(model.MoneyOf(1.296)) || spent.Orphans.Sum.Monthly() != 42 {
			t.Errorf("spending is %+v", spent)
		}
		if time.Sleep(10 * time.Minute); priceRequests(r) != asked {
			t.Errorf("%d more requests for prices that were known", priceRequests(r)-asked)
		}
	})
}

func TestTheShellCompletesSizesThatFit(t *testing.T) {
	const limits = `
quotas: [{name: Standard_D4as_v5, free: 7}, {name: lowPriorityCores, free: 20}, {name: "*", free: 40}]
restrictions: [{size: Standard_D4s_v6}, {size: Standard_D4s_v4, zones: ["2"]}]
`
	rig.Run(t, pricedFleet+limits, func(t *testing.T, r *rig.Rig) {
		complete := func(flags ...string) []string {
			var out strings.Builder
			c := &cli{out: &out, errOut: new(strings.Builder), transport: r.Transport()}
			c.run(t.Context(), slices.Concat([]string{"__complete", "create", "apps"}, r.Flags(), flags, []string{"--size", ""}))
			lines := strings.Split(strings.TrimSpace(out.String()), "\n")
			return lines[:len(lines)-1] // the last is for the shell
		}
		sizes := complete("--count", "2")
		text := strings.Join(sizes, "\n")
		if len(sizes) < 3 || sizes[0] != "Standard_D4s_v5\tVCPU 4, GIB 16, USD/H 0.192, QUOTA FOR 10" || !strings.Contains(text, "Standard_D4as_v5\tVCPU 4, GIB 16, USD/H 0.1728, QUOTA FOR 1") {
			t.Errorf("the sizes are:\n%s", text)
		}
		for _, unfit := range []string{"D4s_v6", "D4s_v4", "D2s_v5", "D16s_v5", "F4s_v2", "NC4as"} {
			if strings.Contains(text, unfit) {
				t.Errorf("%s is suggested:\n%s", unfit, text)
			}
		}
		if spot := complete("--spot", "--zone", "1"); !strings.HasPrefix(spot[0], "Standard_D4as_v5\tVCPU 4, GIB 16, USD/H 0.0432, QUOTA FOR 5, SPOT EVICTIONS/H ") ||
			!strings.HasSuffix(spot[0], "%") || !strings.Contains(strings.Join(spot, "\n"), "D4s_v4") {
			t.Errorf("the spot sizes are:\n%s", strings.Join(spot, "\n"))
		}
	})
}
