//go:build shipped

package release

import (
	"crypto/sha256"
	"debug/elf"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"plimsoll.dev/plimsoll/test/cluster"
)

// The image is read with tar and encoding/json, and not with the library that wrote it.

type descriptor struct {
	Digest   string
	Platform struct{ OS, Architecture string }
}

type ociLayout string

func (l ociLayout) blob(t *testing.T, d descriptor) string {
	t.Helper()
	path := filepath.Join(string(l), "blobs", strings.Replace(d.Digest, ":", "/", 1))
	content, err := os.ReadFile(path)
	check(t, err)
	if got := fmt.Sprintf("sha256:%x", sha256.Sum256(content)); got != d.Digest {
		t.Fatalf("blob %s has the digest %s", d.Digest, got)
	}
	return path
}

func readJSON[T any](t *testing.T, path string) (value T) {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	check(t, json.Unmarshal(text, &value))
	return value
}

var architectures = map[string]struct {
	machine  elf.Machine
	emulator string
}{
	"amd64": {elf.EM_X86_64, "qemu-x86_64"},
	"arm64": {elf.EM_AARCH64, "qemu-aarch64"},
}

func TestShippedImage(t *testing.T) {
	dir := t.TempDir()
	run(t, dir, "tar", "-xf", artifact(t, "PLIMSOLL_IMAGE"))
	layout := ociLayout(dir)
	type index struct{ Manifests []descriptor }
	top := readJSON[index](t, filepath.Join(dir, "index.json"))

	var found []string
	for _, image := range readJSON[index](t, layout.blob(t, top.Manifests[0])).Manifests {
		arch := image.Platform.Architecture
		found = append(found, arch)
		t.Run(arch, func(t *testing.T) {
			program := unpackImage(t, layout, image)
			expectStatic(t, program, arch)
			if arch != runtime.GOARCH {
				program = emulated(t, architectures[arch].emulator, program)
			}
			expectVersion(t, program)
			exercise(t, cluster.Shared(t), cluster.SchedulerOptions{Binary: program})
		})
	}
	if want := strings.Fields(os.Getenv("PLIMSOLL_ARCHES")); !slices.Equal(found, want) {
		t.Errorf("the image is for %v, want %v", found, want)
	}
}

// unpackImage checks the image's user and files, and returns the path of its entry point.
func unpackImage(t *testing.T, layout ociLayout, image descriptor) string {
	manifest := readJSON[struct {
		Config descriptor
		Layers []descriptor
	}](t, layout.blob(t, image))
	config := readJSON[struct {
		Config struct {
			User       string
			Entrypoint []string
		}
	}](t, layout.blob(t, manifest.Config)).Config
	if config.User != "65532:65532" {
		t.Errorf("the image runs as %q", config.User)
	}

	root := t.TempDir()
	for _, layer := range manifest.Layers {
		run(t, root, "tar", "-xpzf", layout.blob(t, layer))
	}
	var files []string
	check(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			files = append(files, fmt.Sprint(info.Mode(), " ", path))
		}
		return err
	}))
	want := []string{"-rw-r--r-- etc/ssl/certs/ca-certificates.crt", "-rwxr-xr-x plimsoll-scheduler"}
	if !slices.Equal(files, want) {
		t.Errorf("the image holds %q, want %q", files, want)
	}
	return filepath.Join(root, config.Entrypoint[0])
}

func expectStatic(t *testing.T, program, arch string) {
	t.Helper()
	file, err := elf.Open(program)
	check(t, err)
	defer file.Close()
	if file.Machine != architectures[arch].machine {
		t.Errorf("%s is for %s, not %s", program, file.Machine, arch)
	}
	if slices.ContainsFunc(file.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP }) {
		t.Errorf("%s needs a dynamic linker", program)
	}
}

// emulated returns a script that runs a foreign program.
func emulated(t *testing.T, emulator, program string) string {
	script := filepath.Join(t.TempDir(), emulator)
	check(t, os.WriteFile(script, fmt.Appendf(nil, "#!/bin/sh\nexec %s '%s' \"$@\"\n", emulator, program), 0o755))
	return script
}
