package config

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/maintenance"
	"github.com/fleettui/fleettui/model/modeltest"
)

const group = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/g"

// expand writes out IDs, which the tests give as @Network/type/name.
var expand = strings.NewReplacer("@/", group, "@", group+"/providers/Microsoft.").Replace

const (
	machines = "name: p, kind: aks-machines, sizes: [Standard_D4s_v5]"
	scaleSet = "name: p, kind: scaleset, scaleSet: @Compute/virtualMachineScaleSets/s"
	west     = "{region: westeurope, subnet: @Network/virtualNetworks/v/subnets/s}"
	vms      = "name: p, kind: vms, sizes: [Standard_D4s_v5], resourceGroup: @/, regions: [" + west + "], " +
		"image: {marketplace: 'a:b:c'}, sshKeys: [ssh-ed25519 AAAA], cloudInit: {inline: 'join {{.Token}}'}"
)

func inCluster(keys string) string { return "clusters: [{name: c, " + keys + "}]" }
func inPool(keys string) string    { return inCluster("pools: [{" + keys + "}]") }

func parse(t *testing.T, text string) *Config {
	t.Helper()
	config, err := Parse("config.yaml", []byte(expand(text)))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestAnEmptyFileIsTheDefault(t *testing.T) { same(t, parse(t, ""), Default()) }

func TestEveryExampleLoads(t *testing.T) {
	paths, _ := filepath.Glob("../../examples/config/*.yaml")
	paths = append(paths, "../../examples/vms/aks-gpu.yaml", "../../examples/vms/kubeadm.yaml")
	kinds := map[model.PoolKind]bool{}
	for _, path := range paths {
		config, err := Load(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, pool := range config.Specs()[0].Pools {
			kinds[pool.Kind] = true
		}
	}
	same(t, kinds, map[model.PoolKind]bool{model.KindAKSMachines: true, model.KindVMs: true, model.KindScaleSet: true})
}

func TestTheManualsSamplesLoad(t *testing.T) {
	manual, err := os.ReadFile("../../docs/config.md")
	samples := regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindAllSubmatch(manual, -1)
	if err != nil || len(samples) == 0 {
		t.Fatal("no samples", err)
	}
	for _, sample := range samples {
		parse(t, string(sample[1]))
	}
}

func TestEveryFieldOfAPoolReachesItsSpec(t *testing.T) {
	id := func(short string) model.ID { return model.ID(expand(short)) }
	got := parse(t, inPool(vms+`, count: 5, min: 2, zones: [1, 3], spot: true, onDemand: true, kubernetesVersion: 1.30,
  labels: {kubernetes.azure.com/managed: false}, annotations: {a: b c}, taints: ['k=v:NoSchedule'], startupTaints: ['boot:NoExecute'], tags: {cost: 0420},
  maxPods: 50, osDisk: {sizeGB: 64, type: premium_lrs, encryptionSet: @Compute/diskEncryptionSets/e}, securityType: trustedlaunch, publicIP: true,
  adminUser: ops, identities: [@ManagedIdentity/userAssignedIdentities/i], securityGroup: @Network/networkSecurityGroups/n,
  backendPools: [@Network/loadBalancers/l/backendAddressPools/b]`)).Specs()[0].Pools[0]
	if len(got.Template.Build.CloudInitDigest) != 64 {
		t.Errorf("the digest is %q", got.Template.Build.CloudInitDigest)
	}
	same(t, got, model.PoolSpec{Name: "p", Kind: model.KindVMs, Count: 5, Min: 2, Group: group, Template: model.Template{
		Sizes: []string{"Standard_D4s_v5"}, Zones: []string{"1", "3"}, Spot: true, OnDemand: true, Image: "a:b:c", Version: "1.30",
		Regions: []model.RegionSubnet{{Region: "westeurope", Subnet: id("@Network/virtualNetworks/v/subnets/s")}},
		Labels:  map[string]string{"kubernetes.azure.com/managed": "false"}, Annotations: map[string]string{"a": "b c"}, Tags: model.Tags{"cost": "0420"},
		Taints: []model.Taint{{Key: "k", Value: "v", Effect: "NoSchedule"}}, StartupTaints: []model.Taint{{Key: "boot", Effect: "NoExecute"}},
		Build: model.Build{
			MaxPods: 50, OSDiskGB: 64, OSDiskType: "Premium_LRS", EncryptionSet: id("@Compute/diskEncryptionSets/e"), SecurityType: "TrustedLaunch",
			PublicIP: true, AdminUser: "ops", SSHKeys: []string{"ssh-ed25519 AAAA"}, Identities: []model.ID{id("@ManagedIdentity/userAssignedIdentities/i")},
			SecurityGroup: id("@Network/networkSecurityGroups/n"), BackendPools: []model.ID{id("@Network/loadBalancers/l/backendAddressPools/b")},
			CloudInit: "join {{.Token}}", CloudInitDigest: got.Template.Build.CloudInitDigest,
		},
	}})

	got = parse(t, inPool(machines+", singlePuts: true, subnet: @Network/virtualNetworks/v/subnets/s, osSKU: Ubuntu, mode: system, image: {aks: AKSUbuntu-2204}")).Specs()[0].Pools[0]
	same(t, got, model.PoolSpec{Name: "p", Kind: model.KindAKSMachines, SinglePuts: true, Template: model.Template{
		Sizes: []string{"Standard_D4s_v5"}, Regions: []model.RegionSubnet{{Subnet: id("@Network/virtualNetworks/v/subnets/s")}},
		Image: "AKSUbuntu-2204", Build: model.Build{OSSKU: "Ubuntu", Mode: "System"},
	}})
}

func TestSizesAndRegionsReadInAnyCase(t *testing.T) {
	for _, size := range []string{"Standard_D4s_v5", "Standard_DS2_v2_Promo", "Standard_NC24ads_A100_v4", "Standard_E4-2ds_v5", "Standard_NG8ads_V620_v1", "Standard_M128ms"} {
		for _, spelling := range []string{size, strings.ToLower(size), strings.ToUpper(size)} {
			text := strings.NewReplacer("Standard_D4s_v5", spelling, "westeurope", "West Europe").Replace(vms)
			template := parse(t, inPool(text)).Specs()[0].Pools[0].Template
			same(t, []string{template.Sizes[0], template.Regions[0].Region}, []string{size, "westeurope"})
		}
	}
}

func TestFilesAreFoundBesideTheConfig(t *testing.T) {
	dir, hashes := t.TempDir(), map[string]bool{}
	text := "kubeconfig: kube\ntheme: mine.yaml\n" + expand(inPool(strings.Replace(vms, "inline: 'join {{.Token}}'", "file: init.txt", 1)))
	for _, content := range []string{"a\nb\n", "\ufeffa\r\nb\r\n", "a\nc\n"} {
		if err := os.WriteFile(filepath.Join(dir, "init.txt"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		config, err := Parse(filepath.Join(dir, "config.yaml"), []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		same(t, []string{config.Kubeconfig, config.Theme}, []string{filepath.Join(dir, "kube"), filepath.Join(dir, "mine.yaml")})
		hashes[config.Specs()[0].Pools[0].Template.Hash()] = true
	}
	if len(hashes) != 2 {
		t.Errorf("got %d template hashes, want one for each text however it was saved", len(hashes))
	}
}

func TestWindows(t *testing.T) {
	for window, open := range map[string]map[string]bool{
		"every: week, day: Saturday, start: 22:00, duration: 4h, utcOffset: -05:00, except: [{from: 2026-12-26}]": {
			"2026-12-20T02:59:00Z": false, "2026-12-20T03:00:00Z": true, "2026-12-20T06:59:00Z": true, "2026-12-20T07:00:00Z": false, "2026-12-27T03:00:00Z": false,
		},
		"every: day, interval: 2, from: 2026-12-01, start: 1:00, duration: 1h": {"2026-12-03T01:30:00Z": true, "2026-12-04T01:30:00Z": false},
		"every: month, week: last, day: friday, start: 00:00, duration: 1d":    {"2026-12-25T12:00:00Z": true, "2026-12-18T12:00:00Z": false},
		"every: month, dayOfMonth: 15, start: 00:00, duration: 1d":             {"2026-12-15T12:00:00Z": true, "2026-12-16T12:00:00Z": false},
	} {
		windows := maintenance.Windows(parse(t, inCluster("windows: [{"+window+"}]")).Specs()[0].Windows)
		for text, want := range open {
			if at, _ := time.Parse(time.RFC3339, text); windows.Open(at) != want {
				t.Errorf("%s: at %s, want open to be %v", window, text, want)
			}
		}
	}
}

func TestMistakes(t *testing.T) {
	swap := func(in, old, replacement string) string { return inPool(strings.Replace(in, old, replacement, 1)) }
	window := func(keys string) string { return inCluster("windows: [{start: 01:00, duration: 4h, " + keys + "}]") }
	for _, c := range [][2]string{
		{"azure: {}\nclustres: []", `line 2: unknown key "clustres"; did you mean "clusters"?`},
		{"azure: {cloud: publik}", `azure.cloud: "publik" is not known here; did you mean "public"?`},
		{"azure: {endpoint: 'http://arm.example.test'}", "use https"},
		{"azure: {endpoint: 'http://127.0.0.1.example.test'}", "use https"},
		{"azure: {endpoint: 'arm.example.test'}", "not a plain URL"},
		{"azure: {endpoint: 'https://arm.example.test', credential: none}", "only for an azure.endpoint on loopback"},
		{"azure: {credential: none}", "only for an azure.endpoint on loopback"},
		{"azure: {subscriptions: [production]}", "not a subscription ID"},
		{"azure: {credential: cli, clientId: 00000000-0000-0000-0000-000000000000}", "takes no client ID"},
		{"azure: {pollInterval: -1s}", "too short"},
		{"namespace: Kube System", "not a namespace"},
		{"columns: [team]", "label:KEY or tag:NAME"},
		{"repair: {maxUnhealthy: 120%}", "a number or a percentage"},
		{"jobs: {keep: -1}", "out of range"},
		{"clusters: [{context: a}]", "clusters[0].name: this is missing"},
		{"clusters: [{name: a/b}]", "not a cluster name"},
		{"clusters: [{name: " + strings.Repeat("a", 129) + "}]", "longer than 128"},
		{"clusters: [{name: a}, {name: A}]", "also given at clusters[0].name"},
		{"clusters: [{name: a, context: x}, {name: b, context: x}]", "also given at clusters[0].context"},
		{inCluster("stage: 0"), "a whole number from 1"},
		{inCluster("id: prod"), "write it in full"},
		{inCluster("orphans: [{name: '*'}]"), "proves too little"},
		{inCluster("orphans: [{resourceGroup: ' ', name: '*'}]"), "proves too little"},
		{inCluster("orphans: [{resourceGroup: g}]"), "proves too little"},
		{inCluster("orphans: [{resourceGroup: g, name: '['}]"), "not a pattern"},
		{window("every: week"), "takes a day"},
		{window("every: day, interval: 2"), "from which the interval counts"},
		{window("every: day, from: 01/02/2026"), "year-month-day"},
		{window("every: day, except: [{from: 2026-02-02, to: 2026-02-01}]"), "swap them"},
		{inPool("name: p, kind: karpenter"), "found without config"},
		{inPool("name: p, kind: vm"), `did you mean "vms"?`},
		{inPool("name: p, kind: vms, sizes: []"), "sizes: this is missing"},
		{inPool(machines + ", count: 2, min: 3"), "more than the count"},
		{inPool(machines + ", zones: [eastus2-1]"), "give its number alone"},
		{inPool(machines + ", zones: [1, 1]"), "in the list twice"},
		{inPool(machines + ", kubernetesVersion: 1.3"), "not a Kubernetes version"},
		{inPool(machines + ", onDemand: false, spot: true, mode: System"), "cannot be spot"},
		{inPool(machines + ", securityType: ConfidentialVM"), "not known here"},
		{inPool(machines + ", osDisk: {encryptionSet: @Compute/diskEncryptionSets/e}"), "from the cluster"},
		{inPool(machines + ", image: {marketplace: 'a:b:c'}"), "only from its own node images"},
		{inPool(machines + ", subnet: @Network/virtualNetworks/v"), "give the ID of a microsoft.network/virtualnetworks/subnets"},
		{inPool(machines + ", tags: {Karpenter.sh_nodepool: x}"), "reserved for Karpenter"},
		{inPool(machines + ", tags: {aks-managed-poolName: x}"), "reserved for AKS"},
		{inPool(machines + ", tags: {fleettui-pool: x}"), "reserved for fleettui"},
		{inPool(machines + ", tags: {a/b: x}"), "not a tag name"},
		{inPool(machines + ", tags: {Team: x, team: y}"), "also given"},
		{inPool(machines + ", labels: {kubernetes.azure.com/mode: x}"), "reserved for AKS"},
		{inPool(machines + ", labels: {topology.kubernetes.io/zone: x}"), "reserved for Kubernetes"},
		{inPool(machines + ", labels: {a: b c}"), "not a label value"},
		{inPool(scaleSet + ", labels: {karpenter.sh/nodepool: x}"), "reserved for Karpenter"},
		{inPool(scaleSet + ", annotations: {fleettui.io/cordon: x}"), "reserved for fleettui"},
		{inPool(scaleSet + ", taints: [gpu]"), "not a taint"},
		{inPool(scaleSet + ", taints: ['a:NoSchedule'], startupTaints: ['a:NoSchedule']"), "no node would ever count as ready"},
		{inPool(scaleSet + ", zones: [1]"), "zones: this is only for pools of kind aks-machines or vms"},
		{inPool(scaleSet + ", spot: false"), "spot: this is only for"},
		{inPool(scaleSet + ", image: {gallery: @Compute/galleries/g/images/i/versions/new}"), "not an image version"},
		{inCluster("pools: [{" + machines + "}, {" + scaleSet + "}]"), "also given at clusters[0].pools[0].name"},
		{swap(machines, "name: p", "name: my-apps"), "not the name of an AKS pool"},
		{swap(machines, "Standard_D4s_v5", "D4s_v5"), "not a VM size"},
		{swap(vms, "'a:b:c'", "'a:b:c', gallery: x"), "exactly one of aks"},
		{swap(vms, "resourceGroup: @/", "resourceGroup: g"), "write it in full"},
		{swap(vms, "resourceGroup: @/", "resourceGroup: "+strings.Replace(group, "0", "1", 1)), "another subscription"},
		{swap(vms, west, west+", "+west), "also given"},
		{swap(vms, west+"]", west+", "+strings.Replace(west, "west", "north", 1)+"], securityGroup: @Network/networkSecurityGroups/n"), "one region only"},
		{swap(vms, "ssh-ed25519 AAAA", "SECRET PRIVATE KEY"), "not a public key"},
		{swap(vms, "{{.Token}}", "SECRET {{.Token"), "not a Go template"},
		{swap(vms, "inline: 'join {{.Token}}'", "file: missing.txt"), "cannot read missing.txt"},
	} {
		_, err := Parse("config.yaml", []byte(expand(c[0])))
		if got := fmt.Sprint(err); !strings.Contains(got, c[1]) || !strings.HasPrefix(got, "config.yaml: line ") || strings.Contains(got, "SECRET") {
			t.Errorf("%s\ngot %v\nwant %q", c[0], err, c[1])
		}
	}
}

func TestLoopbackNeedsNoTLSOrCredential(t *testing.T) {
	for _, endpoint := range []string{"http://127.0.0.1:8080", "http://localhost:8080", "http://[::1]:8080"} {
		same(t, parse(t, "azure: {credential: none, endpoint: '"+endpoint+"/'}").Azure.Endpoint, endpoint)
	}
}

func TestARenderedConfigLoads(t *testing.T) {
	load := func(text []byte) []model.ClusterSpec {
		t.Helper()
		config, err := Parse("config.yaml", text)
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		return config.Specs()
	}
	same(t, len(load(Render(Found{}))), 0)

	odd := "arn:aws:eks/\"x\"\n# y: \x1b"
	clusters := append(modeltest.Small(time.Now()).Store().Snapshot().Clusters, &model.Cluster{ClusterRef: model.ClusterRef{Name: odd, Context: odd}})
	text := Render(Found{Clusters: clusters, Subscriptions: []Subscription{{ID: modeltest.Subscription, Name: "a\nreadonly: true"}}})
	specs := load(text)
	same(t, specs[1], model.ClusterSpec{Name: "prod", Context: "prod", ID: clusters[1].ID})
	same(t, specs[3].Context, odd)

	// Every comment that is not a sentence is a setting, which must load too.
	specs = load(regexp.MustCompile(`(?m)^( *)# ( +|[a-z]+:)`).ReplaceAll(text, []byte("$1$2")))
	same(t, specs[1].Pools[0].Template.Zones, []string{"1", "2", "3"})
	same(t, specs[2].Pools[0].ScaleSet.Name(), "edge")
}

// Machines carry a hash of this digest, so a change would make every one of them outdated.
func TestACloudInitDigestIsOfUTF8WithLF(t *testing.T) {
	dir, want := t.TempDir(), fmt.Sprintf("%x", sha256.Sum256([]byte("a\nb\n")))
	text := expand(inPool(strings.Replace(vms, "inline: 'join {{.Token}}'", "file: init.txt", 1)))
	for content, valid := range map[string]bool{
		"a\r\nb\r\n": true, "a\rb\r": true, "a\r\r\nb\r\r\n": true, "\xff\xfea\x00\r\x00\n\x00b\x00\n\x00": true, "a\x00\n\x00b\x00\n\x00": true,
		"caf\xe9": false, "a\x1a": false, "\xff\xfea\x00b": false,
	} {
		if err := os.WriteFile(filepath.Join(dir, "init.txt"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		config, err := Parse(filepath.Join(dir, "config.yaml"), []byte(text))
		if (err == nil) != valid {
			t.Errorf("%q: %v", content, err)
		} else if valid {
			same(t, config.Specs()[0].Pools[0].Template.Build.CloudInitDigest, want)
		}
	}
}
