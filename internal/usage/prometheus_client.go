package usage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

const (
	// A backstop, for a caller whose context has no deadline.
	prometheusTimeout = time.Minute

	// A figure and a time for each of 150,000 pods are 300,000 series of under 200 bytes.
	maxReplyBytes  = 96 << 20
	maxReplySeries = 500_000
)

var (
	errPartial  = errors.New("the reply is partial")
	errTooLarge = errors.New("aggregate the query")
)

// prometheusClient makes queries, and words their errors for an operator.
type prometheusClient struct {
	api  promv1.API
	host string
	at   time.Time // of its queries; zero for now
}

func newPrometheusClient(config PrometheusConfig) (*prometheusClient, error) {
	base, err := url.Parse(config.URL)
	if err != nil || (base.Scheme != "http" && base.Scheme != "https") || base.Hostname() == "" {
		// The value is not quoted, since it may hold a password.
		return nil, errors.New("usage.prometheus.url: must be an http or https URL, " +
			"such as http://prometheus-operated.monitoring:9090")
	}
	if _, has := base.User.Password(); has {
		// The scheduler's configuration is no secret: it is logged, and served at /configz.
		return nil, errors.New("usage.prometheus.url: must not hold a password. " +
			"Leave only the user in the URL, and put the password in the file that usage.prometheus.tokenFile names")
	}
	transport, err := newTransport(config, base)
	if err != nil {
		return nil, err
	}
	client, err := api.NewClient(api.Config{Address: config.URL, Client: &http.Client{
		Transport: transport,
		Timeout:   prometheusTimeout,
		// A redirect leads to a login page, or takes the token elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	if err != nil {
		return nil, fmt.Errorf("usage.prometheus: %w", err)
	}
	return &prometheusClient{api: promv1.NewAPI(screenedClient{client}), host: base.Host}, nil
}

func (c *prometheusClient) query(ctx context.Context, query string) (model.Vector, error) {
	return c.queryAt(ctx, query, c.at)
}

func (c *prometheusClient) queryAt(ctx context.Context, query string, at time.Time) (model.Vector, error) {
	result, warnings, err := c.api.Query(ctx, query, at)
	if err := c.check(warnings, err); err != nil {
		return nil, err
	}
	vector, ok := result.(model.Vector)
	if !ok {
		return nil, errors.New("the result is not an instant vector")
	}
	return vector, nil
}

func (c *prometheusClient) queryRange(ctx context.Context, query string, steps promv1.Range) (model.Matrix, error) {
	result, warnings, err := c.api.QueryRange(ctx, query, steps)
	if err := c.check(warnings, err); err != nil {
		return nil, err
	}
	matrix, ok := result.(model.Matrix)
	if !ok {
		return nil, errors.New("the result is not a range vector")
	}
	return matrix, nil
}

// check takes a partial reply for a failure, since a sum over part of the data looks like a whole one.
func (c *prometheusClient) check(warnings promv1.Warnings, err error) error {
	if err != nil {
		return &failure{fmt.Errorf("asking %s: %w", c.host, explain(err)), troubleOf(err)}
	}
	for _, warning := range warnings {
		if !strings.HasPrefix(warning, "PromQL ") { // whose remarks are about the query
			return &failure{fmt.Errorf("asking %s: %w: %.300q", c.host, errPartial, warning), partial}
		}
	}
	return nil
}

// explain shortens an error, and quotes whatever part of it the server wrote.
func explain(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err // the wrapper repeats the whole URL, and with it the query
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fmt.Errorf("the reply is over %d MiB; %w", maxReplyBytes>>20, errTooLarge)
	}
	if refusal, ok := errors.AsType[*promv1.Error](err); ok {
		return fmt.Errorf("%.30q: %.400q", refusal.Type, strings.TrimSpace(refusal.Msg+" "+refusal.Detail))
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if _, ours := errors.AsType[screeningError](err); ours {
		return err
	}
	return fmt.Errorf("the reply cannot be read: %.300q", err.Error())
}

// screeningError refuses a reply before it is decoded.
type screeningError struct {
	error
	status int
}

func (e screeningError) Unwrap() error { return e.error }

// screenedClient looks at each reply before client_golang decodes it.
type screenedClient struct{ api.Client }

func (c screenedClient) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	response, body, err := c.Client.Do(ctx, request)
	if err != nil {
		return response, nil, err
	}
	if err := screen(response, body); err != nil {
		return response, nil, screeningError{err, response.StatusCode}
	}
	return response, body, nil
}

func screen(response *http.Response, body []byte) error {
	switch text := bytes.TrimSpace(body); {
	case !bytes.HasPrefix(text, []byte("{")) || isRefusal(response.StatusCode):
		// Most likely a proxy's words, which the decoder would replace with a syntax error.
		return fmt.Errorf("%d %s, and not a result from Prometheus: %.300q",
			response.StatusCode, http.StatusText(response.StatusCode), text)
	case bytes.Count(text, []byte("{")) > 2*(maxReplySeries+1):
		// A short reply can decode into a long list. A series is two objects, and so is the envelope.
		return fmt.Errorf("the reply has over %d series; %w", maxReplySeries, errTooLarge)
	case bytes.Contains(text, []byte(`"isPartial":true`)):
		return errPartial // VictoriaMetrics says so in a field of its own
	}
	return nil
}
