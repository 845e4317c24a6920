//go:build linux

package realnode

// containerdConfig takes the sandbox image, and the folders of CNI's plugins and config.
const containerdConfig = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %q
disable_cgroup = true
disable_apparmor = true
restrict_oom_score_adj = true
containerd.snapshotter = "native"
cni.bin_dir = %q
cni.conf_dir = %q
`

const cniConfig = `{"cniVersion": "0.3.1", "name": "loopback", "plugins": [{"type": "loopback"}]}`

// kubeletConfig takes the folder for containers' logs. The kubelet never evicts
// or collects images, since the host's disk and memory are not the node's.
const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
podLogsDir: %q
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /var/lib/kubelet/volume-plugins
featureGates: {KubeletInUserNamespace: true}
protectKernelDefaults: true
enforceNodeAllocatable: []
cgroupsPerQOS: false
failSwapOn: false
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
enableServer: false
resolvConf: ""
evictionHard: {memory.available: "0%%"}
imageGCHighThresholdPercent: 100
nodeLeaseDurationSeconds: 8
`
