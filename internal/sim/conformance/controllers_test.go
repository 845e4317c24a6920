package conformance

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/workload"
)

var controllerCases = []testCase{
	// The slowest case on a real control plane comes first, so that others run beside it.
	{"the pods of a deleted node are collected", func(c *cluster) {
		node := c.boot(kubelet.Node{Name: "a"})
		pods := c.run(workload.Spec{Name: "bare", Kind: workload.Pod})
		c.ok(c.kubelet.Remove(c.ctx, node))
		equal(c, "gone at once", c.gone(&pods[0]), false)
		c.eventually("the pod is gone", func() bool { return c.gone(&pods[0]) })
	}},
	{"a deployment replaces, scales, rolls and cascades", func(c *cluster) {
		c.boot(kubelet.Node{Name: "a"})
		deployments := c.client.AppsV1().Deployments(c.name)
		first := c.run(workload.Spec{Name: "web", Replicas: 3})
		equal(c, "owner", metav1.GetControllerOf(&first[0]).Kind, "ReplicaSet")
		settled := func(count int) bool {
			return len(c.podsOf("web")) == count && int(must(deployments.Get(c.ctx, "web", get)).Status.ReadyReplicas) == count
		}

		c.ok(c.pods.Delete(c.ctx, first[0].Name, remove))
		c.eventually("the pod is replaced", func() bool { return c.gone(&first[0]) && settled(3) })
		must(deployments.Patch(c.ctx, "web", types.MergePatchType, []byte(`{"spec":{"replicas":2}}`), patch))
		c.eventually("two are left", func() bool { return settled(2) })
		must(deployments.Patch(c.ctx, "web", types.MergePatchType, []byte(`{"spec":{"template":{"metadata":{"labels":{"v":"2"}}}}}`), patch))
		c.eventually("both are new", func() bool {
			return settled(2) && !slices.ContainsFunc(c.podsOf("web"), func(pod corev1.Pod) bool { return pod.Labels["v"] != "2" })
		})
		c.ok(deployments.Delete(c.ctx, "web", remove))
		c.eventually("none is left", func() bool { return len(c.podsOf("web")) == 0 })
	}},
	{"a stateful pod comes back under its name", func(c *cluster) {
		a := c.boot(kubelet.Node{Name: "a"})
		old := &c.run(workload.Spec{Name: "db", Kind: workload.StatefulSet})[0]
		b := c.boot(kubelet.Node{Name: "b", Labels: map[string]string{"new": "yes"}})
		c.ok(c.drain(a, 0))
		c.eventually("db-0 is ready on the other node", func() bool {
			pods := c.podsOf("db")
			return len(pods) == 1 && pods[0].Name == "db-0" && pods[0].UID != old.UID && pods[0].Spec.NodeName == b && podReady(&pods[0])
		})
	}},
	{"a daemon set reaches cordoned nodes but not tainted ones", func(c *cluster) {
		c.boot(kubelet.Node{Name: "tainted", Taints: []corev1.Taint{{Key: "sku", Effect: corev1.TaintEffectNoSchedule}}})
		cordoned := c.boot(kubelet.Node{Name: "cordoned"})
		c.ok(c.kubelet.Cordon(c.ctx, cordoned, true))
		c.apply(workload.Spec{Name: "agent", Kind: workload.DaemonSet})
		late := c.boot(kubelet.Node{Name: "late"})
		c.eventually("two pods are ready", func() bool {
			status := must(c.client.AppsV1().DaemonSets(c.name).Get(c.ctx, "agent", get)).Status
			return status.DesiredNumberScheduled == 2 && status.NumberReady == 2
		})
		for _, pod := range c.podsOf("agent") {
			equal(c, "on an untainted node", pod.Spec.NodeName == cordoned || pod.Spec.NodeName == late, true)
		}
	}},
	{"a daemon on the host's network reaches a node with no other", func(c *cluster) {
		c.boot(kubelet.Node{Name: "a", Taints: []corev1.Taint{{Key: corev1.TaintNodeNetworkUnavailable, Effect: corev1.TaintEffectNoSchedule}}})
		equal(c, "pods at first", len(c.run(workload.Spec{Name: "cni", Kind: workload.DaemonSet})), 0)
		must(c.client.AppsV1().DaemonSets(c.name).Patch(c.ctx, "cni", types.MergePatchType, []byte(`{"spec":{"template":{"spec":{"hostNetwork":true}}}}`), patch))
		c.eventually("it has a pod", func() bool { return len(c.podsOf("cni")) == 1 })
	}},
	{"the scheduler respects taints, requests and GPUs", func(c *cluster) {
		plain := c.boot(kubelet.Node{Name: "plain"})
		gpu := c.boot(kubelet.Node{Name: "gpu", GPUs: 1, Taints: []corev1.Taint{{Key: "sku", Effect: corev1.TaintEffectNoSchedule}}})
		equal(c, "the GPU pod's node", c.run(workload.Spec{Name: "train", GPUs: 1, Tolerate: []string{"sku"}})[0].Spec.NodeName, gpu)
		equal(c, "the large pod's node", c.run(workload.Spec{Name: "large", CPU: "3"})[0].Spec.NodeName, plain)

		c.apply(workload.Spec{Name: "second", Kind: workload.Pod, CPU: "3"})
		c.eventually("it is unschedulable", func() bool {
			return podCondition(c.pod("second"), corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
		})
		added := c.boot(kubelet.Node{Name: "added"})
		c.eventually("it lands on the new node", func() bool { return c.pod("second").Spec.NodeName == added })
	}},
	{"a soft taint steers pods away until there is no choice", func(c *cluster) {
		fresh := c.boot(kubelet.Node{Name: "fresh"})
		old := c.boot(kubelet.Node{Name: "old", Taints: []corev1.Taint{{Key: "outdated", Effect: corev1.TaintEffectPreferNoSchedule}}})
		for _, pod := range c.run(workload.Spec{Name: "web", Replicas: 3}) {
			equal(c, "node", pod.Spec.NodeName, fresh)
		}
		equal(c, "node", c.run(workload.Spec{Name: "picky", NodeSelector: map[string]string{corev1.LabelHostname: old}})[0].Spec.NodeName, old)
	}},
	{"a disk ties its pod to a zone", func(c *cluster) {
		zones := []string{"eastus2-2", "eastus2-1"}
		for _, zone := range zones {
			c.boot(kubelet.Node{Name: zone, Labels: map[string]string{corev1.LabelTopologyZone: zone}})
		}
		for i, pod := range c.run(workload.Spec{Name: "db", Kind: workload.StatefulSet, Replicas: 3, Volume: &workload.Volume{Zones: zones}}) {
			equal(c, "node of "+pod.Name, pod.Spec.NodeName, c.name+"-"+zones[i%2])
		}
	}},
}
