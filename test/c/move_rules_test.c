/* Which moves a pod's own rules allow, and that repairs end. */
#include "plimsoll_moves.h"
#include "plimsoll_schedule.h"
#include "support/dice.h"
#include "support/fleet.h"

enum { MAX_SLOTS = 9 };

static const struct pl_term SPREAD = {.kind = PL_SOFT_SPREAD, .max_skew = 1, .matches_self = 1};
static const struct pl_term APART = {.kind = PL_POD_ANTI_AFFINITY, .weight = 100};
static const int32_t EVERY_SLOT[MAX_SLOTS] = {0, 1, 2, 3, 4, 5, 6, 7, 8};

/* Spells the slots to which a pod may move, in order. The columns must not count the pod. */
static void assert_allowed(struct fleet *fleet, int32_t source, enum pl_cause cause,
                           const char *want)
{
    struct pl_move_rules rules = {source, (int32_t)cause, PL_FULL, 0};
    int64_t order[MAX_SLOTS];
    char got[MAX_SLOTS + 1] = "";
    const int32_t count = pl_allowed_moves(&fleet->plan, fleet->columns, fleet->verdicts, &rules,
                                           EVERY_SLOT, fleet->slots, order);
    for (int32_t i = 0; i < count; i++)
        APPEND(got, "%d", (int32_t)order[i]);
    assert_string_equal(got, want);
}

TEST(a_repair_may_worsen_only_the_rules_below_it_and_other_moves_none)
{
    struct fleet *fleet = fleet_of_equals(6);
    fleet_prefer(fleet, 50, "000110");
    fleet_add_term(fleet, SPREAD, "110202", "123456");
    fleet_classify(fleet);
    assert_allowed(fleet, 0, PL_CAUSE_PREFERENCE, "432");
    assert_allowed(fleet, 0, PL_CAUSE_HOT_NODE, "421");
    assert_allowed(fleet, 0, PL_CAUSE_EMPTY_NODE, "421");
    assert_allowed(fleet, 3, PL_CAUSE_PREFERENCE, "4");
    assert_allowed(fleet, 4, PL_CAUSE_HOT_NODE, "");
    assert_allowed(fleet, 4, PL_CAUSE_SPLIT, "32015");
    assert_same(pl_restored_rule(&fleet->plan, fleet->columns, 0, 3), PL_CAUSE_PREFERENCE);
    assert_same(pl_restored_rule(&fleet->plan, fleet->columns, 0, 2), PL_CAUSE_SPREAD);
    assert_same(pl_restored_rule(&fleet->plan, fleet->columns, 0, 1), PL_CAUSE_UNKNOWN);
    fleet_free(fleet);
}

TEST(no_repair_leaves_the_pool_that_the_split_needs)
{
    struct fleet *fleet = fleet_of_equals(3);
    fleet->rules = RULES("split", "a=1,b=1");
    fleet_write(fleet_column(fleet, PL_COLUMN_POOL), "011");
    fleet_add_replica(fleet, 1);
    fleet_prefer(fleet, 50, "001");
    fleet_classify(fleet);
    assert_allowed(fleet, 0, PL_CAUSE_PREFERENCE, "");
    assert_allowed(fleet, 0, PL_CAUSE_HOT_NODE, "");
    fleet_free(fleet);
}

TEST(a_soft_taint_moves_no_pod_and_no_pod_moves_onto_one)
{
    struct fleet *fleet = fleet_of_equals(3);
    fleet_add_term(fleet, (struct pl_term){.kind = PL_SOFT_TAINTS}, "101", "000");
    fleet_add_term(fleet, SPREAD, "110", "123");
    fleet_classify(fleet);
    assert_allowed(fleet, 0, PL_CAUSE_PREFERENCE, "2");
    assert_allowed(fleet, 1, PL_CAUSE_PREFERENCE, "");
    assert_allowed(fleet, 1, PL_CAUSE_HOT_NODE, "");
    fleet_free(fleet);
}

