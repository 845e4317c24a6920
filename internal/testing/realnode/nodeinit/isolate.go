//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// wantedSysctls are those that the kubelet checks. It is shown files in their place.
var wantedSysctls = map[string]string{
	"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1",
	"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000",
}

// isolate gives the node its own state folders, and makes the host's kernel settings read-only:
// root in a user namespace is still their owner.
func isolate(hostname string) error {
	// Private first, so that no mount reaches the host. The kubelet wants them shared within the node.
	for _, propagation := range []uintptr{unix.MS_PRIVATE, unix.MS_SHARED} {
		if err := mount("", "/", "", unix.MS_REC|propagation); err != nil {
			return err
		}
	}
	err := errors.Join(
		mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC),
		mount("tmpfs", "/run", "tmpfs", 0), mount("tmpfs", "/var/lib", "tmpfs", 0), mount("tmpfs", "/var/log", "tmpfs", 0),
		mount("/proc/sys", "/proc/sys", "", unix.MS_BIND), makeReadOnly("/proc/sys"), makeReadOnly("/sys"),
		unix.Sethostname([]byte(hostname)), bringUp("lo"))
	if err != nil {
		return err
	}
	for name, value := range wantedSysctls {
		file := filepath.Join("/run", strings.ReplaceAll(name, "/", "."))
		if err := errors.Join(os.WriteFile(file, []byte(value+"\n"), 0o644), mount(file, "/proc/sys/"+name, "", unix.MS_BIND)); err != nil {
			return err
		}
	}
	return nil
}

func mount(source, target, kind string, flags uintptr) error {
	if err := unix.Mount(source, target, kind, flags, ""); err != nil {
		return fmt.Errorf("mounting %s: %w", target, err)
	}
	return nil
}

// makeReadOnly covers the mounts below the path too, such as each cgroup hierarchy.
func makeReadOnly(path string) error {
	if err := unix.MountSetattr(unix.AT_FDCWD, path, unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return fmt.Errorf("making %s read-only, which takes Linux 5.12: %w", path, err)
	}
	return nil
}

func bringUp(device string) error {
	request, err := unix.NewIfreq(device)
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return configure(unix.SIOCSIFFLAGS, request)
}

func addAddress(alias string, ip net.IP) error {
	request, err := unix.NewIfreq(alias)
	if err != nil {
		return err
	}
	if err := request.SetInet4Addr(ip.To4()); err != nil {
		return err
	}
	return configure(unix.SIOCSIFADDR, request)
}

func configure(operation uint, request *unix.Ifreq) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	return errors.Join(unix.IoctlIfreq(socket, operation, request), unix.Close(socket))
}
