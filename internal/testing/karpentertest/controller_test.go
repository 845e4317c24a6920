//go:build e2e && karpenter

package karpentertest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/internal/sim"
	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/karpenter"
	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
	"github.com/fleettui/fleettui/ops/steps/rollout"
)

const (
	azureWorld = `
azure: {createLatency: 100ms, deleteLatency: 100ms, graphLag: 0s}
clusters: [{name: prod, pools: [{name: apps, kind: karpenter, count: 0}]}]`

	nodeClass = `{apiVersion: karpenter.kwok.sh/v1alpha1, kind: KWOKNodeClass, metadata: {name: default}, spec: {nodeRegistrationDelay: 3s}}`

	// A node holds one of the workload's pods, so an evicted pod has nowhere to go.
	nodePool = `
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: apps}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [c-4x-amd64-linux]}]
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: Never, budgets: [{nodes: "0"}]}`

	replicas = 3
)

// lab is the real controller on a real control plane. Its kwok provider makes only
// Nodes, so the lab gives each a stand-in kubelet and a VM in the simulated Azure.
type lab struct {
	t       *testing.T
	cp      *controlplane.ControlPlane
	client  dynamic.Interface
	azure   *sim.World
	kubelet *kubelet.Kubelet
	vms     map[string]string // the ID of each Node's VM
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startLab(t *testing.T) *lab {
	cp := controlplane.ForTest(t, controlplane.Options{})
	admin := cp.Config(controlplane.Admin)
	InstallCRDs(t, admin)
	l := &lab{t: t, cp: cp, client: dynamic.NewForConfigOrDie(admin), vms: map[string]string{}}
	l.azure = must(sim.Start(t.Context(), must(scenario.Parse([]byte(azureWorld))), sim.Options{}))
	l.kubelet = must(kubelet.Start(t.Context(), cp.Client(), kubelet.Options{}))

	log := must(os.Create(filepath.Join(t.TempDir(), "karpenter.log")))
	controller := exec.CommandContext(t.Context(), os.Getenv("FLEETTUI_KARPENTER"), "--disable-leader-election", "--metrics-port=0", "--health-probe-port=0")
	controller.Env, controller.Stdout, controller.Stderr = []string{"KUBECONFIG=" + cp.Kubeconfig(controlplane.Admin), "SYSTEM_NAMESPACE=kube-system"}, log, log
	if err := controller.Start(); err != nil {
		t.Fatalf("starting the controller that `make e2e-karpenter` builds: %v", err)
	}
	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(t.Context(), l.backNodes, 200*time.Millisecond) })
	t.Cleanup(func() {
		_ = controller.Wait() // it was killed
		running.Wait()
		l.azure.Close()
		if t.Failed() {
			t.Logf("Karpenter's log:\n%s", must(os.ReadFile(log.Name())))
		}
	})
	return l
}

func (l *lab) backNodes(ctx context.Context) {
	nodes, err := l.cp.Client().CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return
	}
	for _, node := range nodes.Items {
		if l.vms[node.Name] == "" {
			if err := l.boot(ctx, node.Name); err != nil && ctx.Err() == nil {
				l.t.Errorf("booting %s: %v", node.Name, err)
			}
		}
	}
	for name, vm := range l.vms {
		if !slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return node.Name == name }) && l.azure.Terminate(ctx, vm) == nil {
			delete(l.vms, name)
		}
	}
}

// boot matches the Node to a new VM by its system UUID, since its providerID is kwok's.
func (l *lab) boot(ctx context.Context, node string) error {
	before := l.azure.VMs("apps")
	if err := l.azure.Launch("prod/apps"); err != nil {
		return err
	}
	made := slices.DeleteFunc(l.azure.VMs("apps"), func(vm arm.VM) bool {
		return slices.ContainsFunc(before, func(old arm.VM) bool { return old.ID == vm.ID })
	})[0]
	l.vms[node] = made.ID
	response, err := (&http.Client{Transport: l.azure.Transport()}).Get(l.azure.Endpoint() + made.ID + "?api-version=2024-11-01")
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var vm struct{ Properties struct{ VMID string } }
	if err := json.NewDecoder(response.Body).Decode(&vm); err != nil {
		return err
	}
	return l.kubelet.Boot(ctx, kubelet.Node{Name: node, SystemUUID: vm.Properties.VMID})
}

// network reaches the simulated Azure. The control plane is the one https server.
type network struct{ azure, cluster http.RoundTripper }

func (n network) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "https" {
		return n.cluster.RoundTrip(request)
	}
	return n.azure.RoundTrip(request)
}

