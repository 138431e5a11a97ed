/* The memory request that a workload should have. */
#include <stddef.h>

#include "common/amount.h"
#include "plimsoll_capacity.h"

#define STEP_BYTES (INT64_C(16) << 20)
/* A smaller difference is not worth a rollout. */
#define LEAST_CHANGE_BYTES (INT64_C(64) << 20)

static int64_t request_for(int64_t peak, int64_t limit)
{
    const int64_t with_margin = (peak * (100 + PL_REQUEST_MARGIN_PERCENT) + 99) / 100;
    const int64_t steps = most((with_margin + STEP_BYTES - 1) / STEP_BYTES, 1);
    /* The API server refuses a request above the limit. */
    return least(steps * STEP_BYTES, limit > 0 ? limit : PL_MAX_AMOUNT);
}

int32_t pl_size_request(struct pl_sizing *sizing)
{
    if (sizing == NULL || sizing->pods < 1)
        return PL_BAD_CALL;
    const int64_t request = amount(sizing->request);
    const int64_t peak = amount(sizing->peak);
    sizing->to_write = request_for(peak, amount(sizing->limit));

    const int64_t each = sizing->to_write - request;
    const int64_t bound = PL_MAX_AMOUNT / sizing->pods;
    sizing->change = least(most(each, -bound), bound) * sizing->pods;
    if (peak - request >= LEAST_CHANGE_BYTES)
        return PL_USES_MORE;
    return -each >= most(LEAST_CHANGE_BYTES, request / 10) ? PL_USES_LESS : PL_ABOUT_RIGHT;
}
