#!/usr/bin/env bash
# Unpacks Debian's containerd, runc and loopback CNI plugin into the folder $1.
# It keeps its own package lists, so it needs no root and installs nothing on the system.
set -euo pipefail
bin=$(cd "$1" && pwd)
command -v apt-get >/dev/null || {
	echo "containerd is taken from Debian's packages, and apt-get is not on PATH. Put containerd, containerd-shim-runc-v2, ctr, runc and CNI's loopback in $bin" >&2
	exit 1
}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial cache/archives/partial
apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" -o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3)
# A source that fails may not be one that has these packages. The download tells.
"${apt[@]}" update || true
"${apt[@]}" download containerd runc containernetworking-plugins
for package in *.deb; do dpkg-deb -x "$package" root; done
install root/usr/bin/{containerd-shim-runc-v2,ctr} root/usr/sbin/runc root/usr/lib/cni/loopback "$bin"
# Last, and by a rename: the Makefile takes it to mean that all are there.
install root/usr/bin/containerd "$bin/containerd.new"
mv "$bin/containerd.new" "$bin/containerd"
