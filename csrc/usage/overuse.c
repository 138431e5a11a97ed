/* When a node or a workload uses so much that its owner should hear of it. */
#include "common/line.h"

int64_t pl_most_allowed(int64_t allocatable, int64_t requested, int32_t line_bp)
{
    const int64_t size = amount(allocatable);
    const int64_t line = share_of(size, (int32_t)least(most(line_bp, 0), WHOLE_BP));
    return most_allowed(line, size, within_requests(amount(requested), size));
}

/* Below this, even many replicas on one node seldom move it by the line's tolerance. */
#define LEAST_EXCESS_BYTES (INT64_C(256) << 20)

int32_t pl_far_over(int64_t request_bytes, int64_t used_bytes)
{
    const int64_t excess = amount(used_bytes) - amount(request_bytes);
    return excess >= LEAST_EXCESS_BYTES && 2 * excess >= amount(request_bytes);
}
