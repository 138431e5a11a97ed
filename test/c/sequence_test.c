/* The guarantees of a split, on random splits. Only the walk can visit every size quickly. */
#include "seats/sequence.h"
#include "support/dice.h"
#include "support/fleet.h"

enum { SEATS = 10000, MOST_POOLS = 16, MILLION = 1000000 };

/* Small whole weights, percents with decimals, or the ends of the range side by side. */
static int64_t random_weight(struct dice *dice, int32_t style)
{
    static const int64_t EXTREMES[] = {0, 1, 2, MILLION, MAX_WEIGHT - 1, MAX_WEIGHT};
    if (style == 0)
        return roll64(dice, 0, 9) * MILLION;
    return style == 1 ? roll64(dice, 0, INT64_C(100) * MILLION)
                      : EXTREMES[roll(dice, 0, COUNT(EXTREMES) - 1)];
}

static struct pl_rules random_split(struct dice *dice, int32_t pool_count, bool bounds)
{
    struct pl_rules rules = {.pool_count = pool_count, .has_seats = 1};
    const int32_t style = roll(dice, 0, 2);
    for (int32_t p = 0; p < pool_count; p++) {
        struct pl_pool *pool = &rules.pools[p];
        APPEND(pool->name, "pool-%02d", p);
        pool->weight = random_weight(dice, style);
        pool->min = bounds && one_in(dice, 3) ? roll(dice, 0, 20) : 0;
        pool->max = bounds && one_in(dice, 3) ? pool->min + roll(dice, 0, 60) : PL_UNLIMITED;
    }
    struct pl_pool *any = &rules.pools[roll(dice, 0, pool_count - 1)];
    any->weight += any->weight == 0;
    return rules;
}

static void assert_within_one_pod(const struct pl_rules *rules, int32_t seats)
{
    wide total = 0;
    for (int32_t p = 0; p < rules->pool_count; p++)
        total += rules->pools[p].weight;
    struct walk walk;
    pli_start_walk(&walk, rules, 0, NULL);
    int64_t count[PL_POOL_ENTRIES] = {0};
    for (int32_t n = 1; n <= seats; n++) {
        count[pli_next_seat(&walk)]++;
        for (int32_t p = 0; p < rules->pool_count; p++) {
            const wide off = count[p] * total - (wide)n * rules->pools[p].weight;
            if (off <= -total || off >= total)
                fail_msg("pool %d of %d is a pod from its share of %d", p, rules->pool_count, n);
        }
    }
    assert_same(count[PL_NO_POOL], 0);
}

static void keeps_every_share(struct dice *dice)
{
    for (int32_t pools = 2; pools <= MOST_POOLS; pools++) {
        const struct pl_rules rules = random_split(dice, pools, false);
        assert_within_one_pod(&rules, SEATS);
    }
}

TEST(every_pool_is_within_one_pod_of_its_share_at_every_size)
{
    for_seeds(12, false, keeps_every_share);
}

TEST(the_largest_split_holds_to_the_last_seat)
{
    struct pl_rules rules = {.pool_count = PL_MAX_POOLS};
    for (int32_t p = 0; p < PL_MAX_POOLS; p++)
        rules.pools[p] = (struct pl_pool){.weight = MAX_WEIGHT - p, .max = PL_UNLIMITED};
    assert_within_one_pod(&rules, PL_LAST_SEAT);
}

static void keeps_its_bounds(struct dice *dice)
{
    const struct pl_rules rules = random_split(dice, roll(dice, 2, MOST_POOLS), true);
    int32_t minimums = 0;
    for (int32_t p = 0; p < rules.pool_count; p++)
        minimums += rules.pools[p].min;
    struct walk walk;
    pli_start_walk(&walk, &rules, 0, NULL);
    int32_t count[PL_POOL_ENTRIES] = {0};
    for (int32_t n = 1; n <= 1000; n++) {
        count[pli_next_seat(&walk)]++;
        for (int32_t p = 0; p < rules.pool_count; p++) {
            const struct pl_pool *pool = &rules.pools[p];
            const int32_t limit = pool->weight > 0 && n > minimums ? pool->max : pool->min;
            assert_in_range(count[p], n >= minimums ? pool->min : 0, limit);
            /* The sequence ends only when every pool is at its limit. */
            assert_true(count[PL_NO_POOL] == 0 || count[p] == limit);
        }
    }
}

