//go:build e2e && unix

package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fleettui/fleettui/internal/sim/arm"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/ops"
)

const guardedPod = `
azure: {limits: none}
clusters:
  - name: prod
    context: lab
    pools: [{name: apps, kind: aks-machines, count: 3, size: Standard_D4s_v5, outdated: true}]
    leakedNICs: [{count: 2, origin: karpenter, age: 3h}]
    workloads: [{name: pg, pool: apps, budget: {minAvailable: "1"}}]
`

// lab is a real cluster with one pod, whose budget holds any drain until it is relaxed.
type lab struct {
	*rig.RealRig
	t *testing.T
}

func (l lab) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l lab) setBudget(minAvailable int) {
	l.t.Helper()
	patch := fmt.Appendf(nil, `{"spec": {"minAvailable": %d}}`, minAvailable)
	_, err := l.World.Client("prod").PolicyV1().PodDisruptionBudgets("default").Patch(l.t.Context(), "pg", types.MergePatchType, patch, metav1.PatchOptions{})
	l.check(err)
}

// blockedDrain is the arguments of a drain that waits on the budget.
func (l lab) blockedDrain() (args []string) {
	l.t.Helper()
	l.setBudget(1)
	for _, node := range l.Machines("apps") {
		l.check(l.World.Kubelet("prod").Cordon(l.t.Context(), node, false))
	}
	l.Until("the pod runs", func() bool {
		pods, err := l.World.Client("prod").CoreV1().Pods("default").List(l.t.Context(), metav1.ListOptions{})
		l.check(err)
		if len(pods.Items) == 1 && pods.Items[0].Status.Phase == "Running" && pods.Items[0].DeletionTimestamp == nil {
			args = []string{"drain", pods.Items[0].Spec.NodeName, "--wait-blocked", "--yes"}
		}
		return args != nil
	})
	return args
}

func (l lab) awaitBlocked() (id string) {
	l.t.Helper()
	l.Until("a job is blocked", func() bool {
		if jobs := l.App.Engine.Jobs().Jobs; len(jobs) > 0 && jobs[0].State == ops.StateRunning && jobs[0].Progress.Blocked() {
			id = jobs[0].ID
		}
		return id != ""
	})
	return id
}

func (l lab) finish(id string) {
	l.t.Helper()
	l.setBudget(0)
	l.Expect(l.Wait(id), ops.StateSucceeded)
}

func (l lab) editKubeconfig(edit func(*clientcmdapi.Config)) {
	l.t.Helper()
	config, err := clientcmd.LoadFromFile(l.ControlPlane.Kubeconfig(rig.User))
	l.check(err)
	edit(config)
	l.check(clientcmd.WriteToFile(*config, l.KubeconfigPath))
}

// backgroundProcess is the one that a command has named. It is killed if the test fails while it runs.
func (l lab) backgroundProcess(output string) *os.Process {
	pid, err := strconv.Atoi(regexp.MustCompile(`\(process (\d+)\)`).FindStringSubmatch(output)[1])
	l.check(err)
	process, err := os.FindProcess(pid)
	l.check(err)
	l.t.Cleanup(func() {
		if l.t.Failed() {
			_ = process.Kill()
		}
	})
	return process
}

func TestE2ECommands(t *testing.T) {
	t.Parallel()
	shared := rig.Real(t, guardedPod, "viewer")
	for _, tc := range []struct {
		name string
		run  func(lab)
	}{
		{"read-only mode writes nothing", readOnlyWritesNothing},
		{"a signal interrupts, and resume finishes", signalsInterrupt},
		{"a detached job outlives its command", detachedJobGoesOn},
		{"a job outlives its terminal", jobSurvivesHangUp},
		{"the console hands its jobs on", consoleHandsJobsOn},
		{"another shell switches the kubeconfig", kubeconfigSwitch},
		{"the login plugin hangs", loginPluginHangs},
	} {
		t.Run(tc.name, func(t *testing.T) {
			l := lab{shared.For(t), t}
			l.editKubeconfig(func(*clientcmdapi.Config) {})
			tc.run(l)
		})
	}
}

func readOnlyWritesNothing(l lab) {
	machine := l.Machines("apps")[0]
	for _, line := range []string{"cordon " + machine, "drain " + machine, "create apps --count 1", "upgrade apps", "sweep"} {
		l.Exec(append(strings.Fields(line), "--readonly", "--yes")...).Exits(exitRefused, "read-only")
	}
	l.Exec("doctor", "--readonly").Exits(exitDone, "operator at https://127.0.0.1")
	l.Exec("doctor", "--kubeconfig", l.ControlPlane.Kubeconfig("viewer")).Exits(exitFailed, "to view, the user needs: get nodes")
	writes, err := l.ControlPlane.Writes(rig.User)
	l.check(err)
	if len(writes) > 0 || slices.ContainsFunc(l.World.Requests(), arm.Request.Write) {
		l.t.Errorf("something was written: %+v", writes)
	}
}

func signalsInterrupt(l lab) {
	args := l.blockedDrain()
	var id string
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		command := l.Command(args...)
		wait := rig.Launch(l.t, command)
		id = l.awaitBlocked()
		l.check(command.Process.Signal(signal))
		wait().Exits(exitInterrupted, "fleettui job resume "+id)
		l.Expect(l.Status(id), ops.StateInterrupted)
		args = []string{"job", "resume", id}
	}
	l.setBudget(0)
	l.Exec(args...).Exits(exitDone, "succeeded")
}

