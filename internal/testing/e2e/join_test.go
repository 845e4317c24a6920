//go:build e2e

package e2e

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/kube"
)

func TestE2ETheJoinExampleGivesWhatAJoinNeeds(t *testing.T) {
	t.Parallel()
	plane := controlplane.ForTest(t, controlplane.Options{NoControllers: true, NoScheduler: true})
	example, err := os.ReadFile("../../../examples/vms/aks-join.yaml")
	rig.Must(t, err)
	authority := base64.StdEncoding.EncodeToString(plane.Config(controlplane.Admin).CAData)
	filled := strings.NewReplacer("SERVER", "cluster.invalid", "CA_BASE64", authority, "VERSION", "v1.34.3").Replace(string(example))
	path := filepath.Join(t.TempDir(), "aks-join.yaml")
	rig.Must(t, os.WriteFile(path, []byte(filled), 0o600))
	kubectl(t, plane, "apply", "--filename="+path)

	config, err := kube.LoadConfig(plane.Kubeconfig(controlplane.Admin))
	rig.Must(t, err)
	cluster, err := config.Connect(controlplane.Context, kube.Options{})
	rig.Must(t, err)
	defer cluster.Close()
	if info, err := cluster.JoinInfo(t.Context()); err != nil || len(info.Missing) > 0 || info.Server != "https://cluster.invalid:443" {
		t.Errorf("the server is %s, and %v are missing: %v", info.Server, info.Missing, err)
	}

	for group, needs := range map[string][]string{
		"system:bootstrappers:kubeadm:default-node-token": {
			"get nodes", "get configmaps/kubeadm-config", "get configmaps/kubelet-config",
			"create certificatesigningrequests", "create certificatesigningrequests --subresource=nodeclient",
		},
		"system:nodes": {"get configmaps/kubelet-config", "create certificatesigningrequests --subresource=selfnodeclient"},
	} {
		for _, need := range needs {
			kubectl(t, plane, strings.Fields("auth can-i "+need+" --namespace=kube-system --as=vm --as-group="+group)...)
		}
	}
}
