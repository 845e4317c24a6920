package cli

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops/jobs/upgrade"
)

func TestACommandWhoseStateDirectoryIsDeletedSaysSo(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		ended := make(chan rig.Result)
		go func() { ended <- fleettui(t, r, "upgrade", "prod/apps", "--yes") }()
		r.Until("it writes", func() bool { return len(r.Writes()) > 3 })
		rig.Must(t, os.RemoveAll(r.Options.StateDir))
		result := (<-ended).Exits(exitFailed, "deleted or moved", "uncordon --abandoned")
		if strings.Contains(result.Stderr, "to go on:") {
			t.Errorf("it offers to resume a job that has no journal:\n%s", result.Stderr)
		}
	})
}

func TestCancelEndsAJobWhosePoolIsDeleted(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		id := r.Start(upgrade.Request{Pools: []string{"prod/apps"}})
		time.Sleep(5 * time.Second)
		r.Restart()
		rig.Must(t, r.World.AddFault(scenario.Fault{Path: "/prod/agentPools/apps", Status: 404, Code: "NotFound"}))
		fleettui(t, r, "job", "resume", id).Exits(exitFailed, "pool prod/apps no longer exists")
		fleettui(t, r, "job", "cancel", id).Exits(exitDone, "cancelled")
	})
}

func TestAJobOfAReadOnlyClusterIsRefusedFromAnotherView(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		id, err := r.App.Engine.Submit(r.Plan(upgrade.Request{Pools: []string{"prod/apps"}}))
		rig.Must(t, err)
		r.EditConfig("context: lab", "context: lab\n    readonly: true")
		for _, command := range []string{"resume", "resume --detach", "cancel"} {
			fleettui(t, r, strings.Fields("--cluster edge job "+command+" "+id)...).Exits(exitRefused, "read-only")
		}
		wantNoWrites(t, r)
	})
}
