package chaos

import (
	"fmt"
	"strings"
)

// otherCluster has no context. It is what an operator has in view when resuming a job of a read-only cluster.
const otherCluster = "other"

// poolKinds has the kinds whose count fleettui keeps twice, since they give it the most to get wrong.
var poolKinds = []string{
	"aks-scaleset", "aks-vms", "aks-machines", "aks-machines", "vms", "vms", "scaleset",
	"scaleset, flexible: true", "scaleset, reuseIDs: true", "karpenter, disruptionBudget: 50%", "foreign",
}

// oddNodes are ways in which the Nodes of self-managed machines name them. The last leaves no evidence at all.
var oddNodes = []string{
	`{providerID: "rke2://{node}"}`,
	`{providerID: "azure://{ID}"}`,
	`{providerID: none, name: "{host}.internal.example"}`,
	`{providerID: "k3s://{node}", name: "node-{random}", systemUUID: swapped, address: none}`,
	`{providerID: none, name: "node-{random}", systemUUID: none}`,
	`{providerID: none, name: "node-{random}", systemUUID: none, address: none}`,
}

type fleet struct {
	scenario, summary string
	pools             []string
}

// drawFleet is a cluster of one or two small pools, each with a workload whose pods are slow to start and stop.
func drawFleet(seed int, d *dice, kinds []string) fleet {
	f := fleet{pools: []string{"aa", "bb"}[:pick(d, 1, 1, 1, 2)]}
	var pools, workloads []string
	for _, name := range f.pools {
		kind, count := pick(d, kinds...), 2+d.below(3)
		spec := fmt.Sprintf("name: %s, kind: %s, count: %d, outdated: %t", name, kind, count, d.percent(85))
		if (kind == "vms" || strings.HasPrefix(kind, "scaleset")) && d.percent(40) {
			spec += ", nodes: " + pick(d, oddNodes...)
		}
		if (kind == "aks-scaleset" || kind == "aks-vms") && d.percent(60) {
			spec += fmt.Sprintf(", autoscaled: true, min: %d, max: %d", count-pick(d, 0, 0, 1), count+pick(d, 0, 2))
		}
		where := "pool: " + name
		if kind == "aks-scaleset" || kind == "aks-vms" { // by a label that a migration's copy has too
			spec, where = spec+", labels: {tier: "+name+"}", "nodeSelector: {tier: "+name+"}"
		}
		pools = append(pools, "{"+spec+"}")
		workloads = append(workloads, fmt.Sprintf(`{name: web-%s, %s, replicas: 3, startDelay: %ds, stopDelay: %ds, budget: {maxUnavailable: "2"}}`, name, where, d.below(8), d.below(5)))
	}
	f.summary = strings.Join(pools, "\n")
	f.scenario = fmt.Sprintf(`
seed: %d
azure: {createLatency: %ds, deleteLatency: %ds, graphLag: %ds, nicReservation: 5s, aksMinute: 1s, noticePeriod: 12s, quietNotice: %t}
clusters:
  - name: %s
    context: lab
    version: "1.32"
    pools: [%s]
    workloads: [%s]
    leakedNICs: [{count: 1, origin: karpenter, age: 2h}]
  - {name: %s}
`, seed, 2+d.below(6), 1+d.below(4), pick(d, 0, 0, 5, 30), seed%2 == 0, cluster, strings.Join(pools, ", "), strings.Join(workloads, ", "), otherCluster)
	return f
}
