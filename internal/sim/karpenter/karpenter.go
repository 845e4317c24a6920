// Package karpenter stands in for the part of Karpenter that an operator's tool
// meets: NodePools, NodeClaims, and what follows when a NodeClaim is deleted.
// It does not consolidate, and package sim launches for pending pods.
//
// Deleting a NodeClaim drains its node and deletes its VM; deleting only the Node does not. A pool
// that a workload names launches one machine at a time for pending pods, up to its count of working
// nodes. In any other pool, each deleted claim is replaced.
package karpenter

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
)

// PoolLabel names the NodePool of a NodeClaim or a Node.
const PoolLabel = "karpenter.sh/nodepool"

const (
	// simulatedLabel marks what a Controller made.
	simulatedLabel       = "sim.fleettui.dev/simulated"
	terminationFinalizer = "karpenter.sh/termination"
	retryInterval        = 10 * time.Second
)

var disruptedTaint = corev1.Taint{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule}

// Pool is a NodePool, and the cloud behind it. Both callbacks may be nil and
// may block, and each is called again every ten seconds until it succeeds.
type Pool struct {
	Name    string
	Budgets []Budget // default: DefaultBudget
	// Terminate deletes the VM of a claim whose node has been drained.
	Terminate func(context.Context, Claim) error
	// Replace makes a machine in place of a deleted claim's, and calls AddClaim
	// for it. It runs beside the drain, which does not wait for it.
	Replace func(context.Context, Claim) error
}

// Claim is one machine of a pool.
type Claim struct {
	Name       string
	Pool       string
	NodeName   string // empty until the machine has joined
	ProviderID string
	ImageID    string
	Labels     map[string]string
	// Drifted is the reason, such as "ImageDrift", if the machine is out of date.
	Drifted string
}

// Controller looks after the pools and claims that were added through it.
type Controller struct {
	client  dynamic.Interface
	kubelet *kubelet.Kubelet
	running sync.WaitGroup

	mu      sync.Mutex
	pools   map[string]Pool
	claims  map[string]Claim
	retired map[string]bool // claims whose delete has been seen
}

// Start defines Karpenter's resources, and then serves NodeClaim deletes until ctx ends.
func Start(ctx context.Context, config *rest.Config, nodes *kubelet.Kubelet) (*Controller, error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	if err := install(ctx, client); err != nil {
		return nil, err
	}
	c := &Controller{client: client, kubelet: nodes, pools: map[string]Pool{}, claims: map[string]Claim{}, retired: map[string]bool{}}

	claims := client.Resource(NodeClaims)
	informer := cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return claims.List(ctx, options)
		},
		WatchFuncWithContext: claims.Watch,
	}, &unstructured.Unstructured{}, 0)
	changed := func(obj any) {
		if claim := obj.(*unstructured.Unstructured); claim.GetDeletionTimestamp() != nil {
			c.retire(ctx, claim.GetName())
		}
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, obj any) { changed(obj) }}); err != nil {
		return nil, err
	}
	c.running.Go(func() { informer.RunWithContext(logr.NewContext(ctx, logr.Discard())) })
	return c, nil
}

// Wait returns once the Controller's context has ended and its goroutines have stopped.
func (c *Controller) Wait() { c.running.Wait() }

// AddPool creates a NodePool.
func (c *Controller) AddPool(ctx context.Context, pool Pool) error {
	obj, err := pool.object()
	if err != nil {
		return err
	}
	if _, err := c.client.Resource(NodePools).Create(ctx, obj, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("creating NodePool %s: %w", pool.Name, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pools[pool.Name] = pool
	return nil
}

// AddClaim creates a NodeClaim. Called again for the same name, it brings the
// claim's status up to date: to name its node, say, or to mark it drifted. A
// claim that has been deleted stays deleted.
func (c *Controller) AddClaim(ctx context.Context, claim Claim) error {
	obj, err := claim.object()
	if err != nil {
		return err
	}
	c.mu.Lock()
	_, known := c.pools[claim.Pool]
	retired := c.retired[claim.Name]
	c.claims[claim.Name] = claim
	c.mu.Unlock()
	if retired {
		return nil
	}
	if !known {
		return fmt.Errorf("creating NodeClaim %s: there is no NodePool %q", claim.Name, claim.Pool)
	}

	claims := c.client.Resource(NodeClaims)
	if _, err := claims.Create(ctx, obj, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating NodeClaim %s: %w", claim.Name, err)
	}
	patch, err := json.Marshal(map[string]claimStatus{"status": claim.status()})
	if err != nil {
		return err
	}
	_, err = claims.Patch(ctx, claim.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// Drift marks every claim as drifted for that reason.
func (c *Controller) Drift(ctx context.Context, reason string) error {
	c.mu.Lock()
	claims := maps.Clone(c.claims)
	c.mu.Unlock()
	for _, claim := range claims {
		claim.Drifted = reason
		if err := c.AddClaim(ctx, claim); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// retire starts what Karpenter does for a deleted claim, once.
func (c *Controller) retire(ctx context.Context, name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	claim, ok := c.claims[name]
	if !ok || c.retired[name] {
		return
	}
	c.retired[name] = true
	pool := c.pools[claim.Pool]
	if pool.Replace != nil {
		c.running.Go(func() { persist(ctx, func() error { return pool.Replace(ctx, claim) }) })
	}
	c.running.Go(func() { c.terminate(ctx, pool, claim) })
}

func (c *Controller) terminate(ctx context.Context, pool Pool, claim Claim) {
	if claim.NodeName != "" {
		persist(ctx, func() error { return c.kubelet.Taint(ctx, claim.NodeName, disruptedTaint) })
		persist(ctx, func() error { return c.kubelet.EvictAsKarpenter(ctx, claim.NodeName) })
	}
	if pool.Terminate != nil {
		persist(ctx, func() error { return pool.Terminate(ctx, claim) })
	}
	if claim.NodeName != "" {
		persist(ctx, func() error { return c.kubelet.Remove(ctx, claim.NodeName) })
	}
	persist(ctx, func() error { return dropFinalizers(ctx, c.client.Resource(NodeClaims), claim.Name) })
}

func dropFinalizers(ctx context.Context, resource dynamic.ResourceInterface, name string) error {
	_, err := resource.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// Clear deletes the NodeClaims and NodePools that an earlier Controller left, and no others.
func Clear(ctx context.Context, config *rest.Config) error {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	for _, resource := range []dynamic.ResourceInterface{client.Resource(NodeClaims), client.Resource(NodePools)} {
		left, err := resource.List(ctx, metav1.ListOptions{LabelSelector: simulatedLabel})
		if apierrors.IsNotFound(err) { // The resource was never defined.
			continue
		} else if err != nil {
			return err
		}
		for _, obj := range left.Items {
			if err := resource.Delete(ctx, obj.GetName(), metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
				return err
			}
			if err := dropFinalizers(ctx, resource, obj.GetName()); err != nil {
				return err
			}
		}
	}
	return nil
}

// persist repeats step until it succeeds. Once ctx has ended, it does nothing.
func persist(ctx context.Context, step func() error) {
	_ = wait.PollUntilContextCancel(ctx, retryInterval, true, func(ctx context.Context) (bool, error) {
		return ctx.Err() == nil && step() == nil, nil
	})
}
