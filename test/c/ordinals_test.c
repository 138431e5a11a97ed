/* A StatefulSet's spread, by ordinal. Each node is a domain. */
#include "support/dice.h"
#include "support/scene.h"

enum { MOST_DOMAINS = 4 };

static struct scene set_of(int32_t domains, int32_t size)
{
    struct scene s = scene_of((const int64_t[MOST_DOMAINS]){0}, domains);
    fleet_add_term(s.fleet,
                   (struct pl_term){.kind = PL_SOFT_SPREAD, .max_skew = 1, .matches_self = 1},
                   &"0000"[MOST_DOMAINS - domains], &"1234"[MOST_DOMAINS - domains])
        ->domains = MOST_DOMAINS + 1;
    for (int32_t i = 0; i < size; i++)
        s.fleet->replicas[i] = -1;
    s.fleet->replica_count = s.fleet->placement.set_size = size;
    return s;
}

static void seat(struct scene *s, int32_t ordinal, int32_t slot)
{
    s->fleet->replicas[ordinal] = slot;
    fleet_term_column(s->fleet, 0, PL_TERM_COUNT)[slot]++;
}

static void any_order_ends_even_at_every_size(struct dice *dice)
{
    const int32_t domains = roll(dice, 3, MOST_DOMAINS);
    const int32_t size = roll(dice, 2, 4 * domains);
    struct scene s = set_of(domains, size);
    for (int32_t placed = 0; placed < size; placed++) {
        do
            s.fleet->placement.ordinal = roll(dice, 0, size - 1);
        while (s.fleet->replicas[s.fleet->placement.ordinal] >= 0);
        run(&s);
        assert_true(s.fleet->placement.shortlist_count > 0);
        seat(&s, s.fleet->placement.ordinal,
             s.fleet->placement.shortlist[roll(dice, 0, s.fleet->placement.shortlist_count - 1)]);
    }
    int32_t kept[MOST_DOMAINS] = {0};
    for (int32_t ordinal = 0; ordinal < size; ordinal++)
        assert_same(kept[s.fleet->replicas[ordinal]]++, ordinal / domains);
    end(&s);
}

TEST(the_pods_that_any_scale_down_leaves_are_even_in_whatever_order_they_came)
{
    for_seeds(500, false, any_order_ends_even_at_every_size);
}

/* Binds a pod for each digit, by ordinal. */
static void bind_all(struct scene *s, const char *slots)
{
    for (int32_t ordinal = 0; slots[ordinal] != '\0'; ordinal++)
        if (slots[ordinal] != '-')
            seat(s, ordinal, slots[ordinal] - '0');
}

TEST(the_whole_sets_spread_comes_first)
{
    struct scene restarted = set_of(3, 6);
    bind_all(&restarted, "0-1122");
    restarted.fleet->placement.ordinal = 1;
    EXPECT_VOTE(&restarted, "100");
    end(&restarted);

    struct scene after_an_outage = set_of(3, 9);
    bind_all(&after_an_outage, "0101012");
    after_an_outage.fleet->placement.ordinal = 7;
    EXPECT_VOTE(&after_an_outage, "001");
    after_an_outage.filters = "..x";
    EXPECT_VOTE(&after_an_outage, "110"); /* no pod waits for its domain */
    end(&after_an_outage);
}

int main(void)
{
    const struct CMUnitTest ordinals[] = {
        cmocka_unit_test(the_pods_that_any_scale_down_leaves_are_even_in_whatever_order_they_came),
        cmocka_unit_test(the_whole_sets_spread_comes_first),
    };
    return cmocka_run_group_tests(ordinals, NULL, NULL);
}
