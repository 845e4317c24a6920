package app_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/drainjob"
)

func withoutContext(fields string) string {
	return "clusters:\n- {name: prod, " + fields + ", pools: [{name: apps, count: 3}]}\n"
}

const slowPods = "direct: true, workloads: [{name: web, replicas: 6, stopDelay: 20s}]"

func nodeSource(r *rig.Rig) model.Source { return r.Load().Cluster("prod").Source(model.FeedNodes) }

func credentialRequests(r *rig.Rig) int {
	return len(slices.DeleteFunc(r.World.Requests(), func(q arm.Request) bool { return !strings.HasSuffix(q.Path, "/listClusterUserCredential") }))
}

func TestAJobOnAClusterWithNoContextResumesInAnotherProcess(t *testing.T) {
	for setting, fields := range map[string]string{"directConnect": slowPods + ", entra: true", "adminCredential": slowPods} {
		t.Run(setting, func(t *testing.T) {
			rig.Run(t, withoutContext(fields), func(t *testing.T, r *rig.Rig) {
				request := drainjob.Request{Machines: r.Machines("apps")[:1]}
				rig.Says(t, rig.PlanText(r.Plan(request)), "through AKS")

				r.EditConfig(setting+": true", setting+": false")
				before := credentialRequests(r)
				r.Refused(request, "no kubeconfig context", setting)
				if credentialRequests(r) != before {
					t.Error("a credential was fetched unasked")
				}
				r.App.Connect(r.Load().Cluster("prod").ID, setting == "adminCredential")
				id := r.Start(request)
				time.Sleep(5 * time.Second)
				r.Restart()
				r.Expect(r.Status(id), ops.StateInterrupted)
				r.Expect(r.Resume(id), ops.StateSucceeded)
				if got := credentialRequests(r) - before; got != 2 {
					t.Errorf("two processes fetched the credential %d times", got)
				}
			})
		})
	}
}

func TestAnAdminKeyIsNotFetchedWithoutConsent(t *testing.T) {
	rig.Run(t, withoutContext("direct: true"), func(t *testing.T, r *rig.Rig) {
		r.EditConfig("adminCredential: true", "adminCredential: false")
		r.EditConfig("credential: none", "credential: none\n  directConnect: true")
		cluster := r.Load().Cluster("prod")
		if cluster.Context != "" {
			t.Errorf("directConnect reached %s", cluster.Context)
		}
		r.App.Connect(cluster.ID, false) // as when Resource Graph shows an earlier cluster, which had Entra ID
		if rig.Says(t, nodeSource(r).Error, "admin key", "adminCredential"); credentialRequests(r) > 0 {
			t.Error("the key was fetched")
		}
	})
}

func TestReadOnlyModeReadsAClusterWithNoContext(t *testing.T) {
	rig.Run(t, withoutContext("direct: true, entra: true"), func(t *testing.T, r *rig.Rig) {
		check := func() {
			t.Helper()
			if source := nodeSource(r); source.State != model.SourceLive {
				t.Fatalf("its Nodes are %s: %s", source.State, source.Error)
			}
			cluster, err := r.App.Engine.Env().Cluster(r.Load().Cluster("prod").ClusterRef)
			rig.Must(t, err)
			if err := cluster.DeleteNode(t.Context(), r.Machines("apps")[0], ""); model.ClassOf(err) != model.FaultReadOnly {
				t.Errorf("a write gave %v", err)
			}
		}
		r.Options.ReadOnly = true
		r.Restart()
		check()
		r.Options.ReadOnly = false
		r.EditConfig("- name: prod", "- name: prod\n    readonly: true")
		check()
	})
}

func TestAClusterThatCannotBeReachedSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		world string
		says  []string
	}{
		"private": {withoutContext("entra: true, private: true"), []string{"private cluster", "virtual network", "VPN"}},
		"no role": {"azure: {notActions: ['*/listClusterUserCredential/action']}\n" + withoutContext("entra: true"), []string{"Cluster User Role"}},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, c.world, func(t *testing.T, r *rig.Rig) {
				r.EditConfig("credential: none", "credential: none\n  directConnect: true")
				rig.Says(t, nodeSource(r).Error, c.says...)
			})
		})
	}
}
