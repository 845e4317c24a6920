//go:build e2e

package conformance

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
)

func TestE2ERealBackEnd(t *testing.T) {
	cp := controlplane.ForTest(t, controlplane.Options{})
	for i, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			tc.run(newCluster(t, cp.Config(controlplane.Admin), fmt.Sprintf("case%d", i)))
		})
	}
}

// BenchmarkBoot1000Nodes boots 1,000 nodes on a real control plane and starts a daemon on each.
func BenchmarkBoot1000Nodes(b *testing.B) {
	ctx, client := b.Context(), controlplane.ForTest(b, controlplane.Options{}).Client()
	k := must(kubelet.Start(ctx, client, kubeletOptions))
	for round := 0; b.Loop(); round++ {
		pool := fmt.Sprint("pool", round)
		var boots errgroup.Group
		boots.SetLimit(100)
		for i := range 1000 {
			node := kubelet.Node{Name: fmt.Sprint(pool, "-", i), Labels: map[string]string{"pool": pool}, ReadyDelay: time.Millisecond}
			boots.Go(func() error { return errors.Join(k.Boot(ctx, node), k.WaitReady(ctx, node.Name)) })
		}
		daemon := []workload.Spec{{Name: pool, Kind: workload.DaemonSet, NodeSelector: map[string]string{"pool": pool}}}
		if err := errors.Join(boots.Wait(), workload.Apply(ctx, client, daemon, nil), workload.WaitReady(ctx, client, daemon)); err != nil {
			b.Fatal(err)
		}
	}
}
