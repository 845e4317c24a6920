package chaos

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

// outsiderActions are what people with kubectl or az, and failing machines, do meanwhile.
var outsiderActions = []action{
	{"cordon", 2, onNode((*shift).cordon)},
	{"uncordon", 2, onNode((*shift).uncordon)},
	{"drain", 1, onNode((*shift).drain)},
	{"delete Node", 1, onNode((*shift).deleteNode)},
	{"bind pod", 3, onNode((*shift).bindPod)},
	{"bind pod after a drain", 2, onJob((*job).running, (*shift).bindLatePod)},
	{"pin volume", 2, onNode((*shift).pinVolume)},
	{"read-only file system", 1, onNode((*shift).spoilFileSystem)},
	{"kill node", 2, (*shift).killNode},
	{"change policy", 2, (*shift).changePolicy},
	{"rescale", 1, (*shift).rescale},
	{"delete pool", 1, onJob((*job).running, (*shift).deletePool)},
}

// outsiderNamespace holds the outsiders' pods and budgets.
const outsiderNamespace = "outsiders"

// onNode does something to a Node, and by preference to a cordoned one, which a job may be about to delete.
func onNode(do func(*shift, *corev1.Node) bool) func(*shift) bool {
	return func(s *shift) bool {
		list, err := s.rig.World.Client(cluster).CoreV1().Nodes().List(s.t.Context(), metav1.ListOptions{})
		rig.Must(s.t, err)
		nodes := list.Items
		if cordoned := slices.DeleteFunc(slices.Clone(nodes), func(n corev1.Node) bool { return !n.Spec.Unschedulable }); len(cordoned) > 0 && s.percent(70) {
			nodes = cordoned
		}
		return len(nodes) > 0 && do(s, &nodes[s.below(len(nodes))])
	}
}

// changePolicy closes kube-system to fleettui's Leases and goal records, or opens it again.
func (s *shift) changePolicy() bool {
	server := s.rig.World.APIServer(cluster)
	if s.systemClosed = !s.systemClosed; !s.systemClosed {
		s.judge.Notef("an administrator opens kube-system")
		server.SetPolicies()
		return true
	}
	s.judge.Notef("an administrator closes kube-system")
	policy := kubeapi.ProtectSystemNamespaces
	policy.Denies = func(r kubeapi.Request, before, after *corev1.Node) bool {
		return r.Resource != "secrets" && kubeapi.ProtectSystemNamespaces.Denies(r, before, after) // a bootstrap token has no other place
	}
	server.SetPolicies(policy)
	return true
}

func (s *shift) cordon(node *corev1.Node) bool {
	if node.Spec.Unschedulable {
		return false
	}
	s.judge.Notef("an outsider cordons %s", node.Name)
	rig.Must(s.t, s.rig.World.Kubelet(cluster).Cordon(s.t.Context(), node.Name, true))
	s.judge.KeepCordon(node.Name)
	return true
}

func (s *shift) uncordon(node *corev1.Node) bool {
	if !node.Spec.Unschedulable {
		return false
	}
	s.judge.Notef("an outsider uncordons %s", node.Name)
	rig.Must(s.t, s.rig.World.Kubelet(cluster).Cordon(s.t.Context(), node.Name, false))
	return true
}

func (s *shift) drain(node *corev1.Node) bool {
	if !s.cordon(node) {
		return false
	}
	err := s.rig.World.Kubelet(cluster).Evict(s.t.Context(), node.Name, 10*time.Second)
	s.judge.Notef("an outsider has drained %s (error: %v)", node.Name, err)
	return true
}

func (s *shift) deleteNode(node *corev1.Node) bool {
	s.judge.Notef("an outsider deletes the Node %s", node.Name)
	if err := s.rig.World.Client(cluster).CoreV1().Nodes().Delete(s.t.Context(), node.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		rig.Must(s.t, err)
	}
	return true
}

func (s *shift) newName(prefix string) string {
	s.made++
	return fmt.Sprintf("%s-%d", prefix, s.made)
}

