//go:build linux

package realnode

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/realnode/forward"
)

const startTimeout = 3 * time.Minute

// Options describe a node. Only Name is required.
type Options struct {
	Name       string
	ProviderID string
	Labels     map[string]string
	// Images are archives to load, from Image or `docker save`.
	Images [][]byte
	// Forward lists addresses on the host's loopback, such as simulated Azure's, that pods reach as they are.
	Forward []string
}

// Node is a running kubelet with its containerd. It renews its Lease every 2 s.
type Node struct {
	Name string

	t      testing.TB
	dir    string
	init   *os.Process
	exited chan struct{}
}

// Start returns once the Node is Ready. It and its containers end with the test, or with this process.
func Start(t testing.TB, cp *controlplane.ControlPlane, options Options) *Node {
	t.Helper()
	var bin string
	for _, program := range []string{"kubelet", "containerd", "containerd-shim-runc-v2", "ctr", "runc", "loopback"} {
		path, err := controlplane.Binary(program)
		check(t, err)
		bin = filepath.Dir(path)
	}
	// A socket's path has to be shorter than t.TempDir's may be.
	dir, err := os.MkdirTemp("", "fleettui-node-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	n := &Node{Name: options.Name, t: t, dir: dir, exited: make(chan struct{})}
	n.writeFiles(bin, options.Images)

	args := []string{n.Name, n.forward(net.JoinHostPort(controlplane.ServiceIP, "443"), cp.Address())}
	for _, address := range append([]string{cp.Address()}, options.Forward...) {
		args = append(args, n.forward(address, address))
	}
	command := exec.Command(Build(t, thisPackage+"/nodeinit"), append(args, "--",
		"--config=kubelet.yaml", "--kubeconfig="+cp.KubeletKubeconfig(), "--node-ip=127.0.0.1",
		"--provider-id="+options.ProviderID, "--node-labels="+labels.Set(options.Labels).String())...)
	command.Dir, command.Env = dir, []string{"PATH=" + bin + ":/usr/sbin:/usr/bin:/sbin:/bin"}
	n.launch(command)
	n.waitReady(cp)
	return n
}

func (n *Node) writeFiles(bin string, images [][]byte) {
	files := map[string][]byte{
		"containerd.toml":   fmt.Appendf(nil, containerdConfig, SleeperImage, bin, n.dir+"/cni"),
		"cni/node.conflist": []byte(cniConfig),
		"kubelet.yaml":      fmt.Appendf(nil, kubeletConfig, n.dir+"/pods"),
		"sleeper.tar":       Image(n.t, SleeperImage, Build(n.t, thisPackage+"/sleeper")),
	}
	for i, image := range images {
		files[fmt.Sprint(i, ".tar")] = image
	}
	check(n.t, os.Mkdir(filepath.Join(n.dir, "cni"), 0o700))
	for name, content := range files {
		check(n.t, os.WriteFile(filepath.Join(n.dir, name), content, 0o600))
	}
}

// forward serves the socket that nodeinit sends an address's connections to, and returns that address.
func (n *Node) forward(inside, outside string) string {
	listener, err := net.Listen("unix", filepath.Join(n.dir, inside+".sock"))
	check(n.t, err)
	n.t.Cleanup(func() { _ = listener.Close() })
	go forward.Serve(listener, "tcp", outside)
	return inside
}

func (n *Node) launch(command *exec.Cmd) {
	n.t.Helper()
	log, err := os.Create(filepath.Join(n.dir, "nodeinit.log"))
	check(n.t, err)
	defer func() { _ = log.Close() }()
	command.Stdout, command.Stderr = log, log
	ids := []syscall.SysProcIDMap{{Size: 65536}}
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWNET | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
		UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true,
		Pdeathsig: syscall.SIGKILL,
	}
	started := make(chan error)
	go func() {
		// Linux ties the child's life to the thread that started it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(n.exited)
		err := command.Start()
		if started <- err; err == nil {
			_ = command.Wait()
		}
	}()
	if err := <-started; err != nil {
		n.t.Fatalf("making the namespaces of node %s: %v; run the test as root, on a kernel that allows user namespaces", n.Name, err)
	}
	n.init = command.Process
	n.t.Cleanup(func() {
		// The kernel ends a PID namespace with its first process.
		_ = n.init.Kill()
		<-n.exited
		if n.t.Failed() {
			n.showLogs()
		}
	})
}

func (n *Node) waitReady(cp *controlplane.ControlPlane) {
	n.t.Helper()
	for deadline := time.After(startTimeout); ; {
		node, err := cp.Client().CoreV1().Nodes().Get(n.t.Context(), n.Name, metav1.GetOptions{})
		if err == nil && len(node.Spec.Taints) == 0 && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			return
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-n.exited:
			n.t.Fatalf("node %s ended as it started", n.Name)
		case <-deadline:
			n.t.Fatalf("node %s did not turn Ready: %v %+v", n.Name, err, node.Status.Conditions)
		}
	}
}

func (n *Node) showLogs() {
	for _, name := range []string{"nodeinit.log", "containerd.log", "kubelet.log"} {
		log, _ := os.ReadFile(filepath.Join(n.dir, name)) // its program may not have started
		n.t.Logf("the end of %s's %s:\n%s", n.Name, name, log[max(0, len(log)-3000):])
	}
}

// KillKubelet sends the kubelet SIGKILL. Its containers run on.
func (n *Node) KillKubelet() error { return n.init.Signal(syscall.SIGUSR1) }

// StartKubelet starts a kubelet that was killed.
func (n *Node) StartKubelet() error { return n.init.Signal(syscall.SIGUSR2) }

// KillContainer sends SIGKILL to each of this node's processes that has that argument, and returns how many there were.
func (n *Node) KillContainer(argument string) (killed int) {
	for pids := []string{strconv.Itoa(n.init.Pid)}; len(pids) > 0; pids = pids[1:] {
		lists, _ := filepath.Glob("/proc/" + pids[0] + "/task/*/children") // the process may have ended
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			pids = append(pids, strings.Fields(string(children))...)
		}
		command, _ := os.ReadFile("/proc/" + pids[0] + "/cmdline")
		if pid, _ := strconv.Atoi(pids[0]); slices.Contains(strings.Split(string(command), "\x00"), argument) && syscall.Kill(pid, syscall.SIGKILL) == nil {
			killed++
		}
	}
	return killed
}

// Logs is what a pod's containers have printed, in the CRI's format. The kubelet removes it some time after the pod.
func (n *Node) Logs(namespace, pod string) (logs string) {
	paths, _ := filepath.Glob(filepath.Join(n.dir, "pods", namespace+"_"+pod+"_*", "*", "*.log"))
	for _, path := range paths {
		log, _ := os.ReadFile(path) // it may have just been removed
		logs += string(log)
	}
	return logs
}

// PodSpec is a pod that these nodes can run: one container, from a loaded image, on the node's network.
func PodSpec(image string, args ...string) corev1.PodSpec {
	return corev1.PodSpec{
		HostNetwork: true,
		Containers:  []corev1.Container{{Name: "main", Image: image, ImagePullPolicy: corev1.PullNever, Args: args}},
	}
}
