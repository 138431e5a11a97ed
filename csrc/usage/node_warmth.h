/* The part of warmth that depends on the node alone. place/warmth.c says what warmth is for. */
#ifndef PLIMSOLL_NODE_WARMTH_H
#define PLIMSOLL_NODE_WARMTH_H

#include "common/amount.h"
#include "node_table.h"

enum {
    COOL_BP = 1500,
    NEAR_BP = 500,
    WARM_CPU_BP = 8500,
    /* These values of warmth rank a node after every node whose memory is under the line, in this
       order. */
    PAST_LINE = COOL_BP + 2 * NEAR_BP + 1,
    MOST_OF_ONE_LOAD = 10 * WHOLE_BP,
    UNMEASURED = 4 * MOST_OF_ONE_LOAD,
    EMPTIED = 2 * UNMEASURED,
    MAX_WARMTH = 3 * UNMEASURED
};

/* How full a node is, for the purpose of steering a pod. */
struct loads {
    bool known;                /* there are figures to go by, if only those of other nodes */
    bool unmeasured;           /* it has none of its own */
    int64_t now[PL_MEASURED];  /* as measured, so 0 without a figure */
    int64_t soon[PL_MEASURED]; /* once its young pods have grown */
    int64_t peak[PL_MEASURED];
    int64_t scored[PL_MEASURED]; /* with the pods that nothing is known of at their limits */
};

/* Writes the cells of a node that warmth is read from. */
void pli_write_warmth(const struct pl_settings *settings, const struct pl_node_info *node,
                      const struct pl_figures *figures, const struct loads *loads,
                      int64_t row[TABLE_END]);

#endif
