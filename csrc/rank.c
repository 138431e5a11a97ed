/*
 * Puts nodes in order: by class, then across zones, then by score.
 *
 * Most pods fit near the head of the best class, which a few straight passes find. Only when none
 * of those will do is every node sorted.
 */
#include <string.h>

#include "amount.h"
#include "score.h"

enum {
    ZONES = 16, /* more than this share their turns */
    SCRATCH_KEY = SHEET_SCRATCH,
    SCRATCH_SPARE,
    SCRATCH_CLASS,
    SCRATCH_ALIVE
};

struct list {
    int32_t *order, *spare;
    int32_t count;
};

static int32_t zone_at(const int32_t *zones, int32_t slot)
{
    return (int32_t)((uint32_t)zones[slot] % ZONES);
}

/* A stable radix sort by key[slot], which skips the bytes in which no keys differ. */
static void sort_by(const struct list *list, const int32_t *key)
{
    const uint32_t sign = UINT32_C(1) << 31;
    uint32_t differing = 0;
    for (int32_t n = 1; n < list->count; n++)
        differing |= (uint32_t)key[list->order[n]] ^ (uint32_t)key[list->order[0]];
    for (uint32_t shift = 0; shift < 32; shift += 8) {
        if ((uint8_t)(differing >> shift) == 0)
            continue;
        int32_t next[257] = {0};
        for (int32_t n = 0; n < list->count; n++)
            next[(uint8_t)(((uint32_t)key[list->order[n]] ^ sign) >> shift) + 1]++;
        for (int32_t digit = 1; digit < 256; digit++)
            next[digit] += next[digit - 1];
        for (int32_t n = 0; n < list->count; n++) {
            const int32_t slot = list->order[n];
            list->spare[next[(uint8_t)(((uint32_t)key[slot] ^ sign) >> shift)]++] = slot;
        }
        memcpy(list->order, list->spare, (size_t)list->count * sizeof *list->order);
    }
}

/* alive[slot] is all ones or 0, to serve as a mask. */
static void mark_alive(const uint8_t *restrict verdicts, int32_t slots, int32_t barred,
                       int32_t *restrict alive)
{
    for (int32_t i = 0; i < slots; i++) /* vectorised */
        alive[i] = -((verdicts[i] & barred) == 0);
}

static void keep_least(const int32_t *restrict key, int32_t slots, int32_t *restrict alive)
{
    int32_t best = INT32_MAX;
    for (int32_t i = 0; i < slots; i++) { /* vectorised */
        const int32_t masked = (key[i] & alive[i]) | (INT32_MAX & ~alive[i]);
        best = masked < best ? masked : best;
    }
    for (int32_t i = 0; i < slots; i++) /* vectorised */
        alive[i] &= -(key[i] == best);
}

static int32_t list_alive(const int32_t *alive, int32_t from, int32_t to, int32_t *order)
{
    int32_t count = 0;
    for (int32_t i = from; i < to; i++) {
        order[count] = i;
        count -= alive[i];
    }
    return count;
}

/* Keeps the best `keep` of each zone: no other node can reach a shortlist of that length. */
static void trim(struct list *list, int32_t *score, const int32_t *zones, int32_t keep)
{
    int32_t with_score[ZONES][MAX_SCORE + 1] = {0};
    for (int32_t n = 0; n < list->count; n++)
        with_score[zone_at(zones, list->order[n])][score[n]]++;
    int32_t cutoff[ZONES];
    int32_t at_cutoff[ZONES];
    for (int32_t z = 0; z < ZONES; z++) {
        at_cutoff[z] = keep;
        for (cutoff[z] = MAX_SCORE; cutoff[z] > 0 && with_score[z][cutoff[z]] < at_cutoff[z];)
            at_cutoff[z] -= with_score[z][cutoff[z]--];
    }
    int32_t kept = 0;
    for (int32_t n = 0; n < list->count; n++) {
        const int32_t z = zone_at(zones, list->order[n]);
        if (score[n] < cutoff[z])
            continue;
        if (score[n] == cutoff[z] && --at_cutoff[z] == 0) {
            cutoff[z]++;
            at_cutoff[z] = INT32_MAX;
        }
        list->order[kept] = list->order[n];
        score[kept++] = score[n];
    }
    list->count = kept;
}

static void sort_by_criteria(const struct pl_plan *plan, const int32_t *sheet,
                             const struct list *list)
{
    for (int32_t c = plan->criterion_count - 1; c >= 0; c--)
        sort_by(list, criterion(plan, sheet, c));
}

