// Package realnode runs a real kubelet and containerd for a test's control plane.
//
// Each node has user, mount, PID, network, UTS and IPC namespaces of its own, in which
// the host's sysctls and cgroups are read-only. Its network is loopback alone: it reaches
// the API server, and the addresses in Options.Forward, through Unix sockets. Pods
// use the node's network and its preloaded images, and have no resource limits.
//
// It needs Linux, root, and the programs that `make e2etools` installs.
package realnode
