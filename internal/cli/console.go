package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/steps/drain"
	"github.com/fleettui/fleettui/ui"
)

func (s *session) console(ctx context.Context) error {
	options, err := s.consoleOptions()
	if err != nil {
		return err
	}
	if !process.IsTerminal(s.in) || !process.IsTerminal(s.out) {
		return ops.Usagef("the console needs a terminal; in a script use a command such as `fleettui get machines`, and over SSH use ssh -t")
	}
	if err := cmp.Or(s.needFleet(), s.app.FindClusters(ctx), s.serveMetrics()); err != nil {
		return err
	}
	options.Store = s.app.WarmStart()
	s.app.Live()

	release := process.GuardTerminal()
	exit, err := ui.Run(ctx, options)
	release()
	ids := s.app.Engine.Shutdown()
	if ctx.Err() != nil {
		return s.afterSignal(context.Cause(ctx), ids)
	}
	if len(ids) > 0 && exit == ui.ExitDetach && !s.flags.demo {
		err = errors.Join(err, s.detach(ids))
	}
	return err
}

func (s *session) consoleOptions() (ui.Options, error) {
	var err error
	theme := s.theme
	if s.flags.theme == "" {
		theme, err = loadTheme(s.config.Theme)
	}
	if err = errors.Join(err, ui.CheckKeys(s.jobs(), s.config.Keys, s.config.UserCommands()...), ui.CheckColumns(s.config.Columns)); err != nil {
		return ui.Options{}, badInput(err)
	}
	return ui.Options{
		Store:  s.app.Store,
		Engine: teamEngine{s.app.Engine},
		Inspect: func(ctx context.Context, cluster model.ClusterRef, node string) (*drain.Inspection, error) {
			return drain.Inspect(ctx, s.app.Engine.Env(), cluster, node)
		},
		Watch:     func(clusters []string) { s.app.Focus(clusters...) },
		CountPods: s.app.CountPodsFirst,
		Refresh:   s.app.Refresh,
		History:   s.app.History(),
		Workloads: s.app.Workloads(),
		Documents: s.app.Documents(),
		Prepare:   s.prepareProgram,
		Connect:   s.app.Connect,
		Save:      s.save,

		ReadOnly: s.app.ReadOnly(), Ephemeral: s.flags.demo, Cloud: s.config.Azure.Cloud,
		Theme: theme, ASCII: s.config.ASCII, NoMouse: !s.config.Mouse, Keys: s.config.Keys, Columns: s.config.Columns,
		Commands: s.config.UserCommands(), Kubeconfig: s.kubeconfigFile(),
	}, nil
}

// teamEngine shows the console colleagues' jobs beside this machine's.
type teamEngine struct{ *ops.Engine }

func (e teamEngine) Jobs() ops.Listing { return e.AllJobs() }
