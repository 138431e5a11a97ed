/* What a stand-in asks for, which nodes are shut to it, and when it rests. */
#include "plimsoll_seats.h"
#include "support/dice.h"
#include "support/fleet.h"

struct held {
    struct pl_rules rules;
    struct pl_choice choice;
    struct pl_demand demand;
    struct pl_stand_in stand_in;
};

static struct held held_for(int64_t ms)
{
    return (struct held){.demand = {.now_ms = NOW}, .stand_in = {.since_ms = NOW - ms}};
}

static int32_t shape(struct held *held)
{
    const struct pl_settings settings = default_settings();
    assert_same(pl_choose_pool(&held->rules, &held->choice), PL_OK);
    return pl_shape_stand_in(&settings, &held->rules, &held->choice, &held->demand,
                             &held->stand_in);
}

static int32_t may_use(const struct held *held, const char *pool)
{
    return held->stand_in.pools[pool_named(&held->rules, pool)];
}

TEST(size_leaves_room_for_the_line)
{
    static const struct {
        const char *label;
        int64_t request, estimate, present, want;
    } ROWS[] = {
        {"a pod within its request may fill a node", 4 * GI, 4 * GI, 0, 4 * GI},
        {"85 of 100", GI, 85 * GI, 0, 100 * GI},
        {"a part of a byte rounds up", GI, 85 * GI + 1, 0, 100 * GI + 2},
        {"the excess is 5% of the estimate", 95 * GI, 100 * GI, 0, 100 * GI},
        {"the excess is 5% of 110", 189 * GI / 2, 100 * GI, 0, 110 * GI},
        {"a small drift changes nothing", GI, 85 * GI, 92 * GI, 92 * GI},
        {"a large one does", GI, 85 * GI, 89 * GI, 100 * GI},
        {"no overflow", 0, INT64_MAX, INT64_MIN, PL_MAX_AMOUNT},
    };
    for (int32_t i = 0; i < COUNT(ROWS); i++) {
        struct held held = held_for(0);
        held.demand.request[PL_MEMORY] = ROWS[i].request;
        held.demand.estimate[PL_MEMORY] = ROWS[i].estimate;
        held.demand.request[PL_CPU] = 100;
        held.demand.estimate[PL_CPU] = 4000;
        held.stand_in.size[PL_MEMORY] = ROWS[i].present;
        assert_row(ROWS[i].label, shape(&held), 1);
        assert_row(ROWS[i].label, held.stand_in.size[PL_MEMORY], ROWS[i].want);
        assert_row("no CPU line", held.stand_in.size[PL_CPU], 100);
    }
}

static bool empty_node_refuses(int64_t memory, const struct pl_demand *demand)
{
    struct fleet *fleet = fleet_new(1, 0);
    struct pl_node node = node_using(1, 1);
    node.capacity[PL_MEMORY] = node.allocatable[PL_MEMORY] = memory + 1;
    fleet_put(fleet, 0, node);
    fleet->placement.pod.info.request[PL_MEMORY] = demand->request[PL_MEMORY];
    fleet_expect(fleet, demand->estimate[PL_MEMORY], 0);
    fleet_classify(fleet);
    const uint8_t verdict = fleet->verdicts[0];
    fleet_free(fleet);
    return verdict != 0;
}

static void size_is_the_least_that_the_line_admits(struct dice *dice)
{
    struct held held = held_for(0);
    const int64_t estimate = roll64(dice, 100 * MI, 100 * GI);
    held.demand.estimate[PL_MEMORY] = estimate;
    held.demand.request[PL_MEMORY] = estimate - roll64(dice, 0, estimate >> roll(dice, 0, 5));
    assert_same(shape(&held), 1);
    const int64_t size = held.stand_in.size[PL_MEMORY];
    assert_false(empty_node_refuses(size + 1024, &held.demand));
    assert_true(empty_node_refuses(size - 1024, &held.demand));
}

TEST(size_agrees_with_the_line)
{
    for_seeds(2000, false, size_is_the_least_that_the_line_admits);
}

TEST(first_choice_widens_unless_the_pod_waits)
{
    for (int32_t waits = 0; waits <= 1; waits++)
        for (int32_t late = 0; late <= 1; late++) {
            struct held held = held_for(2 * MINUTE - 1 + late);
            held.rules = RULES("split", "a=3,b=2,c=1", "split-max", "a=4");
            held.choice.placed[pool_named(&held.rules, "a")] = 4;
            held.stand_in.waits = waits;
            assert_same(shape(&held), 1);
            assert_same(may_use(&held, "a"), 0);
            assert_same(may_use(&held, "b"), 1);
            assert_same(may_use(&held, "c"), late && !waits);
            assert_same(held.stand_in.pools[PL_NO_POOL], late && !waits);
        }
}

TEST(a_maximum_alone_leaves_every_other_node)
{
    struct held held = held_for(0);
    held.rules = RULES("split-max", "on-demand=4");
    held.choice.placed[0] = 4;
    held.stand_in.prefers = 1;
    assert_same(shape(&held), 1);
    assert_same(may_use(&held, "on-demand"), 0);
    assert_same(held.stand_in.pools[PL_NO_POOL], 1);
    assert_same(held.stand_in.preferred_only, 0);
}

