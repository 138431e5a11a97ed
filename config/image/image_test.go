package main

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// buildArchive builds from stand-in programs with the given mode and modification time.
func buildArchive(t *testing.T, version string, mode fs.FileMode, modified time.Time) (archive, digest string) {
	t.Helper()
	var platforms []string
	for _, arch := range []string{"amd64", "arm64"} {
		dir := t.TempDir()
		program := filepath.Join(dir, entrypoint)
		check(t, os.WriteFile(program, []byte(arch), mode))
		check(t, os.Chtimes(program, modified, modified))
		platforms = append(platforms, arch+"="+dir)
	}
	archive = filepath.Join(t.TempDir(), "oci.tar")
	hash, err := build(archive, version, time.Unix(1e9, 0).UTC(), platforms)
	check(t, err)
	return archive, hash.String()
}

func TestArchiveIgnoresTimesAndUmask(t *testing.T) {
	first, _ := buildArchive(t, "v1.2.3+ours", 0o755, time.Unix(1, 0))
	second, _ := buildArchive(t, "v1.2.3+ours", 0o700, time.Now())
	a, err := os.ReadFile(first)
	check(t, err)
	b, err := os.ReadFile(second)
	check(t, err)
	if !bytes.Equal(a, b) {
		t.Error("two builds of the same files differ")
	}
}

func startRegistry(t *testing.T) (host string) {
	server := newRegistry(t)
	server.Start()
	return server.Listener.Addr().String()
}

// newRegistry makes a registry on loopback that only me:secret may use.
func newRegistry(t *testing.T) *httptest.Server {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server
}

func logIn(t *testing.T, host, password string) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	config := fmt.Appendf(nil, `{"auths": {%q: {"username": "me", "password": %q}}}`, host, password)
	check(t, os.WriteFile(filepath.Join(dir, "config.json"), config, 0o600))
}

func TestPushSendsWhatWasBuilt(t *testing.T) {
	archive, digest := buildArchive(t, "v1.2.3+ours", 0o755, time.Now())
	host := startRegistry(t)
	logIn(t, host, "secret")
	for image, want := range map[string]string{
		host + "/team/plimsoll":      host + "/team/plimsoll:v1.2.3_ours",
		host + "/team/plimsoll:edge": host + "/team/plimsoll:edge",
	} {
		pushed, err := push(archive, image)
		check(t, err)
		if pushed != want+"@"+digest {
			t.Errorf("pushed %s, want %s@%s", pushed, want, digest)
		}
		tag, err := name.NewTag(want)
		check(t, err)
		index, err := remote.Index(tag, remote.WithAuthFromKeychain(authn.DefaultKeychain))
		check(t, err)
		check(t, validate.Index(index))
		if pulled, err := index.Digest(); err != nil || pulled.String() != digest {
			t.Errorf("pulled %s, %v; want %s", pulled, err, digest)
		}
	}
}

func TestPushReportsARefusal(t *testing.T) {
	archive, _ := buildArchive(t, "v1.2.3+ours", 0o755, time.Now())
	host := startRegistry(t)
	logIn(t, host, "wrong")
	if _, err := push(archive, host+"/plimsoll"); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("got %v, want the registry's 401", err)
	}
}

func TestDestinationMustNameARegistry(t *testing.T) {
	for _, image := range []string{"", "plimsoll", "plimsoll:v1.0", "team/plimsoll", "example.com/Not Valid"} {
		if tag, err := destination(image, "v1"); err == nil {
			t.Errorf("%q was taken to mean %s", image, tag.Name())
		}
	}
}

func TestRootsAreCertificateAuthorities(t *testing.T) {
	count := 0
	for block, rest := pem.Decode(roots()); block != nil; block, rest = pem.Decode(rest) {
		root, err := x509.ParseCertificate(block.Bytes)
		check(t, err)
		if !root.IsCA {
			t.Errorf("%s is not a CA", root.Subject)
		}
		count++
	}
	if count < 50 {
		t.Errorf("only %d roots", count)
	}
}

func TestDockerfileAgrees(t *testing.T) {
	dockerfile, err := os.ReadFile("Dockerfile")
	check(t, err)
	for _, line := range []string{"USER " + user, "EXPOSE " + port, fmt.Sprintf("ENTRYPOINT [%q]", entrypoint)} {
		if !strings.Contains(string(dockerfile), "\n"+line+"\n") {
			t.Errorf("the Dockerfile lacks %q", line)
		}
	}
}
