// Package controlplane runs a real Kubernetes control plane on loopback, for
// tests and benchmarks: etcd, kube-apiserver, and the controllers and scheduler
// that a drain depends on. It has no kubelet: internal/sim/kubelet
// simulates them, and internal/testing/realnode runs real ones.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const (
	// Admin is the user that may do anything.
	Admin = "admin"
	// Context is the name of the only context in each kubeconfig.
	Context = "lab"
	// ServiceIP is the address of the kubernetes Service, which pods are told to use.
	ServiceIP = "10.96.0.1"

	// system is the user of the controllers and the scheduler.
	system       = "control-plane"
	loopback     = "127.0.0.1"
	startTimeout = 3 * time.Minute
)

// Options choose what to start. The zero value starts all that a drain depends on.
type Options struct {
	// Users exist beside Admin, and may do nothing until RBAC lets them.
	Users         []string
	NoControllers bool
	NoScheduler   bool
	// Stock runs every default controller and admission plugin, as a cluster does. Pods
	// then get service account tokens, and a Node that sends no heartbeat goes NotReady.
	Stock bool
	// ControllerFlags are further flags of kube-controller-manager.
	ControllerFlags []string
	// Controllers, if any, are the only ones to run.
	Controllers []string
}

// controllers is the value of --controllers.
func (o Options) controllers() string {
	switch {
	case len(o.Controllers) > 0:
		return strings.Join(o.Controllers, ",")
	case o.Stock:
		return "*"
	}
	return "deployment,replicaset,statefulset,daemonset,job,disruption,garbagecollector,podgc"
}

// ControlPlane is a running control plane. Starting and stopping its parts is
// not safe for concurrent use.
type ControlPlane struct {
	dir     string // temporary: it holds the data, logs and kubeconfigs
	etcdURL string
	apiPort string
	stock   bool
	caPEM   []byte
	tokens  map[string]string
	client  kubernetes.Interface

	apiServer *process
	others    []*process
}

// Start returns once the API server is ready. ctx bounds only the start: the
// processes run until Stop, or on Linux until this process dies.
func Start(ctx context.Context, options Options) (cp *ControlPlane, err error) {
	// Another process may take a port between its choice and its use.
	for range 3 {
		if cp, err = startOnce(ctx, options); err == nil || !strings.Contains(err.Error(), "address already in use") {
			break
		}
	}
	return cp, err
}

func startOnce(ctx context.Context, options Options) (*ControlPlane, error) {
	dir, err := os.MkdirTemp("", "fleettui-controlplane-")
	if err != nil {
		return nil, err
	}
	cp := &ControlPlane{dir: dir, stock: options.Stock}
	if err := cp.start(ctx, options); err != nil {
		return nil, errors.Join(err, cp.Stop())
	}
	return cp, nil
}

// ForTest starts a control plane that stops when the test ends.
func ForTest(t testing.TB, options Options) *ControlPlane {
	t.Helper()
	cp, err := Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cp.Stop(); err != nil {
			t.Error(err)
		}
	})
	return cp
}

func (cp *ControlPlane) start(ctx context.Context, options Options) error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	cp.apiPort, cp.etcdURL = ports[0], "http://"+net.JoinHostPort(loopback, ports[1])
	peerURL := "http://" + net.JoinHostPort(loopback, ports[2])

	err = cp.launch("etcd",
		"--data-dir="+cp.path("etcd"),
		"--listen-client-urls="+cp.etcdURL, "--advertise-client-urls="+cp.etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL,
		"--unsafe-no-fsync", "--quota-backend-bytes=8589934592", "--log-level=warn")
	if err != nil {
		return err
	}
	if err := cp.writeCredentials(options.Users); err != nil {
		return err
	}
	if cp.client, err = kubernetes.NewForConfig(cp.Config(Admin)); err != nil {
		return err
	}
	if err := cp.StartAPIServer(ctx); err != nil {
		return err
	}

	common := []string{"--kubeconfig=" + cp.Kubeconfig(system), "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"}
	if !options.NoControllers {
		own := []string{
			"--controllers=" + options.controllers(), "--flex-volume-plugin-dir=" + cp.path("flexvolume"),
			"--root-ca-file=" + cp.path(certFile), "--service-account-private-key-file=" + cp.path(keyFile),
		}
		if err := cp.launch("kube-controller-manager", slices.Concat(common, own, options.ControllerFlags)...); err != nil {
			return err
		}
	}
	if !options.NoScheduler {
		return cp.launch("kube-scheduler", common...)
	}
	return nil
}

