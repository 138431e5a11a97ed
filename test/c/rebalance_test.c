/* Which pod moves, when none does, and that the moves end at the split. */
#include <stdio.h>

#include "support/dice.h"
#include "support/fleet.h"

enum { MOST_REPLICAS = 60, ON_DEMAND = 0, SPOT = 1 };

struct workload {
    struct pl_rules rules;
    struct pl_replica replicas[MOST_REPLICAS];
    int32_t count;
    struct pl_balance balance;
};

/* A 90/10 workload of ten, all on on-demand, whose seats are every tenth. */
static struct workload after_outage(void)
{
    struct workload w = {.rules = RULES("split", "spot=90,on-demand=10"), .count = 10};
    for (int32_t i = 0; i < w.count; i++)
        w.replicas[i] = (struct pl_replica){.pool = ON_DEMAND, .seat = 10 * (i + 1), .ready = 1};
    return w;
}

/* Returns the replica that would move first, or -1. */
static int32_t next_mover(struct workload *w)
{
    assert_same(pl_rebalance(&w->rules, w->replicas, w->count, &w->balance), PL_OK);
    return w->balance.mover_count > 0 ? w->balance.movers[0].replica : -1;
}

TEST(the_highest_seat_that_is_free_to_move_goes_first)
{
    struct workload w = after_outage();
    assert_same(next_mover(&w), 9);
    assert_same(w.balance.owed, 9);
    assert_same(w.balance.movers[0].first, SPOT);
    assert_true(w.balance.movers[0].pools == 1U << SPOT);
    for (int32_t i = 6; i < w.count; i++)
        w.replicas[i].stays = 1;
    assert_same(next_mover(&w), 5);
    assert_same(w.balance.mover_count, 6);
}

TEST(without_seats_the_youngest_goes_first)
{
    struct workload w = after_outage();
    for (int32_t i = 0; i < w.count; i++)
        w.replicas[i].seat = 0;
    w.replicas[4].created_ms = NOW;
    assert_same(next_mover(&w), 4);
}

TEST(nothing_moves_unless_every_replica_is_ready)
{
    struct workload w = after_outage();
    w.replicas[0].ready = 0;
    assert_same(next_mover(&w), -1);
}

TEST(a_statefulset_pod_moves_only_towards_its_own_seat)
{
    struct workload w = after_outage();
    w.rules = RULES("split", "spot=1,on-demand=1");
    for (int32_t i = 0; i < w.count; i++)
        w.replicas[i] = (struct pl_replica){.pool = SPOT, .own_seat = i + 1, .ready = 1};
    assert_same(next_mover(&w), 8); /* ties go by name, so the odd seats are on-demand */
    assert_same(w.balance.mover_count, 5);
}

static struct workload scattered(struct dice *dice)
{
    char split[64];
    (void)snprintf(split, sizeof split, "a=%d,b=%d,c=%d,d=%d", roll(dice, 1, 9), roll(dice, 0, 9),
                   roll(dice, 0, 90), roll(dice, 0, 2));
    struct workload w = {.rules = RULES("split", split), .count = roll(dice, 1, MOST_REPLICAS)};
    for (int32_t i = 0; i < w.count; i++)
        w.replicas[i] = (struct pl_replica){.pool = one_in(dice, 9) ? PL_NO_POOL : roll(dice, 0, 3),
                                            .seat = figure(dice, 0, 200),
                                            .created_ms = figure64(dice, 0, NOW),
                                            .ready = 1};
    return w;
}

/* The replacement is placed as the scheduler would place it, with room everywhere. */
static void every_move_repays_one_seat(struct dice *dice)
{
    struct workload w = scattered(dice);
    for (int32_t mover = next_mover(&w); mover >= 0;) {
        const int32_t owed = w.balance.owed;
        struct pl_choice choice = {0};
        for (int32_t i = 0; i < w.count; i++)
            choice.placed[w.replicas[i].pool] += i != mover;
        assert_same(pl_choose_pool(&w.rules, &choice), PL_OK);
        assert_same(w.balance.movers[0].first, choice.first);
        w.replicas[mover].pool = choice.first;
        mover = next_mover(&w);
        assert_same(w.balance.owed, owed - 1);
    }
    assert_same(w.balance.owed, 0);
}

TEST(moves_end_at_the_split)
{
    for_seeds(300, false, every_move_repays_one_seat);
    for_seeds(100, true, every_move_repays_one_seat);
}

TEST(bad_calls)
{
    struct workload w = after_outage();
    assert_same(pl_rebalance(&w.rules, NULL, 1, &w.balance), PL_BAD_CALL);
    assert_same(pl_rebalance(&w.rules, w.replicas, -1, &w.balance), PL_BAD_CALL);
}

int main(void)
{
    const struct CMUnitTest rebalance[] = {
        cmocka_unit_test(the_highest_seat_that_is_free_to_move_goes_first),
        cmocka_unit_test(without_seats_the_youngest_goes_first),
        cmocka_unit_test(nothing_moves_unless_every_replica_is_ready),
        cmocka_unit_test(a_statefulset_pod_moves_only_towards_its_own_seat),
        cmocka_unit_test(moves_end_at_the_split),
        cmocka_unit_test(bad_calls),
    };
    return cmocka_run_group_tests(rebalance, NULL, NULL);
}
