#include "oracle.h"
#include "properties.h"
#include "random.h"

enum { ZONES = 16 };

struct entry {
    struct standing standing;
    int64_t heat;  /* of a node past the line, else -1 */
    int64_t merit; /* lower is better */
    int32_t slot, zone, place, turn;
};

static int by_rules(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    const int signs[] = {compare(a->heat, b->heat), compare_standings(&a->standing, &b->standing),
                         compare(a->turn, b->turn), compare(a->merit, b->merit),
                         compare(a->place, b->place)};
    for (int32_t i = 0; i < COUNT(signs); i++)
        if (signs[i] != 0)
            return signs[i];
    return 0;
}

static int32_t list_candidates(const struct fleet *fleet, const struct standing *standings,
                               const struct pl_search *search, struct entry *list)
{
    const bool overdue = fleet->plan.demand.overdue;
    int32_t count = 0;
    for (int32_t place = 0; place < fleet->slots; place++) {
        const int32_t i = (int32_t)(((int64_t)(uint32_t)search->rotation + place) % fleet->slots);
        if (!fleet->present[i] || (fleet->verdicts[i] & search->barred))
            continue;
        list[count++] = (struct entry){
            .standing = standings[i],
            .heat = fleet->verdicts[i] & PL_PAST_LINE ? oracle_heat(fleet, i) : -1,
            .merit = overdue ? oracle_heat(fleet, i) : -oracle_score(fleet, i),
            .slot = i,
            .zone = fleet_column(fleet, PL_COLUMN_ZONE)[i] & (ZONES - 1),
            .place = place,
        };
    }
    qsort(list, (size_t)count, sizeof *list, by_rules);
    for (int32_t n = 0; !overdue && n < count; n++)
        for (int32_t m = 0; m < n; m++)
            list[n].turn += list[m].zone == list[n].zone &&
                            compare_standings(&list[m].standing, &list[n].standing) == 0;
    qsort(list, (size_t)count, sizeof *list, by_rules);
    return count;
}

static void check_rank(struct fleet *fleet, const struct standing *standings,
                       struct pl_search search)
{
    const bool overdue = fleet->plan.demand.overdue;
    struct entry *list = allocate(fleet->slots, sizeof *list);
    int32_t count = list_candidates(fleet, standings, &search, list);
    bool trimmed = false;
    for (int32_t n = 0; !search.whole && !overdue && n < count; n++) {
        const bool in_best = compare_standings(&list[n].standing, &list[0].standing) == 0;
        if (!in_best || list[n].turn >= fleet->settings.shortlist) {
            trimmed = in_best;
            count = n;
        }
    }
    assert_same(fleet_rank(fleet, &search), count);
    assert_same(search.trimmed, trimmed);
    int32_t class_number = 0;
    for (int32_t n = 0; n < count; n++) {
        class_number +=
            n > 0 && (overdue || compare_standings(&list[n].standing, &list[n - 1].standing) != 0);
        assert_same(fleet_column(fleet, PL_COLUMN_ORDER)[n], list[n].slot);
        assert_same(fleet_column(fleet, PL_COLUMN_VALUE)[n], class_number);
    }
    free(list);
}

static void check_score(struct dice *dice, struct fleet *fleet, const struct standing *standings)
{
    int32_t *order = fleet_column(fleet, PL_COLUMN_ORDER);
    const int32_t count = roll(dice, 0, fleet->slots);
    const struct standing *best = NULL;
    bool mixed = false;
    for (int32_t n = 0; n < count; n++) {
        order[n] = roll(dice, 0, fleet->slots - 1);
        const int32_t sign = best == NULL ? -1 : compare_standings(&standings[order[n]], best);
        mixed |= best != NULL && sign != 0;
        best = sign < 0 ? &standings[order[n]] : best;
    }
    assert_same(pl_score(&fleet->settings, fleet->board, &fleet->plan, fleet->sheet, count), PL_OK);
    for (int32_t n = 0; n < count; n++) {
        int32_t want = oracle_score(fleet, order[n]);
        if (mixed)
            want = compare_standings(&standings[order[n]], best) == 0 ? 50 + want / 2 : 0;
        assert_same(fleet_column(fleet, PL_COLUMN_VALUE)[n], want);
    }
}

static bool is_first_choice(const struct fleet *fleet, const struct standing *standings,
                            int32_t slot, int32_t chosen)
{
    const int32_t first = fleet->plan.choice.first;
    if (!fleet->present[slot])
        return false;
    if (first != PL_NO_POOL && oracle_pool(fleet, chosen) != first)
        return oracle_pool(fleet, slot) == first;
    const int32_t barred = PL_AT_SPLIT_MAX | (PL_NOT_FIRST_CHOICE & ~fleet->verdicts[chosen]);
    return !(fleet->verdicts[slot] & barred) && standings[slot].split == standings[chosen].split &&
           standings[slot].preferences < standings[chosen].preferences;
}

