/* The order of rules. A string has a digit for each node, and the best class is 0. */
#include "support/fleet.h"

static void assert_classes(struct fleet *fleet, const char *want)
{
    char got[16] = "";
    memset(got, '-', (size_t)fleet->slots);
    int32_t tried[sizeof got];
    const int32_t count = fleet_try_all(fleet, NULL, tried).count;
    for (int32_t n = 0; n < count; n++)
        got[tried[n]] = (char)('0' + fleet_column(fleet, PL_COLUMN_VALUE)[n]);
    assert_string_equal(got, want);
}

static struct pl_term spread(enum pl_term_kind kind, int32_t max_skew)
{
    return (struct pl_term){.kind = (int32_t)kind, .max_skew = max_skew, .matches_self = 1};
}

TEST(preferences_add_up_by_their_authors_weights)
{
    struct fleet *fleet = fleet_of_equals(4);
    fleet_prefer(fleet, 100, "1100");
    fleet_prefer(fleet, 90, "0110");
    assert_classes(fleet, "1023"); /* 100, 190, 90, 0 */
    fleet_add_term(fleet, (struct pl_term){.kind = PL_POD_ANTI_AFFINITY, .weight = 40}, "1300",
                   "1234");
    assert_classes(fleet, "2103"); /* 100 - 40, 190 - 3 * 40, 90, 0 */
    fleet_add_term(fleet, (struct pl_term){.kind = PL_POD_AFFINITY, .weight = 25}, "5001", "1120");
    assert_classes(fleet, "2013"); /* 60 + 25, 70 + 25, 90, 0: once, and only in a domain */
    fleet_free(fleet);
}

TEST(a_later_rule_only_breaks_ties)
{
    struct fleet *fleet = fleet_of_equals(5);
    fleet_add_term(fleet, spread(PL_SOFT_SPREAD, 1), "00012", "12345");
    assert_classes(fleet, "00012");
    fleet_add_term(fleet, (struct pl_term){.kind = PL_SOFT_TAINTS}, "00100", NULL);
    assert_classes(fleet, "00312");
    fleet_prefer(fleet, 1, "10111");
    assert_classes(fleet, "04312");
    fleet->rules = RULES("split", "a=9,b=1");
    fleet_write(fleet_column(fleet, PL_COLUMN_POOL), "10000");
    assert_classes(fleet, "43201");
    fleet_free(fleet);
}

TEST(spread_goes_by_the_excess_over_max_skew)
{
    struct fleet *fleet = fleet_of_equals(5);
    struct pl_term *rule = fleet_add_term(fleet, spread(PL_SOFT_SPREAD, 1), "11340", "11230");
    assert_classes(fleet, "00123"); /* domains of 2, 3 and 4 pods; the last node is in none */
    rule->max_skew = 2;
    assert_classes(fleet, "00012");
    rule->matches_self = 0;
    assert_classes(fleet, "00001");
    rule->min_domains = 4; /* the missing domain counts as empty */
    assert_classes(fleet, "00123");
    fleet_free(fleet);
}

TEST(a_node_that_does_not_count_sets_no_minimum)
{
    struct fleet *fleet = fleet_of_equals(3);
    fleet_add_term(fleet, spread(PL_HARD_SPREAD, 2), "034", "123");
    assert_classes(fleet, "012");
    fleet_write(fleet_term_column(fleet, 0, PL_TERM_ELIGIBLE), "011");
    assert_classes(fleet, "000");
    fleet_free(fleet);
}

TEST(spread_rules_apply_in_the_order_written)
{
    struct fleet *fleet = fleet_of_equals(4);
    fleet_add_term(fleet, spread(PL_SOFT_SPREAD, 1), "2021", "1122");
    fleet_add_term(fleet, spread(PL_HARD_SPREAD, 1), "2021", "1234");
    assert_classes(fleet, "1032");
    fleet_free(fleet);
}

