package podinfo

import "strings"

// The annotations that tell an autoscaler to keep a node.
const (
	DoNotDisrupt      = "karpenter.sh/do-not-disrupt"
	ScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// MarkAnnotation names the one of those two that Plimsoll itself has set on a node.
	MarkAnnotation = "scale-up.plimsoll.dev/mark"
)

// The annotations by which autoscalers are told to leave a pod or a node, each with its harmless value.
var protections = map[string]string{
	DoNotDisrupt:                "false",
	ScaleDownDisabled:           "false",
	"karpenter.sh/do-not-evict": "false",
	"cluster-autoscaler.kubernetes.io/safe-to-evict": "true",
}

// IsProtection says whether IsProtected reads an annotation.
func IsProtection(key string) bool { return protections[key] != "" || key == MarkAnnotation }

// OwnMark returns the annotation that Plimsoll has set on a node, or "". One whose value has since
// been changed belongs to whoever changed it.
func OwnMark(annotations map[string]string) string {
	if key := annotations[MarkAnnotation]; (key == DoNotDisrupt || key == ScaleDownDisabled) && annotations[key] == "true" {
		return key
	}
	return ""
}

// IsProtected says whether the annotations of a pod or a node ask that it not be disrupted.
// Plimsoll's own mark does not count: it is meant for the autoscaler alone.
func IsProtected(annotations map[string]string) bool {
	for key, harmless := range protections {
		if value, marked := annotations[key]; marked && key != OwnMark(annotations) && !strings.EqualFold(strings.TrimSpace(value), harmless) {
			return true
		}
	}
	return false
}