TEST(a_better_node_that_is_full_is_told_from_one_that_is_out_of_reach)
{
    struct fleet *fleet = fleet_of_equals(2);
    struct pl_move_rules rules = {0, PL_CAUSE_PREFERENCE, PL_FULL, 0};
    int64_t order[2];
    fleet_prefer(fleet, 50, "01");
    fleet_classify(fleet);
    for (int32_t full = 0; full < 2; full++) {
        fleet->verdicts[1] = full ? PL_FULL : PL_RULED_OUT;
        assert_same(pl_allowed_moves(&fleet->plan, fleet->columns, fleet->verdicts, &rules,
                                     EVERY_SLOT, 2, order),
                    0);
        assert_same(rules.served, full ? PL_CAUSE_PREFERENCE : PL_CAUSE_UNKNOWN);
    }
    fleet_free(fleet);
}

TEST(one_replica_stands_for_those_of_its_class_and_kind)
{
    static const int32_t SLOTS[] = {2, 1, 1, 0, 0, 0};
    static const int32_t KINDS[] = {0, 0, 0, 1, 0, 0};
    struct fleet *fleet = fleet_of_equals(3);
    int64_t order[COUNT(SLOTS)];
    fleet_add_term(fleet, APART, "321", "123");
    fleet_classify(fleet);
    assert_same(pl_misplaced(&fleet->plan, fleet->columns, fleet->verdicts, SLOTS, KINDS,
                             COUNT(SLOTS), order),
                3);
    assert_memory_equal(order, ((int64_t[]){4, 3, 1}), 3 * sizeof *order);
    fleet_free(fleet);
}

enum { MAX_REPLICAS = 24 };

struct workload {
    struct fleet *fleet;
    int32_t slots[MAX_REPLICAS], count;
};

/* Classifies for one more replica, with all but one of the present ones counted. */
static void classify_without(struct workload *w, int32_t absent)
{
    for (int32_t t = 0; t < w->fleet->plan.term_count; t++) {
        if (w->fleet->plan.terms[t].kind == PL_NODE_AFFINITY)
            continue;
        int32_t *counts = fleet_term_column(w->fleet, t, PL_TERM_COUNT);
        memset(counts, 0, MAX_SLOTS * sizeof *counts);
        for (int32_t i = 0; i < w->count; i++)
            counts[w->slots[i]] += i != absent;
    }
    fleet_classify(w->fleet);
}

static bool repair_one(struct workload *w)
{
    static const int32_t KINDS[MAX_REPLICAS];
    struct fleet *fleet = w->fleet;
    int64_t misplaced[MAX_REPLICAS];
    int64_t order[MAX_SLOTS];
    classify_without(w, PL_NONE);
    const int32_t count = pl_misplaced(&fleet->plan, fleet->columns, fleet->verdicts, w->slots,
                                       KINDS, w->count, misplaced);
    for (int32_t i = 0; i < count; i++) {
        int32_t *slot = &w->slots[misplaced[i]];
        struct pl_move_rules rules = {*slot, PL_CAUSE_PREFERENCE, 0, 0};
        classify_without(w, (int32_t)misplaced[i]);
        if (pl_allowed_moves(&fleet->plan, fleet->columns, fleet->verdicts, &rules, EVERY_SLOT,
                             MAX_SLOTS, order) > 0) {
            *slot = (int32_t)order[0];
            return true;
        }
    }
    return false;
}

static struct workload scattered(struct dice *dice)
{
    struct workload w = {fleet_of_equals(MAX_SLOTS), .count = roll(dice, 1, MAX_REPLICAS)};
    for (int32_t i = 0; i < w.count; i++)
        w.slots[i] = roll(dice, 0, roll(dice, 0, MAX_SLOTS - 1));
    return w;
}

