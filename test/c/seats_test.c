/* Seats as users meet them. A pool is written as the first letter of its name. */
#include "plimsoll_seats.h"
#include "support/fleet.h"

static char initial(const struct pl_rules *rules, int32_t pool)
{
    if (pool == PL_NO_POOL)
        return '-';
    return rules->pools[pool].name[0];
}

/* Places replicas one by one, each in its first choice. */
static void assert_grows(struct pl_rules rules, const char *want)
{
    char got[64] = "";
    struct pl_choice choice = {0};
    for (size_t n = 0; n < strlen(want); n++) {
        assert_same(pl_choose_pool(&rules, &choice), PL_OK);
        got[n] = initial(&rules, choice.first);
        choice.placed[choice.first]++;
    }
    assert_string_equal(got, want);
}

TEST(a_workload_grows_along_the_sequence)
{
    assert_grows(RULES("split", "spot=90,on-demand=10"), "ssssssssosssssssssos");
    assert_grows(RULES("split", "spot=75,on-demand=25"), "ssosssos");
    assert_grows(RULES("split", "b=1,a=1"), "abab"); /* ties go by name */
    assert_grows(RULES("split", "gold=1,silver=2,tin=3"), "tstgsttstgst");
    assert_grows(RULES("split", "a=1,b=0"), "aaaa");
}

TEST(a_minimum_is_filled_first_and_is_not_an_addition)
{
    /* At 20 replicas on-demand has its 2, which is also its tenth. Its third is seat 29. */
    assert_grows(RULES("split", "spot=90,on-demand=10", "split-min", "on-demand=2"),
                 "oossssssssssssssssssssssssssos");
    assert_grows(RULES("split", "a=1,b=1,c=1", "split-min", "b=3,c=1"), "bcbbaacacabc");
    assert_grows(RULES("split", "a=1", "split-min", "z=2"), "zzaaa");
    assert_grows(RULES("split-min", "on-demand=2"), "oo--");
}

TEST(a_pool_leaves_the_sequence_at_its_maximum)
{
    assert_grows(RULES("split", "a=1,b=1,c=2", "split-max", "c=3"), "cabccababab");
    assert_grows(RULES("split", "a=1,b=1", "split-max", "a=0"), "bbb");
    assert_grows(RULES("split", "a=1,b=1", "split-max", "a=1,b=2"), "abb--");
}

TEST(the_pools_of_the_rest_count_as_one)
{
    assert_grows(RULES("split-by", "zone", "split", "a=75%"), "aa*aaa*a");
    /* a has half at every even size that the minimum allows, and still when b is at its maximum. */
    assert_grows(RULES("split-by", "zone", "split", "a=50%", "split-min", "b=3"),
                 "bbbaaa*a*a*a*aba");
    assert_grows(RULES("split-by", "zone", "split", "a=50%", "split-max", "b=1"), "*aba*a*a");
    assert_grows(RULES("split-by", "zone", "split", "a=50%", "split-max", "b=1,*=2"), "*aba*aaa");
}

TEST(pools_are_ranked_by_their_lowest_free_seat)
{
    const struct pl_rules rules = RULES("split", "a=1,b=2,c=3,d=0"); /* cbcabc cbcabc */
    const struct {
        const char *when;
        struct pl_choice choice;
        int32_t rank[3];
    } rows[] = {
        {"empty: seats 4, 2, 1", {.placed = {0}}, {2, 1, 0}},
        {"seats 4, 5, 6", {.placed = {0, 1, 2}}, {0, 1, 2}},
        {"c ran out and is repaid: 16, 14, 3", {.placed = {2, 4, 1}}, {2, 1, 0}},
        {"a waiting replica keeps seat 1", {.waiting = {0, 0, 1}}, {2, 0, 1}},
        {"ordinal 3 has seat 4", {.own_seat = 4}, {0, 2, 1}},
        {"an ordinal past the last seat", {.own_seat = PL_LAST_SEAT + 1}, {2, 1, 0}},
        {"a and b are far ahead", {.placed = {9000, 9000, 0}}, {2, 1, 0}},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        struct pl_choice choice = rows[i].choice;
        assert_same(pl_choose_pool(&rules, &choice), PL_OK);
        for (int32_t p = 0; p < 3; p++)
            assert_row(rows[i].when, choice.rank[p], rows[i].rank[p]);
        assert_row(rows[i].when, choice.rank[choice.first], 0);
        /* A pool of weight 0, then no pool, are the last resort. */
        assert_true(choice.rank[3] > 2 && choice.rank[PL_NO_POOL] > choice.rank[3]);
    }
}

