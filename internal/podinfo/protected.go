package podinfo

// The annotations that tell an autoscaler to keep a node.
const (
	DoNotDisrupt      = "karpenter.sh/do-not-disrupt"
	ScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
	// MarkAnnotation names the one of those two that Plimsoll itself has set on a node.
	MarkAnnotation = "scale-up.plimsoll.dev/mark"
)

// OwnMark returns the annotation that Plimsoll has set on a node, or "". One whose value has since
// been changed belongs to whoever changed it.
func OwnMark(annotations map[string]string) string {
	if key := annotations[MarkAnnotation]; (key == DoNotDisrupt || key == ScaleDownDisabled) && annotations[key] == "true" {
		return key
	}
	return ""
}
