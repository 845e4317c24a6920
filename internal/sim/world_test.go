package sim_test

import (
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/internal/sim"
	"github.com/fleettui/fleettui/internal/sim/karpenter"
	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const everyKind = `
clusters:
  - name: prod
    context: lab
    subnets: [{name: nodes}, {name: west, location: westus3}]
    pools:
      - {name: set, kind: aks-scaleset, count: 1, system: true}
      - {name: avms, kind: aks-vms, count: 1, spot: true}
      - {name: apps, kind: aks-machines, count: 1, zones: [2], labels: {team: a}, taints: ["a=b:NoSchedule"]}
      - {name: own, kind: vms, count: 1, image: "Canonical:ubuntu-24_04-lts:server"}
      - {name: self, kind: scaleset, count: 1, image: /CommunityGalleries/g/Images/i}
      - {name: auto, kind: karpenter, count: 1, outdated: true}
      - {name: capi, kind: foreign, count: 1}
      - {name: shoot, kind: foreign, owner: gardener, count: 1}
      - {name: flex, kind: foreign, owner: flexnodes, count: 1}
      - {name: old, kind: vms, undeclared: true}
    workloads: [{name: web, pool: own}]
  - {name: far, pools: [{name: apps, kind: aks-machines, count: 2}]}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// run starts a world in virtual time. The bubble fails the test if Close leaves a goroutine behind.
func run(t *testing.T, scn scenario.Scenario, test func(*testing.T, *sim.World)) {
	synctest.Test(t, func(t *testing.T) {
		w := must(sim.Start(t.Context(), scn, sim.Options{}))
		defer w.Close()
		test(t, w)
	})
}

func parse(yaml string) scenario.Scenario { return must(scenario.Parse([]byte(yaml))) }

func nodes(t *testing.T, client kubernetes.Interface, selector string) []corev1.Node {
	return must(client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{LabelSelector: selector})).Items
}

func TestNodesAreNamedAndLabelledByTheirKind(t *testing.T) {
	run(t, parse(everyKind), func(t *testing.T, w *sim.World) {
		for selector, pattern := range map[string]string{
			"kubernetes.azure.com/agentpool=set,kubernetes.azure.com/mode=system":    `^aks-set-\d{8}-vmss000000 azure:///.*-vmss/virtualMachines/0$`,
			"kubernetes.azure.com/agentpool=avms,kubernetes.azure.com/priority=spot": `^aks-avms-\d{8}-vms0 `,
			"agentpool=apps,team=a,topology.kubernetes.io/zone=eastus2-2":            `^aks-apps-apps-\w{5}-\d{8}-vm `,
			"fleettui.io/pool=own,topology.kubernetes.io/zone=0":                     `^own-\w{5} `,
			"fleettui.io/pool=self": `^prod-self000000 `,
			"karpenter.sh/nodepool=auto,kubernetes.azure.com/cluster=MC_rg-prod_prod_eastus2": `^aks-auto-\w{5} `,
			"sim.fleettui.dev/pool=capi":                                        `^prod-capi-\w{5} `,
			"worker.gardener.cloud/pool=shoot,node.gardener.cloud/machine-name": `^shoot--prod-shoot-`,
			"kubernetes.azure.com/nodepool-type=FlexNodes":                      ` azure-flex:///subscriptions/`,
		} {
			found := nodes(t, w.Client("prod"), selector)
			if len(found) != 1 || !regexp.MustCompile(pattern).MatchString(found[0].Name+" "+found[0].Spec.ProviderID) {
				t.Errorf("%s: want one Node like %s, got %v", selector, pattern, found)
			}
		}
		if len(w.VMs("far/apps")) != 2 || w.APIServer("far") != nil {
			t.Error("a cluster without a context should have VMs and no API server")
		}
	})
}

func TestTheConfigDeclaresThePoolsThatNeedIt(t *testing.T) {
	run(t, parse(everyKind), func(t *testing.T, w *sim.World) {
		cfg, err := config.Parse("config.yaml", w.ConfigYAML())
		if err != nil {
			t.Fatalf("%v\n%s", err, w.ConfigYAML())
		}
		var declared []string
		for _, pool := range cfg.Clusters[0].Pools {
			declared = append(declared, pool.Name)
		}
		if !reflect.DeepEqual(declared, []string{"apps", "own", "self"}) || len(cfg.Clusters[0].Pools[1].Regions) != 2 || cfg.Azure.Endpoint != w.Endpoint() {
			t.Errorf("got\n%s", w.ConfigYAML())
		}
	})
}

