/*
 * The default spread of a Deployment outvotes any score, and would send half of its pods to a node
 * just under its line. So each node has a warmth, and the vote is among those that are at most 5
 * points warmer than the coolest feasible one.
 *
 * Under Spread, warmth is how far a node's peak is past 20 points under its line. A node that is 15
 * points under it therefore always has a part. Pack wants full nodes, so there only a peak that
 * would pass the line is warm. Under either, CPU that would pass 85% adds to the warmth.
 */
#include "warmth.h"

#include "usage/node_warmth.h"

bool pli_emptied(const struct table *table, int32_t slot)
{
    return cell(table, TABLE_WARMTH, slot) == EMPTIED;
}

/*
 * For a node whose peak would be warm. The peaks of CPU seldom meet, so they count only as much as
 * memory that is near its line. CPU that will be in use counts as memory that is past it.
 */
static int32_t cpu_warmth(const struct table *table, int32_t slot, const struct pl_size *cpu)
{
    const int64_t size = most(cell(table, TABLE_ALLOCATABLE + PL_CPU, slot), 1);
    const int64_t by_peak = cpu->peak - cell(table, TABLE_CPU_PEAK_TO_WARM, slot);
    const int64_t by_use = cpu->likely - cell(table, TABLE_CPU_TO_WARM, slot);
    if (by_use > 0)
        return PAST_LINE + basis_points(by_use, size, MOST_OF_ONE_LOAD);
    return NEAR_BP + 1 + basis_points(by_peak, size, COOL_BP);
}

static bool is_node(const struct table *table, int32_t slot)
{
    return cell(table, TABLE_ROOM, slot) != ROOM_NO_NODE;
}

bool pli_order_by_warmth(const struct pl_settings *settings, const struct table *table,
                         const struct pl_size sizes[PL_MEASURED], bool strict, struct pl_plan *plan,
                         int32_t *columns)
{
    const bool by_peak = strict && !settings->by_requests;
    if (settings->strategy == PL_SHAPE || (settings->strategy == PL_SPREAD && !by_peak))
        return false;
    const int32_t slots = table->slots;
    const int64_t *of_node = table_column(table->cells, slots, TABLE_WARMTH);
    const int64_t *to_line = table_column(table->cells, slots, TABLE_PEAK_TO_LINE);
    const int64_t *cpu_to_warm = table_column(table->cells, slots, TABLE_CPU_PEAK_TO_WARM);
    const int64_t memory = sizes[PL_MEMORY].peak;
    const int64_t cpu = sizes[PL_CPU].peak;
    int32_t *warmth = pod_column(plan, columns, COLUMN_WARMTH);
    for (int32_t i = 0; i < slots; i++) /* vectorised */
        warmth[i] = (int32_t)of_node[i];
    for (int32_t i = 0; by_peak && settings->strategy == PL_PACK && i < slots; i++)
        if (memory > to_line[i] && is_node(table, i))
            warmth[i] += PAST_LINE;
    if (by_peak) {
        UNROLLED
        for (int32_t i = 0; i < slots; i++)
            if (RARELY(cpu > cpu_to_warm[i]) && is_node(table, i))
                warmth[i] += cpu_warmth(table, i, &sizes[PL_CPU]);
    }
    int32_t warm = 0;
    for (int32_t i = 0; i < slots; i++) /* vectorised */
        warm |= warmth[i] > NEAR_BP;
    if (warm)
        add_criterion(plan, PL_RULE_WARMTH, 0, COLUMN_WARMTH);
    return warm != 0;
}

void pli_settle_warmth(const struct pl_plan *plan, int32_t coolest, int32_t *columns)
{
    const int32_t slots = plan->slots;
    int32_t *warmth = pod_column(plan, columns, COLUMN_WARMTH);
    const int32_t allowed = clamp32(coolest >= 0 ? warmth[coolest] : 0, 0, MAX_WARMTH) + NEAR_BP;
    for (int32_t i = 0; i < slots; i++) /* vectorised */
        warmth[i] = warmth[i] > allowed;
}
