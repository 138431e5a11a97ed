/* The order in which nodes are tried. */
#ifndef PLIMSOLL_RANK_H
#define PLIMSOLL_RANK_H

#include "capacity_ratio.h"

/* How many nodes are listed. Each costs more than the one before. */
enum extent {
    EXTENT_ANY,   /* one of the best class, whatever its merit */
    EXTENT_FIRST, /* the one that the longer lists start with */
    EXTENT_HEAD,
    EXTENT_WHOLE
};

struct ranking {
    int32_t barred;   /* in: the verdicts that keep a node off the list */
    int32_t rotation; /* in: the slot that wins a tie, so that ties are shared out */
    int32_t trimmed;  /* the best class has more nodes than are listed */
};

/*
 * Lists nodes in PL_COLUMN_ORDER, best first, with their class numbers in PL_COLUMN_VALUE, and
 * returns how many. Within a class the zones take turns, each in order of score. For an overdue
 * pod each node is a class, and the coolest comes first.
 */
int32_t pli_rank(const struct scoring *scoring, const uint8_t *verdicts, int32_t *columns,
                 enum extent extent, struct ranking *ranking);

#endif
