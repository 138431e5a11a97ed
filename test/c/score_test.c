/* The score, with memory weighing 2 and CPU 1, of a pod expected to use 10% and requesting 1%. */
#include "support/dice.h"
#include "support/fleet.h"

static struct fleet *scoring(enum pl_strategy strategy, int32_t slots)
{
    struct fleet *fleet = fleet_new(slots, 1);
    fleet->settings.strategy = (int32_t)strategy;
    prepare(&fleet->settings);
    fleet_expect(fleet, 10 * GI, 10000);
    fleet->plan.demand.scored_request[0] = GI;
    fleet->plan.demand.scored_request[1] = 1000;
    return fleet;
}

static const int32_t *scores(struct fleet *fleet)
{
    fleet_classify(fleet);
    for (int32_t i = 0; i < fleet->slots; i++)
        fleet_column(fleet, PL_COLUMN_ORDER)[i] = i;
    assert_same(pl_score_nodes(&fleet->settings, fleet->table, &fleet->placement, &fleet->plan,
                               fleet->columns, fleet->slots),
                PL_OK);
    return fleet_column(fleet, PL_COLUMN_VALUE);
}

static int32_t score_on(struct fleet *fleet, struct pl_node node)
{
    fleet_put(fleet, 0, node);
    return scores(fleet)[0];
}

TEST(it_is_the_weighted_mean_of_the_shape)
{
    const struct {
        const char *when;
        enum pl_strategy strategy;
        int64_t memory, cpu, score;
    } rows[] = {
        {"Spread at 40 and 70", PL_SPREAD, 30 * GI, 60000, (2 * 60 + 30) / 3},
        {"Pack at 40 and 70", PL_PACK, 30 * GI, 60000, (2 * 40 + 70) / 3},
        {"a percent rounds down", PL_PACK, 31 * GI - 1, 60999, (2 * 40 + 70) / 3},
        {"152 / 3 rounds up", PL_PACK, 31 * GI, 60000, 51},
        {"past 100 is 100, and its 0 counts", PL_SPREAD, 30 * GI, 300000, (2 * 60 + 0) / 3},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        struct fleet *fleet = scoring(rows[i].strategy, 1);
        assert_row(rows[i].when, score_on(fleet, node_using(rows[i].memory, rows[i].cpu)),
                   rows[i].score);
        fleet_free(fleet);
    }
}

TEST(a_stale_sample_still_ranks_and_no_sample_leaves_requests)
{
    struct fleet *fleet = scoring(PL_PACK, 1);
    struct pl_node node = node_using(50 * GI, 50000);
    node.scored_requested[0] = 20 * GI;
    node.scored_requested[1] = 20000;
    node.usage.at_ms = NOW - DAY;
    assert_same(score_on(fleet, node), 50 + 10);
    node.usage.at_ms = 0;
    assert_same(score_on(fleet, node), 20 + 1);
    fleet_free(fleet);
}

TEST(on_requests_a_resource_that_scores_0_is_left_out_as_upstream_does)
{
    struct fleet *fleet = scoring(PL_SPREAD, 1);
    struct pl_node node = node_using(0, 0);
    node.scored_requested[0] = 39 * GI;
    node.scored_requested[1] = 99000;
    fleet->settings.by_requests = 1;
    assert_same(score_on(fleet, node), 2 * 60 / 2);
    fleet_free(fleet);
}

TEST(an_extended_resource_counts_where_pod_and_node_both_have_it)
{
    struct fleet *fleet = scoring(PL_PACK, 1);
    fleet->settings.scored[fleet->settings.scored_count++] = (struct pl_scored){PL_EXTENDED, 3};
    struct pl_node gpus = node_using(20 * GI, 20000);
    gpus.scored_allocatable[2] = 8;
    gpus.scored_requested[2] = 3;
    assert_same(score_on(fleet, gpus), 30);
    fleet->plan.demand.scored_request[2] = 1;
    assert_same(score_on(fleet, gpus), (2 * 30 + 30 + 3 * 50) / 6);
    assert_same(score_on(fleet, node_using(20 * GI, 20000)), 30);
    fleet_free(fleet);
}

/* An inexact reciprocal would show first at the last load under each percent. */
static void steps_at_each_percent(struct dice *dice)
{
    struct fleet *fleet = scoring(PL_PACK, 1);
    struct pl_node node = {.scored_allocatable = {0}};
    const int64_t top = INT64_C(1) << roll(dice, 0, 49);
    const int64_t size = top - roll64(dice, 0, one_in(dice, 2) ? top / 2 : top > 1);
    node.scored_allocatable[0] = size;
    for (int64_t percent = 1; percent <= 100; percent++) {
        const int64_t step = (percent * size + 99) / 100;
        for (int64_t load = step - 1; load <= step; load++) {
            node.scored_requested[0] = roll64(dice, 0, load);
            fleet->plan.demand.scored_request[0] = load - node.scored_requested[0];
            assert_same(score_on(fleet, node), 100 * load / size);
        }
    }
    fleet_free(fleet);
}

TEST(percents_are_exact_at_every_size)
{
    for_seeds(400, false, steps_at_each_percent);
}

TEST(among_several_classes_the_best_takes_the_upper_half)
{
    struct fleet *fleet = scoring(PL_SPREAD, 2);
    fleet_put(fleet, 0, node_using(0, 0));
    fleet_put(fleet, 1, node_using(70 * GI, 70000));
    fleet->plan.terms[0] = (struct pl_term){.kind = PL_NODE_AFFINITY, .weight = 1};
    fleet_term_column(fleet, 0, PL_TERM_COUNT)[1] = 1;
    assert_same(scores(fleet)[0], 0);
    assert_same(scores(fleet)[1], 50 + 20 / 2);
    fleet_free(fleet);
}

int main(void)
{
    const struct CMUnitTest score[] = {
        cmocka_unit_test(it_is_the_weighted_mean_of_the_shape),
        cmocka_unit_test(a_stale_sample_still_ranks_and_no_sample_leaves_requests),
        cmocka_unit_test(on_requests_a_resource_that_scores_0_is_left_out_as_upstream_does),
        cmocka_unit_test(an_extended_resource_counts_where_pod_and_node_both_have_it),
        cmocka_unit_test(percents_are_exact_at_every_size),
        cmocka_unit_test(among_several_classes_the_best_takes_the_upper_half),
    };
    return cmocka_run_group_tests(score, NULL, NULL);
}