TEST(between_equal_domains_a_pool_spreads_too)
{
    struct fleet *fleet = fleet_of_equals(4);
    fleet->rules = RULES("split", "a=1,b=1");
    fleet_write(fleet_column(fleet, PL_COLUMN_POOL), "0011");
    fleet_add_term(fleet, spread(PL_SOFT_SPREAD, 1), "1001", "1212");
    fleet_add_replica(fleet, 0);
    fleet_add_replica(fleet, 3);
    assert_classes(fleet, "1023");
    fleet_free(fleet);
}

TEST(weighted_leaves_the_soft_rules_and_the_pod_has_the_last_word)
{
    struct fleet *fleet = fleet_of_equals(3);
    fleet_prefer(fleet, 100, "001");
    fleet_add_term(fleet, spread(PL_SOFT_SPREAD, 1), "010", "123");
    fleet_add_term(fleet, spread(PL_HARD_SPREAD, 1), "100", "123");
    fleet->settings.weighted = 1;
    assert_classes(fleet, "100");
    assert_same(pl_is_strict(&fleet->settings, &fleet->rules), 0);
    fleet->rules = RULES("preferences", "strict");
    assert_same(pl_is_strict(&fleet->settings, &fleet->rules), 1);
    assert_classes(fleet, "120");
    fleet->settings.weighted = 0;
    fleet->rules = RULES("preferences", "weighted");
    assert_classes(fleet, "100");
    fleet_free(fleet);
}

TEST(no_rule_touches_a_pod_that_tolerates_every_taint)
{
    struct fleet *fleet = fleet_of_equals(2);
    fleet_add_term(fleet, (struct pl_term){.kind = PL_SOFT_TAINTS}, "00", NULL);
    fleet->rules = RULES("wait", "forever");
    assert_classes(fleet, "00");
    assert_same(fleet->plan.criterion_count, 0);
    assert_same(fleet->plan.wait_until_ms, 0);
    fleet_free(fleet);
}

TEST(a_pod_that_waits_takes_only_its_heaviest_terms_until_its_time)
{
    struct fleet *fleet = fleet_of_equals(4);
    fleet_prefer(fleet, 90, "0010");
    fleet_prefer(fleet, 100, "1000");
    fleet_prefer(fleet, 100, "0100");
    fleet->rules = RULES("wait", "5m");
    fleet->plan.created_ms = NOW - 5 * MINUTE + 1;
    assert_classes(fleet, "00--");
    assert_same(fleet->plan.wait_until_ms, NOW + 1);
    fleet->plan.created_ms--;
    assert_classes(fleet, "0012");
    fleet_free(fleet);
}

TEST(a_split_refuses_only_for_wait_or_a_maximum)
{
    struct fleet *fleet = fleet_of_equals(4);
    fleet_write(fleet_column(fleet, PL_COLUMN_POOL), "0120");
    fleet_column(fleet, PL_COLUMN_POOL)[3] = PL_NO_POOL;
    fleet_add_replica(fleet, 0);
    fleet->rules = RULES("split", "a=1,b=1,c=0");
    assert_classes(fleet, "1023");
    fleet->rules = RULES("split", "a=1,b=1,c=0", "split-max", "a=1");
    assert_classes(fleet, "-012");
    fleet->rules = RULES("split", "a=1,b=1,c=0", "wait", "forever");
    assert_classes(fleet, "-0--");
    fleet_free(fleet);
}

int main(void)
{
    const struct CMUnitTest classify[] = {
        cmocka_unit_test(preferences_add_up_by_their_authors_weights),
        cmocka_unit_test(a_later_rule_only_breaks_ties),
        cmocka_unit_test(spread_goes_by_the_excess_over_max_skew),
        cmocka_unit_test(a_node_that_does_not_count_sets_no_minimum),
        cmocka_unit_test(spread_rules_apply_in_the_order_written),
        cmocka_unit_test(between_equal_domains_a_pool_spreads_too),
        cmocka_unit_test(weighted_leaves_the_soft_rules_and_the_pod_has_the_last_word),
        cmocka_unit_test(no_rule_touches_a_pod_that_tolerates_every_taint),
        cmocka_unit_test(a_pod_that_waits_takes_only_its_heaviest_terms_until_its_time),
        cmocka_unit_test(a_split_refuses_only_for_wait_or_a_maximum),
    };
    return cmocka_run_group_tests(classify, NULL, NULL);
}
