package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// push sends the archive's index with the credentials that `docker login` or `podman login` saved,
// and returns its name with its digest.
func push(archive, image string) (string, error) {
	dir, err := os.MkdirTemp("", "plimsoll-image-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	index, version, err := readArchive(archive, dir)
	if err != nil {
		return "", fmt.Errorf("reading %s: %w", archive, err)
	}
	tag, err := destination(image, version)
	if err != nil {
		return "", err
	}
	if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return "", fmt.Errorf("pushing %s: %w", tag.Name(), err)
	}
	digest, err := index.Digest()
	return tag.Name() + "@" + digest.String(), err
}

// destination insists on a registry: a slip of the hand should not publish an image on Docker Hub.
func destination(image, defaultTag string) (name.Tag, error) {
	const form = "write it as registry.example.com/team/plimsoll, with or without a :tag"
	tag, err := name.NewTag(image, name.WithDefaultTag(defaultTag))
	if err != nil {
		return name.Tag{}, fmt.Errorf("%q is not an image name (%w): %s", image, err, form)
	}
	if host, _, ok := strings.Cut(image, "/"); !ok || !strings.ContainsAny(host, ".:") {
		return name.Tag{}, fmt.Errorf("%q names no registry: %s", image, form)
	}
	return tag, nil
}

// readArchive unpacks into dir, which the index goes on reading from, and returns the tag too.
func readArchive(archive, dir string) (v1.ImageIndex, string, error) {
	file, err := os.Open(archive)
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	if err := unpack(file, dir); err != nil {
		return nil, "", err
	}
	top, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return nil, "", err
	}
	manifest, err := top.IndexManifest()
	if err != nil {
		return nil, "", err
	}
	if len(manifest.Manifests) != 1 {
		return nil, "", fmt.Errorf("it holds %d entries, not one", len(manifest.Manifests))
	}
	entry := manifest.Manifests[0]
	index, err := top.ImageIndex(entry.Digest)
	return index, entry.Annotations[tagAnnotation], err
}