// bindPod puts a pod on a node whether or not that is cordoned.
func (s *shift) bindPod(node *corev1.Node) bool {
	spec := workload.Spec{Kind: workload.Pod, Namespace: outsiderNamespace, Node: node.Name, Tolerate: []string{"*"}}
	switch s.below(3) {
	case 0:
		spec.Name = s.newName("plain")
	case 1:
		spec.Name, spec.EmptyDir = s.newName("emptydir"), true
	case 2:
		spec.Name, spec.Budget = s.newName("budgeted"), &workload.Budget{MinAvailable: "1"}
	}
	s.apply(spec)
	return true
}

// bindLatePod waits for a job to empty a node that it is to delete, and binds a pod there. Chance alone seldom hits that moment.
func (s *shift) bindLatePod(*job) {
	ctx, core := s.t.Context(), s.rig.World.Client(cluster).CoreV1()
	for range 100 {
		nodes, err := core.Nodes().List(ctx, metav1.ListOptions{})
		rig.Must(s.t, err)
		for _, node := range nodes.Items {
			if node.Annotations["fleettui.io/terminating"] == "" {
				continue
			}
			pods, err := core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name})
			if rig.Must(s.t, err); len(pods.Items) == 0 {
				time.Sleep(20 * time.Millisecond) // for the drain's last listing
				s.bindPod(&node)
				return
			}
		}
		time.Sleep(150 * time.Millisecond)
	}
}

func (s *shift) apply(spec workload.Spec) {
	s.judge.Notef("an outsider binds the pod %s to %s", spec.Name, spec.Node)
	rig.Must(s.t, workload.Apply(s.t.Context(), s.rig.World.Client(cluster), []workload.Spec{spec}, nil))
}

// spoilFileSystem leaves the node Ready, with an old ReadonlyFilesystem condition and a pod that needs its grace period.
func (s *shift) spoilFileSystem(node *corev1.Node) bool {
	s.judge.Notef("%s reports a read-only file system", node.Name)
	rig.Must(s.t, s.rig.World.Kubelet(cluster).SetCondition(s.t.Context(), node.Name, corev1.NodeCondition{
		Type: "ReadonlyFilesystem", Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(time.Now().Add(-6 * time.Minute)),
	}))
	s.apply(workload.Spec{Name: s.newName("slow"), Kind: workload.Pod, Namespace: outsiderNamespace, Node: node.Name, StopDelay: 50 * time.Second})
	return true
}

func (s *shift) pinVolume(node *corev1.Node) bool {
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: s.newName("pinned")},
		Spec: corev1.PersistentVolumeSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Capacity:    corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
			PersistentVolumeSource: pick(s.dice,
				corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt/data"}},
				corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "lvm.example", VolumeHandle: "data"}}),
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{
					{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Labels[corev1.LabelHostname]}},
				},
			}}}},
		},
	}
	s.judge.Notef("an outsider pins the volume %s to %s", volume.Name, node.Name)
	_, err := s.rig.World.Client(cluster).CoreV1().PersistentVolumes().Create(s.t.Context(), volume, metav1.CreateOptions{})
	rig.Must(s.t, err)
	return true
}

// killNode stops the kubelet of a pool's newest node, which is often one that a job has just made.
func (s *shift) killNode() bool {
	vms := slices.DeleteFunc(s.vms(pick(s.dice, s.pools...)), func(vm arm.VM) bool { return !vm.Joined })
	if len(vms) == 0 || vms[len(vms)-1].Node == s.lastKilled {
		return false
	}
	name := vms[len(vms)-1].Node
	s.lastKilled = name
	s.judge.Notef("the kubelet of %s dies", name)
	rig.Must(s.t, s.rig.World.Kubelet(cluster).Halt(s.t.Context(), name, time.Time{}))
	return true
}

