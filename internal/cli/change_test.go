package cli

import (
	"context"
	"encoding/csv"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/fleettui/fleettui/internal/process"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ops"
)

func machineNamed(t *testing.T, r *rig.Rig, name string) *model.Machine {
	t.Helper()
	machine, _, err := r.Load().FindMachine(name)
	if err != nil {
		t.Fatal(err)
	}
	return machine
}

// inBackground starts a command, and returns the ID of its job once that is running.
func inBackground(ctx context.Context, t *testing.T, r *rig.Rig, args ...string) (id string, ended <-chan rig.Result) {
	done := make(chan rig.Result, 1)
	go func() { done <- invoke(ctx, t, r, args...) }()
	r.Until("the job starts", func() bool {
		select {
		case o := <-done:
			t.Fatalf("it ended early: %+v", o)
		default:
		}
		jobs := r.App.Engine.Jobs().Jobs
		if len(jobs) > 0 && jobs[0].Owned {
			id = jobs[0].ID
		}
		return id != ""
	})
	return id, done
}

func TestAChangeIsPlannedConfirmedAndFollowed(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		machine := r.Machines("prod/apps")[0]
		fleettui(t, r, "drain", machine, "--dry-run", "--yes").Exits(exitDone, "Plan: drain", machine)
		fleettui(t, r, "drain", machine).Exits(exitRefused, "Plan: drain", "no terminal", "--yes")
		fleettui(t, r, "drain", r.Machines("edge/db")[0], "--yes").Exits(exitRefused, "default/pg", "nothing was changed")
		wantNoWrites(t, r)

		o := fleettui(t, r, "drain", machine, "--yes").Exits(exitDone, "Plan: drain", "default/web", "succeeded")
		if strings.Contains(o.Stdout, "\x1b") || o.Stderr != "" {
			t.Errorf("want plain lines on stdout alone: %q, %q", o.Stdout, o.Stderr)
		}
		if !regexp.MustCompile(`succeeded.*\nResult: 1 drained\nJob \S+ succeeded.*\n$`).MatchString(o.Stdout) {
			t.Errorf("a step is printed after the job's end:\n%s", o.Stdout)
		}
		if m := machineNamed(t, r, machine); !m.Cordoned() || m.Load.Pods != 0 {
			t.Errorf("cordoned %v, with %d pods", m.Cordoned(), m.Load.Pods)
		}
		fleettui(t, r, "cordon", machine).Exits(exitDone, "Nothing to do")
	})
}

func TestStdoutCarriesOnlyTheChosenFormat(t *testing.T) {
	type printed struct {
		Kind     ops.Kind
		Targets  []ops.Target
		Blockers []ops.Finding
		Job      *ops.Status
	}
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		machine := r.Machines("prod/apps")[0]
		var planned printed
		if err := yaml.Unmarshal([]byte(fleettui(t, r, "drain", machine, "--dry-run", "-oyaml").Exits(exitDone).Stdout), &planned); err != nil || planned.Targets[0].Name != machine {
			t.Errorf("plan = %+v, %v", planned, err)
		}
		if refused := rig.Decode[printed](fleettui(t, r, "drain", r.Machines("edge/db")[0], "-ojson").Exits(exitRefused)); len(refused.Blockers) == 0 {
			t.Errorf("refused plan = %+v", refused)
		}
		if ran := rig.Decode[printed](fleettui(t, r, "drain", machine, "--yes", "-ojson").Exits(exitDone, "Plan: drain")); ran.Kind != "drain" || ran.Job.State != ops.StateSucceeded {
			t.Errorf("result = %+v", ran)
		}
		for _, how := range []string{"--dry-run", "--yes"} {
			rows, err := csv.NewReader(strings.NewReader(fleettui(t, r, "sweep", how, "-ocsv").Exits(exitDone).Stdout)).ReadAll()
			if err != nil || len(rows) != 3 {
				t.Errorf("sweep %s: %q, %v", how, rows, err)
			}
		}
	})
}

func TestReadOnlyRefusesEveryChange(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		machine := r.Machines("prod/apps")[0]
		for _, line := range []string{
			"cordon " + machine, "drain " + machine, "delete " + machine, "replace " + machine,
			"create prod/apps --count 1", "scale prod/apps --to 2", "upgrade prod/apps", "sweep",
		} {
			fleettui(t, r, append(strings.Fields(line), "--yes", "--readonly")...).Exits(exitRefused, "read-only")
		}
		r.EditConfig("", "readonly: true")
		fleettui(t, r, "cordon", machine, "--yes").Exits(exitRefused, "read-only")
		fleettui(t, r, "get", "machines").Exits(exitDone, machine)
		wantNoWrites(t, r)
	})
}

