// Package trial puts questions to the stock scheduler and to Plimsoll about one snapshot.
package trial

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/storage/ephemeral"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/rules"
	"plimsoll.dev/plimsoll/internal/kubectl/setup"
	"plimsoll.dev/plimsoll/internal/kubectl/snapshot"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
)

// World is a cluster and a configuration, with what has had to be assumed about them.
type World struct {
	*snapshot.Snapshot
	Setup *setup.Setup
	// NewPlugin is plugin.New, which only a program's main package may import.
	NewPlugin frameworkruntime.PluginFactory
	// Sized, if it is not nil, takes the place of each profile's own cycle.Env.Sized.
	Sized func(*v1.Pod) *v1.Pod
	// FiguresAssumed says that Usage was made up from requests, so that even a profile with no source reads it.
	FiguresAssumed bool

	rules           *rules.Resolver
	notes, profiles []string
	claims          sets.Set[string]
}

// Note adds to what the report says of its own limits. A repeat is dropped.
func (w *World) Note(notes ...string) {
	for _, note := range notes {
		if !slices.Contains(w.notes, note) {
			w.notes = append(w.notes, note)
		}
	}
}

// Copy returns a world whose pods and figures may be replaced. The objects themselves are shared.
func (w *World) Copy() *World {
	other := *w
	other.Snapshot, other.notes, other.profiles = new(*w.Snapshot), nil, nil
	other.Pods = slices.Clone(w.Pods)
	return &other
}

// Merge takes what a copy has noted, and the profiles that it has run.
func (w *World) Merge(other *World) {
	w.Note(other.notes...)
	for _, name := range other.profiles {
		w.use(name)
	}
}

func (w *World) use(profile string) {
	if !slices.Contains(w.profiles, profile) {
		w.profiles = append(w.profiles, profile)
	}
}

// Rules finds the rules of the world's pods.
func (w *World) Rules() *rules.Resolver {
	if w.rules == nil {
		w.ApplyNamespaces(nil)
	}
	return w.rules
}

// ApplyNamespaces makes Rules go by the Namespaces among some manifests too.
func (w *World) ApplyNamespaces(objects []manifest.Object) {
	w.rules = rules.New(w.Setup, w.Others, objects)
}

// AllNotes includes those of the snapshot and of the configuration.
func (w *World) AllNotes() []string { return slices.Concat(w.Notes, w.Setup.Notes, w.notes) }

// ProfilesUsed lists the Plimsoll profiles that have been run.
func (w *World) ProfilesUsed() []string { return w.profiles }

// SchedulerObjects is the snapshot, with the namespaces and controllers that a dump leaves to be inferred.
func (w *World) SchedulerObjects() (all []runtime.Object) {
	inferred := sets.New[workload.ID]()
	for _, pod := range w.Pods {
		if id := (workload.ID{Name: pod.Namespace}); w.Lacks("namespaces") && !inferred.Has(id) {
			inferred.Insert(id)
			all = append(all, Namespace(pod.Namespace))
		}
		if id := workload.Controller(pod); w.Lacks(id.Kind+"s") && id.Kind != workload.Pod && !inferred.Has(id) {
			inferred.Insert(id)
			if controller := workload.InferController(pod); controller != nil {
				all = append(all, controller)
			}
		}
	}
	for _, object := range w.Objects() {
		all = append(all, object)
	}
	return all
}

// NeedPoolLabel is the error for a --pool-label that no node has.
func (w *World) NeedPoolLabel(label string) error {
	if !workload.AnyHasPool(w.Nodes, label) {
		return fmt.Errorf("--pool-label: no node has the label %s", label)
	}
	return nil
}

// Namespace makes one as the API server would.
func Namespace(name string) *v1.Namespace {
	return &v1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{v1.LabelMetadataName: name}}}
}

// Candidate returns an unbound copy of a pod, less what cannot be checked here.
func (w *World) Candidate(original *v1.Pod) *v1.Pod {
	pod := original.DeepCopy()
	if pod.Spec.NodeName != "" {
		pod.Spec.NodeName, pod.DeletionTimestamp, pod.Status = "", nil, v1.PodStatus{Phase: v1.PodPending}
	}
	if len(pod.Spec.ResourceClaims) > 0 {
		w.Note("Device claims (resourceClaims) are not checked, so a node that lacks the device may be shown as fit.")
		pod.Spec.ResourceClaims = nil
	}
	if w.DeviceResources.Drop(&pod.Spec) {
		w.Note("Resources that a DeviceClass provides are not checked, so a node that lacks the device may be shown as fit.")
	}
	if w.Lacks("persistentvolumeclaims", "persistentvolumes") {
		w.dropClaims(pod, "Without the claims and the volumes, a pod's volumes are taken to be within reach of every node.", func(string) bool { return true })
	}
	return pod
}

// Newcomer is Candidate for a pod that does not exist yet, and whose claims may not either.
func (w *World) Newcomer(original *v1.Pod) *v1.Pod {
	if w.claims == nil {
		w.claims = sets.New[string]()
		for _, object := range w.Others {
			if claim, ok := object.(*v1.PersistentVolumeClaim); ok {
				w.claims.Insert(claim.Namespace + "/" + claim.Name)
			}
		}
	}
	pod := w.Candidate(original)
	w.dropClaims(pod, "A claim that does not exist yet is taken to get its volume wherever the pod goes.", func(name string) bool {
		return !w.claims.Has(pod.Namespace + "/" + name)
	})
	return pod
}

func (w *World) dropClaims(pod *v1.Pod, note string, unknown func(claim string) bool) {
	before := len(pod.Spec.Volumes)
	pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(volume v1.Volume) bool {
		return volume.PersistentVolumeClaim != nil && unknown(volume.PersistentVolumeClaim.ClaimName) ||
			volume.Ephemeral != nil && unknown(ephemeral.VolumeClaimName(pod, &volume))
	})
	if len(pod.Spec.Volumes) < before {
		w.Note(note)
	}
}
