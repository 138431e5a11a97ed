#include "node_warmth.h"

/* The amount at which a node is warm or refused, or BOUNDLESS if it has none. */
static int64_t bound_of(const struct pl_node_info *node, const struct loads *loads, int32_t r,
                        int32_t bp)
{
    const int64_t size = amount(node->node.allocatable[r]);
    return loads->known && size > 0 && bp > 0 ? share_of(size, bp) : BOUNDLESS;
}

void pli_write_warmth(const struct pl_settings *settings, const struct pl_node_info *node,
                      const struct pl_figures *figures, const struct loads *loads,
                      int64_t row[TABLE_END])
{
    const int32_t cpu_line_bp = figures->ceiling_bp[PL_CPU];
    const int64_t warm_cpu =
        bound_of(node, loads, PL_CPU, cpu_line_bp > 0 ? cpu_line_bp : WARM_CPU_BP);
    const int64_t line = bound_of(node, loads, PL_MEMORY, figures->ceiling_bp[PL_MEMORY]);
    const int64_t size = most(amount(node->node.allocatable[PL_MEMORY]), 1);
    row[TABLE_PEAK_TO_LINE] = line - loads->peak[PL_MEMORY];
    row[TABLE_CPU_TO_WARM] = warm_cpu - loads->soon[PL_CPU];
    row[TABLE_CPU_PEAK_TO_WARM] = warm_cpu - loads->peak[PL_CPU];
    row[TABLE_WARM_NOW] = loads->now[PL_CPU] > warm_cpu;
    if (settings->strategy == PL_PACK) {
        /* If an emptied node took pods, the autoscaler could never remove it. */
        row[TABLE_WARMTH] = node->emptied                                 ? EMPTIED
                            : loads->unmeasured && !settings->by_requests ? UNMEASURED
                                                                          : 0;
        return;
    }
    row[TABLE_WARM_NOW] |= loads->now[PL_MEMORY] > line - share_of(size, COOL_BP);
    row[TABLE_WARMTH] = basis_points(share_of(size, COOL_BP + NEAR_BP) - row[TABLE_PEAK_TO_LINE],
                                     size, MOST_OF_ONE_LOAD);
}
