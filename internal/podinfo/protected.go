package podinfo

import "strings"

// The annotations by which autoscalers are told to leave a pod or a node, each with its harmless value.
var protections = map[string]string{
	"karpenter.sh/do-not-disrupt":                          "false",
	"karpenter.sh/do-not-evict":                            "false",
	"cluster-autoscaler.kubernetes.io/safe-to-evict":       "true",
	"cluster-autoscaler.kubernetes.io/scale-down-disabled": "false",
}

// IsProtection says whether IsProtected reads an annotation.
func IsProtection(key string) bool { return protections[key] != "" }

// IsProtected says whether the annotations of a pod or a node ask that it not be disrupted.
func IsProtected(annotations map[string]string) bool {
	for key, harmless := range protections {
		if value, marked := annotations[key]; marked && !strings.EqualFold(strings.TrimSpace(value), harmless) {
			return true
		}
	}
	return false
}
