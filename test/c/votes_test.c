/* The two votes and their tally. internal/cycle compares them with upstream's own code. */
#include "plimsoll_votes.h"
#include "support/dice.h"
#include "support/usage.h"

enum { SLOTS = 6, SPREADS = 3 };

struct vote {
    struct pl_votes votes;
    int32_t cells[SLOTS * (PL_VOTE_COLUMNS + SPREADS * PL_SPREAD_COLUMNS)];
};

static const int32_t every_slot[SLOTS] = {0, 1, 2, 3, 4, 5};

static struct vote new_vote(void)
{
    return (struct vote){.votes = (struct pl_votes){.slots = SLOTS, .weights = {2, 2}}};
}

static int32_t *column(struct vote *v, ptrdiff_t which)
{
    return v->cells + which * SLOTS;
}

struct digits {
    const char *counts, *domains, *eligible;
};

static void add_spread(struct vote *v, struct pl_spread rule, struct digits of_slots)
{
    int32_t count[SLOTS];
    int32_t domain[SLOTS];
    int32_t eligible[SLOTS];
    fleet_write(count, of_slots.counts);
    fleet_write(domain, of_slots.domains);
    fleet_write(eligible, of_slots.eligible);
    rule.domains = SLOTS + 1;
    assert_same(pl_add_spread(&v->votes, v->cells, &rule, count, domain, eligible), PL_OK);
}

static void add_pull(struct vote *v, const char *domains, struct pl_pull pull)
{
    int32_t domain[SLOTS];
    fleet_write(domain, domains);
    assert_same(pl_add_pulls(&v->votes, v->cells, domain, SLOTS + 1, &pull, 1), PL_OK);
}

static void expect_column(struct vote *v, int32_t which, int32_t count, const char *want)
{
    char got[64] = "";
    for (int32_t n = 0; n < count; n++)
        APPEND(got, "%s%d", n > 0 ? " " : "", column(v, which)[n]);
    assert_string_equal(got, want);
}

static void expect_votes(struct vote *v, int32_t which, int32_t count, const char *want)
{
    assert_same(pl_cast_votes(&v->votes, v->cells, every_slot, count), PL_OK);
    expect_column(v, which, count, want);
}

TEST(a_pod_with_nothing_to_weigh_gets_no_votes)
{
    struct vote v = new_vote();
    expect_votes(&v, PL_VOTE_SPREAD, 3, "0 0 0");
    expect_votes(&v, PL_VOTE_AFFINITY, 3, "0 0 0");
}

TEST(spread_charges_each_pod_the_logarithm_of_the_listed_domains)
{
    struct vote v = new_vote();
    add_spread(&v, (struct pl_spread){.max_skew = 3, .per_node = 1},
               (struct digits){"019000", "123456", "000000"});
    /* ln 8 = 2.08 makes the charges 2, 4 and 21. ln 4 = 1.39 makes them 2 and 3. */
    expect_votes(&v, PL_VOTE_SPREAD, 6, "100 90 9 100 100 100");
    expect_votes(&v, PL_VOTE_SPREAD, 2, "100 66");
}

TEST(spread_counts_a_domains_eligible_nodes_whether_listed_or_not)
{
    struct vote v = new_vote();
    add_spread(&v, (struct pl_spread){.max_skew = 1},
               (struct digits){"100390", "120122", "111101"});
    /* Three domains, for the node with no label is in one: 4 pods at ln 5 are charged 6. */
    expect_votes(&v, PL_VOTE_SPREAD, 3, "0 100 100");
    v.votes.needs_every_label = 1;
    expect_votes(&v, PL_VOTE_SPREAD, 3, "0 100 0");
}

TEST(spread_counts_unlabelled_nodes_with_those_whose_label_is_empty)
{
    struct vote v = new_vote();
    add_spread(&v, (struct pl_spread){.max_skew = 1, .blank = 2},
               (struct digits){"005000", "120000", "111111"});
    expect_votes(&v, PL_VOTE_SPREAD, 3, "100 0 100");
}

TEST(affinity_scales_the_pulls_between_the_least_and_the_most_on_the_list)
{
    struct vote v = new_vote();
    add_pull(&v, "112200", (struct pl_pull){.slot = 1, .pods = 3, .weight = 10});
    add_pull(&v, "112200", (struct pl_pull){.slot = 5, .pods = 9, .weight = 100});
    add_pull(&v, "123456", (struct pl_pull){.slot = 3, .pods = 1, .weight = -10});
    expect_votes(&v, PL_VOTE_AFFINITY, 6, "100 100 25 0 25 25");
    expect_votes(&v, PL_VOTE_AFFINITY, 3, "100 100 0");
    expect_votes(&v, PL_VOTE_AFFINITY, 2, "0 0");
}

static void set_votes(struct vote *v, int32_t which, const int32_t votes[3])
{
    memcpy(column(v, which), votes, 3 * sizeof *votes);
}

TEST(the_tally_is_the_weighted_mean_and_keeps_the_winner_of_the_sum)
{
    struct vote v = new_vote();
    set_votes(&v, PL_VOTE_OWN, (const int32_t[]){122, 120, 200});
    set_votes(&v, PL_VOTE_SPREAD, (const int32_t[]){60, 60, 0});
    set_votes(&v, PL_VOTE_AFFINITY, (const int32_t[]){30, 30, 0});
    assert_same(pl_tally(&v.votes, v.cells, &v.votes.weights, 3), PL_OK);
    expect_column(&v, PL_VOTE_TOTAL, 3, "51 50 33");
    assert_same(pl_outscored(&v.votes, v.cells, 3, 1), 1);
    assert_same(pl_outscored(&v.votes, v.cells, 3, 2), 0);

    assert_same(pl_tally(&v.votes, v.cells, &(struct pl_weights){0, 2}, 3), PL_OK);
    expect_column(&v, PL_VOTE_TOTAL, 3, "30 30 34");
    v.votes.weights = (struct pl_weights){0};
    assert_same(pl_tally(&v.votes, v.cells, &v.votes.weights, 3), PL_OK);
    expect_column(&v, PL_VOTE_TOTAL, 3, "61 60 100");
}

