package app_test

import (
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/cordon"
	"github.com/fleettui/fleettui/ops/jobs/resize"
	"github.com/fleettui/fleettui/ops/jobs/sweep"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
)

// withEntries replaces the config's clusters.
func withEntries(r *rig.Rig, entries string) {
	config := r.ConfigYAML()
	r.EditConfig(config[strings.Index(config, "clusters:"):], "clusters: ["+entries+"]\n")
}

func nicBeside(vm model.ID) model.ID {
	return model.GroupID(vm.Subscription(), vm.Group()) + "/providers/Microsoft.Network/networkInterfaces/nic"
}

func addSecondContext(t *testing.T, r *rig.Rig) {
	raw, err := clientcmd.Load(r.World.Kubeconfig())
	rig.Must(t, err)
	context := raw.Contexts["prod-admin"].DeepCopy()
	raw.Clusters["again"] = raw.Clusters[context.Cluster].DeepCopy()
	raw.Clusters["again"].Server += "/"
	context.Cluster, raw.Contexts["second"] = "again", context
	data, err := clientcmd.Write(*raw)
	rig.Must(t, err)
	r.Options.Kubeconfig, err = kube.ParseConfig(data)
	rig.Must(t, err)
}

func TestReadOnlyComesFromTheConfigWhateverIsInView(t *testing.T) {
	entries := map[string]string{
		"name":           "{name: PROD, readonly: true}",
		"context":        "{name: renamed, context: prod-admin, readonly: true}",
		"second context": "{name: renamed, context: second, readonly: true}",
		"ID":             "{name: renamed, id: THE-ID, readonly: true}",
	}
	views := map[string]func(*rig.Rig){
		"all":            func(*rig.Rig) {},
		"--cluster":      func(r *rig.Rig) { r.Options.Clusters = []string{"edge"} },
		"--context":      func(r *rig.Rig) { r.Options.Contexts = []string{"edge-admin"} },
		"--subscription": func(r *rig.Rig) { r.Options.Subscriptions = []string{"99999999-2222-3333-4444-555555555555"} },
	}
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		pool := r.Pool("apps")
		node, vm, nodePlan := pool.Machines[0].Name, pool.Machines[0].ID, r.Plan(cordon.Request{Machines: []string{pool.Machines[0].Name}})
		var jobs []string
		for _, plan := range []*ops.Plan{nodePlan, r.Plan(upgrade.Request{Pools: []string{"apps"}}), r.Plan(sweep.Request{Every: time.Hour})} {
			id, err := r.App.Engine.Submit(plan)
			rig.Must(t, err)
			jobs = append(jobs, id)
		}
		addSecondContext(t, r)
		for by, entry := range entries {
			for flag, narrow := range views {
				time.Sleep(time.Minute) // refills the Resource Graph quota
				r.Options.Clusters, r.Options.Contexts, r.Options.Subscriptions = nil, nil, nil
				narrow(r)
				withEntries(r, strings.Replace(entry, "THE-ID", strings.ToUpper(string(pool.Cluster.ID)), 1))
				var errs []error
				for _, id := range jobs {
					for _, verb := range []ops.Verb{ops.VerbResume, ops.VerbCancel, ops.VerbPause} {
						errs = append(errs, r.App.Send(t.Context(), id, ops.Control{Verb: verb}))
					}
				}
				_, err := r.App.Start(nodePlan)
				for _, err := range append(errs, err) {
					if !ops.IsRefusal(err) || !strings.Contains(err.Error(), "read-only") {
						t.Fatalf("by %s, with %s: the engine said %v", by, flag, err)
					}
				}
				if flag == "--subscription" { // Azure has not said where the cluster is, so only the engine can tell
					continue
				}
				cluster, err := r.App.Engine.Env().Cluster(pool.Cluster)
				rig.Must(t, err)
				_, nicErr := r.App.Azure.Delete(t.Context(), nicBeside(vm), "")
				_, poolErr := r.App.Azure.RetagMachine(t.Context(), pool.PoolRef, model.MachineRef{AKSName: pool.Machines[0].AKS.Name},
					func(model.Tags) model.Tags { return model.Tags{"new": "tag"} })
				for _, err := range []error{cluster.DeleteNode(t.Context(), node, ""), nicErr, poolErr} {
					if model.ClassOf(err) != model.FaultReadOnly || len(r.Writes()) > 0 {
						t.Fatalf("by %s, with %s: a transport said %v, and sent %v", by, flag, err, r.Writes())
					}
				}
			}
		}
		r.Options.Clusters, r.Options.Contexts, r.Options.Subscriptions = nil, nil, nil
		r.Restart()
		r.Succeed(resize.CreateRequest{Pool: "cache", Count: 1})
	})
}

func TestTheAzureTransportGuardsTheDeclaredPoolsOfAReadOnlyCluster(t *testing.T) {
	for _, kind := range []string{"vms", "scaleset"} {
		rig.Run(t, poolOfKind(kind), func(t *testing.T, r *rig.Rig) {
			pool := r.Pool("apps")
			r.EditConfig("context: prod-admin", "context: prod-admin\n    readonly: true")
			var err error
			if kind == "scaleset" {
				_, err = r.App.Azure.ChangePool(t.Context(), pool.PoolRef, model.PoolChange{Count: new(9)})
			} else {
				_, err = r.App.Azure.Delete(t.Context(), nicBeside(pool.Machines[0].ID), "")
			}
			if model.ClassOf(err) != model.FaultReadOnly || len(r.Writes()) > 0 {
				t.Errorf("%s: got %v, and the writes %v", kind, err, r.Writes())
			}
		})
	}
}

func TestAClusterThatMayBeTheReadOnlyOneIsRefused(t *testing.T) {
	rig.Run(t, fleet, func(t *testing.T, r *rig.Rig) {
		cordon := cordon.Request{Machines: r.Machines("apps")[:1]}
		addSecondContext(t, r)
		r.Options.NoAzure, r.Options.Contexts = true, []string{"second"}
		withEntries(r, "{name: prod, readonly: true}")
		r.Refused(cordon, "it may be prod", "read-only")
		withEntries(r, "{name: edge, context: edge-admin, readonly: true}")
		r.Succeed(cordon)
	})
}