func (s *shift) rescale() bool {
	pool := pick(s.dice, s.pools...)
	if s.gone(pool) {
		return false
	}
	if s.rig.World.Pool(pool).Spec.Autoscaled {
		return s.changeLimits(pool)
	}
	count := max(s.rig.World.Pool(pool).Count+pick(s.dice, -1, 1, 2), 1)
	s.judge.Notef("an outsider scales %s to %d", pool, count)
	return s.rig.World.ScalePool(pool, count) == nil // AKS refuses while it is busy.
}

// gone reports whether an outsider or a migration has deleted the pool.
func (s *shift) gone(pool string) bool {
	id := s.rig.World.Pool(pool).AgentPoolID
	return slices.Contains(s.deleted, pool) || id != "" && !s.rig.World.Exists(id)
}

// deletePool takes a pool away from under a job, if it is of a kind that is one resource.
func (s *shift) deletePool(j *job) {
	pool := pick(s.dice, j.ask.Pools...)
	if truth := s.rig.World.Pool(pool); truth.AgentPoolID+truth.ScaleSetID != "" && !s.gone(pool) {
		s.judge.Notef("an outsider deletes the pool %s", pool)
		s.deleted = append(s.deleted, pool)
		rig.Must(s.t, s.rig.World.RemovePool(pool))
	}
}

// removeObstacles deletes the outsiders' pods, budgets and volumes, which may rightly hold a cancel up.
func (s *shift) removeObstacles() {
	ctx, client := s.t.Context(), s.rig.World.Client(cluster)
	remove := func(err error) {
		if !apierrors.IsNotFound(err) {
			rig.Must(s.t, err)
		}
	}
	pods, err := client.CoreV1().Pods(outsiderNamespace).List(ctx, metav1.ListOptions{})
	rig.Must(s.t, err)
	for _, pod := range pods.Items {
		remove(client.CoreV1().Pods(outsiderNamespace).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0)))
		remove(client.PolicyV1().PodDisruptionBudgets(outsiderNamespace).Delete(ctx, pod.Name, metav1.DeleteOptions{}))
	}
	volumes, err := client.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	rig.Must(s.t, err)
	for _, volume := range volumes.Items {
		remove(client.CoreV1().PersistentVolumes().Delete(ctx, volume.Name, metav1.DeleteOptions{}))
	}
}

// setProviderIDs is the remedy for a cancel that stops because nothing ties a Node to its VM.
func (s *shift) setProviderIDs() {
	nodes := s.rig.World.Client(cluster).CoreV1().Nodes()
	for _, pool := range s.pools {
		if identity := s.rig.World.Pool(pool).Spec.Nodes; identity.SystemUUID != "none" || identity.Address != "none" {
			continue
		}
		for _, vm := range s.vms(pool) {
			patch := fmt.Appendf(nil, `{"spec":{"providerID":"azure://%s"}}`, vm.ID)
			if _, err := nodes.Patch(s.t.Context(), vm.Node, types.MergePatchType, patch, metav1.PatchOptions{}); !apierrors.IsNotFound(err) {
				rig.Must(s.t, err)
			}
		}
	}
}

// removeWorkloads is the remedy for a cancel that cannot drain its surge: every other node is cordoned or dead, so the pods have nowhere to go.
func (s *shift) removeWorkloads() {
	for _, pool := range s.pools {
		err := s.rig.World.Client(cluster).AppsV1().Deployments(metav1.NamespaceDefault).Delete(s.t.Context(), "web-"+pool, metav1.DeleteOptions{})
		if !apierrors.IsNotFound(err) {
			rig.Must(s.t, err)
		}
	}
}

// reopenSystem is the remedy for a cancel that can take no Lease: kube-system is closed, and no Node is left to show one that is held elsewhere.
func (s *shift) reopenSystem() {
	nodes, err := s.rig.World.Client(cluster).CoreV1().Nodes().List(s.t.Context(), metav1.ListOptions{})
	if rig.Must(s.t, err); s.systemClosed && len(nodes.Items) == 0 {
		s.changePolicy()
	}
}
