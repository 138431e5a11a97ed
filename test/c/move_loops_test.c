/* With steady use moves stop, and relieving and emptying never undo each other. */
#include "support/dice.h"
#include "support/site.h"

enum { MAX_NODES = 12, MAX_PODS = 70, QUIET_PASSES = 24 };

static bool some_pairs(const struct site *site, int32_t pod, int32_t node)
{
    return (site->pods[pod].facts.workload * 7 + node * 3) % 5 != 0;
}

static void add_random_pod(struct site *site, struct dice *dice, int32_t workloads, int32_t max_gi)
{
    /* The lower of two rolls, so that some nodes are crowded and others nearly empty. */
    const int32_t node = roll(dice, 0, roll(dice, 0, site->pass.node_count - 1));
    const int64_t used = roll64(dice, MI, max_gi * GI);
    struct pl_move_pod *pod =
        &site->pods[site_add(site, roll(dice, 0, workloads - 1), node, used)].facts;
    pod->request[PL_MEMORY] = one_in(dice, 3) ? used : roll64(dice, 0, used / 2);
    pod->highest = one_in(dice, 4) ? used + roll64(dice, 0, 8 * GI) : used;
    pod->priority = roll(dice, 0, 1);
    pod->facts = one_in(dice, 25) ? 1 << roll(dice, 0, 19) : 0;
}

static struct site *random_site(struct dice *dice)
{
    const int32_t pods = roll(dice, 2, MAX_PODS);
    const int32_t workloads = roll(dice, 1, pods / 2);
    const int32_t max_gi = roll(dice, 4, 30);
    struct site *site = site_new(roll(dice, 2, MAX_NODES), pods);
    site->pass.hot_nodes = site->pass.empty_nodes = site->pass.pack = 1;
    site->pass.max_at_once = roll(dice, 1, 6);
    site->startup_ms = roll(dice, 0, 3) * MINUTE;
    site->filter = one_in(dice, 2) ? some_pairs : NULL;
    for (int32_t n = 0; n < site->pass.node_count; n++) {
        site->nodes[n].allocatable[PL_MEMORY] = roll(dice, 2, 5) * (25 * GI);
        site->nodes[n].ceiling_bp[PL_MEMORY] = one_in(dice, 4) ? roll(dice, 6000, 9900) : 8500;
        site->outside[n][PL_MEMORY] = one_in(dice, 4) ? roll64(dice, 0, 30 * GI) : 0;
    }
    for (int32_t i = 0; i < pods; i++)
        add_random_pod(site, dice, workloads, max_gi);
    site->frozen[0] = one_in(dice, 5);
    return site;
}

static void check_gate(const struct site *site)
{
    int32_t starting = 0;
    for (int32_t w = 0; w < site->pass.workload_count; w++) {
        int32_t of_workload = 0;
        for (int32_t i = 0; i < site->pass.pod_count; i++)
            of_workload += site->pods[i].facts.workload == w &&
                           site->pods[i].ready_ms > site->pass.now_ms - MINUTE;
        assert_true(of_workload <= 1);
        starting += of_workload;
    }
    assert_true(starting <= site->pass.max_at_once);
}

enum { HARMLESS = PL_POD_ASKS_ITSELF | PL_POD_SURGES | PL_POD_MEMORY_VOLUME | PL_POD_UNMEASURED };

static void check_target(const struct site *site, const struct site_move *move)
{
    const struct pl_move_node *node = &site->nodes[move->target];
    const wide size = node->allocatable[PL_MEMORY];
    wide requested = 0;
    for (int32_t i = 0; i < site->pass.pod_count; i++)
        if (site->pods[i].facts.node == move->target)
            requested += site->pods[i].facts.request[PL_MEMORY];
    const wide used = site_used(site, move->target);
    const bool within_requests = used <= size && 100 * used <= 100 * requested + 5 * size;
    assert_true(10000 * used <= size * node->ceiling_bp[PL_MEMORY] || within_requests);
    assert_same(site->pods[move->pod].facts.facts & ~HARMLESS, 0);
    assert_false(site->frozen[site->pods[move->pod].facts.workload]);
}

static void run_to_rest(struct site *site, struct dice *dice, bool fails_over)
{
    for (int32_t quiet = 0; quiet < QUIET_PASSES;) {
        if (fails_over && quiet == 0 && one_in(dice, 3))
            site_fail_over(site);
        const int32_t moves = site_pass(site);
        check_gate(site);
        for (int32_t m = site->log_count - moves; m < site->log_count; m++)
            check_target(site, &site->log[m]);
        quiet = moves > 0 ? 0 : quiet + 1;
        site->pass.now_ms += quiet > QUIET_PASSES / 2 ? 15 * MINUTE : 0; /* to outlast any pause */
    }
}

static int32_t total[PL_CAUSE_EMPTY_NODE + 1];

