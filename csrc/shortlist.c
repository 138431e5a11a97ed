/*
 * The highest scores of each zone, in one pass. Each zone has a cutoff, which rises as its places
 * fill. Few nodes beat it, and the rest cost only their points and a comparison.
 */
#include "shortlist.h"

#include "quick_score.h"

enum {
    BATCH = 64,     /* a bit for each */
    NO_ZONE = ZONES /* that of a slot which is not alive */
};

struct cutoffs {
    int32_t score[ZONES];       /* the lowest that is kept; -1 until the zone has enough nodes */
    int32_t places[ZONES];      /* left for the nodes with just that score */
    uint32_t points[ZONES + 1]; /* needed to beat it */
    uint8_t with_score[ZONES][MAX_SCORE + 1];
};

_Static_assert(PL_MAX_SHORTLIST + BATCH <= UINT8_MAX, "a count above the cutoff must fit");

struct head {
    const int32_t *zones, *alive;
    int32_t *order, *score;
    int32_t count, alive_count;
    struct cutoffs cutoffs;
};

/* Neighbouring slots. Unless it is dense, only those that are listed are scored. */
struct batch {
    int32_t from, count;
    int32_t zone[BATCH];
    int32_t listed[BATCH];
    int32_t points[BATCH];
};

/*
 * Returns a bit for each slot that may beat its zone's cutoff: a branch in its place would be
 * guessed wrong at every one. Always inlined, so that constant arguments simplify the loop.
 */
__attribute__((always_inline)) static inline uint64_t
find_contenders(const struct scorer *scorer, int32_t resource_count, const struct cutoffs *cutoffs,
                bool dense, struct batch *restrict batch)
{
    uint64_t beaten = UINT64_MAX;
    for (ptrdiff_t n = batch->count - 1; n >= 0; n--) {
        const ptrdiff_t i = dense ? n : batch->listed[n];
        batch->points[n] = points_at(scorer->resources, resource_count, batch->from + i);
        beaten = 2 * beaten + ((uint32_t)batch->points[n] < cutoffs->points[batch->zone[i]]);
    }
    return ~beaten;
}

static void raise_cutoff(const struct scorer *scorer, struct cutoffs *cutoffs, int32_t zone)
{
    while (cutoffs->places[zone] <= 0)
        cutoffs->places[zone] += cutoffs->with_score[zone][++cutoffs->score[zone]];
    cutoffs->points[zone] = (uint32_t)points_to_beat(scorer, cutoffs->score[zone]);
}

static void add_contenders(const struct scorer *scorer, const struct batch *batch, bool dense,
                           uint64_t contenders, struct head *head)
{
    struct cutoffs *cutoffs = &head->cutoffs;
    uint32_t crowded = 0; /* a bit for each zone that has run out of places */
    int32_t kept = head->count;
    for (; contenders != 0; contenders &= contenders - 1) {
        const int32_t n = __builtin_ctzll(contenders);
        const int32_t i = dense ? n : batch->listed[n];
        const int32_t zone = batch->zone[i];
        const int32_t score = score_of(scorer, batch->points[n]);
        if (RARELY(score <= cutoffs->score[zone]))
            continue;
        head->order[kept] = batch->from + i;
        head->score[kept++] = score;
        cutoffs->with_score[zone][score]++;
        crowded |= (uint32_t)(--cutoffs->places[zone] == 0) << zone;
    }
    head->count = kept;
    for (; crowded != 0; crowded &= crowded - 1)
        raise_cutoff(scorer, cutoffs, __builtin_ctz(crowded));
}

static void add_batch(const struct scorer *scorer, int32_t from, int32_t count, struct head *head)
{
    const int32_t *alive = head->alive + from;
    const int32_t *zones = head->zones + from;
    struct batch batch;
    int32_t alive_count = 0;
    for (int32_t i = 0; i < count; i++) { /* vectorised */
        batch.zone[i] = (zone_at(zones, i) & alive[i]) | (NO_ZONE & ~alive[i]);
        alive_count -= alive[i];
    }
    if (alive_count == 0)
        return;
    head->alive_count += alive_count;
    /* Memory and CPU are the usual two. It is quicker to score a few dead slots than to skip them.
     */
    const bool usual = scorer->resource_count == 2;
    const bool dense = usual && alive_count > BATCH / 2;
    batch.from = from;
    batch.count = dense ? count : list_alive(alive, 0, count, batch.listed);
    const uint64_t contenders =
        dense   ? find_contenders(scorer, 2, &head->cutoffs, true, &batch)
        : usual ? find_contenders(scorer, 2, &head->cutoffs, false, &batch)
                : find_contenders(scorer, scorer->resource_count, &head->cutoffs, false, &batch);
    add_contenders(scorer, &batch, dense, contenders, head);
}

/* An earlier node wins a tie. */
static int32_t drop_overtaken(struct head *head)
{
    int32_t kept = 0;
    for (int32_t n = 0; n < head->count; n++) {
        const int32_t slot = head->order[n];
        const int32_t score = head->score[n];
        const int32_t zone = zone_at(head->zones, slot);
        const int32_t cutoff = head->cutoffs.score[zone];
        head->cutoffs.places[zone] -= score == cutoff;
        head->order[kept] = slot;
        head->score[kept] = score;
        kept += score >= cutoff + (head->cutoffs.places[zone] < 0);
    }
    return kept;
}

int32_t pli_list_head(const struct scoring *scoring, int32_t *sheet, struct pl_search *search)
{
    const struct pl_plan *plan = scoring->plan;
    struct scorer scorer;
    set_scorer(scoring, &scorer);
    struct head head = {.zones = sheet_column(plan, sheet, PL_COLUMN_ZONE),
                        .alive = sheet_column(plan, sheet, SHEET_ALIVE),
                        .order = sheet_column(plan, sheet, PL_COLUMN_ORDER),
                        .score = sheet_column(plan, sheet, PL_COLUMN_VALUE),
                        .cutoffs.points[NO_ZONE] = UINT32_MAX};
    for (int32_t zone = 0; zone < ZONES; zone++) {
        head.cutoffs.score[zone] = -1;
        head.cutoffs.places[zone] = clamp32(scoring->settings->shortlist, 1, PL_MAX_SHORTLIST);
    }
    int32_t from = first_slot(plan, search);
    for (int32_t left = plan->slots; left > 0;) {
        const int32_t count = (int32_t)least(BATCH, least(left, plan->slots - from));
        add_batch(&scorer, from, count, &head);
        left -= count;
        from = from + count < plan->slots ? from + count : 0;
    }
    const int32_t kept = drop_overtaken(&head);
    search->trimmed = kept < head.alive_count;
    return kept;
}
