/* Which nodes the trial of a move may use, and that repairs end. */
#include "plimsoll_moves.h"
#include "plimsoll_schedule.h"
#include "support/dice.h"
#include "support/fleet.h"

enum { MAX_SLOTS = 9 };

static const struct pl_term SPREAD = {.kind = PL_SOFT_SPREAD, .max_skew = 1, .matches_self = 1};
static const struct pl_term APART = {.kind = PL_POD_ANTI_AFFINITY, .weight = 100};

/* Returns the slot that a trial finds, if the filters allow all but those with a bit in refused. */
static int32_t try_move(struct fleet *fleet, int32_t source, enum pl_cause cause, uint32_t refused)
{
    const int32_t flags = fleet->placement.flags;
    fleet->placement.flags |= PL_ONE_NODE | PL_TRIAL;
    fleet->placement.trial.cause = (int32_t)cause;
    fleet->placement.trial.source = source;
    int32_t request = fleet_begin(fleet);
    for (; request > PL_DONE; request = fleet_step(fleet))
        for (int32_t slot = 0; request == PL_TRY && slot < fleet->slots; slot++)
            fleet->outcomes[slot] = refused >> slot & 1 ? PL_INFEASIBLE : PL_FEASIBLE;
    assert_same(request, PL_DONE);
    fleet->placement.flags = flags;
    return fleet->placement.best;
}