static void check_missed(struct fleet *fleet, const struct standing *standings, int32_t chosen)
{
    const int32_t first = fleet->plan.choice.first;
    const bool off_split = first != PL_NO_POOL && oracle_pool(fleet, chosen) != first;
    int64_t best = INT64_MAX;
    for (int32_t i = 0; i < fleet->slots; i++)
        if (is_first_choice(fleet, standings, i, chosen) && standings[i].preferences < best)
            best = standings[i].preferences;
    struct pl_miss miss;
    assert_same(pl_missed(&fleet->plan, fleet->verdicts, fleet->sheet, chosen, &miss), PL_OK);
    int32_t count = 0;
    for (int32_t i = 0; i < fleet->slots; i++)
        if (is_first_choice(fleet, standings, i, chosen) &&
            (off_split || standings[i].preferences == best))
            assert_same(fleet_column(fleet, PL_COLUMN_ORDER)[count++], i);
    assert_same(miss.count, count);
    assert_same(miss.rule, off_split   ? PL_RULE_SPLIT
                           : count > 0 ? PL_RULE_PREFERENCES
                                       : PL_RULE_NONE);
}

static void check_diagnosis(struct dice *dice, const struct fleet *fleet)
{
    const struct pl_demand *demand = &fleet->plan.demand;
    int32_t coolest = -1;
    for (int32_t i = 0; i < fleet->slots; i++) {
        const int32_t verdict = fleet->verdicts[i];
        if ((verdict & (PL_OVER_MEMORY | PL_OVER_CPU)) &&
            !(verdict & (PL_AT_SPLIT_MAX | PL_NOT_FIRST_CHOICE)) &&
            (coolest < 0 || oracle_heat(fleet, i) < oracle_heat(fleet, coolest)))
            coolest = i;
    }
    struct pl_hold hold = {.wait_until_ms = fleet->plan.wait_until_ms,
                           .line_since_ms =
                               figure64(dice, 0, 1) == 1 ? NOW - MINUTE : demand->held_since_ms};
    assert_same(
        pl_diagnose(&fleet->settings, fleet->board, fleet->slots, demand, fleet->verdicts, &hold),
        PL_OK);
    assert_same(hold.coolest, coolest);
    assert_same(hold.reason == PL_OVER_MEMORY || hold.reason == PL_OVER_CPU, coolest >= 0);
    /* A retry in the past would spin the scheduler. */
    assert_true(hold.retry_ms >= clamped(demand->now_ms));
    assert_true(hold.wait_until_ms == 0 || hold.retry_ms <= hold.wait_until_ms);
}

static void check_seats(struct dice *dice, const struct fleet *fleet, int32_t pool)
{
    int32_t taken[12];
    const int32_t given = roll(dice, 0, COUNT(taken) - 3);
    for (int32_t i = 0; i < given; i++)
        taken[i] = figure(dice, 1, 12);
    for (int32_t count = given; count < given + 2; count++) {
        taken[count] = pl_take_seat(&fleet->rules, pool, taken, count);
        assert_in_range(taken[count], count > given ? taken[count - 1] + 1 : 1, 3 * PL_LAST_SEAT);
        for (int32_t i = 0; i < count; i++)
            assert_int_not_equal(taken[i], taken[count]);
    }
}

void placing_agrees_with_oracles(struct dice *dice)
{
    struct fleet *fleet = random_fleet(dice);
    struct standing *standings = allocate(fleet->slots, sizeof *standings);
    fleet_classify(fleet);
    for (int32_t i = 0; i < fleet->slots; i++) {
        standings[i] = oracle_standing(fleet, i);
        if (fleet->present[i])
            assert_same(fleet->verdicts[i], oracle_verdict(fleet, i));
        else
            assert_same(fleet->verdicts[i] &
                            (PL_EMPTY | PL_OVER_MEMORY | PL_OVER_CPU | PL_PAST_LINE),
                        PL_EMPTY);
    }
    struct pl_search search = {.barred = one_in(dice, 2) ? UNFIT : figure(dice, 0, 0)};
    search.rotation = figure(dice, 0, 2 * fleet->slots);
    check_rank(fleet, standings, search);
    search.whole = 1;
    check_rank(fleet, standings, search);
    check_score(dice, fleet, standings);

    const int32_t chosen = roll(dice, 0, fleet->slots - 1);
    const int32_t rival = roll(dice, 0, fleet->slots - 1);
    assert_same(pl_outranked(&fleet->plan, fleet->sheet, chosen, rival) <
                    fleet->plan.criterion_count,
                compare_standings(&standings[chosen], &standings[rival]) > 0);
    check_missed(fleet, standings, chosen);
    check_diagnosis(dice, fleet);
    check_seats(dice, fleet, fleet_column(fleet, PL_COLUMN_POOL)[chosen]);
    free(standings);
    fleet_free(fleet);
}