static void moves_stop_and_none_is_undone(struct dice *dice)
{
    struct site *site = random_site(dice);
    run_to_rest(site, dice, false);
    for (int32_t m = 0; m < site->log_count; m++) {
        const struct site_move *move = &site->log[m];
        total[move->cause]++;
        for (const struct site_move *earlier = site->log; earlier < move; earlier++) {
            /* No pod returns, and no node that was given a pod has to be relieved. */
            assert_false(earlier->pod == move->pod && earlier->source == move->target);
            if (move->cause == PL_CAUSE_HOT_NODE && earlier->target == move->source)
                fail_msg("node %d was given a pod, and then relieved", move->source);
            if (move->cause == PL_CAUSE_EMPTY_NODE && earlier->cause == PL_CAUSE_HOT_NODE)
                assert_int_not_equal(earlier->source, move->target);
        }
    }
    site_free(site);
}

TEST(with_steady_use_moves_stop_and_none_is_undone)
{
    for_seeds(300, false, moves_stop_and_none_is_undone);
    assert_true(total[PL_CAUSE_HOT_NODE] > 300 && total[PL_CAUSE_EMPTY_NODE] > 300);
}

static void moves_stop_under_new_leaders(struct dice *dice)
{
    struct site *site = random_site(dice);
    run_to_rest(site, dice, true);
    for (int32_t m = 0; m < site->log_count; m++)
        for (int32_t earlier = 0; earlier < m; earlier++)
            assert_false(site->log[earlier].pod == site->log[m].pod &&
                         site->log[earlier].source == site->log[m].target);
    site_free(site);
}

TEST(a_new_leader_sends_no_pod_back)
{
    for_seeds(300, false, moves_stop_under_new_leaders);
}

/* An oracle that tries every set of pods. */
static void relief_takes_the_fewest_pods(struct dice *dice)
{
    enum { PODS = 10 };
    struct site *site = site_new(PODS + 1, PODS);
    site->pass.hot_nodes = 1;
    for (int32_t i = 0; i < PODS; i++)
        site->pods[site_add(site, roll(dice, 0, 3), 0, roll(dice, 1, 8) * GI)].facts.siblings = 2;
    const int64_t excess = roll(dice, 6, 30) * GI;
    site->outside[0][PL_MEMORY] = 85 * GI + excess - site_used(site, 0);
    int32_t fewest = 0;
    for (uint32_t set = 1; set < 1U << PODS; set++) {
        int64_t freed = 0;
        for (int32_t i = 0; i < PODS; i++)
            freed += set >> i & 1 ? site->pods[i].facts.used[PL_MEMORY] : 0;
        if (freed >= excess && (fewest == 0 || __builtin_popcount(set) < fewest))
            fewest = __builtin_popcount(set);
    }
    assert_same(site_run(site, 40), fewest);
    site_free(site);
}

TEST(relief_takes_no_more_pods_than_any_other_choice)
{
    for_seeds(300, false, relief_takes_the_fewest_pods);
}

static void scramble(struct dice *dice, int64_t amounts[PL_MEASURED])
{
    for (int32_t r = 0; r < PL_MEASURED; r++)
        amounts[r] = one_in(dice, 4) ? figure64(dice, 0, 100 * GI) : amounts[r];
}

static void any_figures_give_a_sound_plan(struct dice *dice)
{
    struct dice tame = {.seed = (uint64_t)roll(dice, 1, 1 << 30)};
    struct site *site = random_site(&tame);
    site_list(site);
    site->pass.after_ms = figure64(dice, 0, 0);
    site->pass.max_at_once = figure(dice, 1, 9);
    for (int32_t n = 0; n < site->pass.node_count; n++) {
        struct pl_move_node *node = &site->nodes[n];
        int64_t *amounts[] = {node->allocatable, node->used, node->projected, node->peak,
                              node->requested};
        for (int32_t i = 0; i < COUNT(amounts); i++)
            scramble(dice, amounts[i]);
        node->ceiling_bp[PL_CPU] = figure(dice, 0, 10000);
        node->sampled_ms = figure64(dice, NOW, NOW);
        node->hidden = figure64(dice, 0, 100 * GI);
    }
    for (int32_t i = 0; i < site->pass.pod_count; i++) {
        struct pl_move_pod *pod = &site->listed[i];
        int64_t *amounts[] = {pod->request, pod->used, pod->count, pod->estimate};
        pod->highest = figure64(dice, 0, 100 * GI);
        for (int32_t a = 0; a < COUNT(amounts); a++)
            scramble(dice, amounts[a]);
    }
    site_plan(site);
    for (int32_t m = 0; m < site->pass.move_count; m++) {
        const struct pl_move *move = &site->plan[m];
        assert_same(site->listed[move->pod].target, move->target);
        assert_int_not_equal(site->listed[move->pod].node, move->target);
    }
    site_free(site);
}

TEST(wild_figures_overflow_nothing)
{
    for_seeds(1000, true, any_figures_give_a_sound_plan);
}

int main(void)
{
    const struct CMUnitTest move_loops[] = {
        cmocka_unit_test(with_steady_use_moves_stop_and_none_is_undone),
        cmocka_unit_test(a_new_leader_sends_no_pod_back),
        cmocka_unit_test(relief_takes_no_more_pods_than_any_other_choice),
        cmocka_unit_test(wild_figures_overflow_nothing),
    };
    return cmocka_run_group_tests(move_loops, NULL, NULL);
}
