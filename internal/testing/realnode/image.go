//go:build linux

package realnode

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"testing"
	"testing/fstest"
)

// SleeperImage is on every node. Its program is /sleeper; see that package for its flags.
const SleeperImage = "registry.example/sleeper:1"

const thisPackage = "github.com/fleettui/fleettui/internal/testing/realnode"

// Build compiles a main package to a static binary, and returns its path.
func Build(t testing.TB, importPath string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), path.Base(importPath))
	command := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, importPath)
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", importPath, err, output)
	}
	return binary
}

// Image returns the archive of an image that holds one static binary, in its root, as its entry point.
func Image(t testing.TB, name, binary string) []byte {
	t.Helper()
	program, err := os.ReadFile(binary)
	check(t, err)
	entry := filepath.Base(binary)
	layer := archive(t, fstest.MapFS{entry: {Data: program, Mode: 0o755}})
	return archive(t, fstest.MapFS{
		"layer.tar":     {Data: layer},
		"manifest.json": {Data: fmt.Appendf(nil, `[{"Config": "config.json", "RepoTags": [%q], "Layers": ["layer.tar"]}]`, name)},
		"config.json": {Data: fmt.Appendf(nil,
			`{"os": "linux", "architecture": %q, "config": {"Entrypoint": [%q]}, "rootfs": {"type": "layers", "diff_ids": ["sha256:%x"]}}`,
			runtime.GOARCH, "/"+entry, sha256.Sum256(layer))},
	})
}

func archive(t testing.TB, files fstest.MapFS) []byte {
	t.Helper()
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	check(t, writer.AddFS(files))
	check(t, writer.Close())
	return buffer.Bytes()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
