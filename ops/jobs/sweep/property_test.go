package sweep_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/orphan"
	"github.com/fleettui/fleettui/model/store"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
)

var seeds = flag.Uint64("seeds", 8, "how many random fleets the sweep's property test builds")

const (
	// minAge parts the old from the young, however long a test runs.
	minAge = 24 * time.Hour
	old    = 3 * minAge
)

func randomFleet(random *rand.Rand) scenario.Scenario {
	pool := func(name string, kind scenario.Kind) scenario.Pool {
		return scenario.Pool{Name: name, Kind: kind, Count: 5, NoNode: random.IntN(3), NoVM: random.IntN(2), NotReady: random.IntN(2)}
	}
	leak := func(origin scenario.Origin, pool string, age time.Duration) scenario.LeakedNICs {
		return scenario.LeakedNICs{Count: 1 + random.IntN(4), Origin: origin, Pool: pool, Age: age}
	}
	return scenario.Scenario{
		Seed: random.Int64(),
		Azure: scenario.Azure{
			GraphLag: time.Duration(random.IntN(60)) * time.Second, DeleteLatency: time.Duration(random.IntN(8)) * time.Second, NICReservation: 3 * time.Minute,
		},
		Clusters: []scenario.Cluster{{
			Name: "prod", Context: "lab",
			Pools: []scenario.Pool{pool("karp", scenario.Karpenter), pool("edge", scenario.VMs), pool("apps", scenario.AKSMachines)},
			LeakedNICs: []scenario.LeakedNICs{
				leak(scenario.FromKarpenter, "leak", old), leak(scenario.FromFleettui, "leak", old), leak(scenario.FromKarpenter, "young", time.Minute),
				leak(scenario.FromNobody, "nobody", old), leak(scenario.FromPrivateEndpoint, "db", old),
			},
		}},
	}
}

// fleetCase is a random fleet, and what must become of each thing in it. It is built
// from the simulator's truth, and owes nothing to the verdicts.
type fleetCase struct {
	t      *testing.T
	r      *rig.Rig
	random *rand.Rand
	// doomed says, by ID or Node name, whether each thing must go or must stay.
	doomed map[string]bool
	parts  map[string][]string // of each VM
}

func (x *fleetCase) furnish() {
	w := x.r.World
	volume, untagged := leftover(disks+"pvc-1", osDisk()), leftover(disks+"someones", osDisk())
	volume["tags"].(fields)["kubernetes.io-created-for-pv-name"] = "pv-1"
	delete(untagged, "tags")
	rig.Must(x.t, w.AddResource(volume), w.AddResource(untagged),
		w.AddResource(leftover(disks+"aks-leak-os", osDisk())), w.AddResource(leftover(disks+"db-ASRReplica", osDisk())),
		w.AddResource(leftover(ips+"aks-leak-ip", nil)), w.AddResource(leftover(ips+"egress", fields{"natGateway": ref(nodeGroup + "/providers/Microsoft.Network/natGateways/g")})))

	nodes := nodeNames(x.t, x.r)
	for _, name := range nodes {
		x.doomed[name] = true
	}
	for _, vm := range w.VMs("") {
		joined := slices.Contains(nodes, vm.Node)
		if x.doomed[vm.ID] = !joined && vm.Pool != "prod/apps"; joined {
			x.doomed[vm.Node] = false
		}
	}
	for _, part := range slices.Concat(w.NICs(), w.Disks(), w.PublicIPs()) {
		x.doomed[part.ID] = strings.Contains(part.Name, "leak-") || x.doomed[part.AttachedTo]
		x.parts[part.AttachedTo] = append(x.parts[part.AttachedTo], part.ID)
	}

	// The graph omits some live VMs and leaks, and is out of date about some parts that must stay.
	for _, id := range slices.Sorted(maps.Keys(x.doomed)) {
		isVM := model.ID(id).Type() == model.TypeVM
		switch chosen := x.random.IntN(4) == 0; {
		case !chosen || id[0] != '/':
		case isVM && !x.doomed[id] || !isVM && x.doomed[id]:
			w.HideFromGraph(id)
		case !isVM:
			rig.Must(x.t, w.ShowInGraph(leftover(id, osDisk())))
		}
	}
}

