package workload

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
)

func TestValidate(t *testing.T) {
	for document, want := range map[string]string{
		`{name: db, kind: StatefulSet, replicas: 3, cpu: 1, startDelay: 5s, volume: {}, budget: {minAvailable: 2}}`: "",
		`{name: web, replicas: 3, volume: {shared: true}, budget: {maxUnavailable: 25%}}`:                           "",

		`{name: Web}`:                                               `"Web" is not a valid name`,
		`{name: web, kind: cronjob}`:                                `unknown kind "cronjob"`,
		`{name: web, kind: daemonset, replicas: 2}`:                 "has no replicas",
		`{name: web, replicas: -1}`:                                 "cannot be negative",
		`{name: web, replicas: 4294967297}`:                         "cannot be over",
		`{name: web, memory: 1 GB}`:                                 `"1 GB" is not a quantity`,
		`{name: web, replicas: 2, volume: {}}`:                      "cannot use one disk",
		`{name: web, budget: {}}`:                                   "exactly one",
		`{name: web, budget: {minAvailable: 1, maxUnavailable: 1}}`: "exactly one",
		`{name: web, budget: {minAvailable: half}}`:                 "not a number or a percentage",
		`{name: web, budget: {minAvailable: 150%}}`:                 "not a number or a percentage",
	} {
		var spec Spec
		if err := yaml.Unmarshal([]byte(document), &spec); err != nil {
			t.Fatal(err)
		}
		if err := spec.validate(); (err == nil) != (want == "") || (err != nil && !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v, want %q", document, err, want)
		}
	}
}

func TestOneInvalidWorkloadStopsThemAll(t *testing.T) {
	client := kubeapi.New(t.Context(), kubeapi.Options{}).Client()
	if err := Apply(t.Context(), client, []Spec{{Name: "good"}, {Name: "bad", CPU: "lots"}}, nil); err == nil {
		t.Error("the invalid workload was accepted")
	}
	if list, err := client.AppsV1().Deployments("").List(t.Context(), metav1.ListOptions{}); err != nil || len(list.Items) > 0 {
		t.Errorf("found %v, %v", list, err)
	}
}
