/* The score. */
#ifndef PLIMSOLL_CAPACITY_RATIO_H
#define PLIMSOLL_CAPACITY_RATIO_H

#include "pod_columns.h"
#include "usage/percent.h"
#include "votes.h"

enum { MAX_SCORE = 100, MAX_RESOURCE_WEIGHT = 100 };

struct scoring {
    const struct pl_settings *settings;
    const int64_t *table;
    const struct pl_plan *plan;
    int64_t size[PL_MEASURED];    /* what the pod adds to a node that is scored by usage */
    const struct pl_votes *votes; /* or NULL */
    int32_t *vote_cells;
};

/* One of the resources that a pod is scored on. */
struct scored_resource {
    const int64_t *load, *reciprocal; /* columns of the table */
    struct addition addition;
    int32_t weight;
};

/* Returns how many there are. */
int32_t pli_scored_resources(const struct scoring *scoring,
                             struct scored_resource resources[PL_MAX_SCORED]);

/* The work of pl_score_nodes. */
int32_t pli_score(const struct scoring *scoring, int32_t *columns, int32_t count);

#endif