static void stays_in_range(struct dice *dice)
{
    struct vote v = new_vote();
    v.votes.weights = (struct pl_weights){figure(dice, 0, 9), figure(dice, 0, 9)};
    v.votes.needs_every_label = one_in(dice, 2);
    for (int32_t r = 0; r < SPREADS; r++) {
        int32_t count[SLOTS];
        int32_t domain[SLOTS];
        struct pl_pull pulls[SLOTS];
        for (int32_t i = 0; i < SLOTS; i++) {
            count[i] = figure(dice, 0, 9);
            domain[i] = figure(dice, 0, 3);
            pulls[i] = (struct pl_pull){i, count[i], figure(dice, -100, 100)};
        }
        const struct pl_spread rule = {figure(dice, 1, 5), 4, figure(dice, 0, 1), one_in(dice, 2)};
        assert_same(pl_add_spread(&v.votes, v.cells, &rule, count, domain, count), PL_OK);
        assert_same(pl_add_pulls(&v.votes, v.cells, domain, 4, pulls, SLOTS), PL_OK);
    }
    for (int32_t n = 0; n < SLOTS; n++)
        column(&v, PL_VOTE_OWN)[n] = figure(dice, 0, PL_MAX_OWN_SCORE);
    assert_same(pl_cast_votes(&v.votes, v.cells, every_slot, SLOTS), PL_OK);
    assert_same(pl_tally(&v.votes, v.cells, &v.votes.weights, SLOTS), PL_OK);
    for (int32_t which = PL_VOTE_SPREAD; which <= PL_VOTE_TOTAL; which++)
        for (int32_t n = 0; n < SLOTS; n++)
            assert_in_range(column(&v, which)[n], 0, 100);
}

TEST(any_figures_give_votes_from_0_to_100)
{
    for_seeds(3000, true, stays_in_range);
}

/* Five nodes and an empty slot, all in zone 1. Returns how many turns they then take. */
static int32_t turns_with(const int32_t held_mib[SLOTS])
{
    struct vote v = new_vote();
    int32_t held_kib[SLOTS];
    int32_t zones[SLOTS];
    for (int32_t i = 0; i < SLOTS; i++) {
        held_kib[i] = 1024 * held_mib[i];
        zones[i] = 1;
    }
    assert_same(pl_add_images(&v.votes, held_kib, SLOTS - 1, zones), PL_OK);
    int32_t turns = 1;
    for (int32_t i = 1; i < SLOTS - 1; i++)
        turns += zones[i] != zones[i - 1];
    assert_same(v.votes.images_differ, turns > 1);
    return turns;
}

TEST(images_part_the_nodes_only_where_they_would_be_scored_apart)
{
    assert_same(turns_with((const int32_t[SLOTS]){0}), 1);
    assert_same(turns_with((const int32_t[SLOTS]){900, 900, 900, 900, 900}), 1);
    assert_same(turns_with((const int32_t[SLOTS]){115}), 1);
    assert_same(turns_with((const int32_t[SLOTS]){116}), 2);
    assert_same(turns_with((const int32_t[SLOTS]){900, 900, 100, 0, 0}), 3);
}

TEST(a_bad_call_is_refused)
{
    struct vote v = new_vote();
    const struct pl_spread no_domains = {.max_skew = 1};
    const struct pl_pull nowhere = {.slot = SLOTS};
    assert_same(pl_add_spread(&v.votes, v.cells, &no_domains, every_slot, every_slot, every_slot),
                PL_BAD_CALL);
    assert_same(pl_add_pulls(&v.votes, v.cells, every_slot, SLOTS, &nowhere, 1), PL_BAD_CALL);
    assert_same(pl_add_pulls(&v.votes, v.cells, every_slot, SLOTS, NULL, 1), PL_BAD_CALL);
    assert_same(pl_add_images(&v.votes, NULL, SLOTS, v.cells), PL_BAD_CALL);
    assert_same(pl_cast_votes(&v.votes, v.cells, &nowhere.slot, 1), PL_BAD_CALL);
    assert_same(pl_cast_votes(&v.votes, v.cells, every_slot, SLOTS + 1), PL_BAD_CALL);
    assert_same(pl_tally(&v.votes, v.cells, NULL, 1), PL_BAD_CALL);
    assert_same(pl_outscored(&v.votes, v.cells, 1, 1), PL_BAD_CALL);
}

int main(void)
{
    const struct CMUnitTest votes[] = {
        cmocka_unit_test(a_pod_with_nothing_to_weigh_gets_no_votes),
        cmocka_unit_test(spread_charges_each_pod_the_logarithm_of_the_listed_domains),
        cmocka_unit_test(spread_counts_a_domains_eligible_nodes_whether_listed_or_not),
        cmocka_unit_test(spread_counts_unlabelled_nodes_with_those_whose_label_is_empty),
        cmocka_unit_test(affinity_scales_the_pulls_between_the_least_and_the_most_on_the_list),
        cmocka_unit_test(the_tally_is_the_weighted_mean_and_keeps_the_winner_of_the_sum),
        cmocka_unit_test(any_figures_give_votes_from_0_to_100),
        cmocka_unit_test(images_part_the_nodes_only_where_they_would_be_scored_apart),
        cmocka_unit_test(a_bad_call_is_refused),
    };
    return cmocka_run_group_tests(votes, NULL, NULL);
}
