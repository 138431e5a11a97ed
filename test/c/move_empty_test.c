/* Which nodes are emptied, and where their pods go. */
#include "support/site.h"

enum { UNTIL_DUE = AFTER / MINUTE, PASSES = 40 };

/* Each node has a replica of each of two workloads, and the pods of node n are 2n and 2n + 1. */
static struct site *packed_site(const int32_t *sizes_gi, int32_t nodes)
{
    struct site *site = site_new(nodes + 1, 2 * nodes + 4); /* the last node is empty */
    site->pass.empty_nodes = site->pass.pack = 1;
    for (int32_t i = 0; i < 2 * nodes; i++)
        site_add(site, i % 2, i / 2, sizes_gi[i / 2] * GI / 2);
    return site;
}

#define SITE(...)                                                                                  \
    packed_site((const int32_t[]){__VA_ARGS__}, COUNT(((const int32_t[]){__VA_ARGS__})))

TEST(the_emptiest_node_goes_to_the_fullest_that_has_room)
{
    struct site *site = SITE(60, 20, 50, 80);
    assert_same(site_run(site, UNTIL_DUE), 0);
    assert_same(site_run(site, PASSES), 2);
    assert_same(site_used(site, 0), 80 * GI);
    assert_same(site_used(site, 1), 0);
    assert_same(site->nodes[1].history.emptying_ms, 0);
    for (int32_t days = 0; days < 2; days++, site->pass.now_ms += DAY) {
        site_fail_over(site);
        assert_same(site_pass(site), 0);
        for (int32_t n = 0; n < site->pass.node_count; n++)
            assert_same(site->nodes[n].history.emptied, n == 1 && days == 0);
    }
    site_free(site);
}

/* Adds lone replicas that may move. */
static void add_pods(struct site *site, int32_t *workload, int32_t node, int32_t count,
                     int64_t size)
{
    for (int32_t i = 0; i < count; i++)
        site->pods[site_add(site, (*workload)++, node, size)].facts.facts = PL_POD_SURGES;
}

TEST(a_node_that_was_spare_first_waits_for_an_emptier_one_that_it_would_fill)
{
    struct site *site = site_new(2, 16);
    int32_t workload = 0;
    site->pass.empty_nodes = site->pass.pack = 1;
    add_pods(site, &workload, 0, 5, 10 * GI);
    add_pods(site, &workload, 1, 1, 10 * GI);
    site->nodes[1].facts |= PL_NODE_KEPT;
    assert_same(site_run(site, 1), 0);
    site->nodes[1].facts &= ~PL_NODE_KEPT;
    assert_same(site_run(site, PASSES), 1);
    assert_same(site_used(site, 0), 60 * GI);
    site_free(site);
}

TEST(a_few_large_pods_move_rather_than_many_small_ones_and_only_once)
{
    struct site *site = site_new(3, 32);
    int32_t workload = 0;
    site->pass.empty_nodes = site->pass.pack = 1;
    add_pods(site, &workload, 0, 12, GI);
    add_pods(site, &workload, 1, 1, 20 * GI);
    add_pods(site, &workload, 2, 2, 20 * GI);
    assert_same(site_run(site, PASSES), 3);
    assert_same(site_used(site, 0), 72 * GI);
    site_free(site);
}

TEST(a_large_node_is_worth_more_moves_than_a_small_one)
{
    struct site *site = site_new(2, 32);
    int32_t workload = 0;
    site->pass.empty_nodes = site->pass.pack = 1;
    site->nodes[0].allocatable[PL_MEMORY] = 800 * GI;
    add_pods(site, &workload, 0, 8, GI);
    add_pods(site, &workload, 1, 2, GI);
    assert_same(site_run(site, PASSES), 8);
    assert_same(site_used(site, 0), 0);
    site_free(site);
}

TEST(an_emptying_needs_cpu_to_spare_only_to_begin)
{
    static const int32_t ROWS[][3] = {{3, 0, 0}, {4, 0, 200}, {44, 0, 1000}, {44, 1, 0}};
    for (int32_t i = 0; i < COUNT(ROWS); i++) {
        struct site *site = site_new(2, 64);
        int32_t workload = 0;
        site->pass.empty_nodes = site->pass.pack = 1;
        add_pods(site, &workload, 0, ROWS[i][0], GI);
        add_pods(site, &workload, 1, 1, GI);
        site->nodes[0].history.emptying_ms = ROWS[i][1] ? site->pass.now_ms : 0;
        site->nodes[1].facts |= PL_NODE_KEPT;
        site_pass(site);
        assert_same(site->pass.cpu_margin_bp, ROWS[i][2]);
        site_free(site);
    }
}

