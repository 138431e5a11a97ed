/* Renumbering: what is left after a scale-down to each size, and how many writes that took. */
#include "plimsoll_seats.h"
#include "support/dice.h"
#include "support/fleet.h"

enum { MOST = 3000, ZONES = 5, ZONE = PL_SEATING_DOMAINS, HOST = ZONE + 1 };

struct workload {
    struct pl_rules rules;
    struct pl_seating seating;
    int32_t columns[PL_SEATING_WORK][MOST];
    int32_t order[MOST]; /* the replicas by seat */
};

static struct workload *workload_of(struct pl_rules rules, int32_t key_count)
{
    struct workload *w = allocate(1, sizeof *w);
    w->rules = rules;
    w->seating = (struct pl_seating){.key_count = key_count};
    return w;
}

static void add(struct workload *w, int32_t pool, int32_t zone, int32_t node, int32_t seat)
{
    const int32_t r = w->seating.count++;
    w->columns[PL_SEATING_SEAT][r] = seat;
    w->columns[PL_SEATING_POOL][r] = pool;
    w->columns[ZONE][r] = zone;
    w->columns[PL_SEATING_NODE][r] = w->columns[HOST][r] = node;
}

static int32_t renumber(struct workload *w)
{
    const int32_t count = w->seating.count;
    const size_t bytes = (size_t)count * sizeof(int32_t);
    int32_t *table = allocate(PL_SEATING_COLUMNS, bytes);
    int64_t *keys = allocate(count, sizeof *keys);
    for (int32_t c = 0; c < PL_SEATING_WORK; c++)
        memcpy(table + (ptrdiff_t)c * count, w->columns[c], bytes);
    const int32_t changed = pl_renumber(&w->rules, &w->seating, table, keys);
    int32_t differ = 0;
    for (int32_t r = 0; r < count; r++) {
        differ += w->columns[PL_SEATING_SEAT][r] != table[r];
        w->columns[PL_SEATING_SEAT][r] = table[r];
        keys[r] = (int64_t)table[r] * MOST + r;
    }
    assert_same(differ, changed < 0 ? 0 : changed);
    qsort(keys, (size_t)count, sizeof *keys, ascending);
    for (int32_t i = 0; i < count; i++)
        w->order[i] = (int32_t)(keys[i] % MOST);
    free(keys);
    free(table);
    return changed;
}

/* The largest skew over domains 0 to domains - 1, at any size. */
static int32_t worst_skew(const struct workload *w, int32_t column, int32_t domains)
{
    int32_t kept[MOST] = {0};
    int32_t worst = 0;
    for (int32_t i = 0; i < w->seating.count; i++) {
        const int32_t high = ++kept[w->columns[column][w->order[i]]];
        for (int32_t d = 0; d < domains; d++)
            worst = high - kept[d] > worst ? high - kept[d] : worst;
    }
    return worst;
}

/* Each pool's replicas hold exactly the seats that they would take in turn. */
static void assert_lowest_seats(const struct workload *w)
{
    int32_t seats[64];
    int32_t counts[PL_POOL_ENTRIES] = {0};
    for (int32_t i = 0; i < w->seating.count; i++) {
        const int32_t pool = w->rules.has_seats ? w->columns[PL_SEATING_POOL][w->order[i]] : 0;
        assert_same(pl_list_seats(&w->rules, pool, seats, counts[pool] + 1), PL_OK);
        assert_same(w->columns[PL_SEATING_SEAT][w->order[i]], seats[counts[pool]++]);
    }
}

static char *letters(const struct workload *w, int32_t column, char text[64])
{
    for (int32_t i = 0; i < w->seating.count; i++)
        text[i] = (char)('a' + w->columns[column][w->order[i]]);
    text[w->seating.count] = '\0';
    return text;
}

/* Replicas on their split, each in the next zone of a list. */
static void grow(struct workload *w, const int32_t *zones, int32_t count)
{
    struct pl_choice choice = {0};
    for (int32_t r = 0; r < count; r++) {
        assert_same(pl_choose_pool(&w->rules, &choice), PL_OK);
        choice.placed[choice.first]++;
        add(w, choice.first, zones[r], 0, r + 1);
    }
}