func (l *lab) fleettui() *app.App {
	text := strings.Replace(string(l.azure.ConfigYAML()), "- name: prod", "- name: prod\n    context: "+controlplane.Context, 1)
	a := must(app.New(app.Options{
		Config: must(config.Parse("config.yaml", []byte(text))), Kubeconfig: must(kube.LoadConfig(l.cp.Kubeconfig(controlplane.Admin))),
		StateDir: l.t.TempDir(), Transport: network{l.azure.Transport(), must(rest.TransportFor(l.cp.Config(controlplane.Admin)))},
	}))
	l.t.Cleanup(a.Close)
	return a
}

func (l *lab) until(what string, done func() bool) {
	l.t.Helper()
	if wait.PollUntilContextTimeout(l.t.Context(), 200*time.Millisecond, 4*time.Minute, true, func(context.Context) (bool, error) { return done(), nil }) != nil {
		l.t.Fatalf("gave up waiting until %s", what)
	}
}

func (l *lab) patchPool(patch string) {
	must(l.client.Resource(karpenter.NodePools).Patch(l.t.Context(), "apps", types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
}

// out counts the Nodes that Karpenter is disrupting, and the others that a job has cordoned.
func (l *lab) out() (theirs, ours int) {
	for _, node := range must(l.cp.Client().CoreV1().Nodes().List(l.t.Context(), metav1.ListOptions{})).Items {
		if node.Annotations[string(model.MarkCordon)] != "" {
			ours++
		} else if slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == "karpenter.sh/disrupted" }) {
			theirs++
		}
	}
	return theirs, ours
}

func TestAnUpgradeSharesItsBudgetWithTheRealController(t *testing.T) {
	l, ctx := startLab(t), t.Context()
	Create(t, l.client.Resource(schema.GroupVersionResource{Group: "karpenter.kwok.sh", Version: "v1alpha1", Resource: "kwoknodeclasses"}), nodeClass)
	Create(t, l.client.Resource(karpenter.NodePools), nodePool)
	web := []workload.Spec{{Name: "web", Replicas: replicas, CPU: "3", StopDelay: 12 * time.Second}}
	rig.Must(t, workload.Apply(ctx, l.cp.Client(), web, nil))
	a := l.fleettui()
	cluster := must(a.Engine.Env().Cluster(model.ClusterRef{Context: controlplane.Context}))
	claims := func(wanted func(*model.NodeClaim) bool) int {
		return len(slices.DeleteFunc(must(cluster.ListNodeClaims(ctx)), func(c *model.NodeClaim) bool { return !wanted(c) }))
	}
	drifted := func(c *model.NodeClaim) bool { return c.Drift != "" }
	l.until("the nodes are up", func() bool { return claims(func(c *model.NodeClaim) bool { return c.Ready }) == replicas })
	rig.Must(t, workload.WaitReady(ctx, l.cp.Client(), web))
	l.patchPool(`{"spec": {"template": {"metadata": {"labels": {"generation": "2"}}}}}`)
	l.until("they have drifted", func() bool { return claims(drifted) == replicas })

	request := upgrade.Request{Pools: []string{"apps"}, Rollout: rollout.Options{MaxUnavailable: "3"}}
	rig.Says(t, rig.PlanText(must(a.Plan(ctx, request))), "allows no node to be replaced")
	l.patchPool(`{"spec": {"disruption": {"budgets": [{"nodes": "1"}]}}}`)
	plan := must(a.Plan(ctx, request))
	rig.Says(t, rig.PlanText(plan), "NodePoolDrifted", "wait for a new VM to boot")
	id := must(a.Start(plan))

	// Karpenter cannot see our drain, so the budget is passed from its taint until the job gives way.
	var status ops.Status
	within := time.Now()
	var longest time.Duration
	last := ""
	l.until("the job ends", func() bool {
		theirs, ours := l.out()
		if theirs+ours <= 1 {
			within = time.Now()
		}
		longest = max(longest, time.Since(within))
		if now := fmt.Sprintf("Karpenter is disrupting %d, and the job %d; %d have drifted", theirs, ours, claims(drifted)); now != last {
			t.Log(time.Now().Format(time.TimeOnly), now)
			last = now
		}
		status = must(a.Engine.Status(id))
		return status.State != ops.StateRunning
	})
	t.Logf("the budget was passed for at most %s at a time\n%s", longest.Round(time.Millisecond), rig.JobText(status))
	if _, ours := l.out(); status.State != ops.StateSucceeded || claims(drifted) > 0 || ours > 0 || longest > 5*time.Second {
		t.Errorf("the job is %s, with %d drifted and %d cordoned", status.State, claims(drifted), ours)
	}
	rig.Must(t, workload.WaitReady(ctx, l.cp.Client(), web))
}
