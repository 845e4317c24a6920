//go:build e2e && linux

package realnode_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/realnode"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

func TestE2ERealKubelet(t *testing.T) {
	cp := controlplane.ForTest(t, controlplane.Options{
		Stock: true, ControllerFlags: []string{"--node-monitor-grace-period=20s", "--node-monitor-period=1s"},
	})
	rig.Command(t) // builds fleettui before any Node has to keep up its heartbeats
	before := hostSettings(t)
	t.Cleanup(func() {
		if after := hostSettings(t); after != before {
			t.Errorf("the host had\n%s\nand now has\n%s", before, after)
		}
	})
	for name, test := range map[string]func(*lab){
		"stopping": podsStopInTheirOwnTime, "dying": kubeletDiesInMidDrain, "moving": podsMoveToASecondNode, "in-cluster": podReachesTheAPIServer,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newLab(t, cp, name))
		})
	}
}

// hostSettings lists what a kubelet or runc would change, were it not confined.
func hostSettings(t *testing.T) string {
	var settings []string
	for _, name := range []string{"vm/overcommit_memory", "kernel/panic", "kernel/panic_on_oops", "kernel/hostname"} {
		value, err := os.ReadFile("/proc/sys/" + name)
		rig.Must(t, err)
		settings = append(settings, name+"="+strings.TrimSpace(string(value)))
	}
	for _, pattern := range []string{"/sys/fs/cgroup/k[8u]*", "/sys/fs/cgroup/*/k[8u]*", "/var/lib/kubelet", "/run/containerd", "/usr/libexec/kubernetes"} {
		settings = append(settings, must(filepath.Glob(pattern))...)
	}
	return strings.Join(settings, "\n")
}

func podsStopInTheirOwnTime(l *lab) {
	node := l.boot("a")
	hooked := l.sleeper("hooked", 600)
	hooked.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{
		Exec: &corev1.ExecAction{Command: []string{"/sleeper", "-hook", l.hold("hooked")}},
	}}
	l.run(hooked)
	l.run(l.sleeper("slow", 3600, l.hold("slow")))
	l.run(l.sleeper("deaf", 5, "-ignore-sigterm"))
	// With this policy, the Job's finalizer stays until its pod has stopped.
	job := batchv1.JobSpec{Template: l.sleeper("batch", 600, l.hold("batch")), PodReplacementPolicy: new(batchv1.Failed)}
	job.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	must(l.client.BatchV1().Jobs(l.name).Create(l.Context(), &batchv1.Job{ObjectMeta: job.Template.ObjectMeta, Spec: job}, metav1.CreateOptions{}))
	l.reaches("batch", "started")

	wait := rig.Launch(l, l.fleettui("drain", node.Name, "--force", "--yes"))
	l.reaches("hooked", "started hook-started")
	l.reaches("slow", "started sigterm")
	l.reaches("batch", "started sigterm")
	l.until("the kubelet has killed the pod that ignores SIGTERM", func() bool { return len(l.podsOn(node)) == 3 })
	l.reaches("deaf", "started sigterm")
	if plan := l.exec("drain", node.Name, "--force", "--dry-run"); strings.Contains(plan.Stdout+plan.Stderr, "finalizer") {
		l.Errorf("a Job's pod that is stopping is blamed on its finalizer:\n%s%s", plan.Stdout, plan.Stderr)
	}
	l.exec("get", "jobs").Exits(0, "running")

	l.release("hooked", "slow", "batch")
	if result := wait().Exits(0, "stopping"); strings.Contains(result.Stdout+result.Stderr, "finalizer") {
		l.Errorf("the drain blamed a finalizer:\n%s%s", result.Stdout, result.Stderr)
	}
	l.has("hooked", "started hook-started hook-ended sigterm exited")
	l.has("slow", "started sigterm exited")
	l.has("batch", "started sigterm exited")
	l.isEmpty(node)
}

