package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/kube"
	"github.com/fleettui/fleettui/ops"
)

// runnerStateDir is writable in every container, and is no volume: a pod with an emptyDir would stop the drain of its own node.
const runnerStateDir = "/dev/shm/fleettui"

// runnerImage is the image for --in-cluster, or "" without that flag.
func (s *session) runnerImage(how changeFlags) (string, error) {
	image := cmp.Or(how.runnerImage, s.config.Runner.Image)
	switch {
	case !how.inCluster && how.runnerImage != "":
		return "", ops.Usagef("--runner-image is for --in-cluster; give both, or neither")
	case !how.inCluster:
		return "", nil
	case s.flags.demo:
		return "", ops.Usagef("the demo's clusters run no containers; leave out --in-cluster")
	case image == "":
		return "", ops.Usagef("--in-cluster needs an image; build one with `make image`, push it, and name it with --runner-image or runner.image in the config")
	case !config.IsImage(image):
		return "", ops.Usagef("--runner-image: %q is not an image; write it as example.azurecr.io/fleettui:1.0", image)
	}
	return image, nil
}

// startInCluster is the end of a command that was given --in-cluster.
func (s *session) startInCluster(ctx context.Context, plan *ops.Plan, image string, detach bool) error {
	id, err := s.app.StartInCluster(ctx, plan, kube.Runner{
		Image: image, Args: []string{"job", "run-in-cluster", "--state-dir=" + runnerStateDir},
		Final: []int32{exitUsage, exitRefused}, Interrupted: exitInterrupted,
	})
	if err != nil {
		return ops.Refusing(err)
	}
	fmt.Fprintf(s.commentary(), "\nJob %s runs in cluster %s, as the Kubernetes Job %s/%s, and goes on without this machine. Follow it with: %s\n",
		id, plan.Clusters[0].Name, plan.InCluster, kube.RunnerName(id), s.commandLine("job", "logs", "--follow", id))
	status, err := s.app.FindJob(ctx, id)
	if err != nil || detach {
		return errors.Join(err, s.printResult(plan, &status))
	}
	return s.follow(ctx, id, 0, ops.StateSucceeded)
}

// runInClusterCommand is what a job's pod runs.
func (c *cli) runInClusterCommand() *cobra.Command {
	return &cobra.Command{Use: "run-in-cluster", Short: "Be the pod of a job", Hidden: true, Args: takes(), RunE: func(command *cobra.Command, _ []string) error {
		var pinned app.Pinned
		if err := json.Unmarshal([]byte(kube.Pinned(os.Getenv)), &pinned); err != nil {
			return ops.Usagef("this runs only in the pod of a job that was started with --in-cluster")
		}
		c.adjust = func(options app.Options) (app.Options, error) {
			options.Pod = cmp.Or(os.Getenv(kube.PodNameVariable), "unnamed")
			options.Operator = "pod/" + options.Pod
			return pinned.Options(options)
		}
		return c.withSession(command.Context(), func(s *session) error { return s.runPinned(command.Context(), pinned) })
	}}
}

// runPinned exits 0 if the job needs no other pod, and 3 if another would fare no better. Kubernetes starts one after any other code.
func (s *session) runPinned(ctx context.Context, pinned app.Pinned) error {
	said := ""
	id, started, err := s.app.RunPinned(ctx, pinned, func(why string) {
		if why != said {
			said = why
			s.notef("waiting: %s", why)
		}
	})
	if err != nil {
		return err
	}
	if started {
		err = s.follow(ctx, id, 0, ops.StateSucceeded, ops.StateCancelled)
	}
	switch status, statusErr := s.app.Engine.Status(id); {
	case ctx.Err() != nil || statusErr != nil:
		return cmp.Or(err, statusErr)
	case status.State == ops.StateFailed && !status.Elsewhere:
		return exitf(exitRefused, "job %s failed: %s", id, status.Error)
	default:
		s.notef("Job %s is %s, and this pod has nothing more to do.", id, status.State)
		return nil
	}
}
