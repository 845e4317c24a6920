package conformance

import (
	"errors"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/workload"
)

// patience is how long a case waits for something that must not happen.
const patience = time.Second

var kubeletCases = []testCase{
	{"a node takes pods once it is ready", func(c *cluster) {
		name := c.boot(kubelet.Node{Name: "a", ReadyDelay: 2 * time.Second, GPUs: 2, InternalIP: "10.0.0.4", KubeletVersion: "v1.33.5"})
		node := c.node(name)
		equal(c, "GPUs", node.Status.Allocatable.Name(kubelet.GPUResource, "").Value(), 2)
		equal(c, "version", node.Status.NodeInfo.KubeletVersion, "v1.33.5")
		c.run(workload.Spec{Name: "web"})
		c.ok(c.kubelet.WaitReady(c.ctx, name))
		equal(c, "taints", len(c.node(name).Spec.Taints), 0)
	}},
	{"a halted node confirms nothing until it boots again", func(c *cluster) {
		name := c.boot(kubelet.Node{Name: "a"})
		pods := c.run(workload.Spec{Name: "db", Kind: workload.StatefulSet, Replicas: 2})
		c.ok(c.kubelet.Halt(c.ctx, name, time.Time{}))
		c.eventually("its pods are not ready", func() bool { return !podReady(c.pod("db-0")) && !podReady(c.pod("db-1")) })
		c.ok(c.evict("db-0", nil))
		time.Sleep(patience)
		equal(c, "gone while halted", c.gone(&pods[0]), false)

		c.boot(kubelet.Node{Name: "a"})
		c.eventually("it catches up", func() bool { return c.gone(&pods[0]) && podReady(c.pod("db-1")) })
	}},
	{"a node that someone sets NotReady or deletes is left that way", func(c *cluster) {
		name := c.boot(kubelet.Node{Name: "a"})
		pods := c.run(workload.Spec{Name: "bare", Kind: workload.Pod})
		dead := must(c.nodes.Patch(c.ctx, name, types.StrategicMergePatchType, []byte(`{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`), patch, "status"))
		c.ok(c.evict("bare", nil))
		time.Sleep(patience)
		equal(c, "gone", c.gone(&pods[0]), false)
		equal(c, "the node's version", c.node(name).ResourceVersion, dead.ResourceVersion)

		c.ok(c.nodes.Delete(c.ctx, name, remove))
		c.ok(c.kubelet.Halt(c.ctx, name, time.Time{}))
		time.Sleep(patience)
		c.refused(http.StatusNotFound, errorOf(c.nodes.Get(c.ctx, name, get)))
	}},
	{"a finalizer keeps a stopped pod on show", func(c *cluster) {
		c.boot(kubelet.Node{Name: "a"})
		pods := c.run(workload.Spec{Name: "bare", Kind: workload.Pod})
		must(c.pods.Patch(c.ctx, "bare", types.MergePatchType, []byte(`{"metadata":{"finalizers":["example.com/hold"]}}`), patch))
		c.ok(c.evict("bare", nil))
		c.eventually("the kubelet is done with it", func() bool { return *c.pod("bare").DeletionGracePeriodSeconds == 0 })
		equal(c, "phase", c.pod("bare").Status.Phase, corev1.PodSucceeded)
		must(c.pods.Patch(c.ctx, "bare", types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), patch))
		equal(c, "gone", c.gone(&pods[0]), true)
	}},
	{"a reimaged node is a new node", func(c *cluster) {
		old := c.node(c.boot(kubelet.Node{Name: "a"}))
		agent := c.run(workload.Spec{Name: "agent", Kind: workload.DaemonSet})
		c.ok(c.drain(old.Name, time.Minute))
		c.ok(c.kubelet.Annotate(c.ctx, old.Name, "example.com/mark", "x"))
		c.ok(c.kubelet.Reimage(c.ctx, kubelet.Node{Name: old.Name, Labels: old.Labels}))
		node := c.node(old.Name)
		if node.UID == old.UID || node.Spec.Unschedulable || node.Annotations["example.com/mark"] != "" {
			c.Errorf("the new node kept something of the old: %v", node)
		}
		c.eventually("it has a new daemon", func() bool {
			pods := c.podsOf("agent")
			return len(pods) == 1 && pods[0].UID != agent[0].UID && podReady(&pods[0])
		})
	}},
	{"a blocked drain times out, naming the pod", func(c *cluster) {
		name := c.boot(kubelet.Node{Name: "a"})
		held := c.run(workload.Spec{Name: "solo", Budget: &workload.Budget{MinAvailable: "1"}})
		free := c.run(workload.Spec{Name: "free"})
		err := c.drain(name, patience)
		blocked, ok := errors.AsType[*kubelet.DrainError](err)
		if !ok || blocked.Pod != held[0].Name || !apierrors.IsTooManyRequests(err) {
			c.Fatalf("got %v, want a refusal for %s", err, held[0].Name)
		}
		c.eventually("the other pod is gone", func() bool { return c.gone(&free[0]) })
		events := must(c.client.CoreV1().Events("").List(c.ctx, metav1.ListOptions{FieldSelector: "involvedObject.kind=Node,reason=Drain,involvedObject.name=" + name})).Items
		if len(events) != 1 || !strings.HasSuffix(events[0].Message, held[0].Name) {
			c.Errorf("events = %v, want one that names the pod", events)
		}
	}},
	{"a disk moves only once it has detached", func(c *cluster) {
		a := c.boot(kubelet.Node{Name: "a"})
		c.run(workload.Spec{Name: "db", Kind: workload.StatefulSet, Volume: &workload.Volume{DetachHangs: true}})
		volume := "pv-" + c.name + "-data-db-0"
		equal(c, "attached to", c.attachedTo(volume), a)
		status := c.node(a).Status
		equal(c, "volumes in the node's status", len(status.VolumesAttached)+len(status.VolumesInUse), 2)

		b := c.boot(kubelet.Node{Name: "b"})
		c.ok(c.drain(a, time.Minute))
		c.eventually("the pod is rescheduled", func() bool { pods := c.podsOf("db"); return len(pods) == 1 && pods[0].Spec.NodeName == b })
		time.Sleep(patience)
		equal(c, "attached during the hang", c.attachedTo(volume), a)
		equal(c, "phase during the hang", c.pod("db-0").Status.Phase, corev1.PodPending)

		must(c.client.CoreV1().PersistentVolumes().Patch(c.ctx, volume, types.MergePatchType, []byte(`{"metadata":{"annotations":null}}`), patch))
		c.eventually("the pod is ready", func() bool { return podReady(c.pod("db-0")) })
		equal(c, "attached afterwards", c.attachedTo(volume), b)
		equal(c, "volumes left on the old node", len(c.node(a).Status.VolumesAttached), 0)

		c.ok(c.kubelet.Remove(c.ctx, b))
		c.eventually("removing the node frees the disk", func() bool { return c.attachedTo(volume) == "" })
	}},
	{"someone else's attachment is left alone", func(c *cluster) {
		a := c.boot(kubelet.Node{Name: "a"})
		volume := "pv-" + c.name + "-data-bare"
		must(c.client.StorageV1().VolumeAttachments().Create(c.ctx, &storagev1.VolumeAttachment{
			ObjectMeta: metav1.ObjectMeta{Name: c.name},
			Spec:       storagev1.VolumeAttachmentSpec{Attacher: "disk.csi.azure.com", NodeName: a, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume}},
		}, create))
		c.run(workload.Spec{Name: "bare", Kind: workload.Pod, Volume: &workload.Volume{}})
		c.ok(c.drain(a, time.Minute))
		time.Sleep(patience)
		equal(c, "attached to", c.attachedTo(volume), a)
	}},
	{"a join needs a live token", func(c *cluster) {
		c.ok(c.kubelet.PublishJoinInfo(c.ctx, "https://cluster.example:443", []byte("CA")))
		c.ok(c.kubelet.PublishJoinInfo(c.ctx, "https://other.example:443", nil))
		info := must(c.client.CoreV1().ConfigMaps(metav1.NamespacePublic).Get(c.ctx, "cluster-info", get))
		published := must(clientcmd.Load([]byte(info.Data["kubeconfig"]))).Clusters[""]
		equal(c, "cluster-info", published.Server+" "+string(published.CertificateAuthorityData), "https://cluster.example:443 CA")

		for id, lifetime := range map[string]time.Duration{"livexx": time.Hour, "deadxx": -time.Hour} {
			must(c.client.CoreV1().Secrets(metav1.NamespaceSystem).Create(c.ctx, &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Name: "bootstrap-token-" + id},
				Type:       corev1.SecretTypeBootstrapToken,
				StringData: map[string]string{
					"token-id": id, "token-secret": "0123456789abcdef", "expiration": time.Now().Add(lifetime).Format(time.RFC3339),
					"usage-bootstrap-authentication": "true", "usage-bootstrap-signing": "true",
					"auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
				},
			}, create))
		}
		node := kubelet.Node{Name: c.name + "-a", NeedsToken: true}
		for _, node.Token = range []string{"", "livexx.ffffffffffffffff", "deadxx.0123456789abcdef", "nobody.0123456789abcdef"} {
			equal(c, "rejects "+node.Token, errors.Is(c.kubelet.Boot(c.ctx, node), kubelet.ErrBadToken), true)
		}
		c.refused(http.StatusNotFound, errorOf(c.nodes.Get(c.ctx, node.Name, get)))
		node.Token = "livexx.0123456789abcdef"
		c.ok(c.kubelet.Boot(c.ctx, node))
	}},
}

// attachedTo lists the nodes that a volume has an attachment on.
func (c *cluster) attachedTo(volume string) string {
	var nodes []string
	for _, attachment := range must(c.client.StorageV1().VolumeAttachments().List(c.ctx, metav1.ListOptions{})).Items {
		if *attachment.Spec.Source.PersistentVolumeName == volume {
			nodes = append(nodes, attachment.Spec.NodeName)
		}
	}
	return strings.Join(nodes, ",")
}
