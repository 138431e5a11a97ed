/* The step of a placement that keeps a workload apart. */
#ifndef PLIMSOLL_ORDER_APART_H
#define PLIMSOLL_ORDER_APART_H

#include "pod_columns.h"

/* Adds a criterion, if some node would leave the pod's workload further apart than another. */
void pli_order_by_apart(const struct pl_settings *settings, const struct table *table,
                        const uint8_t *verdicts, bool size_unknown, struct pl_plan *plan,
                        int32_t *columns);

#endif
