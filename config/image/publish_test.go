package main

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func try(program string, args ...string) (string, error) {
	command := exec.Command(program, args...)
	var complaint strings.Builder
	command.Stderr = &complaint
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, &complaint)
	}
	return string(output), nil
}

func mustRun(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := try(program, args...)
	check(t, err)
	return output
}

// secureRegistry starts a registry that the test's programs trust, and logs in as the workflow does.
func secureRegistry(t *testing.T) (host string) {
	server, dir := newRegistry(t), t.TempDir()
	server.StartTLS()
	roots := filepath.Join(dir, "roots.pem")
	check(t, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	for variable, value := range map[string]string{
		"SSL_CERT_FILE": roots, "KUBECONFIG": os.DevNull, "HELM_CACHE_HOME": dir, "HELM_CONFIG_HOME": dir,
		"DOCKER_CONFIG": dir, "HELM_REGISTRY_CONFIG": filepath.Join(dir, "config.json"),
	} {
		t.Setenv(variable, value)
	}
	// With an entry in the file, the login is not handed to this machine's keychain.
	check(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(`{"auths": {"unused.invalid": {}}}`), 0o600))
	host = server.Listener.Addr().String()
	mustRun(t, "helm", "registry", "login", host, "--username", "me", "--password", "secret")
	return host
}

func TestPublishedChartComesBackFromTheRegistry(t *testing.T) {
	const version, downloads = "v1.2.3-rc.1", "https://downloads.invalid/v1.2.3-rc.1"
	tool := filepath.Join(t.TempDir(), "image")
	mustRun(t, "go", "build", "-o", tool, ".")
	archive, digest := buildArchive(t, version, 0o755, time.Now())
	dist := filepath.Dir(archive)
	check(t, os.Rename(archive, filepath.Join(dist, "plimsoll-oci.tar")))
	tarball := func(arch string) string { return "plimsoll-" + version + "-linux-" + arch + ".tar.gz" }
	for _, arch := range []string{"amd64", "arm64"} {
		check(t, os.WriteFile(filepath.Join(dist, tarball(arch)), []byte(arch), 0o600))
		check(t, os.WriteFile(filepath.Join(dist, tarball(arch)+".sha256"), nil, 0o600))
	}
	registry := secureRegistry(t) + "/team"
	mustRun(t, "../publish", tool, dist, version, registry+"/", downloads, "amd64", "arm64")

	render := func(args ...string) string {
		text := mustRun(t, "helm", append([]string{"template", "plimsoll", "--set", "monitoring.dashboard=true"}, args...)...)
		return text[strings.Index(text, "---"):] // Helm may first say what it pulled
	}
	pulled := render("oci://"+registry+"/charts/plimsoll", "--version", "1.2.3-rc.1")
	if source := render("../chart", "--set", "image="+registry+"/plimsoll:"+version+"@"+digest); pulled != source {
		t.Errorf("with no values the published chart gives:\n%s\nwant the source's, with the pushed image:\n%s", pulled, source)
	}

	// `helm upgrade --reuse-values` puts the old chart's defaults in place of these.
	for _, old := range []string{"", registry + "/plimsoll:v1.2.2@" + digest} {
		if reused := render("oci://"+registry+"/charts/plimsoll", "--version", "1.2.3-rc.1", "--set", "image="+old); reused != pulled {
			t.Errorf("with the old default %q the published chart gives:\n%s\nwant its own image:\n%s", old, reused, pulled)
		}
	}

	krew, err := os.ReadFile(filepath.Join(dist, "release/plimsoll.yaml"))
	check(t, err)
	for _, arch := range []string{"amd64", "arm64"} {
		served, err := os.ReadFile(filepath.Join(dist, "release", tarball(arch)))
		check(t, err)
		want := fmt.Sprintf("arch: %s}\n      uri: %q\n      sha256: \"%x\"\n", arch, downloads+"/"+tarball(arch), sha256.Sum256(served))
		if !strings.Contains(string(krew), want) {
			t.Errorf("the krew manifest lacks %q:\n%s", want, krew)
		}
	}
}

func TestOnlyAReleaseIsPublished(t *testing.T) {
	for _, version := range []string{"1.2.3", "v1.2", "v1.2.3-dirty", "v1.2.3-4-g0123abc", "v0.0.0-g0123456789ab", "v0.0.0-unknown"} {
		_, err := try("../publish", "false", t.TempDir(), version, "127.0.0.1/team", "https://downloads.invalid", "amd64")
		if err == nil || !strings.Contains(err.Error(), "not a release's version") {
			t.Errorf("%s: got %v", version, err)
		}
	}
}
