/* What a pod is expected to use. */
#ifndef PLIMSOLL_ESTIMATE_H
#define PLIMSOLL_ESTIMATE_H

#include <stdbool.h>

#include "amount.h"
#include "plimsoll_schedule.h"

static inline bool valid_pending(const struct pl_pending_pod *pod)
{
    return SIZED(pod) && SIZED(&pod->info) && SIZED(&pod->history);
}

/* Whether maxHold has passed since a time, if that is set. */
bool pli_past_max_hold(const struct pl_settings *settings, int64_t since_ms, int64_t now_ms);

struct pl_size pli_size(const struct pl_pod_info *pod, const struct pl_pod_history *history,
                        int32_t resource, bool overdue);

/* The most memory that the pod, or its like, is known to have used. */
int64_t pli_known_peak(const struct pl_pod_info *pod, const struct pl_pod_history *history);

/* Completes a demand that has its two times. */
void pli_size_pending(const struct pl_settings *settings, const struct pl_pending_pod *pod,
                      struct pl_demand *demand, struct pl_size sizes[PL_MEASURED]);

/*
 * A limit is only a guess at a size. One near a node's size would make every node read as full,
 * and the score could no longer tell a hot node from a cool one.
 */
static inline int64_t scored_size(const struct pl_size *size, int64_t node_size)
{
    return most(size->peak, least(size->scored, node_size / 2));
}

#endif
