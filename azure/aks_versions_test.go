package azure

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/fleettui/fleettui/internal/testing/azuretest"
	"github.com/fleettui/fleettui/model"
)

func behind(cluster string) string {
	return `clusters: [{name: prod, version: "1.32", ` + cluster + `, pools: [{name: system, system: true, count: 1}, {name: apps, kind: aks-machines, count: 1}]}]`
}

func TestTheClusterPUTChangesVersionsAndNothingElse(t *testing.T) {
	const pools = `{"name": "a", "mode": "System", "count": 3, "orchestratorVersion": %q, "nodeLabels": {"team": "a"}%s}, {"name": "m", "mode": "Machines"}`
	const cluster = `{"location": "eastus2", "tags": {"cost": "42"}, "sku": {"name": "Base", "tier": "Standard"}, "identity": {"type": "SystemAssigned"}%s, "properties": {
		"kubernetesVersion": %q, "addonProfiles": {"azurepolicy": {"enabled": true}}, "apiServerAccessProfile": {"authorizedIPRanges": ["192.0.2.0/24"]},
		"agentPoolProfiles": [%s]%s}}`
	const snapshot = `, "creationData": {"sourceResourceId": "snapshot"}`
	read := fmt.Sprintf(cluster, `, "eTag": "v1"`, "1.32", fmt.Sprintf(pools, "1.32", snapshot+`, "nodeImageVersion": "AKSUbuntu-1", "currentOrchestratorVersion": "1.32.9"`),
		`, "currentKubernetesVersion": "1.32.9", "provisioningState": "Succeeded", "servicePrincipalProfile": {"clientId": "msi"}`)
	for withPools, want := range map[bool]string{false: fmt.Sprintf(pools, "1.32", snapshot), true: fmt.Sprintf(pools, "1.33.5", "")} {
		var sent []string
		client := stub(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPut {
				sent = append(sent, string(azuretest.Must(io.ReadAll(r.Body))(t)))
				azuretest.Equal(t, "If-Match", r.Header.Get("If-Match"), "v1")
			}
			azuretest.Answer(http.StatusOK, read)(w, r)
		})
		upgrade := model.ClusterUpgrade{ETag: "v0", Version: "1.33.5", WithPools: withPools}
		azuretest.WantFault(t, azuretest.ErrOf(client.UpgradeCluster(t.Context(), azuretest.ProdID, upgrade)), model.FaultConflict)
		upgrade.ETag = "v1"
		azuretest.Must(client.UpgradeCluster(t.Context(), azuretest.ProdID, upgrade))(t)
		if want := fmt.Sprintf(cluster, "", "1.33.5", want, ""); len(sent) != 1 || !json.Valid([]byte(want)) || !jsonpatch.Equal([]byte(sent[0]), []byte(want)) {
			t.Errorf("sent %s\nwant %s", sent, want)
		}
	}
}

func TestAControlPlaneGoesUpOneMinorVersion(t *testing.T) {
	simulate(t, behind("entra: true"), func(t *testing.T, w *world) {
		from, offered, err := w.client.ClusterUpgrades(w.Ctx, azuretest.ProdID)
		w.Check(err)
		azuretest.Equal(t, "the offer", fmt.Sprint(from, offered), "1.32.9[{1.33.5 false}]")
		releases := azuretest.Must(w.client.Releases(w.Ctx, eastus2))(t)
		azuretest.Equal(t, "support", fmt.Sprint(releases.Supports("1.32.9", false), releases.Supports("1.32.9", true), releases.Supports("1.35.1", false)), "false true true")

		receipt, err := w.client.UpgradeCluster(w.Ctx, azuretest.ProdID, model.ClusterUpgrade{Version: "1.33.5"})
		cluster := azuretest.Must(w.client.ReadCluster(w.Ctx, azuretest.ProdID))(t)
		azuretest.Equal(t, "what AKS shows meanwhile, and what runs", cluster.State+" "+cluster.Version+" "+w.ControlPlane("prod").Version, "Upgrading 1.33.5 1.32.9")
		azuretest.WantFault(t, azuretest.ErrOf(w.client.UpgradeImage(w.Ctx, w.ref("system"))), model.FaultBusy)
		azuretest.WantFault(t, azuretest.ErrOf(w.client.UpgradeCluster(w.Ctx, azuretest.ProdID, model.ClusterUpgrade{Version: "1.34.3"})), model.FaultBusy)
		w.Succeed(receipt, err)
		azuretest.Equal(t, "afterwards", w.ControlPlane("prod").Version+" "+w.VMs("system")[0].Version, "1.33.5 1.32.9")

		w.Succeed(w.client.UpgradeCluster(w.Ctx, azuretest.ProdID, model.ClusterUpgrade{Version: "1.34.3", WithPools: true}))
		azuretest.Equal(t, "with its pools", w.VMs("system")[0].Version+" "+w.VMs("apps")[0].Version, "1.34.3 1.32.9")

		receipt, err = w.client.UpgradeCluster(w.Ctx, azuretest.ProdID, model.ClusterUpgrade{Version: "1.35.1"})
		w.Succeed(w.client.AbortCluster(w.Ctx, azuretest.ProdID))
		azuretest.Equal(t, "after an abort", w.End(receipt, err).Status, model.StateCanceled)
	})
}

func TestAKSRefusesAClusterUpgrade(t *testing.T) {
	for _, c := range []struct{ cluster, version, want string }{
		{"entra: true", "1.34.3", "Available upgrades: [1.33.5]"},
		{"entra: true", "1.31.13", "is not allowed"},
		{"upgradeChannel: stable", "1.33.5", "NotAllAgentPoolOrchestratorVersionSpecifiedAndUnchanged"},
		{"unsupported: true", "1.34.3", "only in a full upgrade"},
		{"stopped: true", "1.33.5", "Running power state"},
		{`deprecatedAPIs: [{group: example.io, version: v1beta1, resource: widgets, removedIn: "1.33"}]`, "1.33.5", "example.io/v1beta1 widgets"},
	} {
		simulate(t, behind(c.cluster), func(t *testing.T, w *world) {
			_, err := w.client.UpgradeCluster(w.Ctx, azuretest.ProdID, model.ClusterUpgrade{Version: c.version})
			if fault := azuretest.WantFault(t, err, model.FaultInvalid); !strings.Contains(fault.Error(), c.want) {
				t.Errorf("%s: %v, want %s", c.cluster, err, c.want)
			}
		})
	}
}

func TestUpgradeInsightsNameWhatWouldBlock(t *testing.T) {
	simulate(t, behind(`deprecatedAPIs: [{group: example.io, version: v1beta1, resource: widgets, removedIn: "1.33"}]`), func(t *testing.T, w *world) {
		for _, withPools := range []bool{false, true} {
			issues := azuretest.Must(w.client.UpgradeInsights(w.Ctx, azuretest.ProdID, model.ClusterUpgrade{Version: "1.33.5", WithPools: withPools}))(t)
			if len(issues) != 1 || !issues[0].Blocking || issues[0].Type != "APIBreakingChange" || issues[0].Remedy == "" {
				t.Errorf("issues = %+v", issues)
			}
		}
	})
}
