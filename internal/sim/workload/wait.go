package workload

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const (
	pollInterval = 50 * time.Millisecond
	// readyTimeout keeps a workload that cannot be scheduled from hanging a test.
	readyTimeout = 2 * time.Minute
)

// WaitReady returns once every workload's pods are Ready (or Running, with
// NeverReady) and its budget has counted them. It gives each two minutes beyond
// its start delay.
func WaitReady(ctx context.Context, client kubernetes.Interface, specs []Spec) error {
	for _, spec := range specs {
		deadline := time.Now().Add(spec.StartDelay + readyTimeout)
		for {
			err := spec.checkReady(ctx, client)
			if err == nil {
				break
			}
			if ctx.Err() != nil || time.Now().After(deadline) {
				return fmt.Errorf("waiting for workload %s/%s: %w", spec.namespace(), spec.Name, err)
			}
			select {
			case <-time.After(pollInterval):
			case <-ctx.Done():
			}
		}
	}
	return nil
}

func (s Spec) checkReady(ctx context.Context, client kubernetes.Interface) error {
	wanted := s.replicas()
	if s.kind() == DaemonSet {
		set, err := client.AppsV1().DaemonSets(s.namespace()).Get(ctx, s.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if set.Status.ObservedGeneration < set.Generation {
			return fmt.Errorf("its controller has not seen generation %d", set.Generation)
		}
		wanted = int(set.Status.DesiredNumberScheduled)
	}
	pods, err := client.CoreV1().Pods(s.namespace()).List(ctx, metav1.ListOptions{LabelSelector: s.ownLabels().String()})
	if err != nil {
		return err
	}
	started := 0
	for i := range pods.Items {
		if s.started(&pods.Items[i]) {
			started++
		}
	}
	if started < wanted {
		return fmt.Errorf("%d of %d pods are ready; check that its nodes exist and have room", started, wanted)
	}
	if s.Budget == nil {
		return nil
	}
	budget, err := client.PolicyV1().PodDisruptionBudgets(s.namespace()).Get(ctx, s.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if len(budget.Status.Conditions) == 0 {
		return fmt.Errorf("budget %s has no status", budget.Name)
	}
	// A budget that its controller cannot work out will never count anything.
	if counted := budget.Status.ObservedGeneration > 0; counted && !s.NeverReady && int(budget.Status.CurrentHealthy) < wanted {
		return fmt.Errorf("its budget counts %d of %d pods", budget.Status.CurrentHealthy, wanted)
	}
	return nil
}

func (s Spec) started(pod *corev1.Pod) bool {
	if pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodRunning {
		return false
	}
	return s.NeverReady || slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
