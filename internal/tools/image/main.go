// Command image builds the image that --in-cluster runs, as an archive under dist/.
package main

import (
	"bytes"
	"crypto/x509"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/fleettui/fleettui/internal/config"
	"github.com/fleettui/fleettui/internal/ociimage"
	"github.com/fleettui/fleettui/kube"
)

// rootFiles are where Debian, Red Hat, and macOS and Alpine keep their root certificates.
var rootFiles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}

func main() {
	log.SetFlags(0)
	version := flag.String("version", "dev", "the version to stamp on the binary")
	name := flag.String("name", "localhost/fleettui:dev", "the image's reference")
	arch := flag.String("arch", "", "the nodes' architecture (default this machine's)")
	flag.Parse()
	if *arch == "" {
		*arch = runtime.GOARCH
	}
	path, err := build(ociimage.Image{Name: *name, Arch: *arch, User: kube.RunnerUser}, *version)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("%s holds %s\nPush it with: skopeo copy oci-archive:%[1]s docker://REGISTRY/fleettui:TAG", path, *name)
}

func build(image ociimage.Image, version string) (path string, err error) {
	if !config.IsImage(image.Name) {
		return "", fmt.Errorf("%q is not an image's reference; set IMAGE=example.azurecr.io/fleettui:1.0", image.Name)
	}
	if image.Certificates, err = readRoots(); err != nil {
		return "", err
	}
	stage, err := os.MkdirTemp("", "fleettui-image")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(stage) }()
	binary := filepath.Join(stage, "fleettui")
	command := exec.Command("go", "build", "-ldflags", "-s -w -X main.version="+version, "-o", binary, "./cmd/fleettui")
	command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+image.Arch), os.Stderr
	if err := command.Run(); err != nil {
		return "", err
	}
	if image.Binary, err = os.ReadFile(binary); err != nil {
		return "", err
	}
	var archive bytes.Buffer
	if err := image.Write(&archive); err != nil {
		return "", err
	}
	path = filepath.Join("dist", "fleettui_image_"+image.Arch+".tar")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, archive.Bytes(), 0o644)
}

func readRoots() ([]byte, error) {
	paths := rootFiles
	if named := os.Getenv("SSL_CERT_FILE"); named != "" {
		paths = []string{named}
	}
	for _, path := range paths {
		if roots, err := os.ReadFile(path); err == nil && x509.NewCertPool().AppendCertsFromPEM(roots) {
			return roots, nil
		}
	}
	return nil, fmt.Errorf("there are no root certificates in %v; name a PEM file of them in SSL_CERT_FILE", paths)
}