/* Spells the slots to which a pod may move, in order. The columns must not count the pod. */
static void assert_allowed(struct fleet *fleet, int32_t source, enum pl_cause cause,
                           const char *want)
{
    char got[MAX_SLOTS + 1] = "";
    uint32_t refused = 0;
    for (int32_t slot = 0; (slot = try_move(fleet, source, cause, refused)) >= 0;) {
        APPEND(got, "%d", slot);
        refused |= 1U << slot;
    }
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
    assert_same(try_move(fleet, 0, PL_CAUSE_PREFERENCE, 1U << 4), 3);
    assert_same(fleet->placement.trial.serves, PL_CAUSE_PREFERENCE);
    assert_same(try_move(fleet, 0, PL_CAUSE_PREFERENCE, 1U << 4 | 1U << 3), 2);
    assert_same(fleet->placement.trial.serves, PL_CAUSE_SPREAD);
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
    fleet_prefer(fleet, 50, "01");
    fleet->placement.pod.info.request[PL_MEMORY] = 101 * GI;
    assert_same(try_move(fleet, 0, PL_CAUSE_PREFERENCE, 0), -1);
    assert_same(fleet->placement.trial.serves, PL_CAUSE_PREFERENCE);
    assert_same(fleet->placement.trial.obstacle, PL_LACKS_REQUESTS);
    fleet_remove(fleet, 1);
    assert_same(try_move(fleet, 0, PL_CAUSE_PREFERENCE, 0), -1);
    assert_same(fleet->placement.trial.serves, PL_CAUSE_UNKNOWN);
    assert_same(fleet->placement.trial.obstacle, PL_OUT_OF_REACH);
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
    classify_without(w, PL_NONE);
    const int32_t count = pl_misplaced(&fleet->plan, fleet->columns, fleet->verdicts, w->slots,
                                       KINDS, w->count, misplaced);
    for (int32_t i = 0; i < count; i++) {
        int32_t *slot = &w->slots[misplaced[i]];
        classify_without(w, (int32_t)misplaced[i]);
        const int32_t target = try_move(fleet, *slot, PL_CAUSE_PREFERENCE, 0);
        if (target >= 0) {
            *slot = target;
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
    static const int32_t SLOTS[] = {0, 1, 2};
    struct fleet *fleet = fleet_of_equals(2);
    int64_t order[3];
    fleet_classify(fleet);
    for (int32_t count = 2; count <= 3; count++)
        assert_same(pl_misplaced(&fleet->plan, fleet->columns, fleet->verdicts, SLOTS, SLOTS, count,
                                 count == 2 ? NULL : order),
                    PL_BAD_CALL);
    fleet->placement.flags = PL_TRIAL;
    assert_same(fleet_begin(fleet), PL_BAD_CALL);
    fleet->placement.flags |= PL_ONE_NODE;
    fleet->placement.trial.source = 2;
    assert_same(fleet_begin(fleet), PL_BAD_CALL);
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
    assert_allowed(fleet, 0, PL_CAUSE_APART, "231");
    assert_allowed(fleet, 1, PL_CAUSE_APART, "23");
    assert_allowed(fleet, 2, PL_CAUSE_APART, "");
    fleet_free(fleet);
}

/* Its one pod uses 10Gi now. */
static void put_peaking(struct fleet *fleet, int32_t slot, int64_t highest, int64_t millicores)
{
    const struct pl_node_info node = {.node = node_using(10 * GI, millicores)};
    const struct pl_pod_info pod = pod_using(10 * GI, HOUR);
    assert_same(pl_project_node(&fleet->settings, &(struct pl_cluster){.now_ms = NOW}, &node, &pod,
                                &(struct pl_pod_history){.workload.highest = highest}, 1,
                                fleet->table, (struct pl_place){slot, fleet->slots},
                                &(struct pl_node_figures){0}),
                PL_OK);
}

TEST(a_move_for_load_heeds_the_highest_peaks_and_the_cpu)
{
    enum { OK = PL_NO_OBSTACLE, MEMORY = PL_LACKS_MEMORY, CPU = PL_LACKS_CPU };
    static const struct {
        const char *label;
        int64_t source, target, millicores; /* the pod adds 5Gi, 20Gi at its peak, and 5 cores */
        int32_t emptying, relief;
    } ROWS[] = {
        {"at the line", 95 * GI, 65 * GI, 80000, OK, OK},
        {"past it, and under the hot node", 95 * GI, 65 * GI + 1, 0, MEMORY, OK},
        {"as high as the hot node", 95 * GI, 75 * GI, 0, MEMORY, MEMORY},
        {"just short of full", 120 * GI, 80 * GI - 1, 0, MEMORY, OK},
        {"full", 120 * GI, 80 * GI, 0, MEMORY, MEMORY},
        {"warm by CPU", 95 * GI, 10 * GI, 80001, CPU, CPU},
    };
    struct fleet *fleet = fleet_of_equals(2);
    fleet->placement.pod.info.inherited = (struct pl_inherited){{5 * GI, 5000}, 20 * GI};
    for (int32_t i = 0; i < COUNT(ROWS); i++) {
        put_peaking(fleet, 0, ROWS[i].source, 0);
        put_peaking(fleet, 1, ROWS[i].target, ROWS[i].millicores);
        assert_row(ROWS[i].label, try_move(fleet, 0, PL_CAUSE_EMPTY_NODE, 0),
                   ROWS[i].emptying == OK ? 1 : -1);
        assert_row(ROWS[i].label, fleet->placement.trial.obstacle, ROWS[i].emptying);
        assert_row(ROWS[i].label, try_move(fleet, 0, PL_CAUSE_HOT_NODE, 0),
                   ROWS[i].relief == OK ? 1 : -1);
        assert_row(ROWS[i].label, fleet->placement.trial.obstacle, ROWS[i].relief);
        assert_row(ROWS[i].label, try_move(fleet, 0, PL_CAUSE_SPLIT, 0), 1);
    }
    fleet->placement.trial.cpu_margin_bp = 300;
    for (int64_t over = 0; over < 2; over++) {
        put_peaking(fleet, 1, 10 * GI, 77000 + over);
        assert_same(try_move(fleet, 0, PL_CAUSE_EMPTY_NODE, 0), over ? -1 : 1);
    }
    fleet_free(fleet);
}

TEST(relief_falls_back_on_a_high_peak_only_for_want_of_another_node)
{
    struct fleet *fleet = fleet_of_equals(3);
    fleet->placement.pod.info.inherited = (struct pl_inherited){{5 * GI, 0}, 20 * GI};
    put_peaking(fleet, 0, 99 * GI, 0);
    put_peaking(fleet, 1, 70 * GI, 0);
    fleet_put(fleet, 2, node_using(60 * GI, 0));
    assert_allowed(fleet, 0, PL_CAUSE_HOT_NODE, "21");
    fleet_free(fleet);
}

TEST(the_callers_ranks_come_after_the_rules_and_before_the_score)
{
    struct fleet *fleet = fleet_of_equals(5);
    fleet_put(fleet, 2, node_using(50 * GI, 0));
    fleet_prefer(fleet, 50, "00010");
    fleet_write(fleet_column(fleet, PL_COLUMN_RANK), "01020");
    fleet_column(fleet, PL_COLUMN_RANK)[4] = PL_CLOSED;
    assert_allowed(fleet, 0, PL_CAUSE_UNKNOWN, "321");
    fleet_free(fleet);
}

TEST(with_the_line_off_a_move_still_overfills_no_node)
{
    struct fleet *fleet = fleet_of_equals(2);
    struct pl_node node = node_using(90 * GI, 0);
    node.memory_ceiling_bp = PL_LINE_OFF;
    fleet_put(fleet, 1, node);
    for (int32_t over = 0; over < 2; over++) {
        fleet->placement.pod.info.inherited.use[PL_MEMORY] = 10 * GI + over;
        assert_allowed(fleet, 0, PL_CAUSE_SPLIT, over ? "" : "1");
    }
    fleet_free(fleet);
}

TEST(the_line_holds_on_a_replacements_node_and_it_preempts_nobody)
{
    struct fleet *fleet = fleet_of_equals(1);
    fleet_put(fleet, 0, node_using(80 * GI, 0));
    fleet->placement.nominated = 0;
    fleet->placement.pod.info.inherited.use[PL_MEMORY] = 10 * GI;
    for (int32_t replaces = 0; replaces < 2; replaces++) {
        fleet->placement.flags = replaces ? PL_REPLACEMENT : 0;
        for (int32_t request = fleet_begin(fleet); request > PL_DONE;) {
            fleet->outcomes[0] = PL_FEASIBLE;
            request = fleet_step(fleet);
        }
        assert_same(fleet->verdicts[0], replaces ? PL_OVER_MEMORY : 0);
        assert_same(fleet->placement.spares_victims, replaces);
    }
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
        cmocka_unit_test(a_move_for_load_heeds_the_highest_peaks_and_the_cpu),
        cmocka_unit_test(relief_falls_back_on_a_high_peak_only_for_want_of_another_node),
        cmocka_unit_test(the_callers_ranks_come_after_the_rules_and_before_the_score),
        cmocka_unit_test(with_the_line_off_a_move_still_overfills_no_node),
        cmocka_unit_test(the_line_holds_on_a_replacements_node_and_it_preempts_nobody),
    };
    return cmocka_run_group_tests(move_rules, NULL, NULL);
}
