package usage

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/types"
)

// PastQuestion says what is wanted of the past.
type PastQuestion struct {
	From, To   time.Time
	Day        time.Duration // no window reaches across a multiple of it since 1970
	WarmUp     time.Duration // a run that is no longer shows nothing of what its container needs
	Namespaces []string
}

// Window is what the containers of some namespaces used in one stretch of time. Prometheus sums it
// up, since eight days of a large cluster's raw samples would be many gigabytes.
type Window struct {
	From, To   time.Time
	Containers map[ContainerName]*PastUse
	Owners     map[types.NamespacedName]Owner // from kube-state-metrics, where there is one
}

// PastUse is one container's part of a window.
type PastUse struct {
	MemoryBytes int64           // the most
	Runs        map[string]*Run // by cgroup; a restart begins another
}

// Run is a container's life from a start to an end, as far as it lies in a window.
type Run struct {
	CPUMillis int64 // the 95th percentile
	// Watched says for how much of each of the window's slots there are figures. It may be nil.
	Watched []time.Duration
}

// Owner is a pod's controller. It is zero for a pod that had none, or more than one in the window.
type Owner struct{ Kind, Name string }

const (
	// Of a window shorter than this, a query reads no fewer points.
	shortestWindow = 2 * time.Hour
	leastCPUPoints = 24
	// About five minutes, and prime, so that the points do not all miss work that runs on a timer.
	cpuStep = 293 * time.Second

	longestSlot   = time.Hour
	pointsPerSlot = 12
	lookBack      = 5 * time.Minute // for so long, Prometheus repeats the last value of a series that has ended

	// The queries join and aggregate outside their subqueries. Inside, that takes many times as long.
	byRun = ` by (namespace, pod, container, id) `
)

// ErrMayMixClusters is the error for a configuration that does not say which series are this cluster's.
var ErrMayMixClusters = errors.New("usage.prometheus.queries has a podMemory or a podCPU of your own: " +
	`set usage.prometheus.matchers to say which of cAdvisor's series are this cluster's, such as job="kubelet"`)

// Past passes on the windows, for each namespace the earliest first. After an error, what it has
// passed on is only a part, and may lack the peaks.
func (p *Prometheus) Past(ctx context.Context, q PastQuestion, take func(*Window)) error {
	if p.mayMixClusters {
		return ErrMayMixClusters
	}
	r := &pastReader{Prometheus: p, PastQuestion: q, take: take}
	return r.readFrom(ctx, q.From.Unix(), q.Namespaces)
}

type pastReader struct {
	*Prometheus
	PastQuestion
	take    func(*Window)
	cluster model.LabelValue // the first that a series has named
}

// readFrom asks for a day at a time. What is over the server's limits it divides by namespace, and only
// then by time, since in a short window one burst of CPU is enough to set the percentile.
func (r *pastReader) readFrom(ctx context.Context, from int64, namespaces []string) error {
	day := max(int64(r.Day/time.Second), 1)
	for longest, end := day, r.To.Unix(); from < end; {
		to := min(from+longest, (from/day+1)*day, end)
		switch err := r.read(ctx, time.Unix(from, 0), time.Unix(to, 0), namespaces); {
		case err == nil:
			from = to
		case ctx.Err() != nil || !lessMayDo(err):
			return err
		case len(namespaces) > 1:
			half := len(namespaces) / 2
			if err := r.readFrom(ctx, from, namespaces[:half]); err != nil {
				return err
			}
			namespaces = namespaces[half:]
		case time.Duration(to-from)*time.Second > shortestWindow:
			longest = (to - from + 1) / 2
		default:
			return err
		}
	}
	return nil
}

func (r *pastReader) read(ctx context.Context, from, to time.Time, namespaces []string) error {
	within := `namespace!=""`
	if len(namespaces) < len(r.Namespaces) {
		quoted := make([]string, len(namespaces))
		for i, name := range namespaces {
			quoted[i] = regexp.QuoteMeta(name)
		}
		within = `namespace=~` + strconv.Quote(strings.Join(quoted, "|"))
	}
	memory, cpu := r.matchers.of(workingSet, containers, within), r.matchers.of(cpuSeconds, containers, within)
	w := &Window{From: from, To: to, Containers: map[ContainerName]*PastUse{}, Owners: map[types.NamespacedName]Owner{}}
	if err := r.readMemory(ctx, w, memory); err != nil || len(w.Containers) == 0 {
		return err
	}
	if err := r.readCPU(ctx, w, cpu); err != nil {
		return err
	}
	if err := r.readWatched(ctx, w, memory, cpu); err != nil {
		return err
	}
	if err := r.readOwners(ctx, w, r.matchers.of("kube_pod_owner", `owner_is_controller!="false"`, within)); err != nil {
		return err
	}
	r.take(w)
	return nil
}

func promDuration(d time.Duration) string { return fmt.Sprintf("%dms", max(d.Milliseconds(), 1)) }

