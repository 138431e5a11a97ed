/* The step that keeps the scheduler's vote away from nodes near their line. */
#ifndef PLIMSOLL_WARMTH_H
#define PLIMSOLL_WARMTH_H

#include "plimsoll_schedule.h"
#include "pod_columns.h"

/* Whether moves have emptied a node, or are emptying it. */
bool pli_emptied(const struct table *table, int32_t slot);

/* Adds a criterion that puts the coolest nodes first, and says whether any node is warm. */
bool pli_order_by_warmth(const struct pl_settings *settings, const struct table *table,
                         const struct pl_size sizes[PL_MEASURED], bool strict, struct pl_plan *plan,
                         int32_t *columns);

/*
 * Leaves that criterion with two values: 0 for the nodes that have a part in the vote, and 1.
 * coolest is the first feasible slot in its order, or -1.
 */
void pli_settle_warmth(const struct pl_plan *plan, int32_t coolest, int32_t *columns);

#endif
