/* Reading split, split-by, split-min and split-max. */
#include "plimsoll_seats.h"
#include "support/fleet.h"

/* The pools in one plain spelling, with any minimum after ">" and maximum after "<". */
static void assert_pools(struct pl_rules rules, const char *want)
{
    char got[256] = "";
    for (int32_t p = 0; p < rules.pool_count; p++) {
        const struct pl_pool *pool = &rules.pools[p];
        APPEND(got, "%s%s=", p > 0 ? " " : "", pool->name);
        if (pool->weight == PL_REST)
            APPEND(got, "rest");
        else
            APPEND(got, "%.7g", (double)pool->weight / 1e6);
        if (pool->min > 0)
            APPEND(got, ">%d", pool->min);
        if (pool->max != PL_UNLIMITED)
            APPEND(got, "<%d", pool->max);
    }
    assert_string_equal(got, want);
}

TEST(ordinary_spellings_mean_the_same)
{
    const char *const typed[] = {
        "spot=80,on-demand=20",
        "SPOT=80, ON_DEMAND=20",
        "spot: 80%\non-demand: 20%\n",
        "spot: 80\r\non-demand: 20\r\n",
        "Spot=80;OnDemand=20;",
        "  spot = 80 % ,,\ton demand = 20 %",
        "spot=80 on-demand=20",
        "spot=80.0,on-demand=020.",
        "{\"spot\": 80, \"on-demand\": \"20\"}",
        "'spot=80,on-demand=20'",
        u8"\ufeff\u201cspot=80\u202f%,\u00a0on-demand=20\u201d",
        "preemptible=80,standard=20",
        "spot=80,regular=20",
    };
    for (int32_t i = 0; i < COUNT(typed); i++)
        assert_pools(RULES("split", typed[i]), "on-demand=20 spot=80");
}

TEST(weights_are_any_proportions)
{
    assert_pools(RULES("split", "a=0.8,b=.2"), "a=0.8 b=0.2");
    assert_pools(RULES("split", "a=1000000,b=0.000001,c=0"), "a=1000000 b=1e-06 c=0");
    assert_pools(RULES("split", "a=1,b=0.000000001"), "a=1 b=1e-06"); /* small is not none */
    assert_pools(RULES("split", "m5.large=3,*=1"), "*=1 m5.large=3");
    assert_pools(RULES("split", "a=9,b=1", "split-min", "B: 2.0", "split-max", "b=2;c=0"),
                 "a=9 b=1>2<2 c=0<0");
    assert_pools(RULES("split", "standard=1", "split-by", "tier"), "standard=1");
}

TEST(percentages_leave_a_rest)
{
    assert_pools(RULES("split", "spot=70%"), "on-demand=30 spot=70");
    assert_pools(RULES("split", "Regular: 0.5 %"), "on-demand=0.5 spot=99.5");
    assert_pools(RULES("split", "spot=0%"), "on-demand=100 spot=0");
    assert_pools(RULES("split", "spot=70%", "split-min", "on-demand=1"), "on-demand=30>1 spot=70");
    assert_pools(RULES("split-by", "tier", "split", "spot=99%"), "*=rest spot=99");
    assert_pools(RULES("split-by", "zone", "split", "a=30%,b=30%,c=30%"), "*=rest a=30 b=30 c=30");
    assert_pools(RULES("split-by", "zone", "split", "a=50%,b=0%", "split-min", "b=1,c=2",
                       "split-max", "d=3"),
                 "*=rest a=50 b=0>1 c=rest>2 d=rest<3");
}

TEST(weights_stay_relative_where_there_can_be_no_rest)
{
    assert_pools(RULES("split", "spot=70"), "spot=70");
    assert_pools(RULES("split", "spot=100%"), "spot=100");
    assert_pools(RULES("split", "spot=60%,on-demand=30%"), "on-demand=30 spot=60");
    assert_pools(RULES("split-by", "zone", "split", "a=50%,b=20"), "a=50 b=20");
    assert_pools(RULES("split-by", "zone", "split", "a=50%,*=20%"), "*=20 a=50");
    assert_pools(RULES("split-by", "zone", "split", "a=80%,b=30%"), "a=80 b=30");
    assert_pools(RULES("split-by", "zone", "split", "a=33%,b=33%,c=33%"), "a=33 b=33 c=33");
    assert_same(PARSE(false, "split", "spot=0%,on-demand=0%").notes[0].status, PL_ALL_ZERO);
}

TEST(a_pool_with_no_nodes_has_no_part_in_the_rest)
{
    struct pl_rules rules = RULES("split-by", "zone", "split", "a=50%", "split-min", "b=1");
    assert_same(pl_fit_rest(&rules, (const int32_t[PL_POOL_ENTRIES]){0, 0, 4}), PL_OK);
    assert_pools(rules, "*=0 a=50 b=rest>1");
    assert_same(pl_fit_rest(&rules, NULL), PL_BAD_CALL);
}