func (w *Window) length() time.Duration { return w.To.Sub(w.From) }

// Slots is how many the window is divided into.
func (w *Window) Slots() int { return int((w.length() + longestSlot - 1) / longestSlot) }

func (w *Window) slotLength() time.Duration {
	return (w.length() / time.Duration(w.Slots())).Truncate(time.Millisecond)
}

// SlotStart is when a slot begins.
func (w *Window) SlotStart(slot int) time.Time {
	return w.From.Add(time.Duration(slot) * w.slotLength())
}

var errSeveralClusters = errors.New(`the server holds several clusters: choose this one with usage.prometheus.matchers, such as cluster="prod"`)

func (r *pastReader) readMemory(ctx context.Context, w *Window, memory string) error {
	reply, err := r.client.queryAt(ctx, `max by (cluster, namespace, pod, container) (max_over_time(`+memory+`[`+promDuration(w.length())+`]))`, w.To)
	for _, series := range reply {
		key, bytes, ok := containerValue(series, 1)
		if !ok {
			continue
		}
		if cluster := series.Metric["cluster"]; r.cluster == "" {
			r.cluster = cluster
		} else if cluster != "" && cluster != r.cluster && !strings.Contains(string(r.matchers), "cluster") {
			return errSeveralClusters
		}
		if known := w.Containers[key]; known == nil || known.MemoryBytes < bytes {
			w.Containers[key] = &PastUse{MemoryBytes: bytes, Runs: map[string]*Run{}}
		}
	}
	return err
}

// readCPU goes by pairs of scrapes, as a live sample does.
func (r *pastReader) readCPU(ctx context.Context, w *Window, cpu string) error {
	points := `[` + promDuration(w.length()) + `:` + promDuration(min(cpuStep, w.length()/leastCPUPoints)) + `]`
	reply, err := r.client.queryAt(ctx, `max`+byRun+`(quantile_over_time(0.95, irate(`+cpu+`[11m])`+points+`))`, w.To)
	for _, series := range reply {
		if key, millis, ok := containerValue(series, 1000); ok && w.Containers[key] != nil {
			w.Containers[key].Runs[string(series.Metric["id"])] = &Run{CPUMillis: millis}
		}
	}
	return err
}

// readWatched counts the points at which a run has a memory figure, in the slots where it has CPU figures too. With
// slots, the hours of a pod can be added to those of the pod that replaced it, and not to those of one that ran beside it.
func (r *pastReader) readWatched(ctx context.Context, w *Window, memory, cpu string) error {
	slots, slot := w.Slots(), w.slotLength()
	step := slot / pointsPerSlot
	reply, err := r.client.queryRange(ctx,
		`max`+byRun+`(count_over_time(`+memory+`[`+promDuration(slot)+`:`+promDuration(step)+`]))`+
			` and max`+byRun+`(count_over_time(`+cpu+`[`+promDuration(slot+lookBack)+`]))`,
		promv1.Range{Start: w.From.Add(slot), End: w.To, Step: slot})
	for _, series := range reply {
		if series == nil {
			continue
		}
		key, _ := containerSubject.key(series.Metric)
		use, id := w.Containers[key], string(series.Metric["id"])
		if use == nil || use.Runs[id] == nil {
			continue
		}
		watched := make([]time.Duration, slots)
		for _, point := range series.Values {
			i := int((point.Timestamp.Time().Sub(w.From)+slot/2)/slot) - 1
			switch count, ok := scaledInteger(float64(point.Value), 1); {
			case !ok || i < 0 || i >= slots:
			case count >= pointsPerSlot:
				watched[i] = slot
			default: // the run began or ended here, so some points are of its warm-up, or are repeats
				watched[i] = max(step*time.Duration(count-1)-r.WarmUp-lookBack, 0)
			}
		}
		use.Runs[id].Watched = watched
	}
	return err
}

func (r *pastReader) readOwners(ctx context.Context, w *Window, owners string) error {
	reply, err := r.client.queryAt(ctx, `max by (namespace, pod, owner_kind, owner_name) (max_over_time(`+owners+`[`+promDuration(w.length())+`]))`, w.To)
	for _, series := range reply {
		if series == nil {
			continue
		}
		pod, _ := podSubject.key(series.Metric)
		owner := Owner{string(series.Metric["owner_kind"]), string(series.Metric["owner_name"])}
		if _, several := w.Owners[pod]; several || owner.Kind == "<none>" {
			owner = Owner{}
		}
		w.Owners[pod] = owner
	}
	return err
}

func containerValue(series *model.Sample, scale float64) (key ContainerName, value int64, ok bool) {
	if series == nil || series.Timestamp == 0 || series.Histogram != nil {
		return key, 0, false
	}
	key, named := containerSubject.key(series.Metric)
	value, ok = scaledInteger(float64(series.Value), scale)
	return key, value, named && ok
}
