/*
 * Whether a ReplicaSet can be left to scale down by itself.
 *
 * With no deletion costs, its controller ranks the pods once, by how many replicas share their
 * node, and keeps those with the fewest. That serves where the stock scheduler has put about one
 * on each node. Plimsoll keeps pods off warm nodes, so it may have placed 3 and 2, and a
 * scale-down to 2 would then leave one node. Seats cost a write for each pod, so they are given
 * only where the controller's own order will not do.
 */
#include <string.h>

#include "common/amount.h"
#include "common/apart.h"
#include "plimsoll_seats.h"

int32_t pl_needs_seats(const struct pl_seating *seating, int32_t *table, int32_t cluster_nodes)
{
    if (seating == NULL || seating->count < 1 || table == NULL)
        return PL_BAD_CALL;
    const int32_t count = seating->count;
    const int32_t *nodes = table + (ptrdiff_t)PL_SEATING_NODE * count;
    const int32_t *zones = table + (ptrdiff_t)PL_SEATING_ZONE * count;
    int32_t *on_node = table + (ptrdiff_t)PL_SEATING_WORK * count;
    memset(on_node, 0, (size_t)count * sizeof *on_node);
    struct pl_gathering all = {0};
    for (int32_t r = 0; r < count; r++) {
        if (nodes[r] < 0 || nodes[r] >= count)
            return PL_BAD_CALL;
        on_node[nodes[r]]++;
        gather(&all, nodes[r], zones[r]);
    }
    if (all.node != PL_SEVERAL)
        return 0;

    /* The ranks of the last two pods that the controller would keep. */
    int64_t last = count;
    int64_t next_to_last = count;
    for (int32_t r = 0; r < count; r++) {
        next_to_last = least(next_to_last, most(last, on_node[nodes[r]]));
        last = least(last, on_node[nodes[r]]);
    }
    struct pl_gathering kept = {0};
    for (int32_t r = 0; r < count; r++)
        if (on_node[nodes[r]] <= next_to_last)
            gather(&kept, nodes[r], zones[r]);

    /* With twice as many replicas as nodes, an even spread would run the same risk of a tie. */
    const bool may_share_node = last > 1 && count < 2 * (int64_t)cluster_nodes;
    return may_share_node || kept.node != PL_SEVERAL ||
           (kept.zone != PL_SEVERAL && all.zone == PL_SEVERAL);
}