TEST(minimums_come_first_and_maximums_are_never_passed)
{
    for_seeds(100, false, keeps_its_bounds);
}

/* The public calls skip ahead, and must end where a walk from the first seat does. */
static void calls_follow_the_sequence(struct dice *dice)
{
    const struct pl_rules rules = random_split(dice, roll(dice, 2, 5), one_in(dice, 2));
    struct walk walk;
    pli_start_walk(&walk, &rules, 0, NULL);
    struct pl_choice choice = {0};
    int32_t taken[150];
    for (int32_t n = 0; n < COUNT(taken); n++) {
        const int32_t pool = pli_next_seat(&walk);
        struct pl_choice by_ordinal = {.own_seat = n + 1};
        assert_same(pl_choose_pool(&rules, &choice), PL_OK);
        assert_same(choice.first, pool);
        if (pool == PL_NO_POOL)
            return;
        assert_same(pl_choose_pool(&rules, &by_ordinal), PL_OK);
        assert_same(by_ordinal.first, pool);
        assert_same(pl_list_seats(&rules, pool, taken, choice.placed[pool] + 1), PL_OK);
        assert_same(taken[choice.placed[pool]], n + 1);
        choice.placed[pool]++;
        int32_t wanted[PL_POOL_ENTRIES];
        assert_same(pl_shares(&rules, choice.placed, wanted), 0);
        assert_memory_equal(wanted, choice.placed, sizeof wanted);
    }
}

TEST(growing_one_replica_at_a_time_takes_the_seats_in_order)
{
    for_seeds(60, false, calls_follow_the_sequence);
}

/* Equal rules give equal seats, since nothing else goes into them. */
static void reads_alike_in_any_order(struct dice *dice)
{
    const struct pl_rules rules = random_split(dice, roll(dice, 2, MOST_POOLS), true);
    struct pl_rules shuffled = rules;
    char weights[1024] = "";
    char minimums[1024] = "";
    char maximums[1024] = "";
    for (int32_t left = rules.pool_count; left > 0; left--) {
        struct pl_pool *pool = &shuffled.pools[roll(dice, 0, left - 1)];
        APPEND(weights, "%s=%d.%06d,", pool->name, (int)(pool->weight / MILLION),
               (int)(pool->weight % MILLION));
        APPEND(minimums, "%s=%d,", pool->name, pool->min);
        if (pool->max != PL_UNLIMITED)
            APPEND(maximums, "%s=%d,", pool->name, pool->max);
        *pool = shuffled.pools[left - 1];
    }
    const struct pl_rules read =
        *maximums ? RULES("split-min", minimums, "split", weights, "split-max", maximums)
                  : RULES("split", weights, "split-min", minimums);
    assert_memory_equal(&read, &rules, sizeof rules);
}

TEST(the_order_of_writing_changes_nothing)
{
    for_seeds(300, false, reads_alike_in_any_order);
}

int main(void)
{
    const struct CMUnitTest sequence[] = {
        cmocka_unit_test(every_pool_is_within_one_pod_of_its_share_at_every_size),
        cmocka_unit_test(the_largest_split_holds_to_the_last_seat),
        cmocka_unit_test(minimums_come_first_and_maximums_are_never_passed),
        cmocka_unit_test(growing_one_replica_at_a_time_takes_the_seats_in_order),
        cmocka_unit_test(the_order_of_writing_changes_nothing),
    };
    return cmocka_run_group_tests(sequence, NULL, NULL);
}
