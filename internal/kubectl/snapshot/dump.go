package snapshot

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
	"plimsoll.dev/plimsoll/internal/kubectl/screen"
	"plimsoll.dev/plimsoll/internal/podinfo"
)

const dumpHasNoFigures = "The file has no usage figures, so the line refuses nothing and nodes rank by requests. `kubectl plimsoll snapshot` saves them."

// openDumps reads several files as one. Of two objects with one name, the later stays.
func openDumps(files []*manifest.File) (*Snapshot, error) {
	var objects []manifest.Object
	var names, notes []string
	for _, file := range files {
		if slices.ContainsFunc(file.Documents, isSaved) {
			return nil, fmt.Errorf("%s: a snapshot is a whole cluster, so --from takes nothing beside it", file.Name)
		}
		more, err := file.Objects(manifest.Dumped)
		if err != nil {
			return nil, err
		}
		objects, names, notes = append(objects, more...), append(names, file.Name), append(notes, file.Notes...)
	}
	source := screen.List(names, 3)
	s, present := &Snapshot{DeviceResources: DeviceResourcesOf(objects), Scalers: scalersIn(objects)}, map[string]bool{}
	for _, object := range objects {
		resource, _ := meta.UnsafeGuessKindToResource(object.GetObjectKind().GroupVersionKind())
		present[resource.Resource] = true
		if latest := lastTimeIn(object); latest.After(s.TakenAt) {
			s.TakenAt = latest
		}
	}
	if err := s.addAll(objects); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	if len(s.Nodes)+len(s.Pods) == 0 {
		return nil, fmt.Errorf("%s holds no nodes and no pods: --from takes a snapshot, or the output of `kubectl get nodes,pods -A -o yaml`", source)
	}
	for _, resource := range resources {
		if !present[resource.Resource] {
			s.Unread = append(s.Unread, resource.Resource)
		}
	}
	if s.TakenAt.IsZero() {
		s.TakenAt = time.Now()
	}
	if missing := s.missingNodes(); len(missing) > 0 && len(s.Nodes) > 0 {
		notes = append(notes, fmt.Sprintf("Some pods are on nodes that were not given: %s.", screen.List(missing, 3)))
	}
	if dumped := dumpedNamespaces(names); len(dumped) > 0 && len(dumped) <= 2 {
		notes = append(notes, fmt.Sprintf("The folder has only %s, so nodes may be fuller than they look. Give `kubectl cluster-info dump` --all-namespaces.", screen.List(dumped, 2)))
	}
	s.Notes = append(notes, dumpHasNoFigures)
	return s, nil
}

func (s *Snapshot) missingNodes() []string {
	missing := sets.New[string]()
	for _, pod := range s.Pods {
		if name := pod.Spec.NodeName; name != "" && podinfo.IsLive(pod) && s.Node(name) == nil {
			missing.Insert(name)
		}
	}
	return sets.List(missing)
}

func isSaved(document json.RawMessage) bool {
	kind := manifest.KindOf(document)
	return kind.Kind == version1.Kind && strings.HasPrefix(kind.APIVersion, "plimsoll.dev/")
}

// dumpedNamespaces knows the folders of `kubectl cluster-info dump`, which by default has one or two namespaces.
func dumpedNamespaces(paths []string) (namespaces []string) {
	for _, path := range paths {
		folder, extension := filepath.Dir(path), filepath.Ext(path)
		if filepath.Base(path) == "pods"+extension && slices.Contains(paths, filepath.Join(folder, "..", "nodes"+extension)) {
			namespaces = append(namespaces, "namespace "+filepath.Base(folder))
		}
	}
	return namespaces
}

// lastTimeIn dates a dump, which does not say when it was made.
func lastTimeIn(object manifest.Object) time.Time {
	latest := object.GetCreationTimestamp().Time
	if node, ok := object.(*v1.Node); ok {
		for _, condition := range node.Status.Conditions {
			if condition.LastHeartbeatTime.After(latest) {
				latest = condition.LastHeartbeatTime.Time
			}
		}
	}
	return latest
}
