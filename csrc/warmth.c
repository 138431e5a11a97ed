/*
 * The default spread of a Deployment outvotes any score, and would send half of its pods to a node
 * just under its line. So under Spread the vote is among the nodes whose peak is at least 15 points
 * under their line, or within 5 points of the coolest feasible node.
 *
 * Warmth is how far a node is past 20 points under its line. Then the two tests are one: a node
 * takes part if it is at most 5 points warmer than the coolest.
 */
#include "warmth.h"

#include "amount.h"

enum { COOL_BP = 1500, NEAR_BP = 500, MAX_WARMTH = 100 * WHOLE_BP };

int64_t pli_warmth(const struct pl_settings *settings, const struct pl_node_info *node,
                   const int64_t row[TABLE_END])
{
    if (settings->strategy == PL_PACK)
        return node->emptied ? MAX_WARMTH : 0;
    int64_t warmth = 0;
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const int64_t size = row[BOARD_ALLOCATABLE + r];
        const int64_t to_line = row[r == PL_MEMORY ? TABLE_PEAK_TO_LINE : BOARD_TO_LINE + r];
        if (size > 0)
            warmth = most(warmth, basis_points(share_of(size, COOL_BP + NEAR_BP) - to_line, size,
                                               MAX_WARMTH));
    }
    return warmth;
}

bool pli_order_by_warmth(const struct pl_settings *settings, const struct table *table,
                         const struct pl_size *memory, bool strict, struct pl_plan *plan,
                         int32_t *sheet)
{
    const bool by_peak = strict && !settings->by_requests;
    if (settings->strategy == PL_SHAPE || (settings->strategy == PL_SPREAD && !by_peak))
        return false;
    const int32_t slots = table->slots;
    const int64_t *of_node = board_column(table->cells, slots, TABLE_WARMTH);
    const int64_t *to_line = board_column(table->cells, slots, TABLE_PEAK_TO_LINE);
    const int64_t *room = board_column(table->cells, slots, BOARD_ROOM);
    int32_t *warmth = sheet_column(plan, sheet, SHEET_WARMTH);
    int32_t warm = 0;
    if (settings->strategy == PL_PACK) {
        /* Pack wants full nodes, so only those whose peak would pass the line come last. After
         * them come the nodes that moves have emptied, or the autoscaler could never remove one. */
        for (int32_t i = 0; i < slots; i++) {
            const bool passes = by_peak && memory->peak > to_line[i] && room[i] != ROOM_NO_NODE;
            warmth[i] = (int32_t)most(of_node[i], passes ? MAX_WARMTH / 2 : 0);
            warm |= warmth[i];
        }
    } else {
        for (int32_t i = 0; i < slots; i++) { /* vectorised */
            warmth[i] = (int32_t)of_node[i];
            warm |= warmth[i] > NEAR_BP;
        }
    }
    if (warm)
        add_criterion(plan, PL_RULE_WARMTH, 0, SHEET_WARMTH);
    return warm != 0;
}

void pli_settle_warmth(const struct pl_plan *plan, int32_t coolest, int32_t *sheet)
{
    const int32_t slots = plan->slots;
    int32_t *warmth = sheet_column(plan, sheet, SHEET_WARMTH);
    const int32_t allowed = clamp32(coolest >= 0 ? warmth[coolest] : 0, 0, MAX_WARMTH) + NEAR_BP;
    for (int32_t i = 0; i < slots; i++) /* vectorised */
        warmth[i] = warmth[i] > allowed;
}
