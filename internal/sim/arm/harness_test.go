package arm_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim"
	"github.com/fleettui/fleettui/internal/sim/scenario"
)

const (
	sub       = "/subscriptions/" + scenario.DefaultSubscription
	group     = sub + "/resourceGroups/rg-prod"
	nodeGroup = sub + "/resourceGroups/MC_rg-prod_prod_eastus2"
	cluster   = group + "/providers/Microsoft.ContainerService/managedClusters/prod"
	apps      = cluster + "/agentPools/apps"
	vms       = group + "/providers/Microsoft.Compute/virtualMachines/"
	disks     = group + "/providers/Microsoft.Compute/disks/"
	nics      = group + "/providers/Microsoft.Network/networkInterfaces/"
	ips       = group + "/providers/Microsoft.Network/publicIPAddresses/"
	vnet      = group + "/providers/Microsoft.Network/virtualNetworks/vnet-prod-eastus2"
	subnet    = vnet + "/subnets/nodes"
	region    = sub + "/providers/Microsoft.Compute/locations/eastus2"
	graph     = "/providers/Microsoft.ResourceGraph/resources"
)

// azure speaks plain HTTP to a simulated world.
type azure struct {
	*sim.World
	t *testing.T
}

// prod is a scenario of one cluster with the given fields, followed by further top-level lines.
func prod(fields string, more ...string) string {
	return "clusters: [{name: prod, context: lab, " + fields + "}]\n" + strings.Join(more, "\n")
}

func simulate(t *testing.T, yaml string, test func(*testing.T, azure)) {
	t.Helper()
	scn, err := scenario.Parse([]byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		w, err := sim.Start(t.Context(), scn, sim.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer w.Close()
		test(t, azure{w, t})
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func apiVersion(path string) string {
	for _, rule := range [][2]string{
		{"/locks", "2020-05-01"}, {"/permissions", "2022-04-01"}, {"ResourceGraph", "2024-04-01"}, {"ContainerService", "2026-08-02-preview"},
		{"/disks", "2026-03-02"}, {"alleries/", "2026-03-03"}, {"Compute/skus", "2021-07-01"}, {"Microsoft.Compute/", "2026-04-01"},
		{"Microsoft.Network/", "2025-03-01"}, {"/resources", "2025-04-01"},
	} {
		if strings.Contains(path, rule[0]) {
			return rule[1]
		}
	}
	return "2022-12-01"
}

type response struct {
	t      *testing.T
	what   string
	status int // Zero if the connection was dropped.
	header http.Header
	text   string
}

// do sends a request to a path, which gets the usual api-version if it has none, or to a URL. Headers come as name, value.
func (a azure) do(method, target, body string, headers ...string) response {
	a.t.Helper()
	url := target
	if strings.HasPrefix(target, "/") {
		path, query, _ := strings.Cut(target, "?")
		if !strings.Contains(query, "api-version") {
			query += "&api-version=" + apiVersion(path)
		}
		url = a.Endpoint() + path + "?" + strings.ReplaceAll(query, " ", "%20")
	}
	request, err := http.NewRequestWithContext(a.t.Context(), method, url, strings.NewReader(body))
	a.must(err)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	r := response{t: a.t, what: method + " " + target}
	answer, err := a.Transport().RoundTrip(request)
	if err != nil {
		return r
	}
	defer func() { _ = answer.Body.Close() }()
	text, err := io.ReadAll(answer.Body)
	a.must(err)
	r.status, r.header, r.text = answer.StatusCode, answer.Header, string(text)
	return r
}

func (a azure) must(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

func (a azure) get(target string) response {
	a.t.Helper()
	return a.do("GET", target, "").is(200, "")
}

// finish polls the operation that a reply names, and returns its last status.
func (a azure) finish(r response) response {
	a.t.Helper()
	for {
		poll := a.get(r.header.Get("Azure-AsyncOperation"))
		if poll.at("endTime") != "" {
			synctest.Wait()
			return poll
		}
		pass(poll.retryAfter())
	}
}

func (a azure) query(kql, options string) response {
	a.t.Helper()
	return a.do("POST", graph, fmt.Sprintf(`{"query": %q, "options": {%s}}`, kql, options))
}

func (a azure) nodes() map[string]corev1.Node {
	a.t.Helper()
	list, err := a.Client("prod").CoreV1().Nodes().List(a.t.Context(), metav1.ListOptions{})
	a.must(err)
	nodes := map[string]corev1.Node{}
	for _, node := range list.Items {
		nodes[node.Name] = node
	}
	return nodes
}

func ready(node corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

func (r response) retryAfter() time.Duration {
	r.t.Helper()
	seconds, err := strconv.Atoi(r.header.Get("Retry-After"))
	if err != nil {
		r.t.Fatalf("%s: Retry-After: %v", r.what, err)
	}
	return time.Duration(seconds) * time.Second
}

// is checks the status, and the code of an error in either format.
func (r response) is(status int, code string) response {
	r.t.Helper()
	if r.status != status || status >= 400 && cmp.Or(r.at("error.code"), r.at("code")) != code {
		r.t.Fatalf("%s: got %d %s, want %d %s", r.what, r.status, r.text, status, code)
	}
	return r
}

// at returns the text at a dotted path; # is an array's length, and what is absent is empty.
func (r response) at(path string) string {
	var value any
	_ = json.Unmarshal([]byte(r.text), &value) // What is not JSON has nothing at any path.
	for step := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		array, _ := value.([]any)
		value = object[step]
		if i, err := strconv.Atoi(step); err == nil && i < len(array) {
			value = array[i]
		} else if step == "#" {
			value = len(array)
		}
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// has checks values, given as path, value.
func (r response) has(pairs ...string) response {
	r.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := r.at(pairs[i]); got != pairs[i+1] {
			r.t.Fatalf("%s: %s is %q, want %q, in %s", r.what, pairs[i], got, pairs[i+1], r.text)
		}
	}
	return r
}

func (r response) says(text string) response {
	r.t.Helper()
	if !strings.Contains(r.text, text) {
		r.t.Fatalf("%s: %s does not say %q", r.what, r.text, text)
	}
	return r
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
