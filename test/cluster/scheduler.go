package cluster

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/rest"
)

// raceWarning starts a report of the race detector.
const raceWarning = "WARNING: DATA RACE"

// Scheduler is a running scheduler binary. It is killed when the test ends, and fails the test if it
// was built with -race and has reported one.
type Scheduler struct {
	*Process
	URL string // serves /metrics, /readyz and /debug/pprof to anyone

	cluster *Cluster
	client  *http.Client
}

// StartScheduler runs a scheduler and waits until it is ready.
func (c *Cluster) StartScheduler(options SchedulerOptions) *Scheduler {
	c.t.Helper()
	s := c.LaunchScheduler(options)
	s.AwaitReady()
	return s
}

// Program is the path of the binary that these options run.
func (o SchedulerOptions) Program() string {
	return RepoPath(cmp.Or(o.Binary, os.Getenv(EnvScheduler), "bin/plimsoll-scheduler"))
}

// LaunchScheduler runs a scheduler and does not wait: it may be meant to fail.
func (c *Cluster) LaunchScheduler(options SchedulerOptions) *Scheduler {
	c.t.Helper()
	binary := options.Program()
	if _, err := os.Stat(binary); err != nil {
		c.t.Fatalf("%v: run `make bin/plimsoll-scheduler`, or set %s", err, EnvScheduler)
	}
	var err error
	if options.Kubeconfig == "" {
		options.Kubeconfig, err = c.writeKubeconfig(c.credentials.schedulerToken)
		c.Must(err)
	}
	config, err := options.render()
	c.Must(err)
	configFile, err := c.writeFile("scheduler-*.yaml", config)
	c.Must(err)
	address, err := FreeAddress()
	c.Must(err)
	host, port, _ := net.SplitHostPort(address)

	s := &Scheduler{URL: "https://" + address, cluster: c}
	s.client, err = rest.HTTPClientFor(&rest.Config{Host: s.URL, TLSClientConfig: c.Config.TLSClientConfig, Timeout: Patience})
	c.Must(err)
	s.Process, err = StartProcess(c.Dir, binary, append([]string{
		"--config=" + configFile,
		"--bind-address=" + host,
		"--secure-port=" + port,
		"--tls-cert-file=" + c.credentials.certificateFile,
		"--tls-private-key-file=" + c.credentials.keyFile,
		"--authorization-always-allow-paths=/healthz,/livez,/readyz,/metrics,/debug/pprof/*",
	}, options.Flags...)...)
	c.Must(err)
	c.t.Cleanup(func() {
		s.Kill()
		if _, report, raced := strings.Cut(s.Log(), raceWarning); raced {
			report, _, _ = strings.Cut(report, "==================")
			c.t.Errorf("scheduler %d: %s%s", s.PID(), raceWarning, report)
		}
		if c.t.Failed() {
			c.t.Logf("the log of scheduler %d ends:\n%s", s.PID(), s.LogTail())
		}
	})
	return s
}

// AwaitReady waits for /readyz, and ends the test if the scheduler exits instead.
func (s *Scheduler) AwaitReady() {
	s.cluster.t.Helper()
	s.cluster.Eventually("the scheduler to be ready", func() bool {
		if s.Exited() {
			s.cluster.t.Fatalf("the scheduler exited: %v\n%s", s.Err(), s.LogTail())
		}
		_, err := s.Get(s.cluster.Context(), "/readyz")
		return err == nil
	})
}

// AwaitSample returns once the scheduler has taken in, or failed to get, a sample that it asked
// for after this call. It must be the only client that polls the metrics API.
func (s *Scheduler) AwaitSample() {
	s.cluster.t.Helper()
	// A poller finishes with one sample before it asks for the next.
	enough := s.cluster.Metrics.Polls() + 2
	s.cluster.Eventually("the scheduler to take a sample", func() bool { return s.cluster.Metrics.Polls() >= enough })
}

// Get fetches a path from the scheduler. A status other than 200 is an error.
func (s *Scheduler) Get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+path, nil)
	if err != nil {
		return nil, err
	}
	reply, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", path, reply.Status, body)
	}
	return body, err
}

// Scrape reads /metrics, by the name of each family.
func (s *Scheduler) Scrape() map[string]*dto.MetricFamily {
	s.cluster.t.Helper()
	text, err := s.Get(s.cluster.Context(), "/metrics")
	s.cluster.Must(err)
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	s.cluster.Must(err)
	return families
}

// Metric sums the counters or gauges of a name that have all these labels, each written
// "reason=wait". It is 0 if there are none.
func (s *Scheduler) Metric(name string, labels ...string) (sum float64) {
	s.cluster.t.Helper()
	for _, series := range s.Scrape()[name].GetMetric() {
		matching := Count(series.GetLabel(), func(pair *dto.LabelPair) bool {
			return slices.Contains(labels, pair.GetName()+"="+pair.GetValue())
		})
		if matching == len(labels) {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
		}
	}
	return sum
}
