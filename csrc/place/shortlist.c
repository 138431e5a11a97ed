/* The highest merits of each zone, without a sort: count how many nodes have each merit. */
#include "shortlist.h"

#include "quick_score.h"

/* Always inlined, so that a constant count of resources unrolls the inner loop. */
__attribute__((always_inline)) static inline void score_each(const struct scorer *scorer,
                                                             int32_t resource_count,
                                                             const int32_t *order, int32_t count,
                                                             int32_t *restrict scores)
{
    for (int32_t n = 0; n < count; n++)
        scores[n] = score_of(scorer, points_at(scorer->resources, resource_count, order[n]));
}

void pli_list_merits(const struct scoring *scoring, int32_t *columns, int32_t count)
{
    const int32_t *order = pod_column(scoring->plan, columns, PL_COLUMN_ORDER);
    int32_t *merits = pod_column(scoring->plan, columns, PL_COLUMN_VALUE);
    struct scorer scorer;
    set_scorer(scoring, &scorer);
    if (scorer.resource_count == 2) /* memory and CPU, mostly */
        score_each(&scorer, 2, order, count, merits);
    else
        score_each(&scorer, scorer.resource_count, order, count, merits);
    if (scoring->votes != NULL)
        pli_add_votes(scoring->votes, scoring->vote_cells, order, count, merits);
}

int32_t pli_keep_head(const struct scoring *scoring, int32_t *columns, int32_t count)
{
    const int32_t *zones = pod_column(scoring->plan, columns, PL_COLUMN_ZONE);
    int32_t *order = pod_column(scoring->plan, columns, PL_COLUMN_ORDER);
    int32_t *merits = pod_column(scoring->plan, columns, PL_COLUMN_VALUE);
    int32_t with_merit[ZONES][MAX_MERIT + 1] = {{0}};
    for (int32_t n = 0; n < count; n++)
        with_merit[zone_at(zones, order[n])][merits[n]]++;

    int32_t cutoff[ZONES]; /* the lowest merit that is kept */
    int32_t places[ZONES]; /* left for the nodes with just that merit */
    for (int32_t zone = 0; zone < ZONES; zone++) {
        int32_t merit = MAX_MERIT;
        int32_t left = clamp32(scoring->settings->shortlist, 1, PL_MAX_SHORTLIST);
        for (; merit > 0 && with_merit[zone][merit] < left; merit--)
            left -= with_merit[zone][merit];
        cutoff[zone] = merit;
        places[zone] = left;
    }

    int32_t kept = 0;
    for (int32_t n = 0; n < count; n++) {
        const int32_t zone = zone_at(zones, order[n]);
        if (merits[n] > cutoff[zone] || (merits[n] == cutoff[zone] && places[zone]-- > 0)) {
            order[kept] = order[n];
            merits[kept++] = merits[n];
        }
    }
    return kept;
}
