#include "support/testing.h"

#include "plimsoll_defaults.h"

enum {
    SPLIT = 1 << PL_KEY_SPLIT,
    MIN = 1 << PL_KEY_SPLIT_MIN,
    MAX = 1 << PL_KEY_SPLIT_MAX,
    WAIT = 1 << PL_KEY_WAIT,
    PREFERENCES = 1 << PL_KEY_PREFERENCES,
    REBALANCE = 1 << PL_KEY_REBALANCE,
    OWN_ONLY = 1 << PL_KEY_SEAT | 1 << PL_KEY_GROUP | 1 << PL_KEY_EXPECTED_MEMORY,
    OTHERS = WAIT | PREFERENCES | REBALANCE,
    ALL = SPLIT | MIN | OTHERS
};

static const struct pl_rules DEFAULTS = {
    .wait_ms = MINUTE,
    .expected_memory = GI,
    .preferences = PL_PREFERENCES_WEIGHTED,
    .rebalance = 1,
    .seat = 7,
    .has_seats = 1,
    .pool_count = 2,
    .split_by = "pool",
    .group = "team",
    .pools = {{"a", 1, 1, PL_UNLIMITED}, {"b", 2, 0, PL_UNLIMITED}},
};

TEST(a_pod_takes_what_no_nearer_level_gave)
{
    static const struct {
        const char *label;
        struct pl_inheritance in;
        uint32_t taken;
    } ROWS[] = {
        {"everything", {.offered = ALL | OWN_ONLY}, ALL},
        {"only what is offered", {.offered = WAIT}, WAIT},
        {"the pod's own comes first", {.offered = ALL, .settled = WAIT}, ALL - WAIT},
        {"one key of a split settles them all", {.offered = ALL, .settled = MAX}, OTHERS},
        {"one wrong key voids the split", {.offered = ALL, .wrong = MIN}, OTHERS},
        {"another wrong key is alone", {.offered = ALL, .wrong = REBALANCE}, ALL - REBALANCE},
        {"a pod that chooses its pool", {.offered = ALL, .chooses_pool = 1}, OTHERS},
        {"a DaemonSet's pod", {.offered = ALL, .daemon = 1}, 0},
    };
    for (int32_t i = 0; i < COUNT(ROWS); i++) {
        const char *label = ROWS[i].label;
        const uint32_t taken = ROWS[i].taken;
        struct pl_inheritance step = ROWS[i].in;
        struct pl_rules rules = {0};
        assert_row(label, pl_inherit(&DEFAULTS, &step, &rules), PL_OK);
        assert_row(label, step.taken, taken);
        assert_row(label, rules.wait_ms, taken & WAIT ? MINUTE : 0);
        assert_row(label, rules.preferences, taken & PREFERENCES ? PL_PREFERENCES_WEIGHTED : 0);
        assert_row(label, rules.rebalance, (taken & REBALANCE) != 0);
        assert_row(label, rules.has_seats, (taken & SPLIT) != 0);
        assert_row(label, pl_pool_of(&rules, "b", 1), taken & SPLIT ? 1 : PL_NO_POOL);
        assert_string_equal(rules.split_by, taken & SPLIT ? "pool" : "");
        assert_row(label, rules.seat + rules.expected_memory + rules.group[0], 0);
    }
}

TEST(what_a_namespace_gives_hides_the_profile_even_if_it_is_not_taken)
{
    struct pl_rules rules = {0};
    struct pl_inheritance step = {.offered = MAX | WAIT, .wrong = WAIT, .chooses_pool = 1};
    assert_same(pl_inherit(&DEFAULTS, &step, &rules), PL_OK);
    assert_same(step.taken, 0);
    step = (struct pl_inheritance){.offered = ALL, .settled = step.settled};
    assert_same(pl_inherit(&DEFAULTS, &step, &rules), PL_OK);
    assert_same(step.taken, PREFERENCES | REBALANCE);
}

TEST(a_bad_call_is_refused)
{
    struct pl_rules rules = {0};
    const struct pl_rules overfull = {.pool_count = PL_MAX_POOLS + 1};
    struct pl_inheritance step = {.offered = ALL};
    assert_same(pl_inherit(NULL, &step, &rules), PL_BAD_CALL);
    assert_same(pl_inherit(&overfull, &step, &rules), PL_BAD_CALL);
    assert_same(pl_inherit(&DEFAULTS, NULL, &rules), PL_BAD_CALL);
    assert_same(pl_inherit(&DEFAULTS, &step, NULL), PL_BAD_CALL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pod_takes_what_no_nearer_level_gave),
        cmocka_unit_test(what_a_namespace_gives_hides_the_profile_even_if_it_is_not_taken),
        cmocka_unit_test(a_bad_call_is_refused),
    };
    return cmocka_run_group_tests_name("defaults", tests, NULL, NULL);
}