func detachedJobGoesOn(l lab) {
	started := l.Exec(append(l.blockedDrain(), "--detach", "-ojson")...).Exits(exitDone, "in the background")
	job := rig.Decode[struct{ Job ops.Status }](started).Job
	l.backgroundProcess(started.Stderr)
	l.Expect(job, ops.StateRunning)
	l.awaitBlocked()
	l.Exec("job", "pause", job.ID).Exits(exitDone)
	l.Expect(l.Status(job.ID), ops.StatePaused)
	l.Exec("job", "resume", job.ID, "--detach").Exits(exitDone)
	l.finish(job.ID)
}

func jobSurvivesHangUp(l lab) {
	args := l.blockedDrain()
	s := inTerminal(l.t, l.Command(args[:len(args)-1]...))
	s.shows(`Start this job\? \[y/N\]`)
	s.check(s.Send("y\r"))
	id := s.shows(`fleettui job bypass (\S+) default/pg`)
	s.check(s.Process().Signal(syscall.SIGHUP))
	l.backgroundProcess(s.shows(`\(process \d+\)`))
	s.exits(exitInterrupted)
	s.Close()
	l.awaitBlocked()
	l.finish(id)
}

func consoleHandsJobsOn(l lab) {
	command := l.Command(l.blockedDrain()...)
	wait := rig.Launch(l.t, command)
	id := l.awaitBlocked()
	l.check(command.Process.Kill())
	wait()

	for _, hangUp := range []bool{false, true} {
		console := inTerminal(l.t, l.Command("--no-azure"))
		console.check(console.Press(console.shows(`interrupted\. (\w) resumes it`)))
		console.shows("resume job " + id)
		console.check(console.Press("y"))
		l.awaitBlocked()
		if hangUp {
			console.check(console.Process().Signal(syscall.SIGHUP))
		} else {
			console.shows("! blocked") // the state of a running job, and not the flag in its command
			console.check(console.Press("ctrl+c"))
			console.shows("detach")
			console.check(console.Press("d"))
		}
		background := l.backgroundProcess(console.shows(`\(process \d+\)`))
		console.exits(map[bool]int{false: exitDone, true: exitInterrupted}[hangUp])
		l.awaitBlocked()
		if !hangUp {
			l.check(background.Signal(syscall.SIGTERM))
			l.Expect(l.Wait(id), ops.StateInterrupted)
		}
	}
	l.finish(id)
}

func kubeconfigSwitch(l lab) {
	other := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		l.t.Errorf("the other cluster got %s %s", r.Method, r.URL)
	}))
	defer other.Close()
	switchAway := func() {
		l.editKubeconfig(func(config *clientcmdapi.Config) {
			config.Clusters[controlplane.Context] = &clientcmdapi.Cluster{Server: other.URL, InsecureSkipTLSVerify: true}
			config.Contexts["other"], config.CurrentContext = config.Contexts[controlplane.Context], "other"
		})
	}
	args := l.blockedDrain()
	console := inTerminal(l.t, l.Command("--no-azure"))
	console.shows(args[1])
	wait := rig.Launch(l.t, l.Command(args...))
	id := l.awaitBlocked()
	switchAway()
	l.finish(id)
	wait().Exits(exitDone)
	l.check(l.World.Kubelet("prod").Halt(l.t.Context(), args[1], metav1.Now().Time))
	console.shows(args[1] + `.*NotReady`)
	console.Close()

	l.editKubeconfig(func(*clientcmdapi.Config) {})
	command := l.Command(l.blockedDrain()...)
	wait = rig.Launch(l.t, command)
	id = l.awaitBlocked()
	l.check(command.Process.Kill())
	wait()
	switchAway()
	l.Exec("job", "resume", id).Exits(exitRefused, "now names the server "+other.URL)
	l.Expect(l.Cancel(id), ops.StateCancelled)
}

// plugin gives a token that expires at once, unless it has been told to wait for a device code.
const plugin = `#!/bin/sh
while [ -e "$1" ]; do echo "To sign in, enter the code ABC123" >&2; sleep 1; done
echo '{"kind": "ExecCredential", "status": {"token": "%s", "expirationTimestamp": "2001-01-01T00:00:00Z"}}'
`

func loginPluginHangs(l lab) {
	hang := filepath.Join(l.t.TempDir(), "hang")
	second := controlplane.ForTest(l.t, controlplane.Options{NoControllers: true, NoScheduler: true}).Config(controlplane.Admin)
	l.editKubeconfig(func(config *clientcmdapi.Config) {
		config.Clusters["second"] = &clientcmdapi.Cluster{Server: second.Host, CertificateAuthorityData: second.CAData}
		config.Contexts["second"] = &clientcmdapi.Context{Cluster: "second", AuthInfo: "plugin"}
		config.AuthInfos["plugin"] = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1beta1", Args: []string{hang},
			Command: writeFile(l.t, "kubelogin", fmt.Sprintf(plugin, second.BearerToken)),
		}}
	})
	both := []string{"--no-azure", "--context=lab", "--context=second"}
	console := inTerminal(l.t, l.Command(both...))
	console.shows(`second live`)

	l.check(os.WriteFile(hang, nil, 0o600))
	wait := rig.Launch(l.t, l.Command(append(both, "get", "machines")...))
	l.Exec(append(both, "uncordon", "prod/"+l.Machines("apps")[0], "--dry-run")...).Exits(exitDone)
	wait().Exits(exitFailed, "prod ", "second/nodes", "login needed", "enter the code ABC123")
	console.shows(`second login needed.* \d+s`)
	console.shows(`prod live`)

	l.check(os.Remove(hang))
	console.shows(`second live`)
}