static void shuffle(struct dice *dice, int32_t *values, int32_t count)
{
    for (int32_t i = count - 1; i > 0; i--) {
        const int32_t j = roll(dice, 0, i);
        const int32_t value = values[i];
        values[i] = values[j];
        values[j] = value;
    }
}

static struct pl_rules any_split(struct dice *dice)
{
    char split[32] = "";
    APPEND(split, "a=%d,b=%d", roll(dice, 1, 9), roll(dice, 1, 9));
    return RULES("split", split);
}

TEST(a_zone_that_came_back_last_is_not_emptied_first)
{
    struct workload *w = workload_of(RULES("split", "spot=2,on-demand=1"), 1);
    grow(w, (const int32_t[]){0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 2, 2, 2, 2, 2, 2}, 18);
    assert_in_range(renumber(w), 1, 12);
    assert_same(worst_skew(w, ZONE, 3), 1);
    assert_lowest_seats(w);
    assert_same(renumber(w), 0);
    free(w);
}

static void even_zones_stay_even(struct dice *dice)
{
    const int32_t zones = roll(dice, 2, ZONES);
    const int32_t count = zones * roll(dice, 1, 12);
    int32_t zone_of[MOST] = {0};
    for (int32_t r = 0; r < count; r++)
        zone_of[r] = r % zones;
    shuffle(dice, zone_of, count);
    struct workload *w = workload_of(any_split(dice), 1);
    grow(w, zone_of, count);
    assert_true(renumber(w) >= 0);
    assert_same(worst_skew(w, ZONE, zones), 1);
    assert_lowest_seats(w);
    assert_same(renumber(w), 0);
    free(w);
}

TEST(a_scale_down_to_any_size_keeps_the_split_and_the_spread)
{
    for_seeds(500, false, even_zones_stay_even);
}

/* Says, by trying every order, whether the zones can be within one of each other at every size. */
static bool can_be_even(const struct workload *w, int32_t left[2][ZONES], int32_t zones)
{
    int32_t kept[ZONES] = {0};
    int32_t choice[64] = {0};
    for (int32_t at = 0; at >= 0;) {
        if (at == w->seating.count)
            return true;
        const int32_t zone = choice[at]++;
        if (zone == zones) {
            choice[at--] = 0;
            if (at >= 0) {
                left[w->columns[PL_SEATING_POOL][at]][choice[at] - 1]++;
                kept[choice[at] - 1]--;
            }
        } else if (left[w->columns[PL_SEATING_POOL][at]][zone] > 0 && kept[zone] == at / zones) {
            left[w->columns[PL_SEATING_POOL][at++]][zone]--;
            kept[zone]++;
        }
    }
    return false;
}

static void nearly_even_zones_stay_so(struct dice *dice)
{
    const int32_t zones = roll(dice, 2, 4);
    const int32_t count = roll(dice, zones, 17);
    int32_t zone_of[MOST] = {0};
    for (int32_t r = 0; r < count; r++)
        zone_of[r] = r % zones;
    shuffle(dice, zone_of, count);
    struct workload *w = workload_of(any_split(dice), 1);
    grow(w, zone_of, count);
    int32_t left[2][ZONES] = {0};
    for (int32_t r = 0; r < count; r++)
        left[w->columns[PL_SEATING_POOL][r]][zone_of[r]]++;
    assert_true(renumber(w) >= 0);
    assert_same(worst_skew(w, ZONE, zones) == 1, can_be_even(w, left, zones));
    free(w);
}

TEST(an_even_order_is_found_where_there_is_one)
{
    for_seeds(1000, false, nearly_even_zones_stay_so);
}

