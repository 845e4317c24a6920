// Command dist builds the release archives under dist/, with their checksums.
// Its arguments are the platforms to build, such as linux/amd64; the default is all.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const outDir = "dist"

var allPlatforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

// completions maps each shell to the name under which it looks for the script.
var completions = map[string]string{"bash": "fleettui.bash", "zsh": "_fleettui", "fish": "fleettui.fish", "powershell": "fleettui.ps1"}

func main() {
	log.SetFlags(0)
	version := flag.String("version", "dev", "the version to stamp on the binaries")
	flag.Parse()
	platforms := flag.Args()
	if len(platforms) == 0 {
		platforms = allPlatforms
	}
	if err := release(*version, platforms); err != nil {
		log.Fatal(err)
	}
}

func release(version string, platforms []string) error {
	stage, err := os.MkdirTemp("", "fleettui-dist")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(stage) }()
	if err := fillStage(stage, version); err != nil {
		return err
	}
	if err := os.RemoveAll(outDir); err != nil {
		return err
	}
	if err := os.MkdirAll(outDir, 0o755); err != nil {
		return err
	}
	var checksums strings.Builder
	for _, platform := range platforms {
		path, err := pack(stage, version, platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		fmt.Fprintf(&checksums, "%x  %s\n", sha256.Sum256(data), filepath.Base(path))
		log.Print(path)
	}
	return os.WriteFile(filepath.Join(outDir, "checksums.txt"), []byte(checksums.String()), 0o644)
}

// fillStage gathers what every archive holds beside its binary.
func fillStage(stage, version string) error {
	for _, dir := range []string{"docs", "examples"} {
		if err := os.CopyFS(filepath.Join(stage, dir), os.DirFS(dir)); err != nil {
			return err
		}
	}
	readme, err := os.ReadFile("README.md")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(stage, "README.md"), readme, 0o644); err != nil {
		return err
	}
	native, err := build(stage, version, runtime.GOOS, runtime.GOARCH)
	if err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(stage, "completions"), 0o755); err != nil {
		return err
	}
	for shell, name := range completions {
		script, err := exec.Command(native, "completion", shell).Output()
		if err != nil {
			return fmt.Errorf("completion for %s: %w", shell, err)
		}
		if err := os.WriteFile(filepath.Join(stage, "completions", name), script, 0o644); err != nil {
			return err
		}
	}
	return os.Remove(native)
}

func build(dir, version, system, arch string) (string, error) {
	path := filepath.Join(dir, "fleettui")
	if system == "windows" {
		path += ".exe"
	}
	command := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X main.version="+version, "-o", path, "./cmd/fleettui")
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch)
	command.Stderr = os.Stderr
	return path, command.Run()
}

func pack(stage, version, platform string) (string, error) {
	system, arch, _ := strings.Cut(platform, "/")
	binary, err := build(stage, version, system, arch)
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(binary) }()
	path := filepath.Join(outDir, fmt.Sprintf("fleettui_%s_%s_%s", version, system, arch))
	if system == "windows" {
		return path + ".zip", writeArchive(path+".zip", os.DirFS(stage), zipped)
	}
	return path + ".tar.gz", writeArchive(path+".tar.gz", os.DirFS(stage), tarred)
}
