package usage

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"
)

// caTransport connects anew whenever its file of certificates changes. Prometheus's own library does
// that too, but it brings in html/template, and then the linker can drop no unused method of any type.
type caTransport struct {
	file string

	mutex   sync.Mutex
	content []byte
	current *http.Transport
}

// trusting trusts the system's roots if there is no file.
func trusting(caFile string) (http.RoundTripper, error) {
	if caFile == "" {
		return transportFor(nil), nil
	}
	t := &caTransport{file: caFile}
	_, err := t.load()
	return t, err
}

func transportFor(roots *x509.CertPool) *http.Transport {
	return &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 90 * time.Second, TLSClientConfig: &tls.Config{RootCAs: roots}}
}

func (t *caTransport) load() (*http.Transport, error) {
	content, err := os.ReadFile(t.file)
	if err != nil {
		return nil, err
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.current != nil && bytes.Equal(content, t.content) {
		return t.current, nil
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("want PEM certificates in %s", t.file)
	}
	if t.current != nil {
		t.current.CloseIdleConnections()
	}
	t.content, t.current = content, transportFor(roots)
	return t.current, nil
}

func (t *caTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := t.load()
	if err != nil {
		return nil, fmt.Errorf("usage.prometheus.caFile: %w", err)
	}
	return transport.RoundTrip(request)
}
