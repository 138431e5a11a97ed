package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// The Dockerfile says the same.
const (
	entrypoint = "/plimsoll-scheduler"
	user       = "65532:65532" // a number, so that the kubelet can verify runAsNonRoot
	port       = "10259/tcp"
)

const (
	tagAnnotation  = "org.opencontainers.image.ref.name"
	nameAnnotation = "io.containerd.image.name"
)

// build writes an OCI archive that holds one index, with an image for each "ARCH=DIR".
func build(archive, version string, created time.Time, platforms []string) (v1.Hash, error) {
	var index v1.ImageIndex = empty.Index
	for _, platform := range platforms {
		arch, dir, ok := strings.Cut(platform, "=")
		if !ok {
			return v1.Hash{}, fmt.Errorf("%q is not of the form ARCH=DIR", platform)
		}
		image, err := imageOf(dir, arch, version, created)
		if err != nil {
			return v1.Hash{}, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add:        image,
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}},
		})
	}
	if err := writeArchive(archive, index, version, created); err != nil {
		return v1.Hash{}, err
	}
	return index.Digest()
}

func imageOf(dir, arch, version string, created time.Time) (v1.Image, error) {
	layer, err := layerOf(dir, created)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS:           "linux",
		Architecture: arch,
		Created:      v1.Time{Time: created},
		RootFS:       v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint:   []string{entrypoint},
			User:         user,
			ExposedPorts: map[string]struct{}{port: {}},
			Labels: map[string]string{
				"org.opencontainers.image.title":    "Plimsoll",
				"org.opencontainers.image.version":  version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.Append(base, mutate.Addendum{
		Layer:   layer,
		History: v1.History{Created: v1.Time{Time: created}, CreatedBy: "make image"},
	})
}

func layerOf(dir string, created time.Time) (v1.Layer, error) {
	var compressed bytes.Buffer
	zipper := gzip.NewWriter(&compressed)
	if err := errors.Join(pack(zipper, dir, created), zipper.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(compressed.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
}

func writeArchive(archive string, index v1.ImageIndex, version string, created time.Time) error {
	dir, err := os.MkdirTemp("", "plimsoll-image-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	tag := strings.ReplaceAll(version, "+", "_") // a tag cannot hold semver's "+"
	names := map[string]string{tagAnnotation: tag, nameAnnotation: "docker.io/library/plimsoll:" + tag}
	if err := path.AppendIndex(index, layout.WithAnnotations(names)); err != nil {
		return err
	}
	file, err := os.Create(archive)
	if err != nil {
		return err
	}
	return errors.Join(pack(file, dir, created), file.Close())
}
