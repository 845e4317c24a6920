// Command lab starts a throwaway control plane and serves a scenario beside it, until it is
// interrupted. It is `fleettui sim serve` for someone who has no control plane at hand.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/fleettui/fleettui/internal/sim"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: lab SCENARIO.yaml DIR")
		os.Exit(2)
	}
	if err := serve(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func serve(scenarioPath, dir string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	world, err := scenario.Load(scenarioPath)
	if err != nil {
		return err
	}
	plane, err := controlplane.Start(ctx, controlplane.Options{})
	if err != nil {
		return err
	}
	kubeconfig := plane.Kubeconfig(controlplane.Admin)
	fmt.Printf("The control plane is up. For kubectl: export KUBECONFIG=%s\n", kubeconfig)
	err = sim.Serve(ctx, sim.ServeOptions{Scenario: world, Dir: dir, Kubeconfig: kubeconfig, Out: os.Stdout})
	return errors.Join(err, plane.Stop())
}
