/*
 * Most pods find their nodes at the head of the best class. Only the rest pay for an order of the
 * whole cluster.
 */
#include "search.h"

#include "plimsoll_seats.h"

/* A prime above any cluster's size, so that each attempt starts its ties at another node. */
#define ROTATION_STRIDE UINT32_C(1000003)

static void list_nodes(const struct attempt *a, enum extent extent)
{
    struct pl_placement *placement = a->placement;
    struct pl_progress *progress = &placement->progress;
    struct scoring scoring = scoring_of(a->settings, a->table.cells, placement, a->plan);
    scoring.votes = a->votes;
    scoring.vote_cells = a->vote_cells;
    struct ranking ranking = {.barred = progress->barred,
                              .rotation = (int32_t)(placement->attempt * ROTATION_STRIDE)};
    progress->listed = pli_rank(&scoring, a->verdicts, a->columns, extent, &ranking);
    progress->extent = (int32_t)extent;
    progress->trimmed = ranking.trimmed;
    progress->next = progress->asked = placement->shortlist_count = 0;
}

void pli_begin_search(const struct attempt *a, int32_t barred, int32_t limit, enum extent first)
{
    struct pl_progress *progress = &a->placement->progress;
    const bool full_fails = a->placement->flags & PL_REQUESTS_FILTERED;
    progress->barred = barred | PL_RULED_OUT | (full_fails ? PL_FULL : 0);
    progress->limit = clamp32(limit, 1, PL_MAX_SHORTLIST);
    list_nodes(a, a->plan->demand.overdue ? EXTENT_WHOLE : first);
}

/*
 * Asks for as many nodes as the shortlist lacks, and one more for each that has failed so far. A
 * batch ends with its class, unless no node has passed yet: then small classes are tried together.
 */
static void ask_for_batch(const struct attempt *a, const int32_t *classes)
{
    struct pl_placement *placement = a->placement;
    struct pl_progress *progress = &placement->progress;
    const int32_t from = progress->next;
    const int32_t found = placement->shortlist_count;
    const int64_t end = least(from + (progress->limit - found) + (from - found), progress->listed);
    int32_t to = from + 1;
    while (to < end && (classes[to] == classes[from] || (found == 0 && to < 2 * from)))
        to++;
    placement->batch_from = from;
    placement->batch_count = to - from;
    progress->asked = to;
}

static enum search_state walk_list(const struct attempt *a)
{
    struct pl_placement *placement = a->placement;
    struct pl_progress *progress = &placement->progress;
    const int32_t *order = pod_column(a->plan, a->columns, PL_COLUMN_ORDER);
    const int32_t *classes = pod_column(a->plan, a->columns, PL_COLUMN_VALUE);
    for (; progress->next < progress->listed && placement->shortlist_count < progress->limit;
         progress->next++) {
        const int32_t n = progress->next;
        if (placement->shortlist_count > 0 && classes[n] != classes[n - 1])
            break;
        const uint8_t outcome = a->outcomes[order[n]];
        if (outcome == PL_UNTRIED && n >= progress->asked) {
            ask_for_batch(a, classes);
            return SEARCH_ASKS;
        }
        if (outcome == PL_UNTRIED || outcome == PL_FILTER_FAILED)
            return SEARCH_FAILED;
        if (outcome == PL_FEASIBLE)
            placement->shortlist[placement->shortlist_count++] = order[n];
    }
    return SEARCH_ENDED;
}

static bool needs_longer_list(const struct pl_placement *placement)
{
    const struct pl_progress *progress = &placement->progress;
    const int32_t found = placement->shortlist_count;
    return progress->extent != EXTENT_WHOLE && progress->listed > 0 && found < progress->limit &&
           (found == 0 || progress->trimmed);
}

enum search_state pli_search(const struct attempt *a)
{
    enum search_state state = walk_list(a);
    while (state == SEARCH_ENDED && needs_longer_list(a->placement)) {
        list_nodes(a, a->placement->progress.extent == EXTENT_HEAD ? EXTENT_WHOLE : EXTENT_HEAD);
        state = walk_list(a);
    }
    return state;
}

void pli_begin_survey(const struct attempt *a)
{
    struct pl_placement *placement = a->placement;
    struct pl_progress *progress = &placement->progress;
    int32_t *order = pod_column(a->plan, a->columns, PL_COLUMN_ORDER);
    progress->listed = progress->next = progress->asked = 0;
    for (int32_t i = 0; i < a->plan->slots; i++)
        if (!(a->verdicts[i] & (PL_EMPTY | PL_NOT_FIRST_CHOICE)))
            order[progress->listed++] = i;
    progress->survey = (struct pl_survey){.pinned = placement->pinned ||
                                                    (placement->pod.traits & PL_TIED_TO_NODE)};
}

/* It stops at the first usable node, which is mostly the first node. */
enum search_state pli_survey(const struct attempt *a)
{
    struct pl_placement *placement = a->placement;
    struct pl_progress *progress = &placement->progress;
    const int32_t *order = pod_column(a->plan, a->columns, PL_COLUMN_ORDER);
    const int32_t *answers = pod_column(a->plan, a->columns, PL_COLUMN_VALUE);
    for (; progress->next < progress->asked; progress->next++) {
        const int32_t answer = answers[progress->next];
        const int64_t created_ms = cell(&a->table, TABLE_CREATED_MS, order[progress->next]);
        progress->survey.in_service += answer != PL_OUT_OF_SERVICE;
        progress->survey.usable +=
            answer == PL_WOULD_FIT || (answer == PL_LACKS_DEVICE &&
                                       pl_still_starting(created_ms, a->plan->demand.now_ms) > 0);
    }
    if (progress->survey.usable > 0 || progress->next == progress->listed)
        return SEARCH_ENDED;
    progress->asked = (int32_t)least(2 * progress->next + 1, progress->listed);
    placement->batch_from = progress->next;
    placement->batch_count = progress->asked - progress->next;
    return SEARCH_ASKS;
}
