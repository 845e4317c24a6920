package kube

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fleettui/fleettui/model"
)

func TestOnlyADaemonOnTheHostsNetworkToleratesNoNetwork(t *testing.T) {
	taint := model.Taint{Key: corev1.TaintNodeNetworkUnavailable, Effect: model.NoSchedule}
	for _, hostNetwork := range []bool{false, true} {
		set := &appsv1.DaemonSet{}
		set.Spec.Template.Spec.HostNetwork = hostNetwork
		if got := trimDaemonSet(set).Placement.Tolerates(taint); got != hostNetwork {
			t.Errorf("with hostNetwork %v, it tolerates the taint: %v", hostNetwork, got)
		}
	}
}
