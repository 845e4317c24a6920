package modeltest

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
)

func Equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func Contains(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q lacks %q", got, part)
		}
	}
}

var AllKinds = []model.PoolKind{
	model.KindAKSScaleSet, model.KindAKSVMs, model.KindAKSMachines, model.KindVMs, model.KindScaleSet, model.KindKarpenter, model.KindForeign,
}

// OnePool is the cluster prod with the pool apps.
func OnePool(kind model.PoolKind, count int) (*Fleet, *Cluster, []*Machine) {
	fleet := &Fleet{Now: time.Now()}
	cluster := fleet.AddCluster("prod")
	return fleet, cluster, cluster.AddPool("apps", kind, count)
}

func Only[T any](t *testing.T, items []T) T {
	t.Helper()
	if len(items) != 1 {
		t.Fatalf("got %d items, want one: %+v", len(items), items)
	}
	return items[0]
}

func FindPool(t *testing.T, snapshot *model.Snapshot, name string) *model.Pool {
	t.Helper()
	pool, err := snapshot.FindPool(name)
	if err != nil {
		t.Fatal(err)
	}
	return pool
}

func Phases(machines []*model.Machine) string {
	var names []string
	for _, m := range machines {
		names = append(names, string(m.Phase))
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}
