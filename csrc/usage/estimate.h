/* What a pod is expected to use. */
#ifndef PLIMSOLL_ESTIMATE_H
#define PLIMSOLL_ESTIMATE_H

#include <stdbool.h>

#include "common/amount.h"
#include "plimsoll_schedule.h"

/* The longer a pod is held, the less of what like pods have used counts against it. */
enum leniency {
    IN_TIME,
    OVERDUE, /* no more than their start size */
    ON_TRIAL /* nothing that may not be true of it */
};

struct pl_size pli_size(const struct pl_pod_info *pod, const struct pl_pod_history *history,
                        int32_t resource, enum leniency leniency);

/* What the pod, its like or its workload is known to reach, or 0. */
int64_t pli_known_peak(const struct pl_pod_info *pod, const struct pl_pod_history *history,
                       int32_t resource);

/* The same for memory, by the one replica that has used the most. */
int64_t pli_highest_peak(const struct pl_pod_info *pod, const struct pl_pod_history *history);

/* Completes a demand that has its two times. */
void pli_size_pending(const struct pl_settings *settings, const struct pl_pending_pod *pod,
                      struct pl_demand *demand, struct pl_size sizes[PL_MEASURED]);

/*
 * Then lowers the sizes of an overdue pod for a trial, if it is its turn, and says whether that
 * changed them. The demand keeps the estimate, by which the safest node for the trial is chosen.
 */
bool pli_size_for_trial(const struct pl_pending_pod *pod, const struct pl_demand *demand,
                        struct pl_size sizes[PL_MEASURED]);

/*
 * A limit is only a guess at a pod's size. One near a node's size would make every node read as
 * full, and the score could no longer tell a hot node from a cool one.
 */
static inline int64_t scored_size(const struct pl_size *size, int64_t node_size)
{
    return most(size->peak, least(size->scored, node_size / 2));
}

#endif
