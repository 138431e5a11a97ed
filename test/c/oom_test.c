#include "support/usage.h"

TEST(the_younger_replicas_tell_a_leak_from_a_limit_that_is_too_low)
{
    /* Memory is in hundredths of the limit. */
    static const struct {
        const char *label;
        int64_t ran_ms;
        struct pl_running replicas[3];
        int32_t cause;
    } ROWS[] = {
        {"killed as it starts", 20 * SECOND, {{10, DAY}}, PL_OOM_AT_START},
        {"no time of its start", -1, {{10, DAY}}, PL_OOM_UNCLEAR},
        {"near the limit soon after its restart", DAY, {{95, HOUR}}, PL_OOM_LIMIT_TOO_LOW},
        {"small after its restart", DAY, {{20, HOUR}}, PL_OOM_LEAK},
        {"not yet warm after its restart", DAY, {{20, SECOND}}, PL_OOM_UNCLEAR},
        {"all leak together", DAY, {{20, HOUR}, {98, DAY + HOUR}, {97, DAY + HOUR}}, PL_OOM_LEAK},
        {"only replicas of its own age", DAY, {{98, DAY}, {97, DAY}}, PL_OOM_UNCLEAR},
        {"others have long lived near the limit", DAY, {{90, 3 * DAY}}, PL_OOM_LIMIT_TOO_LOW},
        {"it alone grew", DAY, {{30, DAY}, {30, 3 * DAY}}, PL_OOM_LEAK},
        {"neither near nor far", DAY, {{75, HOUR}}, PL_OOM_UNCLEAR},
        {"an idle one is outvoted", DAY, {{5, HOUR}, {90, HOUR}, {85, HOUR}}, PL_OOM_LIMIT_TOO_LOW},
        {"absurd figures",
         INT64_MAX,
         {{INT64_MAX, DAY}, {INT64_MIN, INT64_MAX}},
         PL_OOM_LIMIT_TOO_LOW},
    };
    const struct pl_settings settings = default_settings();
    int64_t scratch[3];
    for (int32_t i = 0; i < COUNT(ROWS); i++) {
        struct pl_oom_kill kill = {100, ROWS[i].ran_ms, 0};
        assert_row(ROWS[i].label, pl_judge_oom_kill(&settings, ROWS[i].replicas, 3, scratch, &kill),
                   ROWS[i].cause);
    }
    assert_same(pl_judge_oom_kill(&settings, NULL, 0, NULL, &(struct pl_oom_kill){0, DAY, 0}),
                PL_OOM_OF_NODE);
    assert_same(pl_judge_oom_kill(&settings, NULL, 1, NULL, &(struct pl_oom_kill){0}), PL_BAD_CALL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_younger_replicas_tell_a_leak_from_a_limit_that_is_too_low),
    };
    return cmocka_run_group_tests_name("oom", tests, NULL, NULL);
}
