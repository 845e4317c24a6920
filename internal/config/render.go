package config

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fleettui/fleettui/model"
)

// Found is what `config init` has discovered.
type Found struct {
	Cloud         string
	Subscriptions []Subscription
	Clusters      []*model.Cluster
}

// Subscription is one that the login can see.
type Subscription struct{ ID, Name string }

// Render writes a commented config for what was found. It loads as it stands,
// and declares no pool until the user has read and uncommented it.
func Render(found Found) []byte {
	var out bytes.Buffer
	out.WriteString("# fleettui's config. Every key is optional; `fleettui config check` checks it.\n\nazure:\n")
	fmt.Fprintf(&out, "  cloud: %s  # public, usgovernment or china\n", cmp.Or(found.Cloud, "public"))
	out.WriteString("  # credential: cli  # default, cli, environment, workload-identity or managed-identity\n")
	if len(found.Subscriptions) > 0 {
		out.WriteString("  # Without this list, every subscription that the login can see is read.\n  # subscriptions:\n")
		for _, subscription := range found.Subscriptions {
			fmt.Fprintf(&out, "  #   - %s  # %s\n", model.Clean(subscription.ID), model.Clean(subscription.Name))
		}
	}

	out.WriteString("\n# AKS clusters are shown whether or not they are listed here.\nclusters:\n")
	if len(found.Clusters) == 0 {
		out.WriteString("  # None was found. `fleettui doctor` says why.\n  # - name: prod\n  #   context: prod-admin\n")
	}
	taken := map[string]bool{}
	for _, cluster := range found.Clusters {
		renderCluster(&out, cluster, freeName(cluster.Name, taken))
	}
	out.WriteString(otherSettings)
	return out.Bytes()
}

const otherSettings = `
# readonly: true  # refuse every change
# namespace: kube-system  # for the Leases and goal records that operators share
# theme: dark  # or light, high-contrast, colorblind, monochrome, or a file
# columns: [label:team, tag:owner]
# repair: {unhealthyFor: 10m}
# jobs: {keepFor: 30d, keep: 50}
`

// freeName is a valid, unused cluster name. A context's may hold any character.
func freeName(name string, taken map[string]bool) string {
	name = strings.Map(func(r rune) rune {
		if clusterName.MatchString("a" + string(r)) {
			return r
		}
		return '-'
	}, name)
	runes := []rune(name)
	name = cmp.Or(strings.TrimLeft(string(runes[max(len(runes)-120, 0):]), "_.@-"), "cluster")
	free := name
	for n := 2; taken[strings.ToLower(free)]; n++ {
		free = name + "-" + strconv.Itoa(n)
	}
	taken[strings.ToLower(free)] = true
	return free
}

// Values are quoted as Go quotes them, which YAML reads alike.
func renderCluster(out *bytes.Buffer, cluster *model.Cluster, name string) {
	fmt.Fprintf(out, "  - name: %q\n", name)
	if cluster.Direct() {
		out.WriteString("    # No context leads to it. azure.directConnect, or adminCredential here, reaches it through AKS.\n")
	} else if cluster.Context != "" {
		fmt.Fprintf(out, "    context: %q\n", cluster.Context)
	} else {
		out.WriteString("    # No context leads to it, so it is shown from Azure alone. `az aks get-credentials` adds one.\n")
	}
	if cluster.ID != "" {
		fmt.Fprintf(out, "    id: %q\n", cluster.ID)
	}
	out.WriteString("    # readonly: true\n")

	heading := "    # To add to or upgrade these pools, check each template and uncomment it.\n    # pools:\n"
	for _, pool := range cluster.Pools {
		if lines := poolLines(pool); len(lines) > 0 {
			out.WriteString(heading + "    #   - " + strings.Join(lines, "\n    #     ") + "\n")
			heading = ""
		}
	}
}

// poolLines declare a pool as its machines are, or are nil if it needs no declaring.
func poolLines(pool *model.Pool) []string {
	lines := []string{fmt.Sprintf("name: %q", pool.Name)}
	switch {
	case pool.Kind == model.KindAKSMachines:
		sizes := distinct(pool, func(m *model.Machine) string { return m.Size })
		lines = append(lines, "kind: aks-machines", "sizes: ["+cmp.Or(sizes, "Standard_D4s_v5")+"]")
		if zones := distinct(pool, func(m *model.Machine) string { return m.Zone }); zones != "" {
			lines = append(lines, "zones: ["+zones+"]")
		}
		return lines
	case pool.ScaleSet != "" && poolName.MatchString(pool.Name) && (pool.Kind == model.KindScaleSet || pool.Owner == model.OwnerUnknown):
		return append(lines, "kind: scaleset", fmt.Sprintf("scaleSet: %q", pool.ScaleSet))
	}
	return nil
}

func distinct(pool *model.Pool, of func(*model.Machine) string) string {
	var values []string
	for _, m := range pool.Machines {
		if value := of(m); value != "" {
			values = append(values, strconv.Quote(value))
		}
	}
	slices.Sort(values)
	return strings.Join(slices.Compact(values), ", ")
}
