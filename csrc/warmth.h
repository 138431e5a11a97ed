/* The step that keeps the scheduler's vote away from nodes near their line. */
#ifndef PLIMSOLL_WARMTH_H
#define PLIMSOLL_WARMTH_H

#include "plimsoll_schedule.h"
#include "sheet.h"

/* A node's TABLE_WARMTH, from its other cells. */
int64_t pli_warmth(const struct pl_settings *settings, const struct pl_node_info *node,
                   const int64_t row[TABLE_END]);

/* Adds a criterion that puts the coolest nodes first, and says whether any node is warm. */
bool pli_order_by_warmth(const struct pl_settings *settings, const struct table *table,
                         const struct pl_size *memory, bool strict, struct pl_plan *plan,
                         int32_t *sheet);

/*
 * Leaves that criterion with two values: 0 for the nodes that have a part in the vote, and 1.
 * coolest is the first feasible slot in its order, or -1.
 */
void pli_settle_warmth(const struct pl_plan *plan, int32_t coolest, int32_t *sheet);

#endif
