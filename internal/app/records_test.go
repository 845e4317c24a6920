package app_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
)

func scaleTo(count int) ops.Request { return resize.ScaleRequest{Pool: "apps", To: &count} }

func TestJobsWorkWhereKubeSystemIsClosed(t *testing.T) {
	for name, shut := range map[string]func(*kubeapi.Server){
		"by a policy": func(s *kubeapi.Server) { s.SetPolicies(kubeapi.ProtectSystemNamespaces) },
		"by RBAC": func(s *kubeapi.Server) {
			s.Deny(kubeapi.Rule{Verb: "create", Namespace: "kube-system"}, kubeapi.Rule{Verb: "update", Namespace: "kube-system"},
				kubeapi.Rule{Verb: "get", Resource: "leases", Namespace: "kube-system"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, poolOfKind("scaleset"), func(t *testing.T, r *rig.Rig) {
				shut(r.World.APIServer("prod"))
				id := startWriting(r, scaleTo(4))
				r.Operator("bob").Refused(scaleTo(2), id)
				r.Crash()
				r.Expect(r.Resume(id), ops.StateSucceeded)
				expectNoTrace(t, r, id)
				if record := r.Operator("bob").Pool("apps").Record; record == nil || record.Count.Over(3) != 4 {
					t.Errorf("another operator sees the goal record %+v", record)
				}
				r.Succeed(upgrade.Request{Pools: []string{"apps"}})
			})
		})
	}
}

func TestAJobOutlivesAChangeOfPolicy(t *testing.T) {
	rig.Run(t, poolOfKind("scaleset"), func(t *testing.T, r *rig.Rig) {
		id, bob := startWriting(r, upgrade.Request{Pools: []string{"apps"}}), r.Operator("bob")
		r.World.APIServer("prod").SetPolicies(kubeapi.ProtectSystemNamespaces)
		time.Sleep(time.Minute)
		bob.Refused(scaleTo(2), id)
		r.World.APIServer("prod").SetPolicies()
		r.Expect(r.Wait(id), ops.StateSucceeded)
		expectNoTrace(t, r, id)
	})
}

func TestAJobWithNowhereForItsLeaseSaysWhatToDo(t *testing.T) {
	rig.Run(t, strings.Replace(poolOfKind("aks-machines"), "context:", "automaticPolicies: true\n    context:", 1), func(t *testing.T, r *rig.Rig) {
		r.Succeed(scaleTo(4))
		r.World.APIServer("prod").Deny(kubeapi.Rule{Verb: "create", Namespace: "default"})
		rig.Says(t, r.Expect(r.Do(scaleTo(5)), ops.StateFailed).Error, "aks-managed-protect-system-namespaces", "set `namespace`")
	})
}

func TestJobsWorkOnAServerThatQueuesEveryRequest(t *testing.T) {
	for name, policies := range map[string][]kubeapi.Policy{"open": nil, "closed": {kubeapi.ProtectSystemNamespaces}, "shipped roles": nil} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, poolOfKind("aks-machines")+"    leakedNICs: [{count: 1, origin: karpenter, age: 2h}]\n", func(t *testing.T, r *rig.Rig) {
				if name == "shipped roles" {
					r.World.APIServer("prod").Deny(kubeapi.Rule{Resource: "leases", Namespace: "default"})
				}
				r.World.APIServer("prod").SetPolicies(policies...)
				r.World.APIServer("prod").SetHook(func(request kubeapi.Request) error {
					if request.Resource != "" {
						time.Sleep(12 * time.Second)
					}
					return nil
				})
				plan := r.Plan(scaleTo(2))
				rig.Says(t, plan.Identities, "operator in prod")
				id := r.StartPlan(plan)
				r.Expect(r.Wait(id), ops.StateSucceeded)
				expectNoTrace(t, r, id)
				r.Succeed(upgrade.Request{Pools: []string{"apps"}})
				r.Succeed(sweep.Request{})
				r.App.Close()
				time.Sleep(time.Minute) // for the requests that are still queued
			})
		})
	}
}

func TestAJobFreezesBehindAGatewayThatFails(t *testing.T) {
	rig.Run(t, poolOfKind("aks-machines"), func(t *testing.T, r *rig.Rig) {
		id, server := startWriting(r, upgrade.Request{Pools: []string{"apps"}}), r.World.APIServer("prod")
		time.Sleep(28 * time.Second)
		server.SetHook(func(kubeapi.Request) error {
			return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: http.StatusBadGateway}}
		})
		time.Sleep(100 * time.Second)
		if status := r.Status(id); status.Progress.Frozen() == "" {
			t.Errorf("it is not frozen:\n%s", rig.JobText(status))
		}
		server.SetHook(nil)
		r.Expect(r.Wait(id), ops.StateSucceeded)
	})
}

func TestAUserWhoMayNotListTheLeasesOfKubeSystem(t *testing.T) {
	noList := []kubeapi.Rule{{Verb: "list", Resource: "leases", Namespace: "kube-system"}, {Verb: "watch", Resource: "leases", Namespace: "kube-system"}}
	for name, policies := range map[string][]kubeapi.Policy{"writes there": nil, "writes in default": {kubeapi.ProtectSystemNamespaces}} {
		t.Run(name, func(t *testing.T) {
			rig.Run(t, poolOfKind("scaleset"), func(t *testing.T, r *rig.Rig) {
				server, bob := r.World.APIServer("prod"), r.Operator("bob")
				early := bob.Plan(scaleTo(2))
				id := startWriting(r, scaleTo(4))
				server.Deny(noList...)
				server.SetPolicies(policies...)
				bob.Refused(scaleTo(2), id)
				rig.Says(t, bob.Expect(bob.Wait(bob.StartPlan(early)), ops.StateFailed).Error, "held by job "+id)
				r.Expect(r.Wait(id), ops.StateSucceeded)
				time.Sleep(time.Minute) // a Lease that could not be deleted lapses
				bob.Succeed(scaleTo(2))
			})
		})
	}
	t.Run("nor get them", func(t *testing.T) {
		rig.Run(t, poolOfKind("scaleset"), func(t *testing.T, r *rig.Rig) {
			r.World.APIServer("prod").Deny(kubeapi.Rule{Resource: "leases", Namespace: "kube-system"})
			r.Refused(scaleTo(2), "cannot tell whether another job", "set `namespace`")
		})
	})
}
