//go:build e2e

package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

// TestE2EAwkwardClusters gives each case a pool, and a namespace with one pod, of its own.
func TestE2EAwkwardClusters(t *testing.T) {
	t.Parallel()
	cases := map[string]func(w world, pool string){
		"throttled": throttleEachReadOnce, "queued": queueEveryRequest, "webhooks": hangEvictionWebhooks,
		"pod": runInAPod, "shared": shareAGateway, "outage": failTheGateway, "closed": closeKubeSystem,
	}
	var pools, workloads []string
	for name := range cases {
		pools = append(pools, fmt.Sprintf("{name: %s, kind: aks-machines, count: 2}", name))
		workloads = append(workloads, fmt.Sprintf("{name: app, namespace: %s, pool: %[1]s, replicas: 1}", name))
	}
	shared := start(t, fmt.Sprintf(`
azure: {createLatency: 1s, deleteLatency: 300ms, limits: none}
clusters: [{name: prod, context: lab, pools: [%s], workloads: [%s]}]
`, strings.Join(pools, ", "), strings.Join(workloads, ", ")))
	// They spend their time waiting, so all run at once, whatever -parallel allows.
	var running sync.WaitGroup
	for name, run := range cases {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				w := shared.in(t)
				w.Patience = 5 * time.Minute
				run(w, name)
			})
		})
	}
	running.Wait()
}

// drainThrough drains the node of a namespace's pod, and checks that the pod has left it.
func (w world) drainThrough(namespace string, flags ...string) rig.Result {
	w.t.Helper()
	var node string
	w.Until("the pod runs", func() bool {
		pods, err := w.ControlPlane.Client().CoreV1().Pods(namespace).List(w.t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Running"})
		if rig.Must(w.t, err); len(pods.Items) > 0 {
			node = pods.Items[0].Spec.NodeName
		}
		return node != ""
	})
	result := w.Exec(append([]string{"drain", node, "--yes"}, flags...)...).Exits(0)
	if left := w.podsOn(node); len(left) > 0 || !w.node(node).Spec.Unschedulable {
		w.t.Errorf("%s is not drained: it has %d pods", node, len(left))
	}
	return result
}

type listing struct {
	Items []struct{ Name, Cluster, Pool, Node string }
}

func throttleEachReadOnce(w world, pool string) {
	var refused sync.Map
	var pages atomic.Int32
	gateway := w.behind(func(reply http.ResponseWriter, r *http.Request) bool {
		query := r.URL.Query()
		if query.Has("limit") && query.Get("limit") != "1" {
			query.Set("limit", "5")
			r.URL.RawQuery = query.Encode()
		}
		if r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/selfsubject") {
			return false
		}
		if _, again := refused.LoadOrStore(fmt.Sprint(r.URL.Path, query.Has("continue"), query.Has("watch")), true); again {
			return false
		}
		if query.Has("continue") {
			pages.Add(1)
		}
		reply.Header().Set("Retry-After", "1")
		http.Error(reply, "Too many requests, please try again later.", http.StatusTooManyRequests)
		return true
	})
	if got := rig.Decode[listing](w.Exec("get", "machines", "-o", "json", gateway).Exits(0)); len(got.Items) < 14 || pages.Load() == 0 {
		w.t.Errorf("%d machines, after %d later pages were refused", len(got.Items), pages.Load())
	}
	refused.Clear()
	w.drainThrough(pool, gateway)
}

func queueEveryRequest(w world, pool string) {
	gateway := w.behind(func(_ http.ResponseWriter, r *http.Request) bool {
		if !slices.Contains([]string{"/livez", "/readyz", "/healthz"}, r.URL.Path) {
			time.Sleep(12 * time.Second)
		}
		return false
	})
	get, doctor := rig.Launch(w.t, w.Command("get", "machines", gateway)), rig.Launch(w.t, w.Command("doctor", gateway))
	result := w.drainThrough(pool, gateway).Exits(0, operator+" in prod")
	if strings.Contains(result.Stdout+result.Stderr, "was not released") {
		w.t.Errorf("its Lease is left:\n%s%s", result.Stdout, result.Stderr)
	}
	get().Exits(0)
	doctor().Exits(0, "dry runs passed: cordon")
}