TEST(a_maximum_counts_placed_replicas_and_outranks_an_ordinal)
{
    const struct pl_rules rules = RULES("split", "a=1,b=1", "split-max", "a=2");
    struct pl_choice choice = {.placed = {1}, .waiting = {1}};
    assert_same(pl_choose_pool(&rules, &choice), PL_OK);
    assert_false(choice.at_max[0]);
    choice = (struct pl_choice){.placed = {2}, .own_seat = 1};
    assert_same(pl_choose_pool(&rules, &choice), PL_OK);
    assert_true(choice.at_max[0]);
    assert_same(choice.first, 1);
}

TEST(a_maximum_alone_prefers_no_pool)
{
    const struct pl_rules rules = RULES("split-max", "on-demand=4");
    struct pl_choice choice = {0};
    assert_same(pl_choose_pool(&rules, &choice), PL_OK);
    assert_same(choice.first, PL_NO_POOL);
    assert_same(choice.rank[0], choice.rank[PL_NO_POOL]);
}

TEST(the_replicas_of_a_pool_take_its_lowest_seats)
{
    const struct pl_rules split = RULES("split", "a=1,b=3,c=0"); /* bbab bbab */
    const struct pl_rules capped = RULES("split", "a=1,b=3", "split-max", "a=1");
    const struct pl_rules none = {0};
    const struct {
        const char *when;
        const struct pl_rules *rules;
        int32_t pool, seats[2];
    } rows[] = {
        {"a skips the seats of b", &split, 0, {3, 7}},
        {"b has those before", &split, 1, {1, 2}},
        {"weight 0 is removed early", &split, 2, {PL_LAST_SEAT + 1, PL_LAST_SEAT + 2}},
        {"so is a pod past a maximum", &capped, 0, {3, PL_LAST_SEAT + 1}},
        {"no pool is removed first",
         &split,
         PL_NO_POOL,
         {2 * PL_LAST_SEAT + 1, 2 * PL_LAST_SEAT + 2}},
        {"no split: its rank in a domain", &none, PL_NO_POOL, {1, 2}},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        int32_t seats[2];
        assert_same(pl_list_seats(rows[i].rules, rows[i].pool, seats, 2), PL_OK);
        assert_row(rows[i].when, seats[0], rows[i].seats[0]);
        assert_row(rows[i].when, seats[1], rows[i].seats[1]);
    }
}

TEST(a_pool_whose_turn_is_past_the_last_seat_still_has_a_rank_and_a_seat)
{
    const struct pl_rules rules = RULES("split", "a=1000000,b=1,c=2");
    struct pl_choice choice = {.placed = {PL_LAST_SEAT}};
    assert_same(pl_choose_pool(&rules, &choice), PL_OK);
    assert_true(choice.rank[2] < choice.rank[1]);
    int32_t seat = 0;
    assert_same(pl_list_seats(&rules, 1, &seat, 1), PL_OK);
    assert_same(seat, PL_LAST_SEAT + 1);
}

/* The seat of a pool's next replica, found by asking whose each later seat is. */
static int32_t seat_after(const struct pl_rules *rules, int32_t pool, int32_t seat)
{
    if (!rules->has_seats || seat > PL_LAST_SEAT)
        return seat + 1;
    if (pool >= rules->pool_count)
        return 2 * PL_LAST_SEAT + 1;
    int32_t before[PL_POOL_ENTRIES];
    int32_t after[PL_POOL_ENTRIES];
    assert_true(pl_shares(rules, (const int32_t[PL_POOL_ENTRIES]){seat}, before) >= 0);
    for (int32_t next = seat + 1; next < seat + 50; next++) {
        assert_true(pl_shares(rules, (const int32_t[PL_POOL_ENTRIES]){next}, after) >= 0);
        if (after[pool] > before[pool])
            return next;
    }
    return PL_LAST_SEAT + 1;
}

