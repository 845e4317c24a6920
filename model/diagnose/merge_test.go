package diagnose_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/model/diagnose"
	"github.com/fleettui/fleettui/model/modeltest"
)

// twoPools is a cluster with the pools apps and db, and the first machine of each.
type twoPools struct {
	*modeltest.Fleet
	cluster  *modeltest.Cluster
	apps, db *modeltest.Machine
	groups   []model.NodeGroup
}

func refusal(quota string) string {
	return "Operation could not be completed as it results in exceeding approved " + quota + " quota. Additional details"
}

func fail(class model.FaultClass, message string, machines ...*modeltest.Machine) {
	for _, m := range machines {
		m.Node, m.VM.State, m.VM.Fault = nil, model.StateFailed, &model.Fault{Class: class, Code: "Refused", Message: message}
	}
}

func (w *twoPools) backOff(message string, machines ...*modeltest.Machine) {
	for _, m := range machines {
		w.groups = append(w.groups, model.NodeGroup{Name: m.VM.ID.Parent().Name(), ScaleUp: model.ScaleUpBackoff, ErrorMessage: message})
	}
}

func (w *twoPools) spend(quota string) {
	region := model.Region{Subscription: w.cluster.AKS.ID.Subscription(), Location: w.cluster.AKS.Location}
	w.Capacity.Quotas = append(w.Capacity.Quotas, model.Quota{Region: region, Name: quota, Used: 100, Limit: 100})
}

func (w *twoPools) fillSubnet(free int) {
	w.Capacity.Subnets = []model.SubnetUsage{{ID: w.cluster.Subnet, Used: 100 - free, Limit: 100}}
}

func (w *twoPools) report(condition string, machines ...*modeltest.Machine) {
	for _, m := range machines {
		m.Halt(w.Now)
		m.Node.Conditions = append(m.Node.Conditions, model.Condition{Type: condition, Status: "True", Since: w.Now})
	}
}

func TestOneCauseIsOneRowAcrossPools(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*twoPools)
		want   string // of each row: severity, kind, pools, machines, and the machines that its remedy takes
	}{
		"one fault":  {func(w *twoPools) { w.report("KernelDeadlock", w.apps, w.db) }, "critical machine [apps db] 2 2"},
		"two faults": {func(w *twoPools) { w.report("KernelDeadlock", w.apps); w.report("ReadonlyFilesystem", w.db) }, "critical machine [apps] 1 1, critical machine [db] 1 1"},
		"no known cause": {
			func(w *twoPools) { w.apps.Halt(w.Now); w.db.Halt(w.Now) }, "critical machine [apps] 1 1, critical machine [db] 1 1",
		},
		"one subnet": {func(w *twoPools) {
			w.fillSubnet(0)
			fail(model.FaultSubnetFull, "", w.apps)
			w.backOff("SubnetIsFull", w.db)
		}, "critical subnet [apps db] 1 0"},
		"a subnet that has room again": {
			func(w *twoPools) { w.fillSubnet(5); fail(model.FaultSubnetFull, "", w.apps) }, "critical machine [apps] 1 1, warning subnet [] 0 0",
		},
		"one quota": {func(w *twoPools) {
			w.spend("cores")
			fail(model.FaultQuota, refusal("Total Regional Cores"), w.apps)
			w.backOff(refusal("Total Regional Cores"), w.db)
		}, "critical quota [apps db] 1 0"},
		"another quota": {
			func(w *twoPools) { w.spend("cores"); w.backOff(refusal("standardDSv5Family Cores"), w.db) }, "critical pool [db] 0 0, warning quota [] 0 0",
		},
		"one quota, not read": {func(w *twoPools) { w.backOff(refusal("LowPriorityCores"), w.apps, w.db) }, "critical pool [apps db] 0 0"},
		"two quotas, not read": {func(w *twoPools) {
			fail(model.FaultQuota, refusal("standardDSv5Family Cores"), w.apps)
			fail(model.FaultQuota, refusal("standardESv5Family Cores"), w.db)
		}, "critical machine [apps] 1 1, critical machine [db] 1 1"},
		"back-offs that give no reason": {func(w *twoPools) { w.backOff("", w.apps, w.db) }, "critical pool [apps] 0 0, critical pool [db] 0 0"},
	} {
		fleet, cluster, apps := modeltest.OnePool(model.KindAKSScaleSet, 3)
		w := &twoPools{Fleet: fleet, cluster: cluster, apps: apps[0], db: cluster.AddPool("db", model.KindAKSScaleSet, 3)[0]}
		for i := range cluster.AKS.Pools {
			cluster.AKS.Pools[i].Autoscaled = true
		}
		c.change(w)
		store := fleet.Store()
		store.SetAutoscaler(cluster.Context, &model.AutoscalerStatus{Updated: time.Now(), Groups: w.groups})
		rows := model.Map(diagnose.Problems(store.Snapshot()), func(p *diagnose.Problem) string {
			return fmt.Sprint(p.Severity, " ", p.Kind, " ", p.PoolNames(), " ", len(p.Machines), " ", len(p.Remedy.Machines))
		})
		modeltest.Equal(t, name, strings.Join(rows, ", "), c.want)
	}
}
