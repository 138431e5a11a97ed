/* Looking for feasible nodes, a batch at a time. */
#ifndef PLIMSOLL_SEARCH_H
#define PLIMSOLL_SEARCH_H

#include "classify.h"
#include "plimsoll_schedule.h"
#include "rank.h"

/* The arguments of one call of pl_schedule. */
struct attempt {
    const struct pl_settings *settings;
    struct workload workload;
    struct table table;
    struct pl_placement *placement;
    struct pl_plan *plan;
    int32_t *columns;
    uint8_t *verdicts, *outcomes;
    const struct pl_votes *votes;
    int32_t *vote_cells;
};

static inline struct scoring scoring_of(const struct pl_settings *settings, const int64_t *table,
                                        const struct pl_placement *placement,
                                        const struct pl_plan *plan)
{
    const struct pl_size *sizes = placement->sizes;
    return (struct scoring){settings, table, plan, {sizes[PL_MEMORY].scored, sizes[PL_CPU].scored},
                            NULL,     NULL};
}

enum search_state { SEARCH_ENDED, SEARCH_ASKS, SEARCH_FAILED };

/*
 * A search puts the first feasible nodes in the shortlist: up to limit, and all of one class. If it
 * starts with a list of one node, and that node is feasible, it looks no further.
 */
void pli_begin_search(const struct attempt *attempt, int32_t barred, int32_t limit,
                      enum extent first);
enum search_state pli_search(const struct attempt *attempt);

/* A survey fills progress.survey from the pool that the pod waits for. */
void pli_begin_survey(const struct attempt *attempt);
enum search_state pli_survey(const struct attempt *attempt);

#endif