func TestTheTransportReachesTheWorldAndNothingElse(t *testing.T) {
	run(t, parse(everyKind), func(t *testing.T, w *sim.World) {
		rest := must(clientcmd.RESTConfigFromKubeConfig(w.Kubeconfig()))
		if !strings.Contains(rest.Host, w.FQDN("prod")) {
			t.Errorf("the server %s is not the cluster's FQDN", rest.Host)
		}
		client := must(kubernetes.NewForConfigAndClient(rest, &http.Client{Transport: w.Transport()}))
		w.BreakAPIServer("prod")
		if _, err := client.Discovery().ServerVersion(); err == nil {
			t.Error("a broken API server answered")
		}
		w.MendAPIServer("prod")
		if got := len(nodes(t, client, "")); got != 9 {
			t.Errorf("got %d Nodes", got)
		}

		rest.Host = "https://elsewhere.invalid"
		_, err := must(kubernetes.NewForConfigAndClient(rest, &http.Client{Transport: w.Transport()})).Discovery().ServerVersion()
		if err == nil || !strings.Contains(err.Error(), "no host elsewhere.invalid") {
			t.Errorf("got %v", err)
		}
	})
}

func TestDeletingANodeClaimReplacesItsVM(t *testing.T) {
	run(t, parse(everyKind), func(t *testing.T, w *sim.World) {
		claims := must(dynamic.NewForConfig(w.APIServer("prod").AdminConfig())).Resource(karpenter.NodeClaims)
		old := w.VMs("auto")[0]
		if err := claims.Delete(t.Context(), strings.TrimPrefix(old.Name, "aks-"), metav1.DeleteOptions{}); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		vms, left := w.VMs("auto"), must(claims.List(t.Context(), metav1.ListOptions{})).Items
		if len(vms) != 1 || !old.Outdated || vms[0].Outdated || len(left) != 1 || "aks-"+left[0].GetName() != vms[0].Name {
			t.Fatalf("VMs %+v, claims %v", vms, left)
		}
		if found := nodes(t, w.Client("prod"), karpenter.PoolLabel); len(found) != 1 || found[0].Name != vms[0].Node {
			t.Errorf("Nodes: %v", found)
		}
	})
}

func TestTheSeedFixesEveryName(t *testing.T) {
	names := func(seed string) (all string) {
		run(t, parse(everyKind+"seed: "+seed), func(_ *testing.T, w *sim.World) {
			for _, vm := range w.VMs("") {
				all += vm.ID
			}
		})
		return all
	}
	if first := names("1"); first != names("1") || first == names("2") {
		t.Error("names should follow from the seed")
	}
}

func TestAWorldThatCannotBeIsRefused(t *testing.T) {
	for yaml, want := range map[string]string{
		"clusters: [{name: a, subnets: [{prefixLength: 28}], pools: [{name: p, count: 12}]}]":                      `line 1: clusters[0].subnets[0]: subnet "nodes" is a /28 with 11 addresses, but the scenario needs 12`,
		"{clusters: [{name: a}], quotas: [{name: corse}]}":                                                         `line 1: quotas[0].name: name "corse" is unknown`,
		"resources: [{id: /subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/d, properties: []}]": "line 1: resources[0]: d is not a valid",
	} {
		if _, err := sim.Start(t.Context(), parse(yaml), sim.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", yaml, err, want)
		}
	}
}

func TestTheDemoHasSomethingToDo(t *testing.T) {
	run(t, scenario.Demo(), func(t *testing.T, w *sim.World) {
		if _, err := config.Parse("config.yaml", w.ConfigYAML()); err != nil {
			t.Error(err)
		}
		outdated := map[string]bool{}
		for _, vm := range w.VMs("") {
			if cluster, _, _ := strings.Cut(vm.Pool, "/"); vm.Outdated {
				outdated[cluster] = true
			}
		}
		if len(outdated) != 3 || len(w.VMs("")) < 200 {
			t.Errorf("%d VMs, with old images in %v", len(w.VMs("")), outdated)
		}
		if apps, burst := w.Pool("apps").FreeAddresses, w.Pool("burst").FreeAddresses; apps < 200 || burst > 5 {
			t.Errorf("apps has %d free addresses and burst %d", apps, burst)
		}

		pods := func(cluster string) map[string]bool {
			names := map[string]bool{}
			for _, pod := range must(w.Client(cluster).CoreV1().Pods("").List(t.Context(), metav1.ListOptions{})).Items {
				// Some reports wait for the pool that is in back-off.
				if names[pod.Name] = true; pod.Status.Phase != corev1.PodRunning && !slices.Contains([]string{"kube-proxy", "reports"}, labels.Set(pod.Labels).Get("app")) {
					t.Errorf("%s: pod %s is %s", cluster, pod.Name, pod.Status.Phase)
				}
			}
			return names
		}
		for cluster := range outdated {
			before := pods(cluster)
			time.Sleep(6100 * time.Millisecond)
			synctest.Wait()
			if reflect.DeepEqual(before, pods(cluster)) {
				t.Errorf("no pod of %s churned", cluster)
			}
		}
	})
}

func BenchmarkDemoStart(b *testing.B) {
	for b.Loop() {
		must(sim.Start(b.Context(), scenario.Demo(), sim.Options{})).Close()
	}
}
