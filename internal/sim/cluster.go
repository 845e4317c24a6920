package sim

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/pem"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/karpenter"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/sim/workload"
)

// cluster joins one of the cloud's clusters to an API server.
type cluster struct {
	spec   scenario.Cluster
	cloud  *arm.Cloud
	config *rest.Config
	client kubernetes.Interface
	log    *slog.Logger
	real   bool // the API server is not the embedded one

	embedded  *kubeapi.Server // Nil if it is real.
	kubelet   *kubelet.Kubelet
	karpenter *karpenter.Controller // Nil if it has no such pool.
	running   sync.WaitGroup
}

// start registers the Nodes, that many at a time, and creates the workloads. Its goroutines last until ctx ends.
func (c *cluster) start(ctx context.Context, scn scenario.Scenario, parallel int) (err error) {
	latency := scn.Azure.VolumeLatency
	if c.kubelet, err = kubelet.Start(ctx, c.client, kubelet.Options{AttachDelay: latency, DetachDelay: latency, Heartbeats: c.real}); err != nil {
		return err
	}
	if err := c.publishJoinInfo(ctx); err != nil {
		return err
	}
	if err := c.startKarpenter(ctx); err != nil {
		return err
	}
	var boots errgroup.Group
	boots.SetLimit(parallel)
	for _, host := range c.cloud.Connect(c.spec.Name, c) {
		boots.Go(func() error {
			err := c.boot(ctx, host, c.kubelet.Boot)
			if err == nil && !host.DownSince.IsZero() {
				err = c.kubelet.Halt(ctx, host.Node, host.DownSince)
			}
			return err
		})
	}
	if err := boots.Wait(); err != nil {
		return fmt.Errorf("registering Nodes: %w", err)
	}
	if err := c.seedNodeReports(ctx, scn); err != nil {
		return fmt.Errorf("setting conditions and events: %w", err)
	}
	for _, spec := range c.spec.Workloads {
		// On a real control plane, an earlier run may have left it.
		if err := workload.Apply(ctx, c.client, []workload.Spec{spec}, c.poolSelector); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("creating workloads: %w", err)
		}
	}
	for _, pool := range c.spec.Pools {
		if c.followsPods(pool) {
			c.running.Go(func() { c.provision(ctx, pool) })
		}
	}
	if c.spec.Churn > 0 {
		c.running.Go(func() { c.churn(ctx, mathrand.New(mathrand.NewPCG(uint64(scn.Seed), 0))) })
	}
	return c.startAutoscaler(ctx)
}

// wait returns once the context that start was given has ended, and so have the goroutines.
func (c *cluster) wait() {
	c.running.Wait()
	if c.karpenter != nil {
		c.karpenter.Wait()
	}
	if c.kubelet != nil {
		c.kubelet.Wait()
	}
}

func (c *cluster) poolSelector(pool string) map[string]string {
	return c.cloud.NodeSelector(c.spec.Name + "/" + pool)
}

func (c *cluster) has(kind scenario.Kind) bool {
	return slices.ContainsFunc(c.spec.Pools, func(p scenario.Pool) bool { return p.Kind == kind })
}

// publishJoinInfo gives the cluster what a kubeadm join needs. No TLS handshake ever checks the authority it names.
func (c *cluster) publishJoinInfo(ctx context.Context) error {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return err
	}
	authority, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "simulated"}, key)
	if err != nil {
		return err
	}
	return c.kubelet.PublishJoinInfo(ctx, c.config.Host, pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: authority.Raw}))
}

func (c *cluster) startKarpenter(ctx context.Context) (err error) {
	if !c.has(scenario.Karpenter) {
		return nil
	}
	if c.karpenter, err = karpenter.Start(ctx, c.config, c.kubelet); err != nil {
		return err
	}
	for _, p := range c.spec.Pools {
		if p.Kind != scenario.Karpenter {
			continue
		}
		pool := karpenter.Pool{
			Name:    p.Name,
			Budgets: []karpenter.Budget{{Nodes: cmp.Or(p.DisruptionBudget, karpenter.DefaultBudget)}},
			Terminate: func(ctx context.Context, claim karpenter.Claim) error {
				return c.cloud.Terminate(ctx, strings.TrimPrefix(claim.ProviderID, "azure://"))
			},
		}
		if !c.followsPods(p) {
			pool.Replace = func(context.Context, karpenter.Claim) error { return c.cloud.Launch(c.spec.Name + "/" + p.Name) }
		}
		if err := c.karpenter.AddPool(ctx, pool); err != nil {
			return err
		}
	}
	return nil
}

// pause waits, and reports whether ctx has lasted.
func pause(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}
