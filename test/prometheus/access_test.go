package prometheus

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/util/cert"

	"plimsoll.dev/plimsoll/internal/usage"
)

func wantSample(t *testing.T, source usage.Source) {
	t.Helper()
	if sample, err := source.Sample(t.Context()); err != nil || !cmp.Equal(sample.Nodes["named"], figure(6300, 750, 7)) {
		t.Errorf("got %v and error %v, want the usual sample", sample, err)
	}
}

// peek returns a request's body, and leaves it there to be passed on.
func peek(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

// front stands where an authenticating proxy would. It passes on the requests that admit accepts.
func front(t *testing.T, server *Server, admit func(http.ResponseWriter, *http.Request) bool) *httptest.Server {
	target, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy := http.StripPrefix("/prefix", httputil.NewSingleHostReverseProxy(target))
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if admit(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	return front
}

func tokenAndCA(t *testing.T, server *Server) {
	var token atomic.Value
	token.Store("first")
	secure := front(t, server, func(w http.ResponseWriter, r *http.Request) bool {
		ok := r.Header.Get("Authorization") == fmt.Sprint("Bearer ", token.Load())
		if !ok {
			http.Error(w, "wrong token", http.StatusUnauthorized)
		}
		return ok
	})
	secure.StartTLS()
	dir := t.TempDir()
	write := func(name string, content []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	config := usage.PrometheusConfig{URL: secure.URL + "/prefix/", TokenFile: write("token", []byte("\ufefffirst\r\n"))}
	wantError(t, newSource(t, config), "certificate")

	retired, _, err := cert.GenerateSelfSignedCertKey("retired.invalid", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	config.CAFile = write("ca", retired)
	source := newSource(t, config)
	wantError(t, source, "certificate")
	write("ca", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}))
	wantSample(t, source)

	token.Store("second")
	wantError(t, source, "401", "wrong token")
	write("token", []byte("second"))
	wantSample(t, source)
}

// guarded returns the URL of a proxy that answers with status unless a request is allowed.
func guarded(t *testing.T, server *Server, status int, allowed func(*http.Request) bool) string {
	proxy := front(t, server, func(w http.ResponseWriter, r *http.Request) bool {
		ok := allowed(r)
		if !ok {
			http.Error(w, "not allowed", status)
		}
		return ok
	})
	proxy.Start()
	return proxy.URL + "/prefix"
}

func onlyGET(t *testing.T, server *Server) {
	address := guarded(t, server, http.StatusForbidden, func(r *http.Request) bool { return r.Method == http.MethodGet })
	wantSample(t, newSource(t, usage.PrometheusConfig{URL: address}))
}

func tenant(t *testing.T, server *Server) {
	for setting, header := range map[string]string{"": "X-Scope-OrgID", "THANOS-TENANT": "Thanos-Tenant"} {
		address := guarded(t, server, http.StatusUnauthorized, func(r *http.Request) bool { return r.Header.Get(header) == "shop" })
		wantError(t, newSource(t, usage.PrometheusConfig{URL: address}), "401", "not allowed")
		wantSample(t, newSource(t, usage.PrometheusConfig{URL: address, Tenant: "shop", TenantHeader: setting}))
	}
}

// validSignature checks a request as it arrived, by AWS's published algorithm and not with its SDK.
func validSignature(r *http.Request, secret, region string) bool {
	_, rest, _ := strings.Cut(r.Header.Get("Authorization"), "SignedHeaders=")
	signed, signature, _ := strings.Cut(rest, ", Signature=")
	stamp := r.Header.Get("X-Amz-Date")
	day, _, _ := strings.Cut(stamp, "T")
	canonical := fmt.Sprintf("%s\n%s\n%s\n", r.Method, r.URL.EscapedPath(), strings.ReplaceAll(r.URL.Query().Encode(), "+", "%20"))
	headers := r.Header.Clone()
	headers.Set("Host", r.Host)
	for name := range strings.SplitSeq(signed, ";") {
		if headers.Get(name) == "" {
			return false
		}
		canonical += name + ":" + headers.Get(name) + "\n"
	}
	canonical += fmt.Sprintf("\n%s\n%x", signed, sha256.Sum256(peek(r)))

	scope := []string{day, region, "aps", "aws4_request"}
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", stamp, strings.Join(scope, "/"), sha256.Sum256([]byte(canonical)))
	key := []byte("AWS4" + secret)
	for _, text := range slices.Concat(scope, []string{toSign}) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	return signature == fmt.Sprintf("%x", key)
}

func sigV4(t *testing.T, server *Server) {
	// The SDK must find no credentials but the test's, and ask no service for any.
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)

	for _, method := range []string{http.MethodPost, http.MethodGet} {
		config := usage.PrometheusConfig{Tenant: "shop", SigV4: usage.PrometheusSigV4{Region: "eu-west-1"}}
		config.URL = guarded(t, server, http.StatusForbidden, func(r *http.Request) bool {
			return r.Method == method && validSignature(r, "right", "eu-west-1")
		})
		t.Setenv("AWS_ACCESS_KEY_ID", "")
		wantError(t, newSource(t, config), "sigv4: no AWS credentials") // which fails a sample, and not the start
		t.Setenv("AWS_ACCESS_KEY_ID", "test")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
		wantError(t, newSource(t, config), "403")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "right")
		wantSample(t, newSource(t, config))
	}
}
