#include "oracle.h"
#include "properties.h"
#include "random.h"

enum { ZONES = 16, ROTATION_STRIDE = 1000003 };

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
                               const bool *ruled_out, struct entry *list)
{
    const bool overdue = fleet->plan.demand.overdue;
    const bool full_fails = fleet->placement.flags & PL_REQUESTS_FILTERED;
    const int32_t barred = full_fails ? UNFIT : UNFIT & ~PL_FULL;
    const uint32_t rotation = fleet->placement.attempt * ROTATION_STRIDE;
    int32_t count = 0;
    for (int32_t place = 0; place < fleet->slots; place++) {
        const int32_t i = (int32_t)(((int64_t)rotation + place) % fleet->slots);
        if (!fleet->present[i] || ruled_out[i] || (fleet->verdicts[i] & barred))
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

static bool same_class(const struct entry *a, const struct entry *b)
{
    return compare_standings(&a->standing, &b->standing) == 0;
}

static void check_order(struct fleet *fleet, const bool *ruled_out, const struct entry *list,
                        int32_t count)
{
    const bool overdue = fleet->plan.demand.overdue;
    int32_t *tried = allocate(fleet->slots, sizeof *tried);
    const struct search search = fleet_try_all(fleet, ruled_out, tried);
    assert_same(search.count, count);
    int32_t class_number = 0;
    for (int32_t n = 0; n < count; n++) {
        class_number += n > 0 && (overdue || !same_class(&list[n], &list[n - 1]));
        assert_same(tried[n], list[n].slot);
        assert_same(fleet_column(fleet, PL_COLUMN_VALUE)[n], class_number);
    }
    free(tried);

    int32_t head = 0;
    while (head < count && same_class(&list[head], list) &&
           list[head].turn < fleet->settings.shortlist)
        head++;
    if (!overdue && head > 1) {
        assert_same(search.head, head);
        assert_same(search.trimmed, head < count && same_class(&list[head], list));
    }
}

/* It is the first nodes in that order that pass the filters, as long as they are of one class. */
static void check_shortlist(struct dice *dice, struct fleet *fleet, const bool *ruled_out,
                            const struct entry *list, int32_t count)
{
    const struct pl_placement *placement = &fleet->placement;
    const int32_t limit = fleet->plan.demand.overdue ? 1 : fleet->settings.shortlist;
    const int32_t rarity = roll(dice, 1, 4);
    assert_same(fleet_begin(fleet), PL_PREPARE);
    for (int32_t i = 0; i < fleet->slots; i++)
        fleet->outcomes[i] = ruled_out[i] ? PL_INFEASIBLE : PL_UNTRIED;
    const int32_t feasible = roll(dice, 0, count - 1);
    bool *passes = allocate(fleet->slots, sizeof *passes);
    for (int32_t n = 0; n < count; n++)
        passes[list[n].slot] = n == feasible || one_in(dice, rarity);
    while (fleet_step(fleet) == PL_TRY) {
        const int32_t *batch = fleet_column(fleet, PL_COLUMN_ORDER) + placement->batch_from;
        for (int32_t n = 0; n < placement->batch_count; n++)
            fleet->outcomes[batch[n]] = passes[batch[n]] ? PL_FEASIBLE : PL_INFEASIBLE;
    }
    int32_t found = 0;
    for (int32_t n = 0; n < count && found < limit; n++) {
        if (found > 0 && !same_class(&list[n], &list[n - 1]))
            break;
        if (passes[list[n].slot])
            assert_same(placement->shortlist[found++], list[n].slot);
    }
    assert_same(placement->shortlist_count, found);
    free(passes);
}

static void check_search(struct dice *dice, struct fleet *fleet, const struct standing *standings)
{
    bool *ruled_out = allocate(fleet->slots, sizeof *ruled_out);
    const bool any_ruled_out = one_in(dice, 2);
    for (int32_t i = 0; i < fleet->slots; i++)
        ruled_out[i] = any_ruled_out && one_in(dice, 4);
    fleet->placement.flags = one_in(dice, 2) ? PL_REQUESTS_FILTERED : 0;
    fleet->placement.attempt = (uint32_t)figure(dice, 0, 2 * fleet->slots);
    struct entry *list = allocate(fleet->slots, sizeof *list);
    const int32_t count = list_candidates(fleet, standings, ruled_out, list);
    check_order(fleet, ruled_out, list, count);
    if (count > 0 && fleet->plan.criterion_count > 0)
        check_shortlist(dice, fleet, ruled_out, list, count);
    free(list);
    free(ruled_out);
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
    assert_same(pl_score_nodes(&fleet->settings, fleet->table, &fleet->placement, &fleet->plan,
                               fleet->columns, count),
                PL_OK);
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
    assert_same(pl_missed(&fleet->plan, fleet->verdicts, fleet->columns, chosen, &miss), PL_OK);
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
        pl_diagnose(&fleet->settings, fleet->table, fleet->slots, demand, fleet->verdicts, &hold),
        PL_OK);
    assert_same(hold.coolest, coolest);
    assert_same(hold.reason == PL_OVER_MEMORY || hold.reason == PL_OVER_CPU, coolest >= 0);
    /* A retry in the past would spin the scheduler. */
    assert_true(hold.retry_ms >= clamped(demand->now_ms));
    assert_true(hold.wait_until_ms == 0 || hold.retry_ms <= hold.wait_until_ms);
}

static void check_seats(const struct fleet *fleet, int32_t pool)
{
    int32_t seats[12];
    assert_same(pl_list_seats(&fleet->rules, pool, seats, COUNT(seats)), PL_OK);
    for (int32_t n = 0; n < COUNT(seats); n++)
        assert_in_range(seats[n], n > 0 ? seats[n - 1] + 1 : 1, 3 * PL_LAST_SEAT);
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
    check_search(dice, fleet, standings);
    check_score(dice, fleet, standings);

    const int32_t chosen = roll(dice, 0, fleet->slots - 1);
    const int32_t rival = roll(dice, 0, fleet->slots - 1);
    assert_same(pl_outranked(&fleet->plan, fleet->columns, chosen, rival) <
                    fleet->plan.criterion_count,
                compare_standings(&standings[chosen], &standings[rival]) > 0);
    check_missed(fleet, standings, chosen);
    check_diagnosis(dice, fleet);
    check_seats(fleet, fleet_column(fleet, PL_COLUMN_POOL)[chosen]);
    free(standings);
    fleet_free(fleet);
}
