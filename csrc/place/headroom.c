/*
 * The line: why a node is refused.
 *
 * With the new pod, a node is refused when its figure is fresh and projected is over the line,
 * and projected is also either over allocatable or well over the node's requests.
 * line.h has that rule, and project.c has already taken projected away from its three bounds.
 */
#include "headroom.h"

#include "common/amount.h"
#include "common/line.h"
#include "pod_columns.h"
#include "usage/figures.h"

/*
 * The size at which the pod counts on one node. Some pods, such as caches, grow to fill any node,
 * and by their estimate would fit nowhere. So on an empty node that is large enough for the
 * estimate, a pod counts only at what its author stated.
 */
static int64_t size_on(const struct table *table, int32_t slot, const struct newcomer *pod,
                       int32_t r)
{
    const struct pl_size *size = &pod->sizes[r];
    const int64_t expected = pod->basis == BY_ESTIMATE ? size->estimate : size->evidence;
    if (cell(table, TABLE_EMPTY, slot) && expected <= cell(table, TABLE_ALLOCATABLE + r, slot))
        return size->stated;
    return pod->basis == BY_ESTIMATE ? expected : expected - cell(table, TABLE_GUESSED + r, slot);
}

/* By how much the node's use must fall for it to take the pod. line says which line to go by. */
static int64_t excess(const struct table *table, int32_t slot, const struct newcomer *pod,
                      int32_t r, int32_t line)
{
    const int64_t by_requests = pod->basis == AS_NOMINATED ? BOUNDLESS
                                                           : cell(table, TABLE_SLACK + r, slot) +
                                                                 amount(pod->demand->request[r]);
    const int64_t room = most_allowed(cell(table, line + r, slot),
                                      cell(table, TABLE_TO_FULL + r, slot), by_requests);
    return size_on(table, slot, pod, r) - room;
}

uint8_t pli_line_verdict(const struct pl_settings *settings, const struct table *table,
                         int32_t slot, const struct newcomer *pod)
{
    /* These pods have nowhere else to go, or the cluster cannot do without them. */
    if (pod->demand->traits & (PL_DAEMON | PL_TIED_TO_NODE | PL_SYSTEM_CRITICAL))
        return 0;
    if (!pli_fresh(settings, cell(table, TABLE_SAMPLED_MS, slot), pod->demand->now_ms))
        return 0;
    int32_t verdict = 0;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const int32_t over = r == PL_MEMORY ? PL_OVER_MEMORY : PL_OVER_CPU;
        if (excess(table, slot, pod, r, TABLE_TO_LINE) <= 0)
            continue;
        if (!pod->demand->overdue || excess(table, slot, pod, r, TABLE_TO_LAST_LINE) > 0)
            verdict |= over;
        if (pod->demand->overdue)
            verdict |= PL_PAST_LINE;
    }
    return (uint8_t)verdict;
}

void pli_admit(const struct pl_settings *settings, const struct table *table,
               const struct newcomer *pod, uint8_t *restrict verdicts)
{
    const int32_t slots = table->slots;
    const int64_t *memory_room = table_column(table->cells, slots, TABLE_ROOM + PL_MEMORY);
    const int64_t *cpu_room = table_column(table->cells, slots, TABLE_ROOM + PL_CPU);
    const int64_t memory = ROOM_FOR_A_POD + amount(pod->demand->request[PL_MEMORY]);
    const int64_t cpu = ROOM_FOR_A_POD + amount(pod->demand->request[PL_CPU]);
    for (int32_t i = 0; i < slots; i++) {
        const bool full = memory > memory_room[i] || cpu > cpu_room[i];
        verdicts[i] =
            (uint8_t)((memory_room[i] == ROOM_NO_NODE ? PL_EMPTY : 0) | (full ? PL_FULL : 0));
    }
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        /* A node may have a memory line of its own, whatever the settings say. */
        if (r == PL_CPU && settings->ceiling_bp[r] == 0)
            continue;
        const int64_t *to_line = table_column(table->cells, slots, TABLE_TO_LINE + r);
        const int64_t estimate = pod->sizes[r].estimate;
        for (int32_t i = 0; i < slots; i++)
            if (estimate > to_line[i])
                verdicts[i] |= pli_line_verdict(settings, table, i, pod);
    }
}

int32_t pl_relief(const int64_t *table, const struct pl_placement *placement,
                  const struct pl_plan *plan, int32_t slot, int64_t relief[PL_MEASURED])
{
    if (table == NULL || placement == NULL || !valid_plan(plan) || slot < 0 ||
        slot >= plan->slots || relief == NULL)
        return PL_BAD_CALL;
    const struct table nodes = {table, plan->slots};
    const struct newcomer pod = {&plan->demand, placement->sizes, BY_ESTIMATE};
    const int32_t line = plan->demand.overdue ? TABLE_TO_LAST_LINE : TABLE_TO_LINE;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const int64_t allocatable = cell(&nodes, TABLE_ALLOCATABLE + r, slot);
        const struct pl_size *size = &placement->sizes[r];
        relief[r] = most(excess(&nodes, slot, &pod, r, line), 0);
        if (relief[r] > allocatable - cell(&nodes, TABLE_TO_FULL + r, slot))
            relief[r] = size->estimate > size->stated && size->estimate <= allocatable
                            ? PL_NEEDS_EMPTY_NODE
                            : PL_NEEDS_LARGER_NODE;
    }
    return PL_OK;
}
