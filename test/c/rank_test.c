/* The order in which nodes are tried. A list has the digit of each slot, best first. */
#include "support/fleet.h"
#include "support/properties.h"

/* Each digit is a node's memory in tens of percent. */
static struct fleet *fleet_using(const char *tens)
{
    struct fleet *fleet = fleet_of_equals((int32_t)strlen(tens));
    for (int32_t i = 0; i < fleet->slots; i++)
        fleet_put(fleet, i, node_using(10 * GI * (tens[i] - '0'), 0));
    return fleet;
}

/* A "+" at the end says that the class was trimmed. */
static void assert_list(struct fleet *fleet, struct pl_search search, const char *want)
{
    char got[16] = "";
    fleet_classify(fleet);
    const int32_t count = fleet_rank(fleet, &search);
    for (int32_t n = 0; n < count; n++)
        APPEND(got, "%d", fleet_column(fleet, PL_COLUMN_ORDER)[n]);
    APPEND(got, "%s", search.trimmed ? "+" : "");
    assert_string_equal(got, want);
}

TEST(the_head_is_the_best_class_that_is_not_barred)
{
    struct fleet *fleet = fleet_using("09531");
    fleet_prefer(fleet, 100, "01000");
    fleet_prefer(fleet, 90, "00110");
    assert_list(fleet, (struct pl_search){0}, "1");
    assert_list(fleet, (struct pl_search){.barred = UNFIT}, "32");
    assert_list(fleet, (struct pl_search){.barred = UNFIT, .whole = 1}, "3204");
    fleet_free(fleet);
}

TEST(zones_take_turns_and_each_could_fill_the_shortlist)
{
    struct fleet *fleet = fleet_using("123765");
    fleet_write(fleet_column(fleet, PL_COLUMN_ZONE), "111223");
    assert_list(fleet, (struct pl_search){0}, "054132");
    fleet->settings.shortlist = 2;
    assert_list(fleet, (struct pl_search){0}, "05413+");
    fleet->settings.shortlist = 1;
    assert_list(fleet, (struct pl_search){0}, "054+");
    fleet_free(fleet);
}

TEST(the_rotation_shares_out_ties)
{
    struct fleet *fleet = fleet_using("2222");
    fleet->settings.shortlist = 3;
    assert_list(fleet, (struct pl_search){.rotation = 0}, "012+");
    assert_list(fleet, (struct pl_search){.rotation = 6}, "230+");
    assert_list(fleet, (struct pl_search){.rotation = 6, .whole = 1}, "2301");
    fleet_free(fleet);
}

TEST(an_overdue_pod_keeps_its_rules_under_the_line_and_takes_the_coolest_past_it)
{
    struct fleet *fleet = fleet_using("99158");
    fleet_put(fleet, 0, node_using(93 * GI, 0));
    fleet_prefer(fleet, 100, "10001");
    fleet->plan.demand.overdue = 1;
    assert_list(fleet, (struct pl_search){.barred = UNFIT}, "42310");
    fleet_free(fleet);
}

TEST(with_every_node_barred_the_list_is_empty)
{
    struct fleet *fleet = fleet_using("99");
    fleet_prefer(fleet, 100, "10");
    assert_list(fleet, (struct pl_search){.barred = UNFIT}, "");
    fleet_free(fleet);
}

TEST(random_fleets_agree_with_brute_force)
{
    for_seeds(2000, false, placing_agrees_with_oracles);
}

TEST(extreme_figures_do_not_overflow)
{
    for_seeds(1500, true, placing_agrees_with_oracles);
}

int main(void)
{
    const struct CMUnitTest rank[] = {
        cmocka_unit_test(the_head_is_the_best_class_that_is_not_barred),
        cmocka_unit_test(zones_take_turns_and_each_could_fill_the_shortlist),
        cmocka_unit_test(the_rotation_shares_out_ties),
        cmocka_unit_test(
            an_overdue_pod_keeps_its_rules_under_the_line_and_takes_the_coolest_past_it),
        cmocka_unit_test(with_every_node_barred_the_list_is_empty),
        cmocka_unit_test(random_fleets_agree_with_brute_force),
        cmocka_unit_test(extreme_figures_do_not_overflow),
    };
    return cmocka_run_group_tests(rank, NULL, NULL);
}
