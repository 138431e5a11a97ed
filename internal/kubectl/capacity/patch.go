package capacity

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"plimsoll.dev/plimsoll/cshim"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/kubectl/trial"
	"plimsoll.dev/plimsoll/internal/kubectl/workload"
	"plimsoll.dev/plimsoll/internal/podinfo"
	"plimsoll.dev/plimsoll/internal/sizing"
)

// PatchQuestion says which workloads to write patches for.
type PatchQuestion struct {
	Namespace string        // empty for all
	Only      []workload.ID // empty for all
	// Templates are those that a snapshot lacks: of DaemonSets and CronJobs.
	Templates map[workload.ID]*v1.PodSpec
}

// CronJob is the kind in a workload's ID.
const CronJob = "cronjob"

// A Job's template cannot change. A custom resource takes no strategic merge, so a patch would replace its containers.
var patchable = map[string]metav1.TypeMeta{
	workload.Deployment:     {APIVersion: "apps/v1", Kind: "Deployment"},
	workload.StatefulSet:    {APIVersion: "apps/v1", Kind: "StatefulSet"},
	workload.DaemonSet:      {APIVersion: "apps/v1", Kind: "DaemonSet"},
	"replicaset":            {APIVersion: "apps/v1", Kind: "ReplicaSet"},
	"replicationcontroller": {APIVersion: "v1", Kind: "ReplicationController"},
	CronJob:                 {APIVersion: "batch/v1", Kind: "CronJob"},
}

// patch is a strategic merge patch.
type patch struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     *patchSpec        `json:"spec,omitempty"`
}

// patchSpec is each level between a workload and its containers.
type patchSpec struct {
	JobTemplate    *patchSpec       `json:"jobTemplate,omitempty"`
	Template       *patchSpec       `json:"template,omitempty"`
	Spec           *patchSpec       `json:"spec,omitempty"`
	InitContainers []patchContainer `json:"initContainers,omitempty"`
	Containers     []patchContainer `json:"containers,omitempty"`
}

type patchContainer struct {
	Name      string                   `json:"name"`
	Resources *v1.ResourceRequirements `json:"resources,omitempty"`
}

// WritePatches writes a YAML document for each workload with a request to change. One that was asked for
// by name always has a document, so that applying it does nothing if there is nothing to do.
func WritePatches(ctx context.Context, out io.Writer, world *trial.World, q PatchQuestion) error {
	in, err := takeInventory(ctx, world, "")
	if err != nil {
		return err
	}
	if !in.measured {
		return errors.New("there are no fresh usage figures, so no request is advised: install metrics-server, or give --prometheus")
	}
	world.NeedScalers()
	world.Note(in.history().sentence())
	newest := in.newestPods()
	for _, id := range q.Only {
		if newest[id] == nil {
			return fmt.Errorf("there is no pod of %s in the namespace %s", id, id.Namespace)
		}
	}
	var text bytes.Buffer
	var unpatchable []string
	withheld := 0
	for _, id := range slices.SortedFunc(maps.Keys(newest), workload.ID.Compare) {
		asked := slices.Contains(q.Only, id)
		if !asked && (len(q.Only) > 0 || cmp.Or(q.Namespace, id.Namespace) != id.Namespace) {
			continue
		}
		d := in.draft(newest[id], q.Templates[id])
		withheld += d.withheld
		switch canPatch := isPatchable(id, newest[id]); {
		case asked && !canPatch:
			return fmt.Errorf("%s has no template that a patch could change; `explain` gives its sizes", id)
		case asked || canPatch && d.changes():
			if err := d.write(&text, id); err != nil {
				return err
			}
		case d.changes():
			unpatchable = append(unpatchable, id.Namespace+"/"+id.String())
		}
	}
	if withheld > 0 {
		world.Note(fmt.Sprintf("Left out, for less than %s of history: %s that would fall.", screen.Span(in.sizer.Args.Resize.After), screen.Count(withheld, "request")))
	}
	if len(unpatchable) > 0 {
		world.Note(fmt.Sprintf("Left out, with no template that a patch could change: %s. `explain` gives their sizes.", screen.List(unpatchable, 3)))
	}
	if text.Len() == 0 {
		world.Note("There is no request to change.")
	}
	_, err = text.WriteTo(out)
	return err
}

