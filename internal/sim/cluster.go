package sim

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/karpenter"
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

	kubelet   *kubelet.Kubelet
	karpenter *karpenter.Controller // Nil if it has no such pool.
	churning  sync.WaitGroup
}

// start registers the Nodes, that many at a time, and creates the workloads. Its goroutines last until ctx ends.
func (c *cluster) start(ctx context.Context, scn scenario.Scenario, parallel int) (err error) {
	latency := scn.Azure.VolumeLatency
	if c.kubelet, err = kubelet.Start(ctx, c.client, kubelet.Options{AttachDelay: latency, DetachDelay: latency}); err != nil {
		return err
	}
	if err := cmp.Or(c.publishJoinInfo(ctx), c.startKarpenter(ctx)); err != nil {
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
	for _, spec := range c.spec.Workloads {
		// On a real control plane, an earlier run may have left it.
		if err := workload.Apply(ctx, c.client, []workload.Spec{spec}, c.poolSelector); err != nil && !apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("creating workloads: %w", err)
		}
	}
	if c.spec.Churn > 0 {
		c.churning.Go(func() { c.churn(ctx, mathrand.New(mathrand.NewPCG(uint64(scn.Seed), 0))) })
	}
	return nil
}

// wait returns once the context that start was given has ended, and so have the goroutines.
func (c *cluster) wait() {
	c.churning.Wait()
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
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return err
	}
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "simulated"}, NotBefore: time.Now(), NotAfter: time.Now().AddDate(10, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, authority, authority, public, private)
	if err != nil {
		return err
	}
	return c.kubelet.PublishJoinInfo(ctx, c.config.Host, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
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
		err := c.karpenter.AddPool(ctx, karpenter.Pool{
			Name:    p.Name,
			Budgets: []karpenter.Budget{{Nodes: cmp.Or(p.DisruptionBudget, "10%")}},
			Replace: func(context.Context, karpenter.Claim) error { return c.cloud.Launch(c.spec.Name + "/" + p.Name) },
			Terminate: func(ctx context.Context, claim karpenter.Claim) error {
				return c.cloud.Terminate(ctx, strings.TrimPrefix(claim.ProviderID, "azure://"))
			},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// churn restarts a pod now and then, of a deployment that no budget guards.
func (c *cluster) churn(ctx context.Context, random *mathrand.Rand) {
	apps := slices.DeleteFunc(slices.Clone(c.spec.Workloads), func(w workload.Spec) bool {
		return w.Budget != nil || cmp.Or(w.Kind, workload.Deployment) != workload.Deployment
	})
	for len(apps) > 0 && pause(ctx, c.spec.Churn) {
		app := apps[random.IntN(len(apps))]
		pods := c.client.CoreV1().Pods(cmp.Or(app.Namespace, metav1.NamespaceDefault))
		list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: "app=" + app.Name})
		if err == nil && len(list.Items) > 0 {
			err = pods.Delete(ctx, list.Items[random.IntN(len(list.Items))].Name, metav1.DeleteOptions{})
		}
		c.report(ctx, "restarting a pod", err)
	}
}

func pause(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}