TEST(it_takes_both_the_argument_and_pack)
{
    for (int32_t pack = 0; pack < 2; pack++) {
        struct site *site = SITE(60, 20, 50);
        site->pass.pack = pack;
        site->pass.empty_nodes = !pack;
        assert_same(site_run(site, PASSES), 0);
        site_free(site);
    }
}

TEST(all_of_a_nodes_pods_move_or_none)
{
    struct site *site = SITE(74, 20, 80);
    assert_same(site_run(site, PASSES), 0);
    assert_same(site->pass.blocked_count, 0);
    site_free(site);
}

static bool all_but_pod_3(const struct site *site, int32_t pod, int32_t node)
{
    (void)site, (void)node;
    return pod != 3;
}

TEST(one_pod_that_cannot_move_keeps_the_rest_and_is_named)
{
    static const int32_t BLOCKERS[] = {PL_BLOCKER_JOB, PL_BLOCKER_BUDGET, PL_BLOCKER_NOT_WHOLE,
                                       PL_BLOCKER_NONE};
    for (int32_t i = 0; i < COUNT(BLOCKERS); i++) {
        struct site *site = SITE(60, 20, 80);
        site->nodes[0].facts |= PL_NODE_KEPT;
        site->pods[3].facts.facts = BLOCKERS[i] == PL_BLOCKER_JOB ? PL_POD_OF_JOB : 0;
        site->frozen[1] = BLOCKERS[i] == PL_BLOCKER_BUDGET;
        site->pods[1].ready_ms = BLOCKERS[i] == PL_BLOCKER_NOT_WHOLE ? NOW + DAY : 0;
        site->filter = BLOCKERS[i] == PL_BLOCKER_NONE ? all_but_pod_3 : NULL;
        assert_same(site_run(site, UNTIL_DUE + 1), 0);
        assert_same(site_blocker(site, 3), BLOCKERS[i]);
        assert_same(site_run(site, PASSES), 0);
        site_free(site);
    }
}

TEST(daemons_stay_and_keep_no_node_in_use)
{
    struct site *site = SITE(60, 20, 80);
    for (int32_t n = 1; n < 4; n += 2)
        site->pods[site_add(site, PL_NONE, n, GI)].facts.facts = PL_POD_OF_NODE;
    assert_same(site_run(site, PASSES), 2);
    assert_same(site_nodes_in_use(site), 2);
    site_free(site);
}

TEST(no_peak_passes_the_line_unless_the_pods_keep_to_their_requests)
{
    for (int32_t within_requests = 0; within_requests < 2; within_requests++) {
        struct site *site = SITE(60, 20, 84);
        site->pods[0].facts.highest = 40 * GI;
        for (int32_t i = 0; within_requests && i < 4; i++)
            site->pods[i].facts.request[PL_MEMORY] = (i == 0 ? 40 : i == 1 ? 30 : 10) * GI;
        assert_same(site_run(site, PASSES), within_requests ? 2 : 0);
        site_free(site);
    }
}

TEST(a_workload_is_never_gathered_on_one_node)
{
    struct site *site = SITE(10, 10, 10, 10);
    site_run(site, PASSES);
    assert_same(site_nodes_in_use(site), 2);
    site_free(site);
}

TEST(only_measured_nodes_in_service_that_would_be_removed_are_emptied)
{
    static const int32_t FACTS[] = {0, PL_NODE_IN_SERVICE | PL_NODE_KEPT, PL_NODE_IN_SERVICE};
    for (int32_t i = 0; i < COUNT(FACTS); i++) {
        struct site *site = SITE(64, 20, 80);
        site->nodes[0].facts |= PL_NODE_KEPT;
        site->nodes[1].facts = FACTS[i];
        site->figures_ms = FACTS[i] == PL_NODE_IN_SERVICE ? NOW - DAY : 0;
        assert_same(site_run(site, PASSES), 0);
        site_free(site);
    }
}

TEST(an_emptying_that_runs_out_of_room_opens_its_node_again_and_in_the_end_pauses)
{
    struct site *site = SITE(60, 20, 80);
    const struct pl_node_history *history = &site->nodes[1].history;
    site->pass.max_at_once = 1;
    site->nodes[0].facts |= PL_NODE_KEPT;
    for (int32_t round = 1; round <= 4; round++) {
        site->pods[2].facts.node = 1;
        site->outside[0][PL_MEMORY] = 0;
        assert_same(site_run(site, UNTIL_DUE + 1), 1);
        site->outside[0][PL_MEMORY] = 10 * GI;
        assert_same(site_run(site, UNTIL_DUE - 1), 0);
        assert_true(history->emptying_ms > 0);
        assert_same(site_pass(site), 0);
        assert_same(site_blocker(site, 3), PL_BLOCKER_NO_ROOM);
        assert_same(history->emptying_ms, 0);
        assert_same(history->emptying_pause.until_ms, round == 4 ? site->pass.now_ms : 0);
    }
    site_free(site);
}