static void one_change_takes_few_writes(struct dice *dice)
{
    static int32_t zone_of[MOST];
    for (int32_t r = 0; r < MOST; r++)
        zone_of[r] = r % 3;
    shuffle(dice, zone_of, MOST);
    struct workload *w = workload_of(any_split(dice), 1);
    grow(w, zone_of, MOST);
    assert_true(renumber(w) > 0);
    /* Two replicas are made anew, each in the zone of the other. */
    int32_t *one = &w->columns[ZONE][roll(dice, 0, MOST - 1)];
    int32_t *other = &w->columns[ZONE][roll(dice, 0, MOST - 1)];
    const int32_t zone = *one;
    *one = *other;
    *other = zone;
    assert_in_range(renumber(w), 0, 16);
    assert_same(worst_skew(w, ZONE, 3), 1);
    free(w);
}

TEST(a_small_change_to_a_large_workload_takes_few_writes)
{
    for_seeds(4, false, one_change_takes_few_writes);
}

static void zones_and_hosts_stay_even(struct dice *dice)
{
    const int32_t zones = roll(dice, 2, 3);
    const int32_t hosts = zones * (one_in(dice, 10) ? 100 : roll(dice, 1, 4));
    const int32_t count = hosts * roll(dice, 1, 3);
    int32_t host_of[MOST];
    for (int32_t r = 0; r < count; r++)
        host_of[r] = r % hosts;
    shuffle(dice, host_of, count);
    struct workload *w = workload_of((struct pl_rules){0}, 2);
    const bool hosts_first = one_in(dice, 2);
    for (int32_t r = 0; r < count; r++) {
        add(w, PL_NO_POOL, host_of[r] % zones, host_of[r], r + 1);
        w->columns[hosts_first ? ZONE : HOST][r] = host_of[r];
        w->columns[hosts_first ? HOST : ZONE][r] = host_of[r] % zones;
    }
    assert_true(renumber(w) >= 0);
    assert_same(worst_skew(w, hosts_first ? HOST : ZONE, zones), 1);
    assert_in_range(worst_skew(w, PL_SEATING_NODE, hosts), 1, hosts > 64 ? 2 : 1);
    free(w);
}

TEST(two_rules_are_both_kept_in_either_order)
{
    for_seeds(100, false, zones_and_hosts_stay_even);
}

TEST(with_one_rule_and_no_split_each_domain_closes_its_gaps)
{
    struct workload *w = workload_of((struct pl_rules){0}, 1);
    const int32_t zones[] = {0, 0, 0, 1, 1, 1};
    const int32_t before[] = {1, 4, 3, 2, 2, 0};
    const int32_t after[] = {1, 2, 3, 2, 1, 3};
    for (int32_t r = 0; r < COUNT(zones); r++)
        add(w, PL_NO_POOL, zones[r], 0, before[r]);
    assert_same(renumber(w), 3);
    assert_memory_equal(w->columns[PL_SEATING_SEAT], after, sizeof after);
    free(w);
}

TEST(under_pack_whole_nodes_go_first_and_the_easiest_of_them_soonest)
{
    char text[64];
    struct workload *w = workload_of((struct pl_rules){0}, 0);
    w->seating.pack = true;
    const char nodes[] = "abcabcabdd";
    for (int32_t r = 0; nodes[r] != '\0'; r++) {
        add(w, PL_NO_POOL, 0, nodes[r] - 'a', 0);
        w->columns[PL_SEATING_OTHER_PODS][r] = nodes[r] == 'd' ? 9 : 0;
    }
    assert_same(renumber(w), 10);
    assert_string_equal(letters(w, PL_SEATING_NODE, text),
                        "dadaabbbcc"); /* but the last two are apart */
    assert_same(renumber(w), 0);

    /* A split and a spread come first. */
    w->rules = RULES("split", "a=1,b=1");
    w->seating.key_count = 1;
    w->seating.count = 0;
    for (int32_t r = 0; r < 16; r++)
        add(w, r % 2, r / 2 % 2, r % 8, r + 1);
    memset(w->columns[PL_SEATING_OTHER_PODS], 0, sizeof w->columns[0]);
    assert_true(renumber(w) > 0);
    assert_lowest_seats(w);
    assert_same(worst_skew(w, ZONE, 2), 1);
    letters(w, PL_SEATING_NODE, text)[8] = '\0';
    for (const char *node = text; *node != '\0'; node++)
        assert_true(strchr(text, *node) != strrchr(text, *node)); /* both of its replicas */
    free(w);
}

