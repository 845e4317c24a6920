package sim

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/sim/karpenter"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/sim/workload"
)

const (
	parallelBoots    = 16
	workloadPatience = 30 * time.Second
)

// Errors of Serve match one of these, with errors.Is, when the cause is not the simulator's.
var (
	// ErrBadInput is a scenario, folder or kubeconfig that cannot be used.
	ErrBadInput = errors.New("bad input")
	// ErrRefused is an API server that may be a real cluster's. Nothing was written to it.
	ErrRefused = errors.New("refused")
)

// classed gives an error a class without changing its text.
type classed struct {
	error
	class error
}

func (e classed) Unwrap() []error { return []error{e.error, e.class} }

func badInput(format string, args ...any) error {
	return classed{fmt.Errorf(format, args...), ErrBadInput}
}

func refused(format string, args ...any) error {
	return classed{fmt.Errorf(format, args...), ErrRefused}
}

// ServeOptions say what Serve simulates, and for whom.
type ServeOptions struct {
	Scenario scenario.Scenario
	// Dir receives config.yaml and requests.jsonl. It is made if need be.
	Dir string
	// Kubeconfig is the file that has the scenario's contexts. It is not needed if there are none.
	Kubeconfig string
	// Out hears when the simulator is ready, and of what it could not do. It may be nil.
	Out io.Writer
	// Ready, if set, gets the World once config.yaml is written. Of its clusters
	// that World has only Client and Kubelet, and it ends with Serve.
	Ready func(*World)
}

// Serve serves simulated Azure on loopback, and plays kubelet for the control planes that the
// scenario's contexts name. It writes config.yaml once it is ready, and returns nil when ctx ends.
func Serve(ctx context.Context, options ServeOptions) error {
	if err := serve(ctx, options); ctx.Err() == nil {
		return err
	}
	return nil
}

func serve(ctx context.Context, options ServeOptions) error {
	out := cmp.Or(options.Out, io.Discard)
	log := slog.New(slog.NewTextHandler(out, nil))
	scn, err := options.Scenario.Resolve()
	if err != nil {
		return badInput("%w", err)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	requests := &requestLog{fail: stop}
	world := &World{clusters: map[string]*cluster{}}
	cloud, err := arm.New(ctx, scn, func(request arm.Request) {
		if requests.append(request); options.Ready != nil {
			world.record(request)
		}
	})
	if err != nil {
		return badInput("%w", err)
	}
	defer cloud.Close()
	clusters, err := openClusters(ctx, scn, options.Kubeconfig)
	if err != nil {
		return err
	}
	configPath := filepath.Join(options.Dir, "config.yaml")
	if requests.file, err = prepareDir(options.Dir, configPath); err != nil {
		return badInput("cannot use the folder %q: %w; give --dir a folder you can write to", options.Dir, err)
	}
	defer func() { _ = requests.file.Close() }()

	defer func() {
		stop(nil)
		for _, c := range clusters {
			c.wait()
		}
	}()
	for _, c := range clusters {
		c.cloud, c.log, c.real, world.clusters[c.spec.Name] = cloud, log, true, c
		if err := c.takeOver(ctx, scn); err != nil {
			return fmt.Errorf("cluster %s: %w", c.spec.Name, err)
		}
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: cloud, ReadHeaderTimeout: time.Minute, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn)}
	defer func() { _ = server.Close() }()
	go func() { stop(server.Serve(listener)) }()

	endpoint := "http://" + listener.Addr().String()
	if err := writeConfig(configPath, scn, cloud, endpoint, options.Kubeconfig); err != nil {
		return err
	}
	fmt.Fprintf(out, "Simulated Azure is at %s, until you interrupt it. In another terminal, run:\n  fleettui --config %s\n", endpoint, configPath)
	if options.Ready != nil {
		world.Cloud = cloud
		options.Ready(world)
	}
	<-ctx.Done()
	return context.Cause(ctx)
}

// takeOver clears an earlier run's Nodes and NodeClaims from a real control plane, and starts the cluster on it.
func (c *cluster) takeOver(ctx context.Context, scn scenario.Scenario) error {
	if c.spec.Direct {
		if err := c.cloud.SetAPIServer(c.spec.Name, c.config); err != nil {
			return err
		}
	}
	if err := c.removeOldNodes(ctx); err != nil {
		return err
	}
	if err := karpenter.Clear(ctx, c.config); err != nil {
		return fmt.Errorf("removing the NodeClaims and NodePools of an earlier run: %w", err)
	}
	if err := c.start(ctx, scn, parallelBoots); err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(ctx, workloadPatience)
	defer cancel()
	c.report(ctx, "waiting for workloads", workload.WaitReady(patience, c.client, c.spec.Workloads))
	return nil
}

// prepareDir opens the request log, and removes an earlier run's config, since a config means "ready".
func prepareDir(dir, configPath string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	switch old, err := os.ReadFile(configPath); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case !bytes.HasPrefix(old, []byte(configHeading)):
		return nil, errors.New("it has a config.yaml that the simulator did not write")
	default:
		if err := os.Remove(configPath); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(filepath.Join(dir, "requests.jsonl"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
