package usage

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// defaultTenantHeader is the one that Mimir and Cortex read.
const defaultTenantHeader = "X-Scope-OrgID"

// queryTransport adds the tenant and the token to a request, and bounds its reply.
type queryTransport struct {
	next                 http.RoundTripper
	tenantHeader, tenant string
	tokenFile            string
	user                 string // if there is one, the token is this user's password
}

func newTransport(config PrometheusConfig, base *url.URL) (http.RoundTripper, error) {
	t := &queryTransport{
		tenantHeader: cmp.Or(config.TenantHeader, defaultTenantHeader),
		tenant:       strings.TrimSpace(config.Tenant),
		tokenFile:    config.TokenFile,
		user:         base.User.Username(),
	}
	signed := config.SigV4 != PrometheusSigV4{}
	switch {
	case config.CAFile != "" && base.Scheme != "https":
		return nil, errors.New("usage.prometheus.caFile: needs an https URL in usage.prometheus.url")
	case !httpguts.ValidHeaderFieldValue(t.tenant):
		return nil, fmt.Errorf("usage.prometheus.tenant: %q cannot be sent in a header", config.Tenant)
	case !httpguts.ValidHeaderFieldName(t.tenantHeader):
		return nil, fmt.Errorf("usage.prometheus.tenantHeader: %q is not the name of a header", config.TenantHeader)
	case config.TenantHeader != "" && t.tenant == "":
		return nil, errors.New("usage.prometheus.tenantHeader: needs usage.prometheus.tenant")
	case signed && (config.TokenFile != "" || base.User != nil):
		return nil, errors.New("usage.prometheus.sigv4: cannot stand beside tokenFile, or a user in the URL: remove one")
	}
	if _, err := t.token(); err != nil {
		return nil, err
	}
	var err error
	if t.next, err = trusting(config.CAFile); err != nil {
		return nil, fmt.Errorf("usage.prometheus.caFile: %w", err)
	}
	if signed {
		if t.next, err = newSigner(config.SigV4, t.next); err != nil {
			return nil, fmt.Errorf("usage.prometheus.sigv4: %w", err)
		}
	}
	return t, nil
}

// token reads the file each time, since tokens rotate.
func (t *queryTransport) token() (string, error) {
	if t.tokenFile == "" {
		return "", nil
	}
	content, err := os.ReadFile(t.tokenFile)
	if err != nil {
		return "", fmt.Errorf("usage.prometheus.tokenFile: %w", err)
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff"))
	// A password may have spaces in it, and a bearer token may not.
	if token == "" || !httpguts.ValidHeaderFieldValue(token) || t.user == "" && len(strings.Fields(token)) > 1 {
		return "", fmt.Errorf("usage.prometheus.tokenFile: %s must hold one token and nothing else, in UTF-8", t.tokenFile)
	}
	return token, nil
}

func (t *queryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	token, err := t.token()
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	switch {
	case token == "":
	case t.user != "":
		request.SetBasicAuth(t.user, token)
	default:
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if t.tenant != "" {
		request.Header.Set(t.tenantHeader, t.tenant)
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	return response, nil
}
