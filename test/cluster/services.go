package cluster

import (
	"fmt"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/controller/endpointslice"
	"k8s.io/kubernetes/pkg/controller/resourcequota"
	"k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
	"k8s.io/utils/clock"
)

// StartEndpointsAndQuotas runs the controllers of EndpointSlices and of quotas on pods, until the test ends.
func (c *Cluster) StartEndpointsAndQuotas() {
	c.t.Helper()
	const endpointsPerSlice = 100
	ctx, factory := c.Context(), informers.NewSharedInformerFactory(c.Client, 0)
	objects := factory.Core().V1()
	slices := endpointslice.NewController(ctx, objects.Pods(), objects.Services(), objects.Nodes(),
		factory.Discovery().V1().EndpointSlices(), endpointsPerSlice, c.Client, 0)
	quotas, err := resourcequota.NewController(ctx, &resourcequota.ControllerOptions{
		QuotaClient: c.Client.CoreV1(), ResourceQuotaInformer: objects.ResourceQuotas(), ResyncPeriod: controller.StaticResyncPeriodFunc(time.Second),
		Registry: generic.NewRegistry([]quota.Evaluator{core.NewPodEvaluator(generic.ListerFuncForResourceFunc(factory.ForResource), clock.RealClock{})}),
	})
	c.Must(err)
	factory.Start(ctx.Done())
	go slices.Run(ctx, workers)
	go quotas.Run(ctx, 1)
}

// Endpoints follows every change to the EndpointSlices of a Service.
type Endpoints struct {
	mutex         sync.Mutex
	ready, fewest int
	reached       bool
}

// Serve makes a Service for an app, and waits until it has this many ready endpoints. It needs StartEndpointsAndQuotas.
func (c *Cluster) Serve(app string, ready int) *Endpoints {
	c.t.Helper()
	c.Create(&v1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: app},
		Spec:       v1.ServiceSpec{Selector: map[string]string{AppLabel: app}, Ports: []v1.ServicePort{{Port: 80}}},
	})
	e, bySlice := &Endpoints{}, map[string]int{}
	note := func(object any, exists bool) {
		slice, ok := object.(*discoveryv1.EndpointSlice)
		if !ok || slice.Labels[discoveryv1.LabelServiceName] != app {
			return
		}
		e.mutex.Lock()
		defer e.mutex.Unlock()
		count := Count(slice.Endpoints, func(endpoint discoveryv1.Endpoint) bool { return exists && *endpoint.Conditions.Ready })
		e.ready, bySlice[slice.Name] = e.ready+count-bySlice[slice.Name], count
		if e.fewest = min(e.fewest, e.ready); !e.reached && e.ready == ready {
			e.fewest, e.reached = ready, true
		}
	}
	factory := informers.NewSharedInformerFactoryWithOptions(c.Client, 0, informers.WithNamespace(c.Namespace))
	_, err := factory.Discovery().V1().EndpointSlices().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { note(object, true) },
		UpdateFunc: func(_, object any) { note(object, true) },
		DeleteFunc: func(object any) { note(object, false) },
	})
	c.Must(err)
	factory.Start(c.Context().Done())
	c.Eventually(fmt.Sprintf("%d ready endpoints of %s", ready, app), func() bool { now, _ := e.Ready(); return now == ready })
	return e
}

// Ready returns the number of ready endpoints, and the fewest since Serve returned.
func (e *Endpoints) Ready() (now, fewest int) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.ready, e.fewest
}