func kubeletDiesInMidDrain(l *lab) {
	node := l.boot("a")
	l.run(l.sleeper("slow", 3600, l.hold("slow")))
	wait := rig.Launch(l, l.fleettui("drain", node.Name, "--force", "--yes"))
	l.reaches("slow", "started sigterm")
	rig.Must(l, node.KillKubelet())
	id := rig.Decode[struct{ Items []struct{ ID string } }](l.exec("get", "jobs", "--output=json")).Items[0].ID
	l.until("the job says that the Node is NotReady", func() bool {
		return strings.Contains(l.exec("job", "show", id).Stdout, "the node is NotReady, so nothing confirms")
	})

	// The container still runs, so the drain must not succeed.
	l.exec("job", "set", id, "drain-timeout=1s").Exits(0)
	wait().Exits(1, "NotReady", l.name+"/slow", "stays cordoned")
	l.has("slow", "started sigterm")

	rig.Must(l, node.StartKubelet())
	l.release("slow")
	l.until("the new kubelet has finished the pod", func() bool { return len(l.podsOn(node)) == 0 })
	l.exec("job", "resume", id).Exits(0)
	l.isEmpty(node)
}

func podsMoveToASecondNode(l *lab) {
	first := l.boot("a")
	web := l.sleeper("web", 30)
	selector := &metav1.LabelSelector{MatchLabels: web.Labels}
	must(l.client.AppsV1().Deployments(l.name).Create(l.Context(), &appsv1.Deployment{
		ObjectMeta: web.ObjectMeta, Spec: appsv1.DeploymentSpec{Replicas: new(int32(2)), Selector: selector, Template: web},
	}, metav1.CreateOptions{}))
	budgets := l.client.PolicyV1().PodDisruptionBudgets(l.name)
	must(budgets.Create(l.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: web.ObjectMeta, Spec: policyv1.PodDisruptionBudgetSpec{Selector: selector, MinAvailable: new(intstr.FromInt32(1))},
	}, metav1.CreateOptions{}))
	healthy := func() bool {
		return must(budgets.Get(l.Context(), "web", metav1.GetOptions{})).Status.CurrentHealthy == 2
	}
	l.until("both replicas are Ready", healthy)
	second := l.boot("b")

	l.exec("drain", first.Name, "--yes").Exits(0)
	l.isEmpty(first)
	l.until("both replicas are Ready on the second node", func() bool { return healthy() && len(l.podsOn(second)) == 2 })
	// The containers' own account: a successor started before the second one was told to stop.
	events := slices.DeleteFunc(strings.Fields(l.events("web")), func(event string) bool { return event == "exited" })
	if last := slices.Index(events[3:], "sigterm"); !slices.Contains(events[2:3+last], "started") {
		l.Errorf("no replica served for a time: %v", events)
	}
}

// podReachesTheAPIServer shows that a program in a pod can use its service account.
func podReachesTheAPIServer(l *lab) {
	const image = "registry.example/kubectl:1"
	node := l.boot("a", realnode.Image(l, image, must(controlplane.Binary("kubectl"))))
	must(l.client.RbacV1().RoleBindings(l.name).Create(l.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "view"}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "default"}},
	}, metav1.CreateOptions{}))
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "client"}, Spec: realnode.PodSpec(image, "get", "pods", "--output=name")}
	pod.Spec.NodeName, pod.Spec.RestartPolicy = node.Name, corev1.RestartPolicyOnFailure
	// This kubectl is not static, so it borrows the host's C library.
	for _, path := range must(filepath.Glob("/lib*")) {
		mountHostPath(&pod.Spec, path, corev1.VolumeMount{Name: path[1:], MountPath: path, ReadOnly: true})
	}
	must(l.client.CoreV1().Pods(l.name).Create(l.Context(), pod, metav1.CreateOptions{}))
	defer func() { l.Log(node.Logs(l.name, "client")) }()
	l.until("the pod has listed itself", func() bool { return strings.Contains(node.Logs(l.name, "client"), "pod/client") })
}
