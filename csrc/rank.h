/* The order in which nodes are tried. */
#ifndef PLIMSOLL_RANK_H
#define PLIMSOLL_RANK_H

#include "capacity_ratio.h"

/* pl_rank, with the pod scored at any size. */
int32_t pli_rank(const struct scoring *scoring, const uint8_t *verdicts, int32_t *sheet,
                 struct pl_search *search);

#endif
