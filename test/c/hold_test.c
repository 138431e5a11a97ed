/* Why a pod is held, and until when. The three nodes are at 95, 90 and 88 percent. */
#include "support/fleet.h"

static struct pl_hold diagnose(const uint8_t refusals[3], struct pl_hold hold)
{
    struct fleet *fleet = fleet_new(3, 0);
    fleet_put(fleet, 0, node_using(95 * GI, 0));
    fleet_put(fleet, 1, node_using(90 * GI, 0));
    fleet_put(fleet, 2, node_using(88 * GI, 0));
    assert_same(
        pl_diagnose(&fleet->settings, fleet->table, 3, &fleet->plan.demand, refusals, &hold),
        PL_OK);
    fleet_free(fleet);
    return hold;
}

TEST(the_reason_is_what_keeps_it_from_the_nodes_it_may_have)
{
    enum { HOT = PL_OVER_MEMORY, OTHER = PL_NOT_FIRST_CHOICE, CAPPED = PL_AT_SPLIT_MAX };
    const struct {
        const char *when;
        uint8_t refusals[3];
        int32_t reason, coolest;
    } rows[] = {
        {"all are hot", {HOT, HOT, HOT}, HOT, 2},
        {"the coolest is of another pool", {HOT, HOT, HOT | OTHER}, HOT, 1},
        {"CPU", {0, PL_OVER_CPU, OTHER}, PL_OVER_CPU, 1},
        {"the wait's end would free it", {CAPPED, HOT | OTHER, 0}, OTHER, -1},
        {"it would not", {CAPPED | OTHER, CAPPED | HOT, 0}, CAPPED, -1},
        {"only stock rules refuse", {0}, 0, -1},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        const struct pl_hold hold = diagnose(rows[i].refusals, (struct pl_hold){0});
        assert_row(rows[i].when, hold.reason, rows[i].reason);
        assert_row(rows[i].when, hold.coolest, rows[i].coolest);
    }
}

TEST(it_is_retried_when_time_alone_may_free_it)
{
    const int64_t stale_ms = NOW + 3 * MINUTE + 1;
    const struct {
        const char *when;
        uint8_t refusal;
        int64_t wait_until_ms, held_since_ms, retry_ms, line_since_ms;
    } rows[] = {
        {"the sample goes stale", PL_OVER_MEMORY, 0, 0, stale_ms, NOW},
        {"maxHold ends first", PL_OVER_MEMORY, 0, NOW - 4 * MINUTE, NOW + MINUTE, NOW - 4 * MINUTE},
        {"maxHold is long past", PL_OVER_MEMORY, 0, NOW - HOUR, stale_ms, NOW - HOUR},
        {"the wait ends first", PL_OVER_MEMORY, NOW + SECOND, 0, NOW + SECOND, NOW},
        {"the line no longer holds it", PL_AT_SPLIT_MAX, 0, NOW - MINUTE, PL_FOREVER, 0},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        const struct pl_hold hold =
            diagnose((const uint8_t[3]){rows[i].refusal},
                     (struct pl_hold){.wait_until_ms = rows[i].wait_until_ms,
                                      .line_since_ms = rows[i].held_since_ms});
        assert_row(rows[i].when, hold.retry_ms, rows[i].retry_ms);
        assert_row(rows[i].when, hold.line_since_ms, rows[i].line_since_ms);
    }
}

TEST(a_pod_waits_only_where_that_can_help)
{
    assert_true(pl_worth_waiting((struct pl_survey){.in_service = 3, .usable = 1}));
    assert_false(pl_worth_waiting((struct pl_survey){.in_service = 3}));
    assert_true(pl_worth_waiting((struct pl_survey){.in_service = 0})); /* it may scale from zero */
    assert_false(pl_worth_waiting((struct pl_survey){.pinned = 1}));
}

int main(void)
{
    const struct CMUnitTest hold[] = {
        cmocka_unit_test(the_reason_is_what_keeps_it_from_the_nodes_it_may_have),
        cmocka_unit_test(it_is_retried_when_time_alone_may_free_it),
        cmocka_unit_test(a_pod_waits_only_where_that_can_help),
    };
    return cmocka_run_group_tests(hold, NULL, NULL);
}