func (cp *ControlPlane) launch(name string, args ...string) error {
	p, err := startProcess(cp.dir, name, args...)
	if err == nil {
		cp.others = append(cp.others, p)
	}
	return err
}

// StartAPIServer starts the API server on its usual port, and returns once it is ready.
func (cp *ControlPlane) StartAPIServer(ctx context.Context) error {
	if cp.apiServer != nil {
		return errors.New("the API server is already running")
	}
	// Each of these waits on a controller that only a stock control plane runs.
	disabledPlugins := "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"
	if cp.stock {
		disabledPlugins = ""
	}
	var err error
	cp.apiServer, err = startProcess(cp.dir, "kube-apiserver",
		"--etcd-servers="+cp.etcdURL,
		"--bind-address="+loopback, "--advertise-address="+loopback, "--secure-port="+cp.apiPort,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--tls-cert-file="+cp.path(certFile), "--tls-private-key-file="+cp.path(keyFile),
		"--service-account-issuer=https://"+loopback,
		"--service-account-key-file="+cp.path(keyFile), "--service-account-signing-key-file="+cp.path(keyFile),
		"--token-auth-file="+cp.path(tokenFile), "--authorization-mode=RBAC",
		"--disable-admission-plugins="+disabledPlugins,
		"--audit-policy-file="+cp.path(auditPolicyFile), "--audit-log-path="+cp.path(auditLogFile), "--audit-log-maxsize=10000")
	if err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		notReady := cp.probe(ctx)
		if notReady == nil {
			return nil
		}
		for _, p := range append([]*process{cp.apiServer}, cp.others...) {
			if err := p.failure(); err != nil {
				return err
			}
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("kube-apiserver did not become ready: %w\n%s", notReady, cp.apiServer.lastWords())
		}
	}
}

func (cp *ControlPlane) probe(ctx context.Context) error {
	if err := cp.client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
		return err
	}
	// This is the last of the namespaces that the server makes for itself.
	_, err := cp.client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{})
	return err
}

// StopAPIServer kills the API server. Its data stays in etcd.
func (cp *ControlPlane) StopAPIServer() {
	if cp.apiServer != nil {
		cp.apiServer.kill()
		cp.apiServer = nil
	}
}

// Stop kills every process, waits for it, and removes the data. It can be called twice.
func (cp *ControlPlane) Stop() error {
	cp.StopAPIServer()
	for _, p := range cp.others {
		p.kill()
	}
	cp.others = nil
	return os.RemoveAll(cp.dir)
}

// Client is Admin's client, with no rate limit.
func (cp *ControlPlane) Client() kubernetes.Interface { return cp.client }

// Address is the API server's host and port.
func (cp *ControlPlane) Address() string { return net.JoinHostPort(loopback, cp.apiPort) }

// EtcdURL is where etcd serves, with no authentication.
func (cp *ControlPlane) EtcdURL() string { return cp.etcdURL }

func (cp *ControlPlane) path(name string) string { return filepath.Join(cp.dir, name) }

// freePorts holds each port until all are chosen, so that they differ.
func freePorts(count int) ([]string, error) {
	ports := make([]string, count)
	for i := range ports {
		listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
		if err != nil {
			return nil, err
		}
		defer func() { _ = listener.Close() }()
		ports[i] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
