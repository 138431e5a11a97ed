#include "median.h"

#include <stdbool.h>

#include "amount.h"

/* Bisects the range of values, so the time is linear whatever their order. */
static int64_t nth_smallest(const int64_t *values, int32_t count, int32_t n)
{
    int64_t low = PL_MAX_AMOUNT;
    int64_t high = 0;
    for (int32_t i = 0; i < count; i++) {
        low = least(low, values[i]);
        high = most(high, values[i]);
    }
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        int64_t below = low;
        int64_t above = high;
        int32_t at_most = 0;
        for (int32_t i = 0; i < count; i++) {
            const bool lower = values[i] <= middle;
            at_most += lower;
            below = lower ? most(below, values[i]) : below;
            above = lower ? above : least(above, values[i]);
        }
        if (at_most > n)
            high = below;
        else
            low = above;
    }
    return high;
}

int64_t pli_lower_median(const int64_t *values, int32_t count)
{
    return nth_smallest(values, count, (count - 1) / 2);
}

int64_t pli_upper_median(const int64_t *values, int32_t count)
{
    return nth_smallest(values, count, count / 2);
}