static void a_spread_comes_back_in_the_fewest_moves(struct dice *dice)
{
    struct workload w = scattered(dice);
    fleet_add_term(w.fleet, one_in(dice, 2) ? SPREAD : APART, "000000000", "111222333");
    int64_t zones[3] = {0};
    for (int32_t i = 0; i < w.count; i++)
        zones[w.slots[i] / 3]++;
    qsort(zones, 3, sizeof *zones, ascending);
    int64_t fewest = 0;
    for (int32_t z = 0; z < 3; z++) /* the fullest zones keep the odd replicas */
        fewest += bounded(zones[z] - (w.count + z) / 3, 0, MAX_REPLICAS);
    for (int32_t moves = 0; moves < fewest; moves++)
        assert_true(repair_one(&w));
    assert_false(repair_one(&w));
    fleet_free(w.fleet);
}

TEST(a_spread_is_restored_by_the_fewest_moves)
{
    for_seeds(300, false, a_spread_comes_back_in_the_fewest_moves);
}

static void repairs_end(struct dice *dice)
{
    static const char *const DOMAINS[] = {"111222333", "123456789", "121212120"};
    struct workload w = scattered(dice);
    for (int32_t t = roll(dice, 1, 3); t > 0; t--) {
        struct pl_term term = one_in(dice, 2) ? SPREAD : APART;
        term.kind = one_in(dice, 6) ? PL_POD_AFFINITY : term.kind;
        term.max_skew = roll(dice, 1, 3);
        term.weight = roll(dice, 1, 100);
        if (one_in(dice, 4))
            fleet_prefer(w.fleet, term.weight, one_in(dice, 2) ? "110010001" : "000111100");
        else
            fleet_add_term(w.fleet, term, "000000000", DOMAINS[roll(dice, 0, 2)]);
    }
    for (int32_t moves = 1; repair_one(&w); moves++)
        assert_true(moves <= 3 * w.count);
    fleet_free(w.fleet);
}

TEST(repairs_end_whatever_the_rules)
{
    for_seeds(2000, false, repairs_end);
}

TEST(bad_calls)
{
    struct fleet *fleet = fleet_of_equals(2);
    struct pl_move_rules rules = {0};
    int64_t order[3];
    fleet_classify(fleet);
    assert_same(pl_allowed_moves(&fleet->plan, fleet->columns, fleet->verdicts, &rules, EVERY_SLOT,
                                 3, order),
                PL_BAD_CALL);
    assert_same(pl_misplaced(&fleet->plan, fleet->columns, fleet->verdicts, EVERY_SLOT, EVERY_SLOT,
                             2, NULL),
                PL_BAD_CALL);
    assert_same(pl_restored_rule(&fleet->plan, fleet->columns, 0, 2), PL_BAD_CALL);
    fleet_free(fleet);
}

TEST(emptying_keeps_a_workload_apart_and_relief_gives_that_up_last)
{
    struct fleet *fleet = fleet_of_equals(4);
    fleet_write(fleet_column(fleet, PL_COLUMN_ZONE_LABEL), "1122");
    assert_same(pl_gather(&fleet->plan, fleet->columns, (int32_t[]){0}, 1), PL_OK);
    fleet_classify(fleet);
    assert_allowed(fleet, 3, PL_CAUSE_EMPTY_NODE, "2");
    assert_allowed(fleet, 1, PL_CAUSE_EMPTY_NODE, "23");
    assert_allowed(fleet, 3, PL_CAUSE_HOT_NODE, "210");
    fleet_free(fleet);
}

int main(void)
{
    const struct CMUnitTest move_rules[] = {
        cmocka_unit_test(a_repair_may_worsen_only_the_rules_below_it_and_other_moves_none),
        cmocka_unit_test(no_repair_leaves_the_pool_that_the_split_needs),
        cmocka_unit_test(a_soft_taint_moves_no_pod_and_no_pod_moves_onto_one),
        cmocka_unit_test(a_better_node_that_is_full_is_told_from_one_that_is_out_of_reach),
        cmocka_unit_test(one_replica_stands_for_those_of_its_class_and_kind),
        cmocka_unit_test(a_spread_is_restored_by_the_fewest_moves),
        cmocka_unit_test(repairs_end_whatever_the_rules),
        cmocka_unit_test(bad_calls),
        cmocka_unit_test(emptying_keeps_a_workload_apart_and_relief_gives_that_up_last),
    };
    return cmocka_run_group_tests(move_rules, NULL, NULL);
}
