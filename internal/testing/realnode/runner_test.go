//go:build e2e && linux

package realnode_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleettui/fleettui/internal/ociimage"
	"github.com/fleettui/fleettui/internal/testing/controlplane"
	"github.com/fleettui/fleettui/internal/testing/realnode"
	"github.com/fleettui/fleettui/internal/testing/rig"
	"github.com/fleettui/fleettui/kube"
)

// TestE2EAJobRunsAsAPod has the job drain the node that its first pod is on, and kills its second.
func TestE2EAJobRunsAsAPod(t *testing.T) {
	const image = "registry.example/fleettui:1"
	var archive bytes.Buffer
	binary := must(os.ReadFile(staticFleettui(t)))
	rig.Must(t, ociimage.Image{Name: image, Arch: runtime.GOARCH, User: kube.RunnerUser, Binary: binary}.Write(&archive))
	rig.Command(t) // builds fleettui before any Node has to keep up its heartbeats

	cp := controlplane.ForTest(t, controlplane.Options{Stock: true})
	l := newLab(t, cp, "runner")
	if output, err := exec.Command(must(controlplane.Binary("kubectl")), "apply", "--filename=../../../examples/rbac", "--filename=../../../examples/in-cluster",
		"--kubeconfig="+cp.Kubeconfig(controlplane.Admin), "--cache-dir="+t.TempDir()).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	config := filepath.Join(t.TempDir(), "config.yaml")
	rig.Must(t, os.WriteFile(config, []byte("runner: {hostNetwork: true}\n"), 0o600))

	first := l.boot("a", archive.Bytes())
	l.run(l.sleeper("slow", 3600, l.hold("slow")))
	l.exec("drain", first.Name, "--force", "--yes", "--in-cluster", "--runner-image="+image, "--detach", "--config="+config).Exits(0, "as the Kubernetes Job")
	id := rig.Decode[struct{ Items []struct{ ID string } }](l.exec("get", "jobs", "--output=json")).Items[0].ID
	rig.Must(t, os.RemoveAll(l.stateDir))
	second := l.boot("b", archive.Bytes())
	defer func() {
		if t.Failed() {
			t.Log(first.Logs("fleettui", "*"), second.Logs("fleettui", "*"), l.exec("job", "logs", id).Stdout)
		}
	}()

	l.until("a pod on the second node has the job", func() bool { return strings.Contains(second.Logs("fleettui", "*"), "slow") })
	l.reaches("slow", "started sigterm")
	if killed := second.KillContainer("run-in-cluster"); killed != 1 {
		t.Fatalf("%d runners were killed", killed)
	}
	l.release("slow")
	l.until("the Kubernetes Job is complete", func() bool {
		return must(l.client.BatchV1().Jobs("fleettui").Get(t.Context(), kube.RunnerName(id), metav1.GetOptions{})).Status.Succeeded == 1
	})
	l.isEmpty(first)
	report := l.exec("job", "report", id).Exits(0, "**State:** succeeded", "system:serviceaccount:fleettui:fleettui-runner", "taken over while interrupted", "taken over after its runner fell silent")
	t.Log(report.Stdout)
}

// staticFleettui links the packages that are compiled already if it can, since a build without cgo compiles hundreds again.
func staticFleettui(t *testing.T) string {
	const program = "github.com/fleettui/fleettui/cmd/fleettui"
	binary := filepath.Join(t.TempDir(), "fleettui")
	if exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w -linkmode=external -extldflags=-static", "-o", binary, program).Run() != nil {
		return realnode.Build(t, program)
	}
	return binary
}
