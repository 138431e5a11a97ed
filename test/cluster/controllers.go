package cluster

import (
	"context"
	"errors"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/scale"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/controller-manager/pkg/informerfactory"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/clusterroleaggregation"
	"k8s.io/kubernetes/pkg/controller/daemon"
	"k8s.io/kubernetes/pkg/controller/deployment"
	"k8s.io/kubernetes/pkg/controller/disruption"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/namespace"
	"k8s.io/kubernetes/pkg/controller/replicaset"
	"k8s.io/kubernetes/pkg/controller/serviceaccount"
	"k8s.io/kubernetes/pkg/controller/statefulset"
)

const workers = 4

// startControllers runs the part of kube-controller-manager that workloads need, and the informers.
func (p *ControlPlane) startControllers(ctx context.Context, factory informers.SharedInformerFactory) error {
	client, discovery := p.Client, p.Client.Discovery()
	core, apps := factory.Core().V1(), factory.Apps().V1()
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(discovery))
	metadataClient, metadataErr := metadata.NewForConfig(p.Config)
	scales, scalesErr := scale.NewForConfig(rest.CopyConfig(p.Config), mapper,
		dynamic.LegacyAPIPathResolverFunc, scale.NewDiscoveryScaleKindResolver(discovery))
	if err := errors.Join(metadataErr, scalesErr); err != nil {
		return err
	}

	informersStarted := make(chan struct{})
	collector, collectorErr := garbagecollector.NewGarbageCollector(ctx, client, metadataClient, mapper,
		garbagecollector.DefaultIgnoredResources(),
		informerfactory.NewInformerFactory(factory, metadatainformer.NewSharedInformerFactory(metadataClient, 0)), informersStarted)
	deployments, deploymentsErr := deployment.NewDeploymentController(ctx, apps.Deployments(), apps.ReplicaSets(), core.Pods(), client)
	daemonSets, daemonSetsErr := daemon.NewDaemonSetsController(ctx, apps.DaemonSets(), apps.ControllerRevisions(),
		core.Pods(), core.Nodes(), client, flowcontrol.NewBackOff(time.Second, time.Minute))
	jobs, jobsErr := job.NewController(ctx, client, core.Pods(), factory.Batch().V1().Jobs(), nil, nil)
	accounts, accountsErr := serviceaccount.NewServiceAccountsController(klog.FromContext(ctx), core.ServiceAccounts(),
		core.Namespaces(), client, serviceaccount.DefaultServiceAccountsControllerOptions())
	if err := errors.Join(collectorErr, deploymentsErr, daemonSetsErr, jobsErr, accountsErr); err != nil {
		return err
	}

	for _, controller := range []interface{ Run(context.Context, int) }{
		deployments, daemonSets, jobs, accounts,
		replicaset.NewReplicaSetController(ctx, apps.ReplicaSets(), core.Pods(), client, replicaset.BurstReplicas),
		statefulset.NewStatefulSetController(ctx, core.Pods(), apps.StatefulSets(), core.PersistentVolumeClaims(),
			apps.ControllerRevisions(), client),
		disruption.NewDisruptionController(ctx, core.Pods(), factory.Policy().V1().PodDisruptionBudgets(),
			core.ReplicationControllers(), apps.ReplicaSets(), apps.Deployments(), apps.StatefulSets(), client, mapper, scales, discovery),
		namespace.NewNamespaceController(ctx, client, metadataClient, discovery.ServerPreferredNamespacedResources,
			core.Namespaces(), time.Minute, v1.FinalizerKubernetes),
		clusterroleaggregation.NewClusterRoleAggregation(factory.Rbac().V1().ClusterRoles(), client.RbacV1()),
	} {
		go controller.Run(ctx, workers)
	}
	go collector.Run(ctx, workers, Patience)
	go collector.Sync(ctx, discovery, 30*time.Second)

	factory.Start(ctx.Done())
	close(informersStarted)
	return nil
}
