package cshim

// #include "plimsoll.h"
import "C"

// FarOver says whether a pod uses far more memory than it requests.
func FarOver(requestBytes, usedBytes int64) bool {
	return C.pl_far_over(C.int64_t(requestBytes), C.int64_t(usedBytes)) > 0
}

// MostAllowed is the most that a node may use before it is over its line, which must be on.
func MostAllowed(allocatable, requested int64, lineBp int32) int64 {
	return int64(C.pl_most_allowed(C.int64_t(allocatable), C.int64_t(requested), C.int32_t(lineBp)))
}
