package store_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/modeltest"
	"github.com/fleettui/fleettui/model/store"
)

func eachSize(b *testing.B, run func(b *testing.B, fleet *modeltest.Fleet)) {
	for _, size := range []struct{ clusters, machines int }{{1, 5000}, {10, 5000}, {100, 50_000}} {
		b.Run(fmt.Sprintf("%d-in-%d", size.machines, size.clusters), func(b *testing.B) {
			b.ReportAllocs()
			run(b, modeltest.Large(time.Now(), size.clusters, size.machines))
		})
	}
}

func loaded(fleet *modeltest.Fleet) *store.Store {
	store := fleet.Store()
	store.Snapshot()
	return store
}

func heapInUse() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// BenchmarkFirstSnapshot also reports what the store holds beside the parts that it was given.
func BenchmarkFirstSnapshot(b *testing.B) {
	eachSize(b, func(b *testing.B, fleet *modeltest.Fleet) {
		before := heapInUse()
		var store *store.Store
		for b.Loop() {
			store = loaded(fleet)
		}
		held := heapInUse() - before
		b.ReportMetric(float64(held)/float64(len(store.Snapshot().Machines())), "held-B/machine")
		runtime.KeepAlive(fleet)
	})
}

// BenchmarkTargetSnapshots is one second of 1,000 changes, seen in ten snapshots.
func BenchmarkTargetSnapshots(b *testing.B) {
	eachSize(b, func(b *testing.B, fleet *modeltest.Fleet) {
		store := loaded(fleet)
		runtime.GC()
		for b.Loop() {
			for range 10 {
				fleet.Churn(store, 100)
				store.Snapshot()
			}
		}
	})
}

// BenchmarkQuietPoll is a whole reading of Azure that brings no news.
func BenchmarkQuietPoll(b *testing.B) {
	eachSize(b, func(b *testing.B, fleet *modeltest.Fleet) {
		store := loaded(fleet)
		again := modeltest.Large(fleet.Now, len(fleet.Clusters), len(store.Snapshot().Machines()))
		for b.Loop() {
			again.Now = again.Now.Add(time.Minute)
			again.TellAzure(store)
			store.Snapshot()
		}
	})
}

func BenchmarkSnapshotAtRest(b *testing.B) {
	eachSize(b, func(b *testing.B, fleet *modeltest.Fleet) {
		store := loaded(fleet)
		for b.Loop() {
			store.Snapshot()
		}
	})
}

func BenchmarkProblems(b *testing.B) {
	eachSize(b, func(b *testing.B, fleet *modeltest.Fleet) {
		snapshot := fleet.Store().Snapshot()
		for b.Loop() {
			diagnose.Problems(snapshot)
		}
	})
}
