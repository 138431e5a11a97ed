/* What a node lost by, and which first choice a pod missed. */
#include "support/fleet.h"

static void assert_miss(struct fleet *fleet, int32_t chosen, enum pl_rule rule, const char *slots)
{
    char got[16] = "";
    struct pl_miss miss;
    fleet_classify(fleet);
    assert_same(pl_missed(&fleet->plan, fleet->verdicts, fleet->columns, chosen, &miss), PL_OK);
    for (int32_t n = 0; n < miss.count; n++)
        APPEND(got, "%d", fleet_column(fleet, PL_COLUMN_ORDER)[n]);
    assert_same(miss.rule, rule);
    assert_string_equal(got, slots);
}

TEST(a_miss_lists_the_most_preferred_nodes)
{
    struct fleet *fleet = fleet_of_equals(4);
    fleet_prefer(fleet, 100, "0101");
    fleet_prefer(fleet, 90, "1000");
    assert_miss(fleet, 2, PL_RULE_PREFERENCES, "13");
    assert_miss(fleet, 3, PL_RULE_NONE, "");
    fleet_free(fleet);
}

TEST(an_affinity_that_no_node_matches_is_no_miss)
{
    struct fleet *fleet = fleet_of_equals(2);
    fleet_prefer(fleet, 100, "00");
    assert_miss(fleet, 0, PL_RULE_NONE, "");
    fleet_free(fleet);
}

TEST(a_pods_own_split_is_no_obstacle)
{
    struct fleet *fleet = fleet_of_equals(3);
    fleet->rules = RULES("split", "a=9,b=1");
    fleet_write(fleet_column(fleet, PL_COLUMN_POOL), "001");
    fleet_prefer(fleet, 100, "001");
    assert_miss(fleet, 0, PL_RULE_NONE, "");
    assert_miss(fleet, 2, PL_RULE_SPLIT, "01");
    fleet_write(fleet_column(fleet, PL_COLUMN_POOL), "111");
    assert_miss(fleet, 2, PL_RULE_SPLIT, "");
    fleet_free(fleet);
}

TEST(a_node_loses_by_the_first_rule_that_tells_it_from_its_rival)
{
    struct fleet *fleet = fleet_of_equals(3);
    const struct pl_plan *plan = &fleet->plan;
    fleet_prefer(fleet, 100, "110");
    fleet_add_term(fleet, (struct pl_term){.kind = PL_SOFT_TAINTS}, "011", NULL);
    fleet_classify(fleet);
    assert_same(plan->criteria[pl_outranked(plan, fleet->columns, 2, 0)].rule, PL_RULE_PREFERENCES);
    assert_same(plan->criteria[pl_outranked(plan, fleet->columns, 1, 0)].rule, PL_RULE_TAINTS);
    assert_same(pl_outranked(plan, fleet->columns, 0, 1), plan->criterion_count);
    fleet_free(fleet);
}

int main(void)
{
    const struct CMUnitTest outcome[] = {
        cmocka_unit_test(a_miss_lists_the_most_preferred_nodes),
        cmocka_unit_test(an_affinity_that_no_node_matches_is_no_miss),
        cmocka_unit_test(a_pods_own_split_is_no_obstacle),
        cmocka_unit_test(a_node_loses_by_the_first_rule_that_tells_it_from_its_rival),
    };
    return cmocka_run_group_tests(outcome, NULL, NULL);
}