// meddle does what others might do in mid-sweep. What it brings to life must then stay.
func (x *fleetCase) meddle() {
	w, pause := x.r.World, time.Duration(1+x.random.IntN(20))*time.Second
	leaks := slices.DeleteFunc(slices.Concat(w.NICs(), w.Disks(), w.PublicIPs()), func(p arm.Part) bool { return p.AttachedTo != "" || !x.doomed[p.ID] })
	switch x.random.IntN(6) {
	case 0, 1:
		if len(leaks) > 0 {
			if id := leaks[x.random.IntN(len(leaks))].ID; w.Attach(id, vms+"newcomer") == nil {
				x.doomed[id] = false
			}
		}
	case 2:
		w.BreakAPIServer("prod")
		time.Sleep(pause)
		w.MendAPIServer("prod")
	case 3:
		rig.Must(x.t, w.AddFault(scenario.Fault{Method: "DELETE", Status: 429, RetryAfter: pause, Times: 1}))
	case 4:
		rig.Must(x.t, w.AddFault(scenario.Fault{Status: 503, Chance: 0.3, LoseReply: true, Times: 8}))
	case 5:
		for _, vm := range w.VMs("") {
			if x.doomed[vm.ID] && vm.State != model.StateDeleting {
				rig.Must(x.t, w.Kubelet("prod").Boot(x.t.Context(), kubelet.Node{Name: vm.Node, ProviderID: "azure://" + vm.ID}))
				for _, id := range append(x.parts[vm.ID], vm.ID, vm.Node) {
					x.doomed[id] = false
				}
				break
			}
		}
	}
}

// wrong lists the things whose fate is not the one they should have: those doomed, or those not.
func (x *fleetCase) wrong(doomed bool) []string {
	nodes := nodeNames(x.t, x.r)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(x.doomed)), func(id string) bool {
		return x.doomed[id] != doomed || (slices.Contains(nodes, id) || x.r.World.Exists(id)) != doomed
	})
}

// try sweeps a random fleet through a Cloud of the caller's choice, and returns what went wrong.
func try(t *testing.T, seed uint64, wrap func(ops.Cloud, *store.Store) ops.Cloud) (lost, left []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	rig.RunScenario(t, randomFleet(random), func(t *testing.T, r *rig.Rig) {
		x := &fleetCase{t: t, r: r, random: random, doomed: map[string]bool{}, parts: map[string][]string{}}
		x.furnish()
		time.Sleep(time.Minute)
		env := r.App.Engine.Env()
		env.Cloud = wrap(env.Cloud, r.App.Store)

		plan := r.Plan(sweep.Request{Kinds: allKinds, MinAge: new(minAge), MaxDelete: 100, Every: time.Minute})
		// Throttles and reservations stretch the first pass, so that the meddling falls within it.
		rig.Must(t, r.World.AddFault(scenario.Fault{Method: "DELETE", Status: 429, RetryAfter: 3 * time.Second, Chance: 0.5, Times: 6}))
		for _, nic := range looseNICs(r) {
			if random.IntN(3) == 0 {
				r.World.ReserveNIC(nic.ID)
			}
		}
		x.meddle()
		id := r.StartPlan(plan)
		for range 10 {
			// The odd instant keeps the meddling from racing with a delete that has passed its check.
			time.Sleep(time.Duration(random.IntN(4))*time.Second + 1234567*time.Nanosecond)
			x.meddle()
		}
		r.World.ClearFaults()
		for range 10 {
			if time.Sleep(time.Minute); len(x.wrong(true)) == 0 {
				break
			}
		}
		r.Cancel(id)
		lost, left = x.wrong(false), x.wrong(true)
	})
	return lost, left
}

func TestNothingLiveIsDeletedAndEveryOrphanGoes(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			if lost, left := try(t, seed, func(cloud ops.Cloud, _ *store.Store) ops.Cloud { return cloud }); len(lost)+len(left) > 0 {
				t.Errorf("deleted, but live or protected: %q\norphans left: %q", lost, left)
			}
		})
	}
}

// graphOnly answers a sweep's direct reads from Resource Graph's rows.
type graphOnly struct {
	ops.Cloud
	store *store.Store
}

func (g graphOnly) find(id model.ID) (orphan.Candidate, error) {
	for _, candidate := range orphan.Candidates(g.store.Resources()) {
		if candidate.Resource().ID.Is(id) {
			return candidate, nil
		}
	}
	return orphan.Candidate{}, &model.Fault{Class: model.FaultNotFound}
}

func (g graphOnly) ReadVM(_ context.Context, id model.ID) (*model.VM, error) {
	found, err := g.find(id)
	return found.VM, err
}

func (g graphOnly) ReadNIC(_ context.Context, id model.ID) (*model.NIC, error) {
	found, err := g.find(id)
	return found.NIC, err
}

func (g graphOnly) ReadDisk(_ context.Context, id model.ID) (*model.Disk, error) {
	found, err := g.find(id)
	return found.Disk, err
}

func (g graphOnly) ReadPublicIP(_ context.Context, id model.ID) (*model.PublicIP, error) {
	found, err := g.find(id)
	return found.IP, err
}

func (g graphOnly) ListGroup(context.Context, model.ID, string) (model.Resources, error) {
	return g.store.Resources(), nil
}

func TestThePropertyFailsWithoutTheDirectRead(t *testing.T) {
	for seed := range *seeds {
		if lost, _ := try(t, seed, func(cloud ops.Cloud, store *store.Store) ops.Cloud { return graphOnly{cloud, store} }); len(lost) > 0 {
			t.Logf("on the graph's word, seed %d deletes %q", seed, lost)
			return
		}
	}
	t.Error("nothing live was lost, so the property test does not depend on the direct read")
}
