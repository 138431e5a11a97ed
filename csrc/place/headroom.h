/* The line. */
#ifndef PLIMSOLL_HEADROOM_H
#define PLIMSOLL_HEADROOM_H

#include "plimsoll_schedule.h"
#include "usage/node_table.h"

enum basis {
    BY_ESTIMATE,
    BY_EVIDENCE, /* for preemption: only what is stated or measured, since a guess must evict no pod
                  */
    AS_NOMINATED /* the same, where victims have made room: only allocatable refuses */
};

/* The pod that is being placed. */
struct newcomer {
    const struct pl_demand *demand;
    const struct pl_size *sizes; /* for each measured resource */
    enum basis basis;
};

/* Returns the verdicts of the line on one node. */
uint8_t pli_line_verdict(const struct pl_settings *settings, const struct table *table,
                         int32_t slot, const struct newcomer *pod);

/* Writes the verdict on every slot: the line's, and whether it has room for the request. */
void pli_admit(const struct pl_settings *settings, const struct table *table,
               const struct newcomer *pod, uint8_t *verdicts);

/* How full a node would be with the pod, in hundredths of a percent, by its fullest line. */
int32_t pli_heat(const struct pl_settings *settings, const int64_t *table, struct pl_place at,
                 const struct pl_demand *demand);

#endif
