package model_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/modeltest"
)

func TestADeletedRowDoesNotComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet, _, machines := onePool(model.KindVMs, 1)
		m := machines[0]
		m.Node = nil
		fleet.Orphans = []*model.Orphan{{ID: m.NIC.ID.Key(), Kind: model.OrphanNIC}}
		store := fleet.Store()
		store.Forget(m.VM.ID, m.NIC.ID)
		for _, wait := range []time.Duration{0, time.Minute, 20 * time.Minute} {
			poll(fleet, store, wait)
			known, snapshot := store.Resources(), store.Snapshot()
			want(t, "what a lagging graph brought back", len(known.VMs)+len(known.NICs)+len(snapshot.Machines())+len(snapshot.Orphans), 0)
		}
		poll(fleet, store, 20*time.Minute)
		want(t, "VMs of the deleted UID", len(store.Resources().VMs), 0)
		want(t, "NICs, which have no UID, once the graph is believed again", len(store.Resources().NICs), 1)

		m.VM = new(*m.VM)
		m.VM.UID = "another"
		poll(fleet, store, time.Second)
		want(t, "a new VM under the old ID", len(store.Snapshot().Machines()), 1)
	})
}

func TestADirectReadWinsUntilTheGraphCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		graph, _, shown := onePool(model.KindAKSScaleSet, 2)
		_, truth, machines := onePool(model.KindAKSScaleSet, 3)
		shown[0].Node, shown[1].Node = nil, nil
		machines[0].VM, machines[1].VM.State, machines[2].VM.State = nil, model.StateDeleting, model.StateCreating
		store := graph.Store()
		pool := func() *model.Pool { return only(t, store.Snapshot().Pools()) }

		time.Sleep(time.Second)
		store.Learn(pool().PoolRef, truth.State("apps"), time.Now())
		for range 2 {
			want(t, "machines", phases(pool().Machines), "Creating Deleting")
			want(t, "counts", [2]int{pool().Desired, pool().Set.Capacity}, [2]int{3, 3})
			poll(graph, store, 30*time.Second)
		}
		poll(graph, store, time.Minute)
		want(t, "machines once the graph has had time", phases(pool().Machines), "NoNode")
		want(t, "the count then", pool().Desired, 2)
	})
}

func TestTheGraphTakesOverAsSoonAsItAgrees(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fleet, cluster, machines := onePool(model.KindAKSVMs, 1)
		store := fleet.Store()
		store.Learn(store.Snapshot().Pools()[0].PoolRef, cluster.State("apps"), time.Now())
		poll(fleet, store, time.Second)
		machines[0].VM = new(*machines[0].VM)
		machines[0].VM.State = model.StateDeleting
		poll(fleet, store, time.Second)
		want(t, "phase", phases(store.Snapshot().Machines()), "Deleting")
	})
}

func TestAnEarlierReadNeverUndoesALaterOne(t *testing.T) {
	for _, kind := range []model.PoolKind{model.KindAKSMachines, model.KindVMs} {
		synctest.Test(t, func(t *testing.T) {
			fleet, cluster, machines := onePool(kind, 2)
			machines[0].Node, machines[1].Node = nil, nil
			store := fleet.Store()
			ref, early, began := store.Snapshot().Pools()[0].PoolRef, cluster.State("apps"), time.Now()

			time.Sleep(time.Second)
			store.Forget(machines[0].VM.ID)
			store.Learn(ref, early, began)
			want(t, "rows after a read that a delete overtook", len(store.Snapshot().Machines()), 1)

			*machines[0], *machines[1] = modeltest.Machine{}, modeltest.Machine{}
			store.Learn(ref, cluster.State("apps"), time.Now())
			store.Learn(ref, early, began)
			store.SetPoolFacts(ref, model.PoolFacts{Read: began, Machines: early.Machines})
			want(t, "rows after reads that arrive out of order", len(store.Snapshot().Machines()), 0)
		})
	}
}

func TestAReadSaysNothingOfMachinesMadeSince(t *testing.T) {
	fleet, _, machines := onePool(model.KindVMs, 1)
	machines[0].VM.Created = fleet.Now
	store := fleet.Store()
	store.Learn(store.Snapshot().Pools()[0].PoolRef, model.PoolState{}, fleet.Now.Add(-time.Minute))
	want(t, "phase", phases(store.Snapshot().Machines()), "Running")
}

func TestAnEmptyStateBuriesNothing(t *testing.T) {
	fleet, _, _ := onePool(model.KindAKSScaleSet, 1)
	store := fleet.Store()
	store.Learn(store.Snapshot().Pools()[0].PoolRef, model.PoolState{}, time.Now())
	want(t, "phase", phases(store.Snapshot().Machines()), "Running")
}

func TestAVMThatOneListMissedComesBack(t *testing.T) {
	for kind, wait := range map[model.PoolKind]time.Duration{model.KindAKSMachines: time.Second, model.KindAKSVMs: time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			fleet, cluster, _ := onePool(kind, 1)
			store := fleet.Store()
			store.Learn(store.Snapshot().Pools()[0].PoolRef, model.PoolState{Agent: cluster.State("apps").Agent}, time.Now())
			want(t, "after the list", phases(store.Snapshot().Machines()), "NoVM")
			poll(fleet, store, wait)
			poll(fleet, store, time.Second)
			want(t, string(kind)+" has its VM again", only(t, store.Snapshot().Machines()).VM != nil, true)
		})
	}
}