func (w world) apply(manifest string) {
	w.t.Helper()
	path := filepath.Join(w.t.TempDir(), "manifest.yaml")
	rig.Must(w.t, os.WriteFile(path, []byte(manifest), 0o600))
	kubectl(w.t, w.ControlPlane, "apply", "--filename="+path)
}

func hangEvictionWebhooks(w world, pool string) {
	var calls atomic.Int32
	server := serveTLS(w.t, func(_ http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	// Mutating webhooks are called in turn, so their time-outs add up.
	manifest := "apiVersion: admissionregistration.k8s.io/v1\nkind: MutatingWebhookConfiguration\nmetadata: {name: hanging}\nwebhooks:\n"
	for i := range 3 {
		manifest += fmt.Sprintf(`- {name: hook%d.example.com, clientConfig: {url: %q, caBundle: %s}, failurePolicy: Ignore, timeoutSeconds: 10,
   sideEffects: None, admissionReviewVersions: [v1], namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}},
   rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}]}
`, i, server.URL, base64.StdEncoding.EncodeToString(certificateOf(server)), pool)
	}
	w.apply(manifest)
	w.Until("the webhooks are called", func() bool {
		ctx, cancel := context.WithTimeout(w.t.Context(), 2*time.Second)
		defer cancel()
		_ = w.ControlPlane.Client().PolicyV1().Evictions(pool).Evict(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pool, Name: "absent"}})
		return calls.Load() > 0
	})
	before := calls.Load()
	w.drainThrough(pool, w.behind(func(http.ResponseWriter, *http.Request) bool { return false }))
	if called := calls.Load() - before; called < 3 {
		w.t.Errorf("%d webhooks were called", called)
	}
}

