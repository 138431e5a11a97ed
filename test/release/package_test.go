//go:build shipped

package release

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"plimsoll.dev/plimsoll/test/cluster"
)

// artifact returns the path that an environment variable holds.
func artifact(t *testing.T, variable string) string {
	t.Helper()
	path := os.Getenv(variable)
	if path == "" {
		t.Fatalf("%s is not set: run `make test-release`", variable)
	}
	return cluster.RepoPath(path)
}

func TestShippedTarball(t *testing.T) {
	root := t.TempDir()
	run(t, root, "tar", "--strip-components=1", "-xzf", artifact(t, "PLIMSOLL_TARBALL"))
	expectTree(t, root)
	scheduler := filepath.Join(root, "bin/plimsoll-scheduler")
	expectStatic(t, scheduler, runtime.GOARCH)

	config, err := os.ReadFile(filepath.Join(root, "config/scheduler.yaml"))
	check(t, err)
	exercise(t, cluster.Shared(t), cluster.SchedulerOptions{Binary: scheduler, Config: string(config), Args: "usage: {interval: 1s}"})
}

func TestShippedInstall(t *testing.T) {
	destdir := artifact(t, "PLIMSOLL_DESTDIR")
	root := filepath.Join(destdir, "opt/plimsoll")
	prefix := run(t, "", "pkg-config", "--variable=prefix", filepath.Join(root, "lib/pkgconfig/plimsoll.pc"))
	if prefix != "/opt/plimsoll\n" {
		t.Errorf("the prefix is %q, and should not mention DESTDIR", prefix)
	}
	t.Setenv("PKG_CONFIG_SYSROOT_DIR", destdir)
	expectTree(t, root)
}

// expectTree runs the installed programs, and builds the manual's C program on the installed library.
func expectTree(t *testing.T, root string) {
	t.Helper()
	dir := t.TempDir()
	expectVersion(t, filepath.Join(root, "bin/plimsoll-scheduler"))
	mains, err := filepath.Glob(cluster.RepoPath("cmd/*/main.go"))
	check(t, err)
	for _, main := range mains {
		run(t, dir, filepath.Join(root, "bin", filepath.Base(filepath.Dir(main))), "--help")
	}

	t.Setenv("PKG_CONFIG_PATH", filepath.Join(root, "lib/pkgconfig"))
	flags := strings.Fields(run(t, dir, "pkg-config", "--cflags", "--libs", "plimsoll"))
	headers, err := filepath.Glob(cluster.RepoPath("csrc/include/*.h"))
	check(t, err)
	for _, header := range headers { // each must be there, and need none that is private
		check(t, os.WriteFile(filepath.Join(dir, "alone.c"), []byte("#include <"+filepath.Base(header)+">\n"), 0o644))
		run(t, dir, "cc", append([]string{"-Wall", "-Werror", "-fsyntax-only", "alone.c"}, flags...)...)
	}
	check(t, os.WriteFile(filepath.Join(dir, "main.c"), example(t, "c"), 0o644))
	run(t, dir, "cc", append([]string{"-Wall", "-Werror", "-o", "main", "main.c"}, flags...)...)
	expectText(t, run(t, dir, "./main"), string(example(t, "text")))
}

func TestShippedPluginInOwnScheduler(t *testing.T) {
	dir := t.TempDir()
	expectText(t, string(example(t, "go")), "plugin.Attach(")
	check(t, os.WriteFile(filepath.Join(dir, "main.go"), example(t, "go"), 0o644))
	run(t, dir, "go", "mod", "init", "example.com/my-scheduler")
	run(t, dir, "go", "work", "init", ".", cluster.RepoPath("."))
	run(t, dir, "go", "build", "-ldflags=-s -w", ".")
	exercise(t, cluster.Shared(t), cluster.SchedulerOptions{Binary: filepath.Join(dir, "my-scheduler")})
}

// example returns the first block in this language from docs/building.md.
func example(t *testing.T, language string) []byte {
	t.Helper()
	page, err := os.ReadFile(cluster.RepoPath("docs/building.md"))
	check(t, err)
	block := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(page)
	if block == nil {
		t.Fatalf("docs/building.md has no %s block", language)
	}
	return block[1]
}
