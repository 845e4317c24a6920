package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/internal/sim"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/ops"
)

func (c *cli) simCommand() *cobra.Command {
	var scenarioPath, dir string
	serve := &cobra.Command{
		Use:   "serve",
		Short: "Serve a simulated Azure on loopback, and play kubelet for a throwaway control plane",
		Long: "Once it is ready it writes config.yaml in --dir, which points fleettui at it. It logs each request to requests.jsonl there.\n" +
			"It refuses an API server that is not on loopback, or that has Nodes of someone else's.",
		Example: "  fleettui sim serve --scenario lab.yaml --dir lab --kubeconfig lab.kubeconfig",
		Args:    takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			return c.serveSimulator(command.Context(), scenarioPath, dir)
		},
	}
	serve.Flags().StringVar(&scenarioPath, "scenario", "", "the scenario `file`")
	serve.Flags().StringVar(&dir, "dir", "", "the `folder` for config.yaml and requests.jsonl")
	parent := &cobra.Command{Use: "sim", Short: "Run the simulator"}
	parent.AddCommand(serve)
	return parent
}

func (c *cli) serveSimulator(ctx context.Context, scenarioPath, dir string) error {
	if scenarioPath == "" || dir == "" {
		return ops.Usagef("sim serve needs --scenario FILE and --dir DIR")
	}
	world, err := scenario.Load(scenarioPath)
	if err != nil {
		return badInput(err)
	}
	err = sim.Serve(ctx, sim.ServeOptions{Scenario: world, Dir: dir, Kubeconfig: c.flags.kubeconfig, Out: c.out})
	switch {
	case errors.Is(err, sim.ErrBadInput):
		return badInput(err)
	case errors.Is(err, sim.ErrRefused):
		return &exitError{exitRefused, err}
	}
	return err
}