// runInAPod gives the binary a service account's files at their fixed path, in a mount namespace of its own.
func runInAPod(w world, pool string) {
	kubectl(w.t, w.ControlPlane, "create", "serviceaccount", "runner", "--namespace="+pool)
	kubectl(w.t, w.ControlPlane, "create", "clusterrolebinding", "runner", "--clusterrole=cluster-admin", "--serviceaccount="+pool+":runner")
	token, err := w.ControlPlane.Client().CoreV1().ServiceAccounts(pool).CreateToken(w.t.Context(), "runner", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	rig.Must(w.t, err)
	server, files := serveTLS(w.t, proxyTo(w.t, w.ControlPlane).ServeHTTP), w.t.TempDir()
	address, err := url.Parse(server.URL)
	rig.Must(w.t, err, os.WriteFile(filepath.Join(files, "token"), []byte(token.Status.Token), 0o600), os.WriteFile(filepath.Join(files, "ca.crt"), certificateOf(server), 0o600))

	const mount = `mount -t tmpfs none /var/run && mkdir -p /var/run/secrets/kubernetes.io && cp -r "$0" /var/run/secrets/kubernetes.io/serviceaccount && exec "$@"`
	node := w.nodes(pool)[0].Name
	plain := rig.Command(w.t, "drain", node, "--yes", "--no-azure")
	inPod := exec.CommandContext(w.t.Context(), "unshare", append([]string{"--map-root-user", "--mount", "sh", "-c", mount, files}, plain.Args...)...)
	inPod.Env = slices.Concat(plain.Env, []string{"KUBECONFIG=", "HOME=" + w.t.TempDir(), "KUBERNETES_SERVICE_HOST=" + address.Hostname(), "KUBERNETES_SERVICE_PORT=" + address.Port()})
	rig.Launch(w.t, inPod)().Exits(0, "system:serviceaccount:"+pool+":runner")
	if !w.node(node).Spec.Unschedulable {
		w.t.Errorf("%s is not cordoned", node)
	}
}

func shareAGateway(w world, pool string) {
	other := controlplane.ForTest(w.t, controlplane.Options{NoControllers: true, NoScheduler: true})
	name := w.nodes(pool)[0].Name // both clusters have a Node of this name
	_, err := other.Client().CoreV1().Nodes().Create(w.t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	rig.Must(w.t, err)
	tokens := map[string]string{
		"east": w.ControlPlane.Config(operator).BearerToken, "east-viewer": w.ControlPlane.Config(viewer).BearerToken, "west": other.Config(controlplane.Admin).BearerToken,
	}
	east, west := proxyTo(w.t, w.ControlPlane), proxyTo(w.t, other)
	gateway := kubeconfigFor(w.t, serveTLS(w.t, func(reply http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "Bearer "+tokens["west"] {
			west.ServeHTTP(reply, r)
		} else {
			east.ServeHTTP(reply, r)
		}
	}), tokens)
	run := func(args ...string) rig.Result {
		return rig.Launch(w.t, rig.Command(w.t, append(args, gateway, "--no-azure", "--context=east", "--context=east-viewer", "--context=west")...))()
	}
	var clusters []string
	for _, cluster := range rig.Decode[listing](run("get", "clusters", "-o", "json").Exits(0)).Items {
		clusters = append(clusters, cluster.Name)
	}
	if !slices.Equal(clusters, []string{"east", "west"}) {
		w.t.Errorf("the clusters are %v", clusters)
	}
	run("cordon", "west/"+name, "--yes").Exits(0)
	inWest, err := other.Client().CoreV1().Nodes().Get(w.t.Context(), name, metav1.GetOptions{})
	if rig.Must(w.t, err); !inWest.Spec.Unschedulable || w.node(name).Spec.Unschedulable {
		w.t.Error("the cordon went to the wrong cluster")
	}
}

func failTheGateway(w world, pool string) {
	var until atomic.Pointer[time.Time]
	w.drainThrough(pool, w.behind(func(reply http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/eviction") {
			until.CompareAndSwap(nil, new(time.Now().Add(100*time.Second)))
		}
		if end := until.Load(); end == nil || time.Now().After(*end) {
			return false
		}
		http.Error(reply, "<html>502 Bad Gateway</html>", http.StatusBadGateway)
		return true
	})).Exits(0, "frozen")
}

// denyUser is a ValidatingAdmissionPolicy that binds the rig's user alone.
func denyUser(name, rule, allowed string) string {
	return fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints: {resourceRules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], %s}]}
  validations: [{expression: "request.userInfo.username != '%s' || %s"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}
---`, name, rule, rig.User, allowed)
}

// closeKubeSystem has one operator who may not write in kube-system, and one with the shipped roles, who can see nowhere else.
func closeKubeSystem(w world, pool string) {
	w.apply(denyUser("no-taints", "resources: [nodes]", "object == null || object.spec.?taints == oldObject.spec.?taints") +
		denyUser("system", `resources: ["*"], scope: Namespaced`, "request.namespace != 'kube-system'"))
	pods := func() (uids []string) {
		list, err := w.ControlPlane.Client().CoreV1().Pods(pool).List(w.t.Context(), metav1.ListOptions{})
		rig.Must(w.t, err)
		for _, pod := range list.Items {
			uids = append(uids, fmt.Sprint(pod.UID, pod.DeletionTimestamp))
		}
		return uids
	}
	before := pods()
	var report rig.Result
	w.Until("the policies apply", func() bool {
		report = w.Exec("doctor").Exits(0)
		return strings.Contains(report.Stdout, "Leases in default") && strings.Contains(report.Stdout, "taint was refused")
	})
	report.Exits(0, "dry runs passed: cordon, label, eviction, pod delete, Node delete, Leases in default, goal records in default")
	w.expectSettled(pool, 2) // the pool that sorts first, so the dry runs were aimed at it
	if after := pods(); len(before) != 1 || !slices.Equal(before, after) {
		w.t.Errorf("the pods went from %v to %v", before, after)
	}

	rig.Must(w.t, w.World.AddMishap(scenario.Mishap{Kind: scenario.DeleteHangs, Pool: pool}))
	wait := rig.Launch(w.t, w.Command("scale", pool, "--to=1", "--yes"))
	w.Until("it has taken the pool", func() bool {
		return slices.ContainsFunc(w.nodes(pool), func(node corev1.Node) bool { return node.Spec.Unschedulable })
	})
	w.in(w.t).as(operator, "create", pool, "--count=1", "--yes").Exits(3, "held by job "+w.job().ID)
	w.World.ClearMishaps()
	wait().Exits(0)
	w.in(w.t).as(operator, "create", pool, "--count=1", "--yes").Exits(0)
	w.expectSettled(pool, 2)
}
