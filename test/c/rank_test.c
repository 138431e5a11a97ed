/* The order in which nodes are tried. A list has the digit of each slot, best first. */
#include "support/fleet.h"
#include "support/properties.h"

/* Each digit is a node's memory in tens of percent. */
static struct fleet *fleet_using(const char *tens)
{
    struct fleet *fleet = fleet_of_equals((int32_t)strlen(tens));
    fleet_ignore_warmth(fleet);
    for (int32_t i = 0; i < fleet->slots; i++)
        fleet_put(fleet, i, node_using(10 * GI * (tens[i] - '0'), 0));
    return fleet;
}

/* A "|" ends the head of the best class, or a "+" if the class has more. One node is no head. */
static void assert_list(struct fleet *fleet, const char *want)
{
    char got[16] = "";
    int32_t tried[sizeof got];
    const struct search search = fleet_try_all(fleet, NULL, tried);
    const char *end_of_head = search.trimmed ? "+" : "|";
    for (int32_t n = 0; n < search.count; n++)
        APPEND(got, "%d%s", tried[n], n + 1 == search.head ? end_of_head : "");
    assert_string_equal(got, want);
}

TEST(the_head_is_the_best_class_that_is_not_barred)
{
    struct fleet *fleet = fleet_using("09531");
    fleet_prefer(fleet, 100, "01000");
    fleet_prefer(fleet, 90, "00110");
    assert_list(fleet, "32|04");
    fleet->placement.pod.traits = PL_SYSTEM_CRITICAL;
    assert_list(fleet, "13204");
    fleet_free(fleet);
}

TEST(zones_take_turns_and_each_could_fill_the_shortlist)
{
    struct fleet *fleet = fleet_using("123765");
    fleet_write(fleet_column(fleet, PL_COLUMN_ZONE), "111223");
    assert_list(fleet, "054132|");
    fleet->settings.shortlist = 2;
    assert_list(fleet, "05413+2");
    fleet->settings.shortlist = 1;
    assert_list(fleet, "054+132");
    fleet_free(fleet);
}

TEST(the_rotation_shares_out_ties)
{
    struct fleet *fleet = fleet_using("2222");
    fleet->settings.shortlist = 3;
    assert_list(fleet, "012+3");
    fleet->placement.attempt = 2;
    assert_list(fleet, "230+1");
    fleet_free(fleet);
}

TEST(an_overdue_pod_keeps_its_rules_under_the_line_and_takes_the_coolest_past_it)
{
    struct fleet *fleet = fleet_using("99158");
    fleet_put(fleet, 0, node_using(93 * GI, 0));
    fleet_prefer(fleet, 100, "10001");
    fleet_make_overdue(fleet);
    assert_list(fleet, "42310");
    fleet_free(fleet);
}

TEST(with_every_node_barred_the_list_is_empty)
{
    struct fleet *fleet = fleet_using("99");
    fleet_prefer(fleet, 100, "10");
    assert_list(fleet, "");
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
