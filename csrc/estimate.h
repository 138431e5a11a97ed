/* What a pod is known, and expected, to use. */
#ifndef PLIMSOLL_ESTIMATE_H
#define PLIMSOLL_ESTIMATE_H

#include <stdbool.h>

#include "plimsoll.h"

/* False for no figure, and for one that no machine of this capacity could have reported. */
bool pli_credible(const struct pl_usage *usage, const int64_t capacity[PL_MEASURED]);

/* Whether the sample's figure is credible and is this pod's own. */
bool pli_measured(const struct pl_pod *pod);

/* Whether a measured pod had finished growing when it was measured. */
bool pli_warm(const struct pl_settings *settings, const struct pl_pod *pod);

int64_t pli_estimate(const struct pl_pod *pod, int32_t resource, bool overdue);

#endif
