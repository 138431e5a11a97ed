/* Which figures of a sample can be believed, and of what. */
#ifndef PLIMSOLL_FIGURES_H
#define PLIMSOLL_FIGURES_H

#include <stdbool.h>

#include "plimsoll_usage.h"

enum { TIMESTAMP_STEP_MS = 1000 }; /* figures and statuses are stamped in whole seconds */

/* False for no figure, and for one that no machine of this capacity could have reported. */
bool pli_credible(const struct pl_usage *usage, const int64_t capacity[PL_MEASURED]);

bool pli_fresh(const struct pl_settings *settings, int64_t at_ms, int64_t now_ms);

/* Whether the sample's figure is credible and is this pod's own. */
bool pli_measured(const struct pl_pod_info *pod, const int64_t node_capacity[PL_MEASURED]);

/* Whether a measured pod had finished growing when it was measured. */
bool pli_warm(const struct pl_settings *settings, const struct pl_pod_info *pod);

/* Whether maxHold has passed since a time, if that is set. */
bool pli_past_max_hold(const struct pl_settings *settings, int64_t since_ms, int64_t now_ms);

/* Whether a pod has done nothing but crash for maxHold. warm_ms is when it was last seen warm. */
bool pli_crash_looping(const struct pl_settings *settings, const struct pl_pod_info *pod,
                       bool measured, int64_t warm_ms, int64_t now_ms);

bool pli_still_in_figure(const struct pl_pod_info *pod, int64_t node_at_ms);

#endif