TEST(an_emptying_that_a_pod_holds_up_is_given_up_for_a_while)
{
    struct site *site = SITE(60, 20, 80);
    site->pass.max_at_once = 1;
    assert_same(site_run(site, UNTIL_DUE + 1), 1);
    site->frozen[1] = true;
    assert_same(site_run(site, 19), 0);
    assert_same(site_blocker(site, 3), PL_BLOCKER_BUDGET);
    assert_true(site->nodes[1].history.emptying_ms > 0);
    assert_same(site_pass(site), 0);
    assert_same(site->nodes[1].history.emptying_ms, 0);
    assert_same(site->nodes[1].history.emptying_pause.until_ms, site->pass.now_ms);
    site_free(site);
}

TEST(a_new_leader_finishes_the_node_that_was_begun)
{
    struct site *site = SITE(40, 20, 22, 84);
    site->pass.max_at_once = 1;
    assert_same(site_run(site, UNTIL_DUE + 1), 1);
    site_fail_over(site);
    assert_same(site_pass(site), 1);
    assert_same(site_used(site, 1), 0);
    site_free(site);
}

TEST(relief_has_the_first_claim_on_room_and_keeps_what_it_gained)
{
    struct site *site = SITE(60, 20, 30);
    site->pass.hot_nodes = 1;
    site->nodes[0].facts |= PL_NODE_KEPT;
    site->nodes[3].facts = 0;
    assert_same(site_pass(site), 0);
    site->outside[0][PL_MEMORY] = 35 * GI;
    site_run(site, PASSES);
    assert_same(site->log[0].cause, PL_CAUSE_HOT_NODE);
    assert_same(site_used(site, 0), 65 * GI);
    site->outside[0][PL_MEMORY] = 0;
    site_run(site, PASSES);
    assert_same(site_nodes_in_use(site), 2);
    site_free(site);
}

TEST(in_a_large_cluster_every_node_has_its_turn)
{
    enum { NODES = 300 };
    struct site *site = site_new(NODES + 1, 2 * NODES + 2);
    site->pass.empty_nodes = site->pass.pack = 1;
    for (int32_t n = 0; n < NODES; n++)
        site_add(site, n % 2, n, 50 * GI);
    for (int32_t i = 0; i < 2; i++) /* the fullest node, and the only spare one */
        site_add(site, i, NODES, 30 * GI);
    assert_same(site_run(site, PASSES), 2);
    assert_same(site_used(site, NODES), 0);
    site_free(site);
}

TEST(a_node_that_must_stay_is_filled_before_a_fuller_one)
{
    struct site *site = SITE(60, 20, 30, 84);
    site->pods[4].facts.facts = PL_POD_EMPTY_DIR;
    assert_same(site_run(site, PASSES), 2);
    assert_same(site_used(site, 2), 50 * GI);
    assert_same(site->nodes[2].stay, PL_STAY_POD);
    assert_same(site->nodes[2].holder.blocker, PL_BLOCKER_EMPTY_DIR);
    assert_same(site->nodes[0].holder.blocker, PL_BLOCKER_NO_ROOM);
    site_free(site);
}

TEST(a_lone_replica_moves_only_if_its_replacement_comes_first)
{
    for (int32_t surges = 0; surges < 2; surges++) {
        struct site *site = SITE(60, 80);
        site->nodes[0].facts |= PL_NODE_KEPT;
        site->pods[site_add(site, 2, 2, 10 * GI)].facts.facts = surges ? PL_POD_SURGES : 0;
        assert_same(site_run(site, PASSES), surges);
        site_free(site);
    }
}

TEST(every_pod_of_the_node_and_of_its_targets_needs_a_figure)
{
    for (int32_t node = 0; node < 2; node++) {
        struct site *site = SITE(60, 20, 80);
        const int32_t daemon = site_add(site, PL_NONE, node, GI);
        site->nodes[0].facts |= PL_NODE_KEPT;
        site->pods[daemon].facts.facts = PL_POD_OF_NODE | PL_POD_UNMEASURED;
        assert_same(site_run(site, PASSES), 0);
        assert_same(site->nodes[1].stay, node == 1 ? PL_STAY_UNMEASURED : PL_STAY_POD);
        site->pods[daemon].facts.facts = PL_POD_OF_NODE;
        assert_same(site_run(site, PASSES), 2);
        site_free(site);
    }
}