/* Without turns a shortlist could be all one zone, and the default spread would have no say. */
static void take_turns(const struct pl_plan *plan, int32_t *sheet, const struct list *list)
{
    const int32_t *zones = sheet_column(plan, sheet, PL_COLUMN_ZONE);
    int32_t *turn = sheet_column(plan, sheet, SCRATCH_KEY);
    int32_t *class_of = sheet_column(plan, sheet, SCRATCH_CLASS);
    int32_t *value = sheet_column(plan, sheet, PL_COLUMN_VALUE);
    int32_t turns[ZONES] = {0};
    int32_t class_number = 0;
    for (int32_t n = 0; n < list->count; n++) {
        const int32_t slot = list->order[n];
        if (n > 0 && compare_classes(plan, sheet, slot, list->order[n - 1]) != 0) {
            class_number++;
            memset(turns, 0, sizeof turns);
        }
        turn[slot] = turns[zone_at(zones, slot)]++;
        class_of[slot] = value[n] = class_number;
    }
    sort_by(list, turn);
    sort_by(list, class_of);
}

/* Under the usual line the pod's rules still count. Past it, only the heat does. */
static void rank_overdue(const struct pl_settings *settings, const int64_t *board,
                         const struct pl_plan *plan, const uint8_t *verdicts, int32_t *sheet,
                         const struct list *list)
{
    int32_t *heat = sheet_column(plan, sheet, SCRATCH_KEY);
    int32_t *value = sheet_column(plan, sheet, PL_COLUMN_VALUE);
    for (int32_t n = 0; n < list->count; n++) {
        const struct pl_place at = {list->order[n], plan->slots};
        heat[at.slot] = pli_heat(settings, board, at, &plan->demand);
    }
    sort_by(list, heat);
    sort_by_criteria(plan, sheet, list);
    for (int32_t n = 0; n < list->count; n++) {
        if (!(verdicts[list->order[n]] & PL_PAST_LINE))
            heat[list->order[n]] = -1;
        value[n] = n;
    }
    sort_by(list, heat);
}

static struct list list_candidates(const struct pl_plan *plan, const uint8_t *verdicts,
                                   int32_t *sheet, const struct pl_search *search, bool whole)
{
    int32_t *alive = sheet_column(plan, sheet, SCRATCH_ALIVE);
    mark_alive(verdicts, plan->slots, search->barred | PL_EMPTY, alive);
    for (int32_t c = 0; !whole && c < plan->criterion_count; c++)
        keep_least(criterion(plan, sheet, c), plan->slots, alive);
    const int32_t first = (int32_t)((uint32_t)search->rotation % (uint32_t)plan->slots);
    struct list list = {.order = sheet_column(plan, sheet, PL_COLUMN_ORDER),
                        .spare = sheet_column(plan, sheet, SCRATCH_SPARE)};
    list.count = list_alive(alive, first, plan->slots, list.order);
    list.count += list_alive(alive, 0, first, list.order + list.count);
    return list;
}

int32_t pl_rank(const struct pl_settings *settings, const int64_t *board,
                const struct pl_plan *plan, const uint8_t *verdicts, int32_t *sheet,
                struct pl_search *search)
{
    if (settings == NULL || board == NULL || !valid_plan(plan) || verdicts == NULL ||
        sheet == NULL || search == NULL)
        return PL_BAD_CALL;
    const bool whole = search->whole || plan->demand.overdue;
    struct list list = list_candidates(plan, verdicts, sheet, search, whole);
    const int32_t candidates = list.count;
    search->trimmed = 0;
    if (plan->demand.overdue) {
        rank_overdue(settings, board, plan, verdicts, sheet, &list);
        return list.count;
    }

    int32_t *score = sheet_column(plan, sheet, PL_COLUMN_VALUE);
    int32_t *shortfall = sheet_column(plan, sheet, SCRATCH_KEY);
    pli_score_list(settings, board, plan, sheet, list.count);
    if (!whole)
        trim(&list, score, sheet_column(plan, sheet, PL_COLUMN_ZONE),
             clamp32(settings->shortlist, 1, PL_MAX_SHORTLIST));
    for (int32_t n = 0; n < list.count; n++)
        shortfall[list.order[n]] = MAX_SCORE - score[n];
    sort_by(&list, shortfall);
    sort_by_criteria(plan, sheet, &list);
    take_turns(plan, sheet, &list);
    search->trimmed = list.count < candidates;
    return list.count;
}
