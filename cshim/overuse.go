package cshim

// #include "plimsoll.h"
import "C"

// FarOver says whether a pod uses far more memory than it requests.
func FarOver(requestBytes, usedBytes int64) bool {
	return C.pl_far_over(C.int64_t(requestBytes), C.int64_t(usedBytes)) > 0
}