TEST(listed_seats_are_those_taken_in_turn)
{
    const struct pl_rules rules[] = {
        RULES("split", "a=1,b=3,c=0"),
        RULES("split", "a=1,b=3", "split-max", "a=2,b=30"),
        RULES("split-min", "a=2"),
        RULES("split-by", "zone", "split", "a=50%", "split-max", "b=3"),
        {0}};
    const int32_t pools[] = {0, 1, 2, PL_NO_POOL};
    for (int32_t i = 0; i < COUNT(rules) * COUNT(pools); i++) {
        const struct pl_rules *split = &rules[i / COUNT(pools)];
        int32_t seats[40];
        assert_same(pl_list_seats(split, pools[i % COUNT(pools)], seats, COUNT(seats)), PL_OK);
        for (int32_t n = 0; n < COUNT(seats); n++)
            assert_same(seats[n],
                        seat_after(split, pools[i % COUNT(pools)], n > 0 ? seats[n - 1] : 0));
    }
    assert_same(pl_list_seats(&rules[0], 0, NULL, 1), PL_BAD_CALL);
}

/* Each move of the first ordinal deletes the oldest pod, and makes one with the highest seat. */
TEST(a_stateful_set_keeps_its_split_as_its_first_ordinal_moves)
{
    enum { REPLICAS = 8 };
    const struct pl_rules rules = RULES("split", "a=1,b=3");
    struct pl_choice choice = {0};
    int32_t pools[5 * REPLICAS];
    for (int32_t ordinal = 0; ordinal < COUNT(pools); ordinal++) {
        const int32_t seat = ordinal < REPLICAS ? ordinal + 1 : REPLICAS;
        if (ordinal >= REPLICAS)
            choice.placed[pools[ordinal - REPLICAS]]--;
        choice.own_seat = pl_own_seat(&rules, choice.placed, seat, REPLICAS);
        assert_true(ordinal >= REPLICAS || choice.own_seat == seat);
        assert_same(pl_choose_pool(&rules, &choice), PL_OK);
        choice.placed[pools[ordinal] = choice.first]++;
        assert_true(ordinal < REPLICAS || choice.placed[0] == 2);
    }
    assert_same(pl_own_seat(&rules, choice.placed, -3, REPLICAS), 0);
    assert_same(pl_own_seat(&rules, NULL, 1, REPLICAS), PL_BAD_CALL);
}

TEST(shares_say_what_the_pools_are_owed)
{
    const struct pl_rules rules = RULES("split", "on-demand=25,spot=75");
    const int32_t placed[PL_POOL_ENTRIES] = {4, 3, [PL_NO_POOL] = 1};
    int32_t wanted[PL_POOL_ENTRIES];
    assert_same(pl_shares(&rules, placed, wanted), 6 - 3);
    assert_same(wanted[0], 8 * 25 / 100);
    assert_same(wanted[1], 8 * 75 / 100);
    assert_same(wanted[PL_NO_POOL], 0);
}

int main(void)
{
    const struct CMUnitTest seats[] = {
        cmocka_unit_test(a_workload_grows_along_the_sequence),
        cmocka_unit_test(a_minimum_is_filled_first_and_is_not_an_addition),
        cmocka_unit_test(a_pool_leaves_the_sequence_at_its_maximum),
        cmocka_unit_test(the_pools_of_the_rest_count_as_one),
        cmocka_unit_test(pools_are_ranked_by_their_lowest_free_seat),
        cmocka_unit_test(a_maximum_counts_placed_replicas_and_outranks_an_ordinal),
        cmocka_unit_test(a_maximum_alone_prefers_no_pool),
        cmocka_unit_test(the_replicas_of_a_pool_take_its_lowest_seats),
        cmocka_unit_test(a_pool_whose_turn_is_past_the_last_seat_still_has_a_rank_and_a_seat),
        cmocka_unit_test(listed_seats_are_those_taken_in_turn),
        cmocka_unit_test(a_stateful_set_keeps_its_split_as_its_first_ordinal_moves),
        cmocka_unit_test(shares_say_what_the_pools_are_owed),
    };
    return cmocka_run_group_tests(seats, NULL, NULL);
}
