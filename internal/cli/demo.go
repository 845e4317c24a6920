package cli

import (
	"context"
	"net/http"
	"os"
	"path/filepath"

	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/internal/sim"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/ops"
)

// startDemo takes the place of readFiles, and returns the only way to the simulated fleet.
func (s *session) startDemo(ctx context.Context) (_ http.RoundTripper, err error) {
	if s.flags.config != "" || s.flags.kubeconfig != "" {
		return nil, ops.Usagef("--demo brings its own fleet; leave out --config and --kubeconfig")
	}
	s.stateDir, s.keptDir = s.flags.stateDir, s.flags.stateDir
	if s.stateDir == "" {
		if s.stateDir, err = os.MkdirTemp("", "fleettui-demo-"); err != nil {
			return nil, exitf(exitUsage, "the demo has no folder for its jobs: %w; name one with --state-dir", err)
		}
		s.closers = append(s.closers, func() { _ = os.RemoveAll(s.stateDir) })
	}
	// After a signal the jobs stop first, so that they do not meet a world that has gone.
	world, err := sim.Start(context.WithoutCancel(ctx), scenario.Demo(), sim.Options{ForgetRequests: true})
	if err != nil {
		return nil, err
	}
	s.closers = append(s.closers, world.Close)
	if s.config, err = config.Parse(filepath.Join(s.stateDir, "config.yaml"), world.ConfigYAML()); err != nil {
		return nil, err
	}
	s.kubeconfig, err = kube.ParseConfig(world.Kubeconfig())
	return world.Transport(), err
}
