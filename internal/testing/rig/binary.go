package rig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
)

// Flags point a command at this operator's config, kubeconfig and state folder.
func (r *Rig) Flags() []string {
	return []string{"--config=" + r.configPath, "--kubeconfig=" + r.KubeconfigPath, "--state-dir=" + r.Options.StateDir}
}

// Transport is this process's way to the world, for a command that runs within the test.
func (r *Rig) Transport() http.RoundTripper { return r.wire }

// Isolation is the environment variables that hide the user's own config, kubeconfig, service account and Azure login.
func Isolation(emptyDir string) []string {
	return []string{
		"XDG_CONFIG_HOME=" + emptyDir, "XDG_STATE_HOME=" + emptyDir, "XDG_CACHE_HOME=" + emptyDir, "KUBECONFIG=" + filepath.Join(emptyDir, "no-kubeconfig"),
		"AZURE_CONFIG_DIR=" + emptyDir, "AZURE_CLIENT_ID=", "AZURE_CLOUD_NAME=", "KUBERNETES_SERVICE_HOST=",
	}
}

// build leaves the binary under bin/test, where Go finds it up to date for the next package's tests.
var build = sync.OnceValues(func() (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	binary := filepath.Join(root, "bin", "test", "fleettui")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	lock := flock.New(binary + ".lock")
	if err := errors.Join(os.MkdirAll(filepath.Dir(binary), 0o755), lock.Lock()); err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if output, err := exec.Command("go", "build", "-C", root, "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "./cmd/fleettui").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building fleettui: %w\n%s", err, output)
	}
	return binary, nil
})

// catchHangUp keeps a test run under nohup from passing that on: a child inherits an ignored signal, but not a caught one.
var catchHangUp = sync.OnceFunc(func() {
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
})

// Command builds fleettui, once, and prepares a run of it that sees none of the user's files.
// The process is killed when the test ends.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	catchHangUp()
	command := exec.CommandContext(t.Context(), binary, args...)
	command.Env = slices.Concat(os.Environ(), Isolation(t.TempDir()), []string{"TERM=xterm-256color", "LC_ALL=C.UTF-8", "TMPDIR=" + t.TempDir()})
	return command
}

// Result is how a process ended.
type Result struct {
	Code           int // -1 if a signal ended it
	Stdout, Stderr string

	t    testing.TB
	args []string
}

// Launch starts a command with no terminal, and returns the function that waits for its end.
func Launch(t testing.TB, command *exec.Cmd) (wait func() Result) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	return func() Result {
		_ = command.Wait() // the exit code tells
		return NewResult(t, command.Args[1:], command.ProcessState.ExitCode(), stdout.String(), stderr.String())
	}
}

// NewResult is the Result of a command that ran within the test.
func NewResult(t testing.TB, args []string, code int, stdout, stderr string) Result {
	return Result{code, stdout, stderr, t, args}
}

// Exits fails the test unless the exit code is that one, and each text was printed.
func (r Result) Exits(code int, texts ...string) Result {
	r.t.Helper()
	missing := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return strings.Contains(r.Stdout+r.Stderr, text) })
	if r.Code != code || len(missing) > 0 {
		r.t.Fatalf("%q: exit %d, want %d; missing %q\nstdout:\n%s\nstderr:\n%s", r.args, r.Code, code, missing, r.Stdout, r.Stderr)
	}
	return r
}

// Decode reads stdout, which has to be one JSON value and nothing else.
func Decode[T any](r Result) (value T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), &value); err != nil {
		r.t.Fatalf("%q: %v\n%s", r.args, err, r.Stdout)
	}
	return value
}
