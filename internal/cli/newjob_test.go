package cli

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/app"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/internal/testing/toyjob"
	"github.com/fleettui/fleettui/ops"
	"github.com/fleettui/fleettui/ops/jobs/repair"
)

func TestADefinitionIsAllThatTheCommandsNeed(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		run := func(args ...string) rig.Result {
			var stdout, stderr bytes.Buffer
			c := &cli{out: &stdout, errOut: &stderr, transport: r.Transport(), moreJobs: ops.Definitions{toyjob.Definition()}}
			code := c.run(t.Context(), slices.Concat(r.Flags(), args))
			return rig.NewResult(t, args, code, stdout.String(), stderr.String())
		}
		run("--help").Exits(exitDone, "Do nothing to a pool")
		run("idle", "--help").Exits(exitDone, "fleettui idle POOL", "idle prod/apps --for 5m", "--for time", "the time to wait (default 1h)")
		run("job", "set", "--help").Exits(exitDone, "flag: for, max-surge")
		run("idle", "prod/apps", "--for=soon").Exits(exitUsage, "--for", "such as 90s")
		run("idle", "prod/apps", "--for=5m", "--dry-run", "-ojson").Exits(exitDone, `"--for=5m0s"`)

		ended := make(chan rig.Result)
		go func() { ended <- run("idle", "prod/apps", "--yes") }()
		for len(r.App.Engine.Jobs().Jobs) == 0 {
			time.Sleep(time.Second)
		}
		run("job", "set", "idle", "for=soon").Exits(exitUsage, "such as 90s")
		run("job", "set", "idle", "for=").Exits(exitUsage, "such as 90s")
		run("job", "set", "idle", "for=0").Exits(exitUsage, "asks for the default")
		run("job", "set", "idle", "max-surge=1").Exits(exitUsage, `no bound "max-surge"; it has for`)
		run("job", "set", "idle", "for=20s").Exits(exitDone)
		(<-ended).Exits(exitDone, "Waited for 20s.")

		r.World.APIServer("prod").Deny(kubeapi.Rule{Resource: "cronjobs"})
		run("idle", "prod/apps", "--yes").Exits(exitRefused, "missing permission", "list cronjobs.batch")
		rig.Says(t, run("doctor").Stdout, "to idle, the user needs: list cronjobs.batch")
	})
}

func TestFlagsOverrideTheConfigsRepairDefaults(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		settings := *r.Options.Config
		settings.Repair.UnhealthyFor, settings.Repair.MaxUnhealthy, settings.Repair.Conditions = new(time.Duration(0)), "20%", []string{"A"}
		options := r.Options
		options.Config, options.Transport = &settings, r.Transport()
		a, err := app.New(options)
		rig.Must(t, err)
		defer a.Close()
		plan, err := a.Plan(t.Context(), repair.Request{Pool: "prod/apps", MaxUnhealthy: "1"})
		rig.Must(t, err)
		rig.Says(t, ops.CommandLine(plan.Command), "repair prod/apps --unhealthy-for=0s --condition=A --max-unhealthy=1")
		rig.Says(t, rig.PlanText(plan), "A for 0s")
	})
}