static bool pod_3_only_on_node_0(const struct site *site, int32_t pod, int32_t node)
{
    (void)site;
    return pod != 3 || node == 0;
}

TEST(a_small_pod_with_one_possible_node_gets_it_before_a_large_one)
{
    struct site *site = SITE(72, 20, 70, 84);
    site->pods[2].facts.used[PL_MEMORY] += GI;
    site->filter = pod_3_only_on_node_0;
    assert_same(site_run(site, PASSES), 2);
    assert_same(site_used(site, 1), 0);
    site_free(site);
}

static bool only_node_0(const struct site *site, int32_t pod, int32_t node)
{
    (void)site;
    (void)pod;
    return node == 0;
}

/* Each node has one pod more than there is room for, so no order of its pods can help. */
TEST(a_pass_with_no_limit_stops_trying_again_but_still_tries_every_node)
{
    enum { NODES = 100, PODS = 10, FIRST_ATTEMPTS = NODES * PODS };
    struct site *site = site_new(NODES + 1, FIRST_ATTEMPTS + 1);
    int32_t workload = 0;
    site->pass.empty_nodes = site->pass.pack = 1;
    site->pass.max_trials = INT32_MAX;
    site->filter = only_node_0;
    site->nodes[0].facts |= PL_NODE_KEPT;
    add_pods(site, &workload, 0, 1, (85 - 2 * PODS + 1) * GI);
    for (int32_t n = 1; n <= NODES; n++)
        add_pods(site, &workload, n, PODS, 2 * GI);
    assert_same(site_pass(site), 0);
    assert_in_range(site->pass.trials, 2 * FIRST_ATTEMPTS, 3 * FIRST_ATTEMPTS);
    for (int32_t n = 1; n <= NODES; n++)
        assert_same(site->nodes[n].holder.blocker, PL_BLOCKER_NO_ROOM);
    site_free(site);
}

TEST(a_replacement_that_comes_back_pauses_the_node)
{
    struct site *site = SITE(60, 20, 80);
    site->pass.max_at_once = site->bounces = true;
    assert_same(site_run(site, UNTIL_DUE + 1), 1);
    assert_same(site_pass(site), 0); /* though its other pod is of another workload */
    assert_same(site->nodes[1].stay, PL_STAY_PAUSED);
    site_free(site);
}

int main(void)
{
    const struct CMUnitTest move_empty[] = {
        cmocka_unit_test(the_emptiest_node_goes_to_the_fullest_that_has_room),
        cmocka_unit_test(a_node_that_was_spare_first_waits_for_an_emptier_one_that_it_would_fill),
        cmocka_unit_test(a_few_large_pods_move_rather_than_many_small_ones_and_only_once),
        cmocka_unit_test(a_large_node_is_worth_more_moves_than_a_small_one),
        cmocka_unit_test(an_emptying_needs_cpu_to_spare_only_to_begin),
        cmocka_unit_test(it_takes_both_the_argument_and_pack),
        cmocka_unit_test(all_of_a_nodes_pods_move_or_none),
        cmocka_unit_test(one_pod_that_cannot_move_keeps_the_rest_and_is_named),
        cmocka_unit_test(daemons_stay_and_keep_no_node_in_use),
        cmocka_unit_test(no_peak_passes_the_line_unless_the_pods_keep_to_their_requests),
        cmocka_unit_test(a_workload_is_never_gathered_on_one_node),
        cmocka_unit_test(only_measured_nodes_in_service_that_would_be_removed_are_emptied),
        cmocka_unit_test(
            an_emptying_that_runs_out_of_room_opens_its_node_again_and_in_the_end_pauses),
        cmocka_unit_test(an_emptying_that_a_pod_holds_up_is_given_up_for_a_while),
        cmocka_unit_test(a_new_leader_finishes_the_node_that_was_begun),
        cmocka_unit_test(relief_has_the_first_claim_on_room_and_keeps_what_it_gained),
        cmocka_unit_test(in_a_large_cluster_every_node_has_its_turn),
        cmocka_unit_test(a_node_that_must_stay_is_filled_before_a_fuller_one),
        cmocka_unit_test(a_lone_replica_moves_only_if_its_replacement_comes_first),
        cmocka_unit_test(every_pod_of_the_node_and_of_its_targets_needs_a_figure),
        cmocka_unit_test(a_small_pod_with_one_possible_node_gets_it_before_a_large_one),
        cmocka_unit_test(a_pass_with_no_limit_stops_trying_again_but_still_tries_every_node),
        cmocka_unit_test(a_replacement_that_comes_back_pauses_the_node),
    };
    return cmocka_run_group_tests(move_empty, NULL, NULL);
}