TEST(preferences_and_pins)
{
    static const struct {
        const char *label;
        int64_t held_ms;
        struct pl_stand_in in;
        int32_t wanted, preferred_only;
    } ROWS[] = {
        {"pinned", 0, {.pinned = 1}, 0, 0},
        {"the preferred pool first", 0, {.prefers = 1}, 1, 1},
        {"then any", HOUR, {.prefers = 1}, 1, 0},
        {"unless it waits", HOUR, {.prefers = 1, .waits = 1}, 1, 1},
        {"the autoscaler sees to it", 0, {.prefers = 1, .preference_heeded = 1}, 0, 1},
        {"but has not", HOUR, {.prefers = 1, .preference_heeded = 1, .waits = 1}, 1, 1},
        {"or sees room", 0, {.prefers = 1, .preference_heeded = 1, .preference_fits = 1}, 1, 1},
        {"nothing to heed", 0, {.preference_heeded = 1}, 1, 0},
    };
    for (int32_t i = 0; i < COUNT(ROWS); i++) {
        struct held held = held_for(0);
        held.stand_in = ROWS[i].in;
        held.stand_in.since_ms = NOW - ROWS[i].held_ms;
        assert_row(ROWS[i].label, shape(&held), ROWS[i].wanted);
        assert_row(ROWS[i].label, held.stand_in.preferred_only, ROWS[i].preferred_only);
    }
}

TEST(a_node_is_shut_once_the_pods_have_had_their_chance)
{
    static const struct {
        const char *label;
        struct pl_candidate_node node; /* created, opened, since, tried, occupied, shut */
        int32_t want;
    } ROWS[] = {
        {"old, even if empty", {NOW - HOUR, 0, NOW - MINUTE, NOW - MINUTE, 0, 0}, 1},
        {"new and not yet tried", {NOW - 9, NOW - 5, NOW - MINUTE, NOW - 6, 1, 0}, 0},
        {"new and tried", {NOW - 9, NOW - 5, NOW - MINUTE, NOW - 4, 1, 0}, 1},
        {"open for long", {NOW - MINUTE, NOW - 15 * SECOND, NOW - HOUR, NOW - HOUR, 1, 0}, 1},
        {"new, tried and empty", {NOW - MINUTE, NOW - MINUTE, NOW - HOUR, NOW, 0, 0}, 0},
        {"shut for good", {NOW - 9, NOW - 5, NOW - MINUTE, NOW - 6, 0, 1}, 1},
    };
    for (int32_t i = 0; i < COUNT(ROWS); i++) {
        struct pl_candidate_node node = ROWS[i].node;
        assert_same(pl_shut_out(&node, 1, NOW), PL_OK);
        assert_row(ROWS[i].label, node.shut, ROWS[i].want);
    }
}

TEST(fruitless_scale_ups_earn_longer_rests)
{
    struct pl_rounds rounds = {.counted_ms = NOW};
    assert_same(pl_rests(&rounds, NOW - HOUR, NOW), 0);
    for (int64_t at = NOW + 1; at < NOW + 2 * MINUTE; at += SECOND)
        assert_same(pl_rests(&rounds, at, at), 0);
    assert_same(rounds.count, 1);
    int64_t now = NOW + 3 * MINUTE;
    assert_same(pl_rests(&rounds, now, now), 0);

    static const int64_t RESTS[] = {10, 20, 40, 80, 80};
    for (int32_t i = 0; i < COUNT(RESTS); i++) {
        now += 3 * MINUTE;
        assert_same(pl_rests(&rounds, now, now), 1);
        now += RESTS[i] * MINUTE;
        assert_same(pl_rests(&rounds, now - 1, now - 1), 1);
        assert_same(pl_rests(&rounds, now - 1, now), 0);
    }
}

TEST(bad_calls)
{
    assert_same(pl_shape_stand_in(NULL, NULL, NULL, NULL, NULL), PL_BAD_CALL);
    assert_same(pl_shut_out(NULL, 1, NOW), PL_BAD_CALL);
    assert_same(pl_shut_out(NULL, 0, NOW), PL_OK);
    assert_same(pl_rests(NULL, NOW, NOW), PL_BAD_CALL);
}

TEST(a_start_up_lasts_fifteen_minutes)
{
    assert_true(pl_still_starting(NOW, NOW + 15 * MINUTE - 1));
    assert_false(pl_still_starting(NOW, NOW + 15 * MINUTE));
    assert_false(pl_still_starting(INT64_MIN, NOW));
}

int main(void)
{
    const struct CMUnitTest standin[] = {
        cmocka_unit_test(size_leaves_room_for_the_line),
        cmocka_unit_test(size_agrees_with_the_line),
        cmocka_unit_test(first_choice_widens_unless_the_pod_waits),
        cmocka_unit_test(a_maximum_alone_leaves_every_other_node),
        cmocka_unit_test(preferences_and_pins),
        cmocka_unit_test(a_node_is_shut_once_the_pods_have_had_their_chance),
        cmocka_unit_test(fruitless_scale_ups_earn_longer_rests),
        cmocka_unit_test(bad_calls),
        cmocka_unit_test(a_start_up_lasts_fifteen_minutes),
    };
    return cmocka_run_group_tests(standin, NULL, NULL);
}
