package chaos

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fleettui/fleettui/azure"
	"github.com/fleettui/fleettui/azure/ratelimit"
	"github.com/fleettui/fleettui/internal/testing/rig"
)

// firstJobs are the trials of the release whose roles are in testdata/roles. Those files are never rewritten.
var firstJobs = []string{"cordon", "uncordon", "drain", "create", "scale", "delete", "replace", "upgrade", "upgrade-spot", "sweep", "sync", "repair"}

// checkRoles holds each request to the shipped roles, and an old job's to the roles that users defined when it was new.
func (tr trial) checkRoles(t *testing.T, r *rig.Rig) {
	folders := []string{"../../../examples/roles"}
	if slices.Contains(firstJobs, tr.name) {
		folders = append(folders, "testdata/roles")
	}
	for _, folder := range folders {
		roles := readRoles(t, folder, tr.version != "")
		for _, request := range r.World.Requests() {
			// These two need no role, and show what the login can read.
			if request.Path == "/subscriptions" || strings.EqualFold(request.Path, ratelimit.GraphPath) {
				continue
			}
			for _, action := range append([]string{request.Action}, request.Linked...) {
				if action != "" && !roles.Allow(action) {
					t.Errorf("%s lacks %s, for %s %s", folder, action, request.Method, request.Path)
				}
			}
		}
	}
}

func readRoles(t *testing.T, folder string, upgradesCluster bool) (roles azure.Permissions) {
	names := []string{"viewer", "operator", "self-managed"}
	if upgradesCluster {
		names = append(names, "cluster-upgrade")
	}
	for _, name := range names {
		data, err := os.ReadFile(filepath.Join(folder, name+".json"))
		rig.Must(t, err)
		var role azure.Grant
		rig.Must(t, json.Unmarshal(data, &role))
		roles = append(roles, role)
	}
	return roles
}
