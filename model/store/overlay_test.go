package store_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
)

func TestADeletedRowDoesNotComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet, _, machines := modeltest.OnePool(model.KindVMs, 1)
		m := machines[0]
		m.Node = nil
		fleet.Orphans = []*model.Orphan{{ID: m.NIC.ID.Key(), Kind: model.OrphanNIC}}
		store := fleet.Store()
		store.Forget(m.VM.ID, m.NIC.ID)
		for _, wait := range []time.Duration{0, time.Minute, 20 * time.Minute} {
			poll(fleet, store, wait)
			known, snapshot := store.Resources(), store.Snapshot()
			modeltest.Equal(t, "what a lagging graph brought back", len(known.VMs)+len(known.NICs)+len(snapshot.Machines())+len(snapshot.Orphans), 0)
		}
		poll(fleet, store, 20*time.Minute)
		modeltest.Equal(t, "VMs of the deleted UID", len(store.Resources().VMs), 0)
		modeltest.Equal(t, "NICs, which have no UID, once the graph is believed again", len(store.Resources().NICs), 1)

		m.VM = new(*m.VM)
		m.VM.UID = "another"
		poll(fleet, store, time.Second)
		modeltest.Equal(t, "a new VM under the old ID", len(store.Snapshot().Machines()), 1)
	})
}

func TestADirectReadWinsUntilTheGraphCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		graph, _, shown := modeltest.OnePool(model.KindAKSScaleSet, 2)
		_, truth, machines := modeltest.OnePool(model.KindAKSScaleSet, 3)
		shown[0].Node, shown[1].Node = nil, nil
		machines[0].VM, machines[1].VM.State, machines[2].VM.State = nil, model.StateDeleting, model.StateCreating
		store := graph.Store()
		pool := func() *model.Pool { return modeltest.Only(t, store.Snapshot().Pools()) }

		time.Sleep(time.Second)
		store.Learn(pool().PoolRef, truth.State("apps"), time.Now())
		for range 2 {
			modeltest.Equal(t, "machines", modeltest.Phases(pool().Machines), "Creating Deleting")
			modeltest.Equal(t, "counts", [2]int{pool().Desired, pool().Set.Capacity}, [2]int{3, 3})
			poll(graph, store, 30*time.Second)
		}
		poll(graph, store, time.Minute)
		modeltest.Equal(t, "machines once the graph has had time", modeltest.Phases(pool().Machines), "NoNode")
		modeltest.Equal(t, "the count then", pool().Desired, 2)
	})
}

func TestTheGraphTakesOverAsSoonAsItAgrees(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet, cluster, machines := modeltest.OnePool(model.KindAKSVMs, 1)
		store := fleet.Store()
		store.Learn(store.Snapshot().Pools()[0].PoolRef, cluster.State("apps"), time.Now())
		poll(fleet, store, time.Second)
		machines[0].VM = new(*machines[0].VM)
		machines[0].VM.State = model.StateDeleting
		poll(fleet, store, time.Second)
		modeltest.Equal(t, "phase", modeltest.Phases(store.Snapshot().Machines()), "Deleting")
	})
}

func TestAnEarlierReadNeverUndoesALaterOne(t *testing.T) {
	for _, kind := range []model.PoolKind{model.KindAKSMachines, model.KindVMs} {
		synctest.Test(t, func(t *testing.T) {
			fleet, cluster, machines := modeltest.OnePool(kind, 2)
			machines[0].Node, machines[1].Node = nil, nil
			store := fleet.Store()
			ref, early, began := store.Snapshot().Pools()[0].PoolRef, cluster.State("apps"), time.Now()

			time.Sleep(time.Second)
			store.Forget(machines[0].VM.ID)
			store.Learn(ref, early, began)
			modeltest.Equal(t, "rows after a read that a delete overtook", len(store.Snapshot().Machines()), 1)

			*machines[0], *machines[1] = modeltest.Machine{}, modeltest.Machine{}
			store.Learn(ref, cluster.State("apps"), time.Now())
			store.Learn(ref, early, began)
			store.SetPoolFacts(ref, model.PoolFacts{Read: began, Machines: early.Machines})
			modeltest.Equal(t, "rows after reads that arrive out of order", len(store.Snapshot().Machines()), 0)
		})
	}
}

func TestAReadSaysNothingOfMachinesMadeSince(t *testing.T) {
	fleet, _, machines := modeltest.OnePool(model.KindVMs, 1)
	machines[0].VM.Created = fleet.Now
	store := fleet.Store()
	store.Learn(store.Snapshot().Pools()[0].PoolRef, model.PoolState{}, fleet.Now.Add(-time.Minute))
	modeltest.Equal(t, "phase", modeltest.Phases(store.Snapshot().Machines()), "Running")
}

func TestAnEmptyStateLeavesNoTombstone(t *testing.T) {
	fleet, _, _ := modeltest.OnePool(model.KindAKSScaleSet, 1)
	store := fleet.Store()
	store.Learn(store.Snapshot().Pools()[0].PoolRef, model.PoolState{}, time.Now())
	modeltest.Equal(t, "phase", modeltest.Phases(store.Snapshot().Machines()), "Running")
}

func TestAVMThatOneListMissedComesBack(t *testing.T) {
	for kind, wait := range map[model.PoolKind]time.Duration{model.KindAKSMachines: time.Second, model.KindAKSVMs: time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			fleet, cluster, _ := modeltest.OnePool(kind, 1)
			store := fleet.Store()
			store.Learn(store.Snapshot().Pools()[0].PoolRef, model.PoolState{Agent: cluster.State("apps").Agent}, time.Now())
			modeltest.Equal(t, "after the list", modeltest.Phases(store.Snapshot().Machines()), "NoVM")
			poll(fleet, store, wait)
			poll(fleet, store, time.Second)
			modeltest.Equal(t, string(kind)+" has its VM again", modeltest.Only(t, store.Snapshot().Machines()).VM != nil, true)
		})
	}
}
