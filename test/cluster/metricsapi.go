package cluster

import (
	"context"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	metricsapi "k8s.io/metrics/pkg/apis/metrics/v1beta1"
	metricsscheme "k8s.io/metrics/pkg/client/clientset/versioned/scheme"
)

const (
	metricsService = "metrics-server"
	metricsPath    = "/apis/metrics.k8s.io/v1beta1"
)

// metricsRegistration sends metrics.k8s.io, through the aggregation layer, to a port on loopback.
const metricsRegistration = `
apiVersion: v1
kind: Service
metadata: {name: %[1]s, namespace: kube-system}
spec: {type: ExternalName, externalName: 127.0.0.1}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.k8s.io}
spec:
  group: metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {name: %[1]s, namespace: kube-system, port: %[2]s}
  caBundle: %[3]s
`

func (p *ControlPlane) serveMetrics(ctx context.Context) error {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	server := &http.Server{Handler: p.Metrics.handler(), ReadHeaderTimeout: Patience}
	go func() { _ = server.ServeTLS(listener, p.credentials.certificateFile, p.credentials.keyFile) }()
	p.onStop(func() { _ = server.Close() })

	return p.registerMetrics(ctx, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
}

// registerMetrics returns once the server on this port of loopback answers through the API server.
func (p *ControlPlane) registerMetrics(ctx context.Context, port string) error {
	manifests := fmt.Sprintf(metricsRegistration, metricsService, port,
		base64.StdEncoding.EncodeToString(p.credentials.certificate))
	if err := p.apply(ctx, metav1.NamespaceSystem, manifests); err != nil {
		return err
	}
	var unready error
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, Patience, true, func(ctx context.Context) (bool, error) {
		unready = p.Client.Discovery().RESTClient().Get().AbsPath(metricsPath, "nodes").Do(ctx).Error()
		return unready == nil, nil
	})
	if err != nil {
		return fmt.Errorf("the metrics API: %w (last probe: %w)", err, unready)
	}
	return nil
}

func (m *Metrics) handler() http.Handler {
	mux := http.NewServeMux()
	// Discovery answers during an outage too. Otherwise the aggregator would take up to half a
	// minute to notice the end of it.
	mux.HandleFunc("GET "+metricsPath, func(w http.ResponseWriter, _ *http.Request) {
		verbs := metav1.Verbs{"get", "list"}
		responsewriters.WriteRawJSON(http.StatusOK, metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: metricsapi.SchemeGroupVersion.String(),
			APIResources: []metav1.APIResource{
				{Name: "nodes", Kind: "NodeMetrics", Verbs: verbs},
				{Name: "pods", Kind: "PodMetrics", Verbs: verbs, Namespaced: true},
			},
		}, w)
	})
	for _, path := range []string{"/nodes", "/nodes/{name}"} {
		mux.Handle("GET "+metricsPath+path, m.serve(selectNodes))
	}
	for _, path := range []string{"/pods", "/namespaces/{namespace}/pods", "/namespaces/{namespace}/pods/{name}"} {
		mux.Handle("GET "+metricsPath+path, m.serve(selectPods))
	}
	return mux
}

// query is the part of a sample that a request asks for. An empty field selects everything.
type query struct {
	namespace, name string
	labels          labels.Selector
}

func (q query) matches(meta *metav1.ObjectMeta) bool {
	return (q.namespace == "" || q.namespace == meta.Namespace) && (q.name == "" || q.name == meta.Name) &&
		q.labels.Matches(labels.Set(meta.Labels))
}

func (m *Metrics) serve(pick func(*Sample, query) (runtime.Object, error)) http.HandlerFunc {
	answer := func(r *http.Request) (runtime.Object, error) {
		var down, hung bool
		m.locked(func() {
			down, hung = m.down, m.hung
			if strings.HasSuffix(r.URL.Path, "/nodes") {
				m.nodeLists++
			}
		})
		if hung {
			<-r.Context().Done()
		}
		if down || hung {
			return nil, apierrors.NewServiceUnavailable("metrics-server is down")
		}
		selector, err := labels.Parse(r.URL.Query().Get("labelSelector"))
		if err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
		return pick(m.Sample(), query{r.PathValue("namespace"), r.PathValue("name"), selector})
	}
	return func(w http.ResponseWriter, r *http.Request) {
		object, err := answer(r)
		if err != nil {
			status := responsewriters.ErrorToAPIStatus(err)
			responsewriters.WriteRawJSON(int(status.Code), status, w)
			return
		}
		// Encoding sets the kind, and caches each quantity's text, in an object that may be shared.
		responsewriters.WriteObjectNegotiated(metricsscheme.Codecs.WithoutConversion(), negotiation.DefaultEndpointRestrictions,
			metricsapi.SchemeGroupVersion, w, r, http.StatusOK, object.DeepCopyObject(), false)
	}
}

func selectNodes(sample *Sample, q query) (runtime.Object, error) {
	list := &metricsapi.NodeMetricsList{}
	for _, node := range sample.Nodes {
		if q.matches(&node.ObjectMeta) {
			list.Items = append(list.Items, node)
		}
	}
	switch {
	case q.name == "":
		return list, nil
	case len(list.Items) == 0:
		return nil, apierrors.NewNotFound(metricsapi.Resource("nodes"), q.name)
	}
	return &list.Items[0], nil
}

func selectPods(sample *Sample, q query) (runtime.Object, error) {
	list := &metricsapi.PodMetricsList{}
	for _, pod := range sample.Pods {
		if q.matches(&pod.ObjectMeta) {
			list.Items = append(list.Items, pod)
		}
	}
	switch {
	case q.name == "":
		return list, nil
	case len(list.Items) == 0:
		return nil, apierrors.NewNotFound(metricsapi.Resource("pods"), q.name)
	}
	return &list.Items[0], nil
}
