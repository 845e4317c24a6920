//go:build linux

// Nodeinit is PID 1 of a node that realnode starts. It runs containerd and a kubelet
// from the files in its working directory. SIGUSR1 kills the kubelet, and SIGUSR2 starts it again.
//
//	nodeinit NAME FORWARDED_ADDRESS... -- KUBELET_FLAG...
package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/fleettui/fleettui/internal/testing/realnode/forward"
)

func main() {
	end := slices.Index(os.Args, "--")
	// Anywhere else, its mounts would be the host's.
	if os.Getpid() != 1 || end < 2 {
		log.Fatal("nodeinit runs only in the namespaces that realnode.Start makes")
	}
	log.Fatal(run(os.Args[1], os.Args[2:end], os.Args[end+1:]))
}

func run(name string, forwarded, kubeletFlags []string) error {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGCHLD)
	if err := isolate(name); err != nil {
		return err
	}
	for i, address := range forwarded {
		if err := listen(i, address); err != nil {
			return err
		}
	}
	containerd, err := start("containerd", "--config=containerd.toml")
	if err != nil {
		return err
	}
	if err := importImages(); err != nil {
		return err
	}
	kubelet, err := start("kubelet", kubeletFlags...)
	for err == nil {
		switch received := <-signals; {
		case received == syscall.SIGUSR1 && kubelet != nil:
			err = kubelet.Kill()
			_, _ = kubelet.Wait() // so that the next one finds its sockets free
			kubelet = nil
		case received == syscall.SIGUSR2 && kubelet == nil:
			kubelet, err = start("kubelet", kubeletFlags...)
		case received == syscall.SIGCHLD:
			ended := reap()
			if slices.Contains(ended, containerd.Pid) || kubelet != nil && slices.Contains(ended, kubelet.Pid) {
				err = errors.New("containerd or the kubelet ended")
			}
		}
	}
	return err
}

// listen serves an address from the Unix socket of that name.
func listen(index int, address string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	if ip := net.ParseIP(host); !ip.IsLoopback() {
		if err := addAddress(fmt.Sprint("lo:", index), ip); err != nil {
			return fmt.Errorf("adding the address %s: %w", host, err)
		}
	}
	listener, err := net.Listen("tcp", address)
	if err == nil {
		go forward.Serve(listener, "unix", address+".sock")
	}
	return err
}

func start(name string, args ...string) (*os.Process, error) {
	output, err := os.OpenFile(name+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()
	command := exec.Command(name, args...)
	command.Stdout, command.Stderr = output, output
	err = command.Start()
	return command.Process, err
}

// importImages relies on ctr to wait for containerd's socket.
func importImages() error {
	archives, err := filepath.Glob("*.tar")
	for _, archive := range archives {
		command := exec.Command("ctr", "--connect-timeout=2m", "--namespace=k8s.io", "images", "import", "--snapshotter=native", archive)
		if output, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("importing %s: %w\n%s", archive, err, output)
		}
	}
	return err
}

// reap collects the children that have ended. PID 1 inherits containerd's shims.
func reap() (pids []int) {
	for {
		pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if pid <= 0 {
			return pids
		}
		pids = append(pids, pid)
	}
}
