package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/azure/auth"
	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/internal/diskcache"
	"github.com/fleettui/fleettui/internal/metrics"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/themes"
)

// session is the app that a command works with, and what has to be closed after it.
type session struct {
	*cli
	app        *app.App
	config     *config.Config
	kubeconfig *kube.Config
	theme      themes.Theme // that of --theme, if it was given
	stateDir   string
	keptDir    string // for logs and exports, which outlast a demo's state folder
	metrics    *metrics.Metrics
	details    []model.Source // that only explain the rows of a list
	unneeded   []model.Feed   // those that fill no column of a `get`
	expectNone bool           // a `get` whose exit code says whether there are rows

	stopMetrics func()
	closers     []func()
}

// withSession reads the user's files or starts the demo, wires the app, and closes it after run. Until run, nothing is contacted.
func (c *cli) withSession(ctx context.Context, run func(*session) error) error {
	s := &session{cli: c, metrics: metrics.New(), stopMetrics: func() {}}
	defer s.close()
	if err := s.wire(ctx); err != nil {
		return err
	}
	return run(s)
}

// inSession is withSession as a command's RunE.
func (c *cli) inSession(run func(ctx context.Context, s *session, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		return c.withSession(command.Context(), func(s *session) error { return run(command.Context(), s, args) })
	}
}

func (s *session) wire(ctx context.Context) error {
	flags := &s.flags
	if err := flags.checkSubscriptions(); err != nil {
		return err
	}
	options := app.Options{
		Contexts: flags.contexts, Clusters: flags.clusters, Subscriptions: flags.subscriptions,
		NoAzure: flags.noAzure, ReadOnly: flags.readOnly, Transport: s.transport, Metrics: s.metrics, MoreJobs: s.moreJobs,
	}
	var err error
	if flags.theme != "" { // every command refuses a bad one, though only the console uses it
		if s.theme, err = loadTheme(flags.theme); err != nil {
			return badInput(err)
		}
	}
	if flags.demo {
		options.Transport, err = s.startDemo(ctx)
	} else {
		options.Cache, err = s.cacheFolder(), s.readFiles()
	}
	if err != nil {
		return err
	}
	if info, err := os.Stat(s.stateDir); err == nil && !info.IsDir() {
		return ops.Usagef("the state folder %s is a file; name a folder with --state-dir", s.stateDir)
	}
	if options.Log, err = s.openLog(); err != nil {
		return err
	}
	kube.RouteLibraryLog(options.Log)
	options.Config, options.Kubeconfig, options.StateDir = s.config, s.kubeconfig, s.stateDir
	if s.adjust != nil {
		if options, err = s.adjust(options); err != nil {
			return badInput(err)
		}
	}
	if s.app, err = app.New(options); err != nil {
		return badInput(err)
	}
	s.closers = append(s.closers, s.app.Close)
	return nil
}

func (s *session) close() {
	s.stopMetrics()
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

func (c *cli) configPath() string {
	return cmp.Or(c.flags.config, filepath.Join(xdg.ConfigHome, "fleettui", "config.yaml"))
}

func (c *cli) stateFolder() string {
	return cmp.Or(c.flags.stateDir, filepath.Join(xdg.StateHome, "fleettui"))
}

// cacheFolder is none if the network is replaced, since two simulated worlds may have one address.
func (c *cli) cacheFolder() diskcache.Dir {
	if c.transport != nil {
		return diskcache.Dir{}
	}
	return diskcache.Dir{Path: filepath.Join(xdg.CacheHome, "fleettui", "cache"), Version: version}
}

func (s *session) readFiles() (err error) {
	s.stateDir = s.stateFolder()
	s.keptDir = s.stateDir
	s.config, err = config.Load(s.configPath())
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && (s.flags.config == "" || s.writesConfig):
		s.config = config.Default()
	case missing:
		return missingConfig(s.flags.config)
	case err != nil:
		return badInput(err)
	}
	s.config.Azure.Cloud = auth.ActiveCloud(s.config.Azure.Cloud, s.config.Azure.Credential)
	s.kubeconfig, err = kube.LoadConfig(s.kubeconfigFile())
	return badInput(err)
}

// kubeconfigFile is "" where kubectl's own rules apply.
func (s *session) kubeconfigFile() string { return cmp.Or(s.flags.kubeconfig, s.config.Kubeconfig) }

func missingConfig(path string) error {
	return ops.Usagef("the config %s does not exist; check --config, or write one with `fleettui config init`", path)
}

// needFleet refuses when no source could show anything.
func (s *session) needFleet() error {
	if !s.flags.noAzure || len(s.flags.clusters) > 0 || len(s.app.Store.Snapshot().Clusters) > 0 {
		return nil
	}
	if len(s.kubeconfig.Contexts()) > 0 {
		return ops.Usagef("the kubeconfig has no current context; name one with --context, or run `kubectl config use-context`")
	}
	return ops.Usagef("there is no kubeconfig context in %s; name a file with --kubeconfig, write one with `az aks get-credentials`, or try --demo",
		strings.Join(s.kubeconfig.Files(), ", "))
}

func (s *session) openLog() (*slog.Logger, error) {
	if !s.flags.debug {
		return slog.New(slog.DiscardHandler), nil
	}
	file, err := s.createKept("logs", "debug-"+time.Now().Format("20060102-150405")+".log")
	if err != nil {
		return nil, exitf(exitUsage, "cannot write the debug log: %w; choose another --state-dir", err)
	}
	s.closers = append(s.closers, func() { _ = file.Close() })
	s.notef("Logging requests to %s", file.Name())
	return slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug})), nil
}
