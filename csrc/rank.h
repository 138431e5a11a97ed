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

/* pl_rank, with the pod scored at any size. extent stands in for the search's `whole`. */
int32_t pli_rank(const struct scoring *scoring, const uint8_t *verdicts, int32_t *sheet,
                 enum extent extent, struct pl_search *search);

#endif
