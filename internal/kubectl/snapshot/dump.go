package snapshot

import (
	"fmt"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"plimsoll.dev/plimsoll/internal/kubectl/manifest"
)

func openDump(file *manifest.File) (*Snapshot, error) {
	objects, err := file.Objects(manifest.Dumped)
	if err != nil {
		return nil, err
	}
	s, present := &Snapshot{}, map[string]bool{}
	for _, object := range objects {
		resource, _ := meta.UnsafeGuessKindToResource(object.GetObjectKind().GroupVersionKind())
		present[resource.Resource] = true
		if latest := lastTimeIn(object); latest.After(s.TakenAt) {
			s.TakenAt = latest
		}
	}
	if err := s.addAll(objects); err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	if len(s.Nodes)+len(s.Pods) == 0 {
		return nil, fmt.Errorf("%s holds no nodes and no pods: --from takes a snapshot, or the output of `kubectl get nodes,pods -A -o yaml`", file.Name)
	}
	for _, resource := range resources {
		if !present[resource.Resource] {
			s.Unread = append(s.Unread, resource.Resource)
		}
	}
	if s.TakenAt.IsZero() {
		s.TakenAt = time.Now()
	}
	s.Notes = append(file.Notes, "The file has no usage figures, so the line refuses nothing and nodes rank by requests. `kubectl plimsoll snapshot` saves them.")
	return s, nil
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