func TestAnInterruptedJobResumesByThePrintedCommand(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		machine := r.Machines("prod/apps")[0]
		ctx, interrupt := context.WithCancelCause(t.Context())
		defer interrupt(nil)
		id, ended := inBackground(ctx, t, r, "delete", machine, "--yes")
		time.Sleep(time.Second)
		interrupt(process.ErrInterrupted)
		stopped := (<-ended).Exits(exitInterrupted, "fleettui job cancel "+id)
		fleettui(t, r, "get", "jobs").Exits(exitDone, id, "interrupted")
		fleettui(t, r, "job", "resume", id, "--readonly").Exits(exitRefused, "read-only")

		resume := regexp.MustCompile(`fleettui (job resume .*)`).FindStringSubmatch(stopped.Stderr)[1]
		fleettui(t, r, strings.Fields(resume)...).Exits(exitDone, "succeeded")
		if left := r.Machines("prod/apps"); slices.Contains(left, machine) {
			t.Errorf("machines = %v", left)
		}
		for _, verb := range []string{"resume", "cancel"} {
			if again := fleettui(t, r, "job", verb, id).Exits(exitDone, "nothing to "+verb, "succeeded"); again.Stdout != "" {
				t.Errorf("%s of a finished job printed %q", verb, again.Stdout)
			}
		}
		fleettui(t, r, "job", "show", id[len(id)-5:]).Exits(exitDone, "Plan: delete", "Journal")
		fleettui(t, r, "job", "logs", id).Exits(exitDone, "interrupted", "(request ")
	})
}

func TestAnotherShellSteersAJob(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		machine := r.Machines("edge/db")[0]
		id, ended := inBackground(t.Context(), t, r, "drain", machine, "--wait-blocked", "--yes")
		r.WaitFor(id, "the budget blocks it", func(status ops.Status) bool { return status.Progress.Blocked() })
		fleettui(t, r, "job", "set", id, "max-draining").Exits(exitUsage, "BOUND=VALUE")
		fleettui(t, r, "job", "set", id, "timeout=2h").Exits(exitDone)
		fleettui(t, r, "job", "approve", id).Exits(exitUsage, "approve")
		fleettui(t, r, "job", "pause", id).Exits(exitDone)
		if shown := rig.Decode[ops.Status](fleettui(t, r, "job", "show", id, "-ojson")); shown.State != ops.StatePaused {
			t.Errorf("state = %s", shown.State)
		}
		fleettui(t, r, "job", "cancel", id).Exits(exitDone, "cancelled")
		(<-ended).Exits(exitFailed, "was cancelled", "fleettui job bypass "+id+" default/pg", " --state-dir=")
		if machineNamed(t, r, machine).Cordoned() {
			t.Error("the cordon is still there")
		}
	})
}

func TestBypassNeedsItsOwnConfirmation(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		id, ended := inBackground(t.Context(), t, r, "drain", r.Machines("edge/db")[0], "--wait-blocked", "--yes")
		steps := r.WaitFor(id, "the budget blocks it", func(status ops.Status) bool { return status.Progress.Blocked() }).Progress.Steps
		pod := steps[slices.IndexFunc(steps, func(step ops.Step) bool { return step.Offer == ops.VerbBypass })].Target
		fleettui(t, r, "job", "bypass", id, pod).Exits(exitRefused, "no terminal")
		fleettui(t, r, "job", "bypass", id, pod, "--yes").Exits(exitDone)
		(<-ended).Exits(exitDone, "asked: bypass "+pod)
	})
}

func TestAFailedJobExitsWithOneAndSaysWhatNext(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		fleettui(t, r, "drain", r.Machines("edge/db")[0], "--wait-blocked", "--timeout=1m", "--yes").Exits(exitFailed, "failed", "to go on:   fleettui job resume", "to give up: fleettui job cancel")
	})
}

func TestDebugLogIsPrivateAndNamed(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		path := strings.TrimSpace(strings.TrimPrefix(fleettui(t, r, "get", "pools", "--debug").Exits(exitDone).Stderr, "Logging requests to "))
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		log, _ := os.ReadFile(path)
		if info.Mode().Perm()&0o077 != 0 || !strings.Contains(string(log), "/api/v1/nodes") || !strings.Contains(string(log), "ResourceGraph") {
			t.Errorf("mode %v:\n%s", info.Mode(), log)
		}
	})
}