TEST(under_pack_a_small_gain_is_not_worth_many_writes)
{
    struct workload *w = workload_of((struct pl_rules){0}, 0);
    w->seating.pack = true;
    for (int32_t r = 0; r < 1000; r++)
        add(w, PL_NO_POOL, 0, r / 10, r + 1);
    assert_same(renumber(w), 2); /* which puts the first two apart */
    add(w, PL_NO_POOL, 0, 50, 0);
    assert_same(renumber(w), 1);
    free(w);
}

static void anything_settles(struct dice *dice)
{
    const struct pl_rules rules[] = {RULES("split", "a=1,b=2,c=0"),
                                     RULES("split", "a=3,b=1,c=1", "split-max", "a=2"),
                                     RULES("split-min", "a=2,b=1,c=1"),
                                     {0}};
    struct workload *w = workload_of(rules[roll(dice, 0, 3)], roll(dice, 0, PL_MAX_SEAT_KEYS));
    w->seating.pack = one_in(dice, 2);
    const int32_t count = roll(dice, 1, 40);
    int32_t others[40];
    for (int32_t node = 0; node < COUNT(others); node++)
        others[node] = figure(dice, 0, 5);
    for (int32_t r = 0; r < count; r++) {
        add(w, one_in(dice, 9) ? PL_NO_POOL : roll(dice, 0, 2), roll(dice, 0, 2) % count,
            roll(dice, 0, count - 1), figure(dice, 0, 50));
        w->columns[PL_SEATING_OTHER_PODS][r] = others[w->columns[HOST][r]];
        w->columns[HOST + 1][r] = roll(dice, 0, 4) % count;
    }
    assert_true(renumber(w) >= 0);
    if (!pl_seats_by_domain(&w->rules, w->seating.key_count))
        assert_lowest_seats(w);
    for (int32_t again = 0; renumber(w) != 0; again++)
        assert_true(again < 8);
    free(w);
}

TEST(any_seats_become_the_lowest_and_then_stop_changing)
{
    for_seeds(600, true, anything_settles);
}

TEST(a_bad_call_changes_nothing)
{
    struct workload *w = workload_of((struct pl_rules){0}, 1);
    add(w, PL_NO_POOL, 1, 0, 7);
    assert_same(renumber(w), PL_BAD_CALL);
    int32_t table[1];
    int64_t scratch[1];
    assert_same(pl_renumber(&w->rules, &w->seating, NULL, scratch), PL_BAD_CALL);
    w->seating.count = PL_LAST_SEAT + 1;
    assert_same(pl_renumber(&w->rules, &w->seating, table, scratch), PL_TOO_LARGE);
    w->seating.count = 0;
    assert_same(pl_renumber(&w->rules, &w->seating, table, scratch), PL_BAD_CALL);
    free(w);
}

/* With one pool and no rule of its own, nothing stands in the way. */
static void the_last_two_are_apart(struct dice *dice)
{
    struct workload *w =
        workload_of(one_in(dice, 2) ? RULES("split", "a=1") : (struct pl_rules){0}, 0);
    w->seating.pack = one_in(dice, 2);
    const int32_t count = roll(dice, 4, 30);
    const int32_t nodes_in_a_zone = roll(dice, 1, 4);
    int32_t *node = w->columns[PL_SEATING_NODE];
    int32_t *zone = w->columns[PL_SEATING_ZONE];
    bool two_nodes = false;
    bool two_zones = false;
    for (int32_t r = 0; r < count; r++) {
        add(w, 0, 0, one_in(dice, 4) ? roll(dice, 0, 3) : 0, r + 1);
        zone[r] = 1 + node[r] / nodes_in_a_zone;
        two_nodes = two_nodes || node[r] != node[0];
        two_zones = two_zones || zone[r] != zone[0];
    }
    const int32_t changed = renumber(w);
    assert_true(w->seating.pack || changed <= 2);
    assert_same(node[w->order[0]] != node[w->order[1]], two_nodes);
    assert_same(zone[w->order[0]] != zone[w->order[1]], two_zones);
    free(w);
}

