/*
 * Finds the nodes of the best class in one pass, as a sort of all the nodes would. Each block of
 * slots is compared with the best class found so far. Few blocks have a better one.
 */
#include <string.h>

#include "common/amount.h"
#include "shortlist.h"

enum { BLOCK = 512 };

static void mark_alive(const uint8_t *verdicts, int32_t count, uint8_t barred,
                       int32_t *restrict alive)
{
    for (int32_t i = 0; i < count; i++) /* vectorised */
        alive[i] = -((verdicts[i] & barred) == 0);
}

static bool any_below(const int32_t *key, int32_t count, int32_t best, const int32_t *alive)
{
    int32_t any = 0;
    UNROLLED
    for (int32_t i = 0; i < count; i++) /* vectorised */
        any |= alive[i] & -(key[i] < best);
    return any != 0;
}

static int32_t least_key(const int32_t *key, int32_t count, const int32_t *alive)
{
    int32_t best = INT32_MAX;
    for (int32_t i = 0; i < count; i++) { /* vectorised */
        const int32_t masked = (key[i] & alive[i]) | (INT32_MAX & ~alive[i]);
        best = masked < best ? masked : best;
    }
    return best;
}

/* Returns whether any slot is left alive. */
static bool keep_equal(const int32_t *key, int32_t count, int32_t best, int32_t *restrict alive)
{
    int32_t any = 0;
    UNROLLED
    for (int32_t i = 0; i < count; i++) { /* vectorised */
        alive[i] &= -(key[i] == best);
        any |= alive[i];
    }
    return any != 0;
}

void pli_mark_best(const struct pl_plan *plan, int32_t criterion_count, const uint8_t *verdicts,
                   int32_t barred, int32_t *columns)
{
    int32_t *alive = pod_column(plan, columns, COLUMN_ALIVE);
    mark_alive(verdicts, plan->slots, (uint8_t)(barred | PL_EMPTY), alive);
    int32_t best[MAX_CRITERIA];
    int32_t known = 0;     /* how many of those are set */
    int32_t best_from = 0; /* the blocks before this slot are of worse classes */
    for (int32_t from = 0; from < plan->slots; from += BLOCK) {
        const int32_t count = (int32_t)least(BLOCK, plan->slots - from);
        for (int32_t c = 0; c < criterion_count; c++) {
            const int32_t *key = criterion(plan, columns, c) + from;
            if (c == known || any_below(key, count, best[c], alive + from)) {
                best[c] = least_key(key, count, alive + from);
                known = c + 1;
                best_from = from;
            }
            if (!keep_equal(key, count, best[c], alive + from))
                break;
        }
    }
    memset(alive, 0, (size_t)best_from * sizeof *alive);
}
