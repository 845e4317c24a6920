// Package ociimage packs a static binary as a container image, with no daemon and no base image.
package ociimage

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"testing/fstest"
)

// Image is fleettui's. The same inputs give the same archive.
type Image struct {
	Name         string // the reference, such as example.azurecr.io/fleettui:1.0
	Arch         string // as GOARCH
	User         int
	Binary       []byte
	Certificates []byte // the roots that Azure's endpoints chain to, as PEM
}

type descriptor struct {
	MediaType   string            `json:"mediaType"`
	Digest      string            `json:"digest"`
	Size        int               `json:"size"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

type object = map[string]any

// Write writes an OCI image layout as a tar archive. It also has the manifest that `docker load` reads.
func (i Image) Write(out io.Writer) error {
	var layer, packed bytes.Buffer
	directory := &fstest.MapFile{Mode: fs.ModeDir | 0o755}
	err := writeTar(&layer, fstest.MapFS{
		"fleettui": {Data: i.Binary, Mode: 0o755}, "etc": directory, "etc/ssl": directory, "etc/ssl/certs": directory,
		"etc/ssl/certs/ca-certificates.crt": {Data: i.Certificates, Mode: 0o644},
	})
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
	_, packErr := packer.Write(layer.Bytes())
	if err = errors.Join(err, packErr, packer.Close()); err != nil {
		return err
	}

	files := fstest.MapFS{"blobs": directory, "blobs/sha256": directory}
	add := func(path string, data []byte) { files[path] = &fstest.MapFile{Data: data, Mode: 0o644} }
	blob := func(mediaType string, data []byte) (descriptor, string) {
		path := fmt.Sprintf("blobs/sha256/%x", sha256.Sum256(data))
		add(path, data)
		return descriptor{MediaType: "application/vnd.oci.image." + mediaType, Digest: digest(data), Size: len(data)}, path
	}
	layerBlob, layerPath := blob("layer.v1.tar+gzip", packed.Bytes())
	config, configPath := blob("config.v1+json", encode(object{
		"os": "linux", "architecture": i.Arch,
		"config": object{"Entrypoint": []string{"/fleettui"}, "User": fmt.Sprintf("%d:%[1]d", i.User)},
		"rootfs": object{"type": "layers", "diff_ids": []string{digest(layer.Bytes())}},
	}))
	manifest, _ := blob("manifest.v1+json", encode(object{
		"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json", "config": config, "layers": []descriptor{layerBlob},
	}))
	manifest.Annotations = map[string]string{"io.containerd.image.name": i.Name, "org.opencontainers.image.ref.name": i.Name}
	add("oci-layout", encode(object{"imageLayoutVersion": "1.0.0"}))
	add("index.json", encode(object{"schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json", "manifests": []descriptor{manifest}}))
	add("manifest.json", encode([]object{{"Config": configPath, "RepoTags": []string{i.Name}, "Layers": []string{layerPath}}}))
	return writeTar(out, files)
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

func encode(value any) []byte {
	data, _ := json.Marshal(value) // plain data always marshals
	return data
}

func writeTar(out io.Writer, files fs.FS) error {
	archive := tar.NewWriter(out)
	return errors.Join(archive.AddFS(files), archive.Close())
}
