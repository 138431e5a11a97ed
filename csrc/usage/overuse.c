/* When a workload's use is so far over its requests that its owner should hear of it. */
#include "common/amount.h"

/* Below this, even many replicas on one node seldom move it by the line's tolerance. */
#define LEAST_EXCESS_BYTES (INT64_C(256) << 20)

int32_t pl_far_over(int64_t request_bytes, int64_t used_bytes)
{
    const int64_t excess = amount(used_bytes) - amount(request_bytes);
    return excess >= LEAST_EXCESS_BYTES && 2 * excess >= amount(request_bytes);
}
