/* The score. */
#ifndef PLIMSOLL_CAPACITY_RATIO_H
#define PLIMSOLL_CAPACITY_RATIO_H

#include "ballot.h"
#include "percent.h"
#include "sheet.h"

enum { MAX_SCORE = 100, MAX_RESOURCE_WEIGHT = 100 };

struct scoring {
    const struct pl_settings *settings;
    const int64_t *board;
    const struct pl_plan *plan;
    int64_t size[PL_MEASURED];      /* what the pod adds to a node that is scored by usage */
    const struct pl_ballot *ballot; /* or NULL */
    int32_t *ballot_cells;
};

static inline struct scoring scoring_by_estimate(const struct pl_settings *settings,
                                                 const int64_t *board, const struct pl_plan *plan)
{
    const int64_t *estimate = plan->demand.estimate;
    return (struct scoring){settings, board, plan, {estimate[PL_MEMORY], estimate[PL_CPU]},
                            NULL,     NULL};
}

/* One of the resources that a pod is scored on. */
struct scored_resource {
    const int64_t *load, *reciprocal; /* columns of the table */
    struct addition addition;
    int32_t weight;
};

/* Returns how many there are. */
int32_t pli_scored_resources(const struct scoring *scoring,
                             struct scored_resource resources[PL_MAX_SCORED]);

/* pl_score, with the pod scored at any size. */
int32_t pli_score(const struct scoring *scoring, int32_t *sheet, int32_t count);

#endif
