/* What all the measured nodes together tell, of a node whose own figures do not. */
#include <string.h>

#include "common/amount.h"
#include "common/median.h"
#include "node_table.h"

/* Returns how many nodes have a figure of at least that kind, and lists their cells of a column. */
static int32_t list_cells(const struct table *table, int32_t column, enum system_kind least_kind,
                          int64_t *cells)
{
    int32_t count = 0;
    for (int32_t i = 0; i < table->slots; i++)
        if (cell(table, TABLE_SYSTEM_KIND, i) >= least_kind)
            cells[count++] = amount(cell(table, column, i));
    return count;
}

/*
 * Once seen it is kept, for when every node has a pod that may hide memory. But one node can
 * mislead, as when its figure still has pods that were evicted. So it is never taken to be more
 * than most nodes have outside their pods now.
 */
static void learn_system_memory(const struct table *table, int64_t *scratch,
                                struct pl_cluster *cluster)
{
    const int32_t exact = list_cells(table, TABLE_SYSTEM_MEMORY, SYSTEM_EXACT, scratch);
    if (exact > 0) {
        cluster->system_seen = pli_lower_median(scratch, exact);
        cluster->system_known = 1;
    }
    const int32_t measured = list_cells(table, TABLE_SYSTEM_MEMORY, SYSTEM_AT_MOST, scratch);
    if (cluster->system_known && measured > 0) {
        cluster->system_memory = least(cluster->system_seen, pli_lower_median(scratch, measured));
    } else if (!cluster->system_known) {
        cluster->system_memory = PL_MAX_AMOUNT;
        for (int32_t i = 0; i < measured; i++)
            cluster->system_memory = least(cluster->system_memory, scratch[i]);
    }
}

int32_t pl_learn_cluster(const int64_t *table, int32_t slots, int64_t *scratch,
                         struct pl_cluster *cluster)
{
    if (table == NULL || !valid_slots(slots) || scratch == NULL || cluster == NULL)
        return PL_BAD_CALL;
    const struct table nodes = {table, slots};
    const struct pl_cluster before = *cluster;
    learn_system_memory(&nodes, scratch, cluster);
    for (int32_t r = 0; r < PL_MEASURED; r++) {
        const int32_t measured = list_cells(&nodes, TABLE_PEAK_BP + r, SYSTEM_AT_MOST, scratch);
        cluster->median_bp[r] = pli_upper_median(scratch, measured);
        cluster->measured_nodes = measured;
    }
    return cluster->system_known != before.system_known ||
           cluster->system_memory != before.system_memory ||
           cluster->measured_nodes != before.measured_nodes ||
           memcmp(cluster->median_bp, before.median_bp, sizeof before.median_bp) != 0;
}
