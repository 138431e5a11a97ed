#ifndef PLIMSOLL_MEDIAN_H
#define PLIMSOLL_MEDIAN_H

#include <stdint.h>

/* Of an even number of amounts, the smaller and the larger of the middle two. Of none, 0. */
int64_t pli_lower_median(const int64_t *values, int32_t count);
int64_t pli_upper_median(const int64_t *values, int32_t count);

#endif
