package sim

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/scenario"
)

// scanInterval is the autoscaler's default.
const scanInterval = 10 * time.Second

// startAutoscaler writes the autoscaler's status now, and again after each scan until ctx ends.
func (c *cluster) startAutoscaler(ctx context.Context) error {
	if c.spec.Autoscaler == nil {
		return nil
	}
	began := time.Now().UTC()
	write := func() error {
		now := time.Now().UTC()
		status := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: "cluster-autoscaler-status", Annotations: map[string]string{"cluster-autoscaler.kubernetes.io/last-updated": now.String()}},
			Data:       map[string]string{"status": c.autoscalerStatus(began, now)},
		}
		maps := c.client.CoreV1().ConfigMaps(metav1.NamespaceSystem)
		_, err := maps.Update(ctx, status, metav1.UpdateOptions{})
		if apierrors.IsNotFound(err) {
			_, err = maps.Create(ctx, status, metav1.CreateOptions{})
		}
		return err
	}
	if err := write(); err != nil {
		return fmt.Errorf("writing the autoscaler's status: %w", err)
	}
	c.running.Go(func() {
		for pause(ctx, scanInterval) {
			_ = write() // the next scan tries again
		}
	})
	return nil
}

const (
	yamlHead = "time: %[1]s\nautoscalerStatus: Running\nclusterWide:\n  health:\n    status: Healthy\nnodeGroups:\n"
	textHead = "Cluster-autoscaler status at %[1]s:\nCluster-wide:\n  Health:      Healthy\n\nNodeGroups:\n"

	yamlGroup = `- name: %[1]s
  health:
    status: Healthy
    nodeCounts: {registered: {total: %[2]d, ready: %[2]d, notStarted: 0}, longUnregistered: 0, unregistered: 0}
    cloudProviderTarget: %[2]d
    minSize: %[3]d
    maxSize: %[4]d
  scaleUp:
    status: %[5]s
    lastProbeTime: %[6]q
    lastTransitionTime: %[7]q
`
	textGroup = `  Name:        %[1]s
  Health:      Healthy (ready=%[2]d unready=0 (resourceUnready=0) notStarted=0 longNotStarted=0 registered=%[2]d longUnregistered=0 cloudProviderTarget=%[2]d (minSize=%[3]d, maxSize=%[4]d))
  ScaleUp:     %[5]s (ready=%[2]d cloudProviderTarget=%[2]d)
               LastProbeTime:      %[6]s
               LastTransitionTime: %[7]s
  ScaleDown:   NoCandidates (candidates=0)

`
)

func (c *cluster) autoscalerStatus(began, now time.Time) string {
	head, group, stamp := yamlHead, yamlGroup, func(t time.Time) string { return t.Format(time.RFC3339) }
	text := c.spec.Autoscaler.Text
	if text {
		head, group, stamp = textHead, textGroup, time.Time.String
	}
	var status strings.Builder
	fmt.Fprintf(&status, head, now)
	for _, spec := range c.spec.Pools {
		if !spec.Autoscaled {
			continue
		}
		pool := c.cloud.Pool(c.spec.Name + "/" + spec.Name)
		name := path.Base(pool.ScaleSetID)
		if spec.Kind == scenario.AKSVMs {
			name = spec.Name + "/" + spec.Size
		}
		state, info := "NoActivity", ""
		for _, backoff := range c.spec.Autoscaler.Backoff {
			if backoff.Pool == spec.Name {
				state, info = "Backoff", fmt.Sprintf("    backoffInfo:\n      errorCode: %q\n      errorMessage: %.500q\n", backoff.Code, backoff.Message)
			}
		}
		fmt.Fprintf(&status, group, name, pool.Count, pool.Spec.Min, pool.Spec.Max, state, stamp(now), stamp(began))
		if !text {
			status.WriteString(info)
		}
	}
	return status.String()
}
