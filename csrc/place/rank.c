/*
 * Puts nodes in order: by class, then across zones, then by merit, which is the score with the
 * votes of plimsoll_votes.h.
 *
 * Most pods fit near the head of the best class, which best_class.c and shortlist.c find. Only
 * when none of those will do is every node sorted.
 */
#include "rank.h"

#include <string.h>

#include "headroom.h"
#include "shortlist.h"

enum { SCRATCH_KEY = COLUMN_SCRATCH, SCRATCH_SPARE, SCRATCH_CLASS };

struct list {
    int32_t *order, *spare;
    int32_t count;
};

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
        int32_t next[256] = {0};
        for (int32_t n = 0; n < list->count; n++)
            next[(uint8_t)(((uint32_t)key[list->order[n]] ^ sign) >> shift)]++;
        for (int32_t digit = 0, start = 0; start < list->count; digit++) {
            const int32_t with_digit = next[digit];
            next[digit] = start;
            start += with_digit;
        }
        for (int32_t n = 0; n < list->count; n++) {
            const int32_t slot = list->order[n];
            list->spare[next[(uint8_t)(((uint32_t)key[slot] ^ sign) >> shift)]++] = slot;
        }
        memcpy(list->order, list->spare, (size_t)list->count * sizeof *list->order);
    }
}

static void sort_by_criteria(const struct pl_plan *plan, const int32_t *columns,
                             const struct list *list)
{
    for (int32_t c = plan->criterion_count - 1; c >= 0; c--)
        sort_by(list, criterion(plan, columns, c));
}

/* Without turns a shortlist could be all one zone, and the default spread would have no say. */
static void take_turns(const struct pl_plan *plan, int32_t *columns, const struct list *list)
{
    const int32_t *zones = pod_column(plan, columns, PL_COLUMN_ZONE);
    int32_t *turn = pod_column(plan, columns, SCRATCH_KEY);
    int32_t *class_of = pod_column(plan, columns, SCRATCH_CLASS);
    int32_t *value = pod_column(plan, columns, PL_COLUMN_VALUE);
    int32_t turns[ZONES] = {0};
    int32_t class_number = 0;
    for (int32_t n = 0; n < list->count; n++) {
        const int32_t slot = list->order[n];
        if (n > 0 && compare_classes(plan, columns, slot, list->order[n - 1]) != 0) {
            class_number++;
            memset(turns, 0, sizeof turns);
        }
        turn[slot] = turns[zone_at(zones, slot)]++;
        class_of[slot] = value[n] = class_number;
    }
    sort_by(list, turn);
    sort_by(list, class_of);
}

/* Nodes under the usual line come first, by the pod's rules. Those past it follow, least full
 * first. */
static void rank_overdue(const struct pl_settings *settings, const int64_t *table,
                         const struct pl_plan *plan, const uint8_t *verdicts, int32_t *columns,
                         const struct list *list)
{
    int32_t *heat = pod_column(plan, columns, SCRATCH_KEY);
    int32_t *value = pod_column(plan, columns, PL_COLUMN_VALUE);
    for (int32_t n = 0; n < list->count; n++) {
        const struct pl_place at = {list->order[n], plan->slots};
        heat[at.slot] = pli_heat(settings, table, at, &plan->demand);
    }
    sort_by(list, heat);
    sort_by_criteria(plan, columns, list);
    for (int32_t n = 0; n < list->count; n++) {
        if (!(verdicts[list->order[n]] & PL_PAST_LINE))
            heat[list->order[n]] = -1;
        value[n] = n;
    }
    sort_by(list, heat);
}

static int32_t list_live_nodes(const struct pl_plan *plan, int32_t *columns, int32_t first)
{
    const int32_t *alive = pod_column(plan, columns, COLUMN_ALIVE);
    int32_t *order = pod_column(plan, columns, PL_COLUMN_ORDER);
    const int32_t count = list_alive(alive, first, plan->slots, order);
    return count + list_alive(alive, 0, first, order + count);
}

static void sort_by_merit(const struct pl_plan *plan, int32_t *columns, const struct list *list)
{
    const int32_t *merits = pod_column(plan, columns, PL_COLUMN_VALUE);
    int32_t *shortfall = pod_column(plan, columns, SCRATCH_KEY);
    for (int32_t n = 0; n < list->count; n++)
        shortfall[list->order[n]] = MAX_MERIT - merits[n];
    sort_by(list, shortfall);
}

static int32_t first_of_highest(const int32_t *merits, int32_t count)
{
    int32_t highest = 0;
    for (int32_t n = 0; n < count; n++) /* vectorised */
        highest = merits[n] > highest ? merits[n] : highest;
    int32_t first = 0;
    while (merits[first] < highest)
        first++;
    return first;
}

static int32_t keep_one(const struct scoring *scoring, int32_t *columns, bool by_merit,
                        const struct list *list)
{
    int32_t *value = pod_column(scoring->plan, columns, PL_COLUMN_VALUE);
    if (list->count == 0)
        return 0;
    if (by_merit) {
        pli_list_merits(scoring, columns, list->count);
        list->order[0] = list->order[first_of_highest(value, list->count)];
    }
    value[0] = 0; /* its class */
    return 1;
}

int32_t pli_rank(const struct scoring *scoring, const uint8_t *verdicts, int32_t *columns,
                 enum extent extent, struct ranking *ranking)
{
    const struct pl_plan *plan = scoring->plan;
    const bool whole = extent == EXTENT_WHOLE || plan->demand.overdue;
    struct list list = {.order = pod_column(plan, columns, PL_COLUMN_ORDER),
                        .spare = pod_column(plan, columns, SCRATCH_SPARE)};
    ranking->trimmed = 0;
    pli_mark_best(plan, whole ? 0 : plan->criterion_count, verdicts, ranking->barred, columns);
    list.count = list_live_nodes(plan, columns,
                                 (int32_t)((uint32_t)ranking->rotation % (uint32_t)plan->slots));
    if (plan->demand.overdue) {
        rank_overdue(scoring->settings, scoring->table, plan, verdicts, columns, &list);
        return list.count;
    }
    if (extent < EXTENT_HEAD)
        return keep_one(scoring, columns, extent == EXTENT_FIRST, &list);
    pli_list_merits(scoring, columns, list.count);
    if (!whole) {
        const int32_t in_class = list.count;
        list.count = pli_keep_head(scoring, columns, in_class);
        ranking->trimmed = list.count < in_class;
    }
    sort_by_merit(plan, columns, &list);
    sort_by_criteria(plan, columns, &list);
    take_turns(plan, columns, &list);
    return list.count;
}