TEST(a_list_that_cannot_be_used_says_why)
{
    const struct {
        const char *name, *value;
        enum pl_status status;
    } rows[] = {
        {"split", "", PL_UNREADABLE},
        {"split", ",;", PL_UNREADABLE},
        {"split", "spot", PL_UNREADABLE},
        {"split", "spot=", PL_UNREADABLE},
        {"split", "=90", PL_UNREADABLE},
        {"split", "90/10", PL_UNREADABLE},
        {"split", "spot=lots", PL_UNREADABLE},
        {"split", "spot=NaN", PL_UNREADABLE},
        {"split", "spot=1e2", PL_UNREADABLE},
        {"split", "spot=0,8,on-demand=0,2", PL_UNREADABLE},
        {"split", "spot=1.2.3", PL_UNREADABLE},
        {"split", "-spot=1", PL_UNREADABLE},
        {"split", "m5.*=1", PL_UNREADABLE},
        {"split", "spot=110,on-demand=-10", PL_NEGATIVE},
        {"split", "spot=1000000.1", PL_TOO_LARGE},
        {"split", "spot=99999999999999999999999", PL_TOO_LARGE},
        {"split", "spot=0,on-demand=0.0", PL_ALL_ZERO},
        {"split", "spot=1,SPOT=2", PL_NAMED_TWICE},
        {"split", "on_demand=1,OnDemand=2", PL_NAMED_TWICE},
        {"split-min", "on-demand=20%", PL_UNREADABLE},
        {"split-min", "on-demand=1.5", PL_UNREADABLE},
        {"split-min", "on-demand=65537", PL_TOO_LARGE},
        {"split-max", "on-demand=-1", PL_NEGATIVE},
        {"split-max", "on-demand=1000001", PL_TOO_LARGE},
        {"split-by", "instance type", PL_UNREADABLE},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        const struct parsed parsed = PARSE(false, rows[i].name, rows[i].value);
        assert_row(rows[i].value, parsed.notes[0].status, rows[i].status);
        assert_memory_equal(&parsed.rules, &(struct pl_rules){0}, sizeof parsed.rules);
    }
}

TEST(a_bad_rule_leaves_the_others)
{
    struct parsed parsed = PARSE(false, "split-min", "a=5", "split", "a=1,b=1", "split-max", "a=4");
    assert_same(parsed.notes[0].status, PL_MIN_ABOVE_MAX);
    assert_pools(parsed.rules, "a=1<4 b=1");
    parsed = PARSE(false, "split", "a=lots", "split-max", "a=4");
    assert_pools(parsed.rules, "a=0<4");
}

TEST(a_bad_label_takes_the_split_with_it)
{
    const struct parsed parsed = PARSE(false, "split", "a=1", "split-by", "a b", "wait", "1s");
    assert_pools(parsed.rules, "");
    assert_same(parsed.rules.wait_ms, SECOND);
}

TEST(pools_and_their_names_have_limits)
{
    char list[1024] = "";
    for (int32_t p = 0; p < PL_MAX_POOLS; p++)
        APPEND(list, "p%d=1,", p);
    assert_same(RULES("split", list).pool_count, PL_MAX_POOLS);
    assert_same(PARSE(false, "split", list, "split-min", "q=1").notes[1].status, PL_TOO_MANY_POOLS);
    APPEND(list, "q=1");
    assert_same(PARSE(false, "split", list).notes[0].status, PL_TOO_MANY_POOLS);

    /* A label's value has at most 63 bytes. */
    const char *const endings[] = {"=1", "0=1", " 0=1"};
    for (int32_t i = 0; i < COUNT(endings); i++) {
        char entry[128] = "";
        APPEND(entry, "%063d%s", 0, endings[i]);
        assert_row(entry, PARSE(false, "split", entry).notes[0].status,
                   i == 0 ? PL_OK : PL_TOO_LONG);
    }
}

TEST(a_node_is_in_the_pool_that_its_label_names)
{
    const struct pl_rules named = RULES("split", "on-demand=1,spot=1");
    const struct pl_rules starred = RULES("split", "*=1,gold=1", "split-by", "tier");
    char too_long[128] = "";
    APPEND(too_long, "gold%060d", 0);
    assert_same(pool_named(&named, "ON_DEMAND"), 0);
    assert_same(pool_named(&named, "preemptible"), 1);
    assert_same(pool_named(&named, "spotted"), PL_NO_POOL);
    assert_same(pool_named(&starred, "Gold"), 1);
    assert_same(pool_named(&starred, "tin"), 0);
    assert_same(pool_named(&starred, too_long), 0);
    assert_same(pl_pool_of(&starred, NULL, 0), 0);
}

int main(void)
{
    const struct CMUnitTest split[] = {
        cmocka_unit_test(ordinary_spellings_mean_the_same),
        cmocka_unit_test(weights_are_any_proportions),
        cmocka_unit_test(percentages_leave_a_rest),
        cmocka_unit_test(weights_stay_relative_where_there_can_be_no_rest),
        cmocka_unit_test(a_pool_with_no_nodes_has_no_part_in_the_rest),
        cmocka_unit_test(a_list_that_cannot_be_used_says_why),
        cmocka_unit_test(a_bad_rule_leaves_the_others),
        cmocka_unit_test(a_bad_label_takes_the_split_with_it),
        cmocka_unit_test(pools_and_their_names_have_limits),
        cmocka_unit_test(a_node_is_in_the_pool_that_its_label_names),
    };
    return cmocka_run_group_tests(split, NULL, NULL);
}
