package prometheus

import (
	"fmt"
	"io"
	"time"
)

// Scrape is long, to keep eight days small. It is within Prometheus's look-back of five minutes.
const Scrape = 4 * time.Minute

// Run is one run of a container, as cAdvisor exports it.
type Run struct {
	Namespace, Pod, Container string
	Labels                    string // any more, each after a comma
	From, To                  time.Time
	MemoryMiB                 func(time.Time) int64
	Cores                     func(time.Time) float64
}

// Flat is a use that never changes.
func Flat[T any](use T) func(time.Time) T { return func(time.Time) T { return use } }

// WriteRuns writes OpenMetrics for Backfill.
func WriteRuns(out io.Writer, runs ...Run) {
	each := func(metric string, value func(r *Run, at time.Time, last float64) float64) {
		for i := range runs {
			r := &runs[i]
			series, last := fmt.Sprintf(`%s{namespace=%q,pod=%q,container=%q,id="%d"%s}`, metric, r.Namespace, r.Pod, r.Container, i, r.Labels), 0.0
			for at := r.From; !at.After(r.To); at = at.Add(Scrape) {
				last = value(r, at, last)
				_, _ = fmt.Fprintf(out, "%s %g %d\n", series, last, at.Unix())
			}
		}
	}
	each("container_memory_working_set_bytes", func(r *Run, at time.Time, _ float64) float64 { return float64(r.MemoryMiB(at) << 20) })
	each("container_cpu_usage_seconds_total", func(r *Run, at time.Time, last float64) float64 { return last + r.Cores(at)*Scrape.Seconds() })
}

// WriteNode writes what node-exporter says of a node that uses 1GiB, for ten minutes up to a time.
func WriteNode(out io.Writer, name string, until time.Time) {
	for metric, value := range map[string]int{
		"memory_AnonPages_bytes": 1 << 30, "memory_Cached_bytes": 0, "memory_Buffers_bytes": 0, "memory_Inactive_file_bytes": 0, "cpu_seconds_total": 1,
	} {
		for at := until.Add(-10 * time.Minute); !at.After(until); at = at.Add(time.Minute) {
			_, _ = fmt.Fprintf(out, "node_%s{node=%q} %d %d\n", metric, name, value, at.Unix())
		}
	}
}
