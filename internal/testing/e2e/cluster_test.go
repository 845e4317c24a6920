//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleettui/fleettui/internal/sim/kubelet"
	"github.com/fleettui/fleettui/internal/sim/workload"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

// slowAz answers `az account get-access-token` after 9 s, and notes each call beside itself.
const slowAz = `#!/bin/sh
echo "$@" >>"$0.calls"
sleep 9
echo '{"accessToken": "%s", "expiresOn": "2099-01-01 00:00:00.000000", "expires_on": 4070908800, "tokenType": "Bearer"}'
`

func TestE2EWithoutAzure(t *testing.T) {
	t.Parallel()
	cp := controlplane.ForTest(t, controlplane.Options{NoControllers: true, NoScheduler: true})
	nodes, err := kubelet.Start(t.Context(), cp.Client(), kubelet.Options{})
	rig.Must(t, err)
	rig.Must(t, nodes.Boot(t.Context(), kubelet.Node{Name: "worker"}))
	rig.Must(t, workload.Apply(t.Context(), cp.Client(), []workload.Spec{{Name: "web", Kind: workload.Pod, Node: "worker", CPU: "3", Memory: "8Gi"}}, nil))

	t.Run("a virtual node does not hide what is requested", func(t *testing.T) {
		rig.Must(t, nodes.Boot(t.Context(), kubelet.Node{
			Name: "virtual-node-aci-linux", Labels: map[string]string{"type": "virtual-kubelet"},
			Capacity: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10k"), corev1.ResourceMemory: resource.MustParse("4Ti")},
		}))
		burst := workload.Spec{Name: "burst", Kind: workload.Pod, Node: "virtual-node-aci-linux", CPU: "50"}
		rig.Must(t, workload.Apply(t.Context(), cp.Client(), []workload.Spec{burst}, nil))
		get := rig.Command(t, "get", "clusters", "--filter=cpu>74% cpu<76% memory>49% memory<51% pods=2", "--output=json", "--no-azure", "--kubeconfig="+cp.Kubeconfig(controlplane.Admin))
		if found := rig.Decode[struct{ Items []struct{ Name string } }](rig.Launch(t, get)().Exits(0)).Items; len(found) != 1 {
			t.Errorf("%d clusters have 75%% of their CPU requested, want 1", len(found))
		}
	})

	t.Run("real kubelogin with a slow az", func(t *testing.T) {
		const aksServerID = "6dae42f8-4368-4678-94ff-3960e28e3630"
		kubelogin, err := controlplane.Binary("kubelogin")
		rig.Must(t, err)
		dir := t.TempDir()
		rig.Must(t, os.WriteFile(filepath.Join(dir, "az"), fmt.Appendf(nil, slowAz, cp.Config(controlplane.Admin).BearerToken), 0o700))
		config, err := clientcmd.LoadFromFile(cp.Kubeconfig(controlplane.Admin))
		rig.Must(t, err)
		config.AuthInfos[controlplane.Admin] = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1beta1", Command: kubelogin,
			Args: []string{"get-token", "--login", "azurecli", "--server-id", aksServerID},
			Env:  []clientcmdapi.ExecEnvVar{{Name: "PATH", Value: dir + ":/usr/bin:/bin"}, {Name: "HOME", Value: dir}},
		}}
		kubeconfig := filepath.Join(dir, "kubeconfig")
		rig.Must(t, clientcmd.WriteToFile(*config, kubeconfig))

		list := rig.Launch(t, rig.Command(t, "get", "machines", "--no-azure", "--kubeconfig="+kubeconfig))
		drain := rig.Launch(t, rig.Command(t, "drain", "worker", "--force", "--yes", "--no-azure", "--kubeconfig="+kubeconfig))
		list().Exits(0, "worker")
		drain().Exits(0)
		calls, err := os.ReadFile(filepath.Join(dir, "az.calls"))
		rig.Must(t, err)
		if strings.Count(string(calls), aksServerID) != 2 {
			t.Errorf("want one call of az for each command, and got:\n%s", calls)
		}
	})
}
