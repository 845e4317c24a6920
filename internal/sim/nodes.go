package sim

import (
	"context"
	"errors"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/karpenter"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const (
	// simulatedAnnotation marks our Nodes, so that a later run can tell them from someone else's.
	simulatedAnnotation = "sim.fleettui.dev/simulated"
	retryDelay          = 250 * time.Millisecond
)

// The exported methods here make a cluster an arm.Kubernetes.

// boot gives a VM its Node through register, and its NodeClaim if it is Karpenter's.
func (c *cluster) boot(ctx context.Context, host arm.Host, register func(context.Context, kubelet.Node) error) error {
	host.Annotations[simulatedAnnotation] = "true"
	node := kubelet.Node{
		Name: host.Node, ProviderID: host.ProviderID, Labels: host.Labels, Annotations: host.Annotations,
		GPUs: host.GPUs, KubeletVersion: host.Version, InternalIP: host.IP, SystemUUID: host.SystemUUID, BootID: host.BootID,
		ReadyDelay: host.ReadyDelay, Since: host.Since, NeedsToken: host.NeedsToken, Token: host.Token,
		Capacity: corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewQuantity(int64(host.Cores), resource.DecimalSI),
			corev1.ResourceMemory: *resource.NewQuantity(int64(host.MemoryGiB)<<30, resource.BinarySI),
			corev1.ResourcePods:   *resource.NewQuantity(int64(host.MaxPods), resource.DecimalSI),
		},
	}
	for _, text := range host.Taints {
		taint, err := scenario.ParseTaint(text)
		if err != nil {
			return err
		}
		node.Taints = append(node.Taints, taint)
	}
	if err := register(ctx, node); err != nil || host.Claim == nil {
		return err
	}
	claim := karpenter.Claim{
		Name: host.Claim.Name, Pool: host.Claim.Pool, NodeName: host.Node, ProviderID: host.ProviderID, ImageID: host.Claim.ImageID, Labels: host.Labels,
	}
	if host.Claim.Drifted {
		claim.Drifted = "ImageDrift"
	}
	return c.karpenter.AddClaim(ctx, claim)
}

func (c *cluster) Register(ctx context.Context, host arm.Host) bool {
	register := c.kubelet.Reimage
	if host.KeepsNode || host.NeedsToken { // The latter has no right to replace a Node before its token is checked.
		register = c.kubelet.Boot
	}
	return c.persist(ctx, "registering "+host.Node, func() error { return c.boot(ctx, host, register) })
}

func (c *cluster) Halt(ctx context.Context, node string) {
	c.persist(ctx, "halting "+node, func() error { return c.kubelet.Halt(ctx, node, time.Time{}) })
}

func (c *cluster) Remove(ctx context.Context, node string) {
	c.persist(ctx, "removing "+node, func() error { return c.kubelet.Remove(ctx, node) })
}

func (c *cluster) Cordon(ctx context.Context, node string, cordoned bool) {
	c.persist(ctx, "setting the cordon of "+node, func() error { return c.kubelet.Cordon(ctx, node, cordoned) })
}

func (c *cluster) Mark(ctx context.Context, node string, labels, annotations map[string]string) {
	for key, value := range labels {
		c.persist(ctx, "labelling "+node, func() error { return c.kubelet.Label(ctx, node, key, value) })
	}
	for key, value := range annotations {
		c.persist(ctx, "annotating "+node, func() error { return c.kubelet.Annotate(ctx, node, key, value) })
	}
}

func (c *cluster) Event(ctx context.Context, node, reason, message string) {
	c.persist(ctx, "recording an event on "+node, func() error { return c.kubelet.Event(ctx, node, reason, message) })
}

// Upgraded leaves a real API server as it is.
func (c *cluster) Upgraded(ctx context.Context, version string) {
	if c.embedded != nil {
		c.embedded.Upgrade(version)
	}
	if c.karpenter != nil {
		c.persist(ctx, "marking NodeClaims as drifted", func() error { return c.karpenter.Drift(ctx, "K8sVersionDrift") })
	}
}

func (c *cluster) Evict(ctx context.Context, node string, timeout time.Duration) error {
	return c.kubelet.Evict(ctx, node, timeout)
}

// persist repeats a call for as long as the API server is out of reach, and reports whether it succeeded.
func (c *cluster) persist(ctx context.Context, what string, call func() error) bool {
	err := call()
	for transient(err) && pause(ctx, retryDelay) {
		err = call()
	}
	c.report(ctx, what, err)
	return err == nil
}

func transient(err error) bool {
	_, unreachable := errors.AsType[*url.Error](err)
	return unreachable || apierrors.IsServiceUnavailable(err) || apierrors.IsInternalError(err) ||
		apierrors.IsTimeout(err) || apierrors.IsTooManyRequests(err) || apierrors.IsConflict(err)
}

func (c *cluster) report(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil && !apierrors.IsNotFound(err) {
		c.log.Warn(what+" failed", "cluster", c.spec.Name, "error", err)
	}
}
