package usage

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

// A backstop, for a caller whose context has no deadline.
const prometheusTimeout = time.Minute

// prometheusClient makes instant queries. The upstream client reads replies of any size.
type prometheusClient struct {
	http      *http.Client
	endpoint  url.URL
	tokenFile string
}

func newPrometheusClient(config PrometheusConfig) (*prometheusClient, error) {
	base, err := url.Parse(config.URL)
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Hostname() == "" {
		// The value is not quoted, since it may hold a password.
		return nil, errors.New("usage.prometheus.url: must be an http or https URL, " +
			"such as http://prometheus-operated.monitoring:9090")
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 90 * time.Second}
	if config.CAFile != "" {
		if base.Scheme != "https" {
			return nil, errors.New("usage.prometheus.caFile: needs an https URL in usage.prometheus.url")
		}
		roots, err := readRoots(config.CAFile)
		if err != nil {
			return nil, fmt.Errorf("usage.prometheus.caFile: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	client := &prometheusClient{
		http: &http.Client{
			Transport: transport,
			Timeout:   prometheusTimeout,
			// A redirect leads to a login page, or takes the token elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		endpoint:  *base.JoinPath("api/v1/query"),
		tokenFile: config.TokenFile,
	}
	if _, err := client.token(); err != nil {
		return nil, err
	}
	return client, nil
}

func readRoots(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return roots, nil
}

// token reads the file each time, since tokens rotate.
func (c *prometheusClient) token() (string, error) {
	if c.tokenFile == "" {
		return "", nil
	}
	content, err := os.ReadFile(c.tokenFile)
	if err != nil {
		return "", fmt.Errorf("usage.prometheus.tokenFile: %w", err)
	}
	words := strings.Fields(string(content))
	if len(words) != 1 {
		return "", fmt.Errorf("usage.prometheus.tokenFile: %s must hold one token and nothing else", c.tokenFile)
	}
	return words[0], nil
}

func (c *prometheusClient) query(ctx context.Context, query string) ([]replySeries, error) {
	target := c.endpoint
	parameters := target.Query()
	parameters.Set("query", query)
	target.RawQuery = parameters.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	token, err := c.token()
	if err != nil {
		return nil, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		// Unwrapped, because the wrapper repeats the whole encoded query.
		return nil, fmt.Errorf("asking %s: %w", c.endpoint.Host, errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %d %s: %.300q", c.endpoint.Host,
			response.StatusCode, http.StatusText(response.StatusCode), readComplaint(response.Body))
	}
	return readSeries(response.Body)
}
