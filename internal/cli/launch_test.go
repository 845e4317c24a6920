//go:build unix

package cli

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/fleettui/fleettui/internal/sim"
	"github.com/fleettui/fleettui/internal/sim/kubeapi"
	"github.com/fleettui/fleettui/internal/sim/scenario"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/model"
	"github.com/fleettui/fleettui/ui/actions"
)

// servedFleet serves a cluster on loopback, and returns its config file and its kubeconfig.
func servedFleet(t *testing.T, moreConfig string) (config, kubeconfig string) {
	world, err := scenario.Parse([]byte(`
clusters:
  - name: prod
    context: lab
    pools: [{name: apps, count: 2}]
    workloads: [{name: web, replicas: 2, stopDelay: 1s}]`))
	rig.Must(t, err)
	server := httptest.NewServer(kubeapi.New(t.Context(), kubeapi.Options{}))
	t.Cleanup(server.Close)
	kubeconfig = writeFile(t, "kubeconfig", fmt.Sprintf("clusters: [{name: c, cluster: {server: %q}}]\ncontexts: [{name: lab, context: {cluster: c}}]", server.URL))
	dir, ready, ended := t.TempDir(), make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- sim.Serve(t.Context(), sim.ServeOptions{Scenario: world, Dir: dir, Kubeconfig: kubeconfig, Ready: func(*sim.World) { close(ready) }})
	}()
	select {
	case err := <-ended:
		t.Fatal(err)
	case <-ready:
		t.Cleanup(func() { rig.Must(t, <-ended) })
	}
	text, err := os.ReadFile(filepath.Join(dir, "config.yaml"))
	rig.Must(t, err)
	return writeFile(t, "config.yaml", string(text)+moreConfig), kubeconfig
}

// withProgram leaves the command a PATH that starts with one script, and has none of the machine's k9s or kubectl.
func withProgram(t *testing.T, command *exec.Cmd, name, script string) *exec.Cmd {
	dir := filepath.Dir(writeFile(t, name, "#!/bin/sh\n"+script))
	for _, tool := range []string{"sh", "stty", "cat", "sleep"} {
		path, err := exec.LookPath(tool)
		rig.Must(t, err)
		rig.Must(t, os.Symlink(path, filepath.Join(dir, tool)))
	}
	command.Env = append(command.Env, "PATH="+dir)
	return command
}

func TestAProgramBorrowsTheTerminalWhileJobsGoOn(t *testing.T) {
	t.Parallel()
	config, kubeconfig := servedFleet(t, `
commands:
  - {name: hold, key: Z, rows: [machine], harmless: true, command: [sh, -c, 'echo "[$1] [$$KUBECONFIG]"; kill -STOP $$$$; exec cat', sh, "$NODE; $CONTEXT"]}
  - {name: wreck, rows: [machine], harmless: true, command: [sh, -c, 'stty raw -echo; exit 3']}
`)
	flags := []string{"--config", config, "--state-dir", t.TempDir()}
	console := withProgram(t, rig.Command(t, flags...), "kubectl", `printf '[%s/app] \033]0;title\007\033[2Jhello\n' "$5"; sleep 600`)
	shell := exec.Command("sh", append([]string{"-c", `before=$(stty -g); "$@"; code=$?; [ "$(stty -g)" = "$before" ] && exit $code; exit 9`, "sh"}, console.Args...)...)
	shell.Env = console.Env
	s := inTerminal(t, shell)
	s.shows(`(?s)azure live.*Running`)

	s.check(s.Press("o"))
	s.shows("k9s is not on the PATH")
	s.types(":wreck")
	s.shows("sh failed: exit status 3. Press any key")
	s.check(s.Press("x"))
	s.shows(`(?s)Machines.*sh failed`)

	s.check(s.Press("r"))
	node := s.accepts(`drain (?:\S+/)?(aks-\S+)(?s:.*)Press y`)
	s.check(s.Press("y"))
	job := s.shows(`Started job (drain-\w+)`)
	s.check(s.Press("Z"))
	s.shows(`\[` + node + `; lab\] \[` + kubeconfig + `\]`)
	s.check(s.Press("ctrl+z"))
	for ended := false; !ended; { // each look takes a process's start
		ended = strings.Contains(rig.Launch(t, rig.Command(t, append(flags, "job", "show", job)...))().Stdout, "succeeded")
	}
	s.types("still here")
	s.shows(`(?s)still here.*still here`)
	s.check(s.Press("ctrl+c"))
	s.shows(`drain \S+ ✓ succeeded`)

	s.types(":machines /cordoned=no")
	s.types(":po /web")
	s.shows(`web-\S+ +Ready`)
	s.check(s.Press("l"))
	s.shows(`(?s)kubectl logs .*\n\[app\] hello`)
	s.check(s.Press("q"))
	s.shows("Pods on ")

	rig.Must(t, os.WriteFile(kubeconfig, []byte("clusters: [{name: c, cluster: {server: 'https://other.invalid'}}]\ncontexts: [{name: lab, context: {cluster: c}}]"), 0o600))
	s.check(s.Press("l"))
	s.shows("the kubeconfig has changed")
	s.types(":q")
	s.exits(0)
}

func TestASignalEndsTheProgramAndTheConsole(t *testing.T) {
	t.Parallel()
	config, _ := servedFleet(t, "")
	s := inTerminal(t, withProgram(t, rig.Command(t, "--config", config), "k9s", `echo "k9s runs as $$."; exec cat`))
	s.shows("Running")
	s.check(s.Press("o"))
	var pid int
	_, err := fmt.Sscan(s.shows(`k9s runs as (\d+)\.`), &pid)
	s.check(err)
	s.check(s.Process().Signal(syscall.SIGTERM))
	s.exits(exitInterrupted)
	if syscall.Kill(pid, 0) == nil || s.AltScreen() {
		t.Errorf("k9s still runs, or the alternate screen is still on")
	}
}

func TestTheDemoStartsNoProgram(t *testing.T) {
	t.Parallel()
	s := inTerminal(t, withProgram(t, rig.Command(t, "--demo"), "k9s", "echo started; exec cat"))
	s.shows("staging live")
	s.types(":machines staging")
	s.shows("Running")
	s.check(s.Press("o"))
	s.shows(`(?s)the demo starts no program.*--readonly`)
}

// The console hides such a command by the cluster's entry. This is the check below it, which knows a cluster by any of its names.
func TestOnlyAHarmlessProgramStartsOnAReadOnlyCluster(t *testing.T) {
	rig.Run(t, twoClusters, func(t *testing.T, r *rig.Rig) {
		r.EditConfig("name: prod\n", "name: prod\n    readonly: true\n")
		r.Load()
		s, prod := &session{cli: &cli{}, app: r.App, kubeconfig: r.Options.Kubeconfig}, r.App.Store.Snapshot().Cluster("prod")
		for refused, programs := range map[bool][]actions.Program{
			true:  {{Clusters: []model.ClusterRef{{Name: "alias", Context: "lab"}}}, {Resource: prod.Machines[0].ID}},
			false: {{Clusters: []model.ClusterRef{prod.ClusterRef}, Harmless: true}, {Clusters: []model.ClusterRef{r.App.Store.Snapshot().Cluster("edge").ClusterRef}}},
		} {
			for _, program := range programs {
				program.Args = []string{"sh"}
				if _, err := s.prepareProgram(t.Context(), program); (err != nil) != refused || refused && !strings.Contains(err.Error(), "read-only") {
					t.Errorf("%+v: %v", program, err)
				}
			}
		}
	})
}