// newestPods has one of each workload. A CronJob between two runs has only pods that have finished.
func (in *inventory) newestPods() map[workload.ID]*v1.Pod {
	newest := map[workload.ID]*v1.Pod{}
	for _, p := range slices.Backward(in.pods) {
		newest[p.owner] = p.Pod
	}
	for _, pod := range in.world.Pods {
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			kind, name := podinfo.TopOwner(pod, owner)
			id := workload.ID{Kind: CronJob, Namespace: pod.Namespace, Name: name}
			if kind == "CronJob" && (newest[id] == nil || pod.CreationTimestamp.After(newest[id].CreationTimestamp.Time)) {
				newest[id] = pod
			}
		}
	}
	return newest
}

// isPatchable is false for another project's kind that has the name of one of Kubernetes' own.
func isPatchable(id workload.ID, pod *v1.Pod) bool {
	kind, known := patchable[id.Kind]
	return known && slices.Contains([]string{"", kind.APIVersion}, metav1.GetControllerOfNoCopy(pod).APIVersion)
}

// draft is the part of a patch that is about a pod's containers.
type draft struct {
	spec     patchSpec
	comments []string
	withheld int // lower requests, for want of history
}

func (d *draft) changes() bool { return len(d.spec.Containers)+len(d.spec.InitContainers) > 0 }

// draft goes by the template where that is known, since a patch for a container that a webhook adds would be refused.
func (in *inventory) draft(pod *v1.Pod, template *v1.PodSpec) *draft {
	d := &draft{}
	if controller, _ := in.listers.ControllerOf(pod); template == nil && controller.Template != nil && len(controller.Template.Spec.Containers) > 0 {
		template = &controller.Template.Spec
	}
	if template == nil {
		if template = &pod.Spec; len(template.Containers)+len(template.InitContainers) > 1 {
			d.comments = append(d.comments, "Its template was not read. Take out any container that a webhook adds.")
		}
	}
	requests := map[string]v1.ResourceList{}
	for _, c := range in.sizer.Advise(pod) {
		named := func(other v1.Container) bool { return other.Name == c.Name }
		p := in.byUID[pod.UID]
		starting := p != nil && p.group == nil
		if !starting && (slices.ContainsFunc(template.Containers, named) || slices.ContainsFunc(template.InitContainers, named)) {
			requests[c.Name] = d.advise(&c)
		}
	}
	d.spec.InitContainers, d.spec.Containers = withRequests(template.InitContainers, requests), withRequests(template.Containers, requests)
	return d
}

func (d *draft) advise(c *sizing.Container) v1.ResourceList {
	requests := v1.ResourceList{}
	for r := range cshim.Measured {
		name, request := podinfo.MeasuredName(r), c.Advised[r]
		if c.Alone[r] == sizing.BestEffort { // a template may change its class, though a pod may not
			request = c.Size[r]
		}
		switch {
		case request == c.Written[r] && c.Alone[r] != "" && c.Freedom[r] != cshim.NotInPlace:
			d.comments = append(d.comments, fmt.Sprintf("%s: %s is left alone, because %s.", c.Name, name, c.Alone[r].Words()))
		case request == c.Written[r]:
		case request < c.Written[r] && !c.EnoughHistory():
			d.withheld++
		default:
			requests[name] = sizing.Quantity(r, request)
			d.comments = append(d.comments, fmt.Sprintf("%s: %s was %s, and its peak is %s.", c.Name, name, amountOf(r, c.Written[r]), amountOf(r, c.Usage.Peak[r])))
		}
	}
	return requests
}

// withRequests names every container of a list in which one changes. Kustomize puts those that a patch
// names first, and the order of init containers is the order in which they start.
func withRequests(containers []v1.Container, requests map[string]v1.ResourceList) (list []patchContainer) {
	if !slices.ContainsFunc(containers, func(c v1.Container) bool { return len(requests[c.Name]) > 0 }) {
		return nil
	}
	for i := range containers {
		entry := patchContainer{Name: containers[i].Name}
		if len(requests[entry.Name]) > 0 {
			entry.Resources = &v1.ResourceRequirements{Requests: requests[entry.Name]}
		}
		list = append(list, entry)
	}
	return list
}

func (d *draft) write(out *bytes.Buffer, id workload.ID) error {
	p := patch{TypeMeta: patchable[id.Kind], Metadata: metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Name}}
	if d.changes() {
		if p.Spec = (&patchSpec{Template: &patchSpec{Spec: &d.spec}}); id.Kind == CronJob {
			p.Spec = &patchSpec{JobTemplate: &patchSpec{Spec: p.Spec}}
		}
	}
	document, err := yaml.Marshal(p)
	if err != nil {
		return err
	}
	if out.Len() > 0 {
		out.WriteString("---\n")
	}
	for _, comment := range d.comments {
		out.WriteString("# " + strings.TrimSpace(screen.Clean(comment)) + "\n")
	}
	out.Write(document)
	return nil
}