TEST(a_scale_down_keeps_a_workload_apart_as_far_as_its_split_allows)
{
    for_seeds(300, false, the_last_two_are_apart);

    char text[64];
    struct workload *w = workload_of(RULES("split", "a=3,b=1"), 0);
    int32_t seats[2][6];
    assert_same(pl_list_seats(&w->rules, 0, seats[0], 6), PL_OK);
    assert_same(pl_list_seats(&w->rules, 1, seats[1], 2), PL_OK);
    for (int32_t r = 0; r < 8; r++) {
        add(w, r / 6, 0, r < 6 ? 0 : r - 5, seats[r / 6][r % 6]);
        w->columns[PL_SEATING_ZONE][r] = r == 7 ? 2 : 1;
    }
    assert_same(renumber(w), 2);
    assert_lowest_seats(w);
    assert_string_equal(letters(w, PL_SEATING_NODE, text), "aaacaaab");
    free(w);
}

TEST(a_workload_with_no_rule_needs_seats_only_where_its_controller_would_gather_it)
{
    const struct {
        const char *nodes, *zones;
        int32_t cluster_nodes;
        bool needs;
    } rows[] = {
        {"012", "111", 3, false},       {"0001", "1111", 9, false}, {"000", "111", 9, false},
        {"00011", "00000", 2, true},    {"0011", "0000", 3, true},  {"0011", "0000", 2, false},
        {"0012", "1122", 9, true},      {"0012", "1112", 9, false}, {"000112", "111222", 9, true},
        {"000112", "111112", 9, false},
    };
    for (int32_t i = 0; i < COUNT(rows); i++) {
        const struct pl_seating seating = {.count = (int32_t)strlen(rows[i].nodes)};
        int32_t *table = allocate(PL_SEATING_COLUMNS * seating.count, sizeof *table);
        fleet_write(table + (ptrdiff_t)PL_SEATING_NODE * seating.count, rows[i].nodes);
        fleet_write(table + (ptrdiff_t)PL_SEATING_ZONE * seating.count, rows[i].zones);
        assert_row(rows[i].nodes, pl_needs_seats(&seating, table, rows[i].cluster_nodes),
                   rows[i].needs);
        table[(ptrdiff_t)PL_SEATING_NODE * seating.count] = seating.count;
        assert_same(pl_needs_seats(&seating, table, 1), PL_BAD_CALL);
        free(table);
    }
}

int main(void)
{
    const struct CMUnitTest renumbering[] = {
        cmocka_unit_test(a_zone_that_came_back_last_is_not_emptied_first),
        cmocka_unit_test(a_scale_down_to_any_size_keeps_the_split_and_the_spread),
        cmocka_unit_test(an_even_order_is_found_where_there_is_one),
        cmocka_unit_test(a_small_change_to_a_large_workload_takes_few_writes),
        cmocka_unit_test(two_rules_are_both_kept_in_either_order),
        cmocka_unit_test(with_one_rule_and_no_split_each_domain_closes_its_gaps),
        cmocka_unit_test(under_pack_whole_nodes_go_first_and_the_easiest_of_them_soonest),
        cmocka_unit_test(under_pack_a_small_gain_is_not_worth_many_writes),
        cmocka_unit_test(any_seats_become_the_lowest_and_then_stop_changing),
        cmocka_unit_test(a_bad_call_changes_nothing),
        cmocka_unit_test(a_scale_down_keeps_a_workload_apart_as_far_as_its_split_allows),
        cmocka_unit_test(
            a_workload_with_no_rule_needs_seats_only_where_its_controller_would_gather_it),
    };
    return cmocka_run_group_tests(renumbering, NULL, NULL);
}
